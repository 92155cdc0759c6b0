"""A first harvest beside `wget --warc-file`, in alternating rounds. Every timed harvest is checked for completeness."""

import argparse
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

from benchmarks.measure import FAST, HARVESTER, Measured, measure
from benchmarks.site import require, serving


def pages_in(folder: Path) -> int:
    urls = set()
    for path in folder.rglob("*.warc.gz"):
        with path.open("rb") as file:
            for record in ArchiveIterator(file):
                head = record.http_headers
                if record.rec_type == "response" and (head.get_statuscode(), head["Content-Type"]) == (
                    "200",
                    "text/html",
                ):
                    urls.add(record.rec_headers["WARC-Target-URI"])
    return len(urls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    require("nginx", "wget")
    with tempfile.TemporaryDirectory() as name, serving(Path(name), options.pages, 30_000) as origin:
        commands = {
            "wget": (
                "wget",
                "-q",
                "--no-proxy",
                "-r",
                "-l",
                "inf",
                "--delete-after",
                "-nd",
                "--warc-file=site",
                f"{origin}/",
            ),
            "harvester": (*HARVESTER, "crawl", f"{origin}/", *FAST),
        }
        results: dict[str, list[Measured]] = {tool: [] for tool in commands}
        for _ in range(options.rounds):
            for tool, command in commands.items():
                (folder := Path(name) / tool).mkdir()
                results[tool].append(measure(command, folder))
                if (found := pages_in(folder)) != options.pages:
                    sys.exit(f"{tool} stored {found} of {options.pages} pages")
                shutil.rmtree(folder)
    for tool, runs in results.items():
        rates = [options.pages / run.seconds for run in runs]
        spread, peak = f"{min(rates):.0f} to {max(rates):.0f}", max(run.megabytes for run in runs)
        print(f"{tool:<10} {statistics.median(rates):5.0f} pages/s ({spread}), peak {peak:.0f} MB")
    ratios = [theirs.seconds / ours.seconds for theirs, ours in zip(*results.values(), strict=True)]
    print(f"ratio      {statistics.median(ratios):5.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
