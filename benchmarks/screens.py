"""How long each screen of the web interface takes on a large archive, the first time and later."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.request import Request, urlopen

from benchmarks.measure import FAST, HARVESTER
from benchmarks.site import free_port, listening, require, serving


def build(folder: Path, pages: int) -> str:
    """Three runs. The later ones each edit a hundredth of the pages and delete a few."""
    with serving(folder, pages, 3000) as origin:
        for night in range(3):
            files = sorted((folder / "www").glob("s*/*.html")) if night else []
            for file in files[night::100]:
                file.write_text(file.read_text().replace("<main>", f"<main><p>Edited in night {night}.</p>"))
            for file in files[night + 10 :: 5000]:
                file.unlink()
            subprocess.run(
                [*HARVESTER, "crawl", f"{origin}/", "-q", "--lastmod", "ignore", *FAST], cwd=folder, check=True
            )
    return f"{origin}/{files[1].parent.name}/{files[1].name}"


def seconds(port: int, path: str) -> float:
    start = time.perf_counter()
    with urlopen(Request(f"http://127.0.0.1:{port}{path}", headers={"Sec-Fetch-Dest": "document"})) as answer:
        answer.read()
    return time.perf_counter() - start


def report(folder: Path, edited: str) -> None:
    paths = ["/", "/run/r1", "/run/r3", "/site", "/site?at=r1&path=nowhere", "/changes", "/changes?path=nowhere"]
    paths += ["/changes?kind=moved", "/changes?extent=layout", "/changes?run=r1&kind=added"]
    paths += [f"/{screen}?url={edited}" for screen in ("timeline", "diff", "link")] + [f"/web/r1/{edited}"]
    port = free_port()
    with listening([*HARVESTER, "serve", "--port", port], port, folder):
        seconds(port, "/static/style.css")
        for path in paths:
            first, *later = (seconds(port, path) * 1000 for _ in range(6))
            print(f"{first:6.0f} ms first, {statistics.median(later):6.0f} ms later  {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    options = parser.parse_args()
    require("nginx")
    with tempfile.TemporaryDirectory() as name:
        report(Path(name), build(Path(name), options.pages))


if __name__ == "__main__":
    main()
