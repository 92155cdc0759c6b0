"""Replay beside pywb's, on the same captures: one process each, under wrk, in alternating rounds."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

from benchmarks.measure import FAST, HARVESTER, spread
from benchmarks.site import free_port, listening, require, serving
from harvester import Archive

TOOLS = Path(".tools/bin").absolute()
_SCRIPT = (
    'local paths, at = {{"{}"}}, 0\nrequest = function() at = at % #paths + 1 return wrk.format(nil, paths[at]) end'
)


def rate(folder: Path, port: int, paths: list[str], seconds: int) -> float:
    with urlopen(f"http://127.0.0.1:{port}{paths[0]}") as answer:
        if b"</main>" not in answer.read():
            sys.exit(f"{paths[0]} is not the page")
    (folder / "paths.lua").write_text(_SCRIPT.format('","'.join(paths)))
    line = ["wrk", "-t1", "-c8", f"-d{seconds}", "--timeout", "30", "-s", folder / "paths.lua"]
    said = subprocess.check_output([*line, f"http://127.0.0.1:{port}"], text=True)
    if "Non-2xx" in said:
        sys.exit(said)
    return float(re.findall(r"Requests/sec:\s*([\d.]+)", said)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=5)
    options = parser.parse_args()
    require("nginx", "wrk", str(TOOLS / "wayback"))
    with tempfile.TemporaryDirectory() as name:
        folder, ours, theirs = Path(name), free_port(), free_port()
        with serving(folder, options.pages, 30_000) as origin:
            subprocess.run([*HARVESTER, "crawl", f"{origin}/", "-q", *FAST], cwd=folder, check=True)
        for step in (["init", "site"], ["add", "site", *(folder / "archive/warcs").iterdir()]):
            subprocess.run([TOOLS / "wb-manager", *step], cwd=folder, check=True, capture_output=True)
        pages = [each for each in Archive(folder / "archive").ls() if each.mime == "text/html"]
        with (
            listening([*HARVESTER, "serve", "--port", ours], ours, folder),
            listening([TOOLS / "wayback", "-b", "127.0.0.1", "-p", theirs], theirs, folder),
        ):
            for label, own, other in (("rewritten", "", "mp_"), ("as archived", "id_", "id_")):
                asked = {
                    port: [f"{root}/{each.captured:%Y%m%d%H%M%S}{form}/{each.url}" for each in pages]
                    for port, root, form in ((ours, "/web", own), (theirs, "/site", other))
                }
                rounds = [
                    [rate(folder, *each, options.seconds) for each in asked.items()] for _ in range(options.rounds)
                ]
                harvester, pywb = (statistics.median(column) for column in zip(*rounds, strict=True))
                ratios = [one / other for one, other in rounds]
                print(f"{label:<12} harvester {harvester:.0f}/s, pywb {pywb:.0f}/s, ratio {spread(ratios)}")


if __name__ == "__main__":
    main()
