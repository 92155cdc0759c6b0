"""A reorganisation in which every page moves, with no redirect and after a light edit."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.measure import FAST, HARVESTER, measure
from harvester import Archive
from tests.support.pages import Publisher
from tests.support.server import Site


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[2500, 10_000])
    for count in parser.parse_args().pages:
        site = Site()
        pages = Publisher(site, [("old", count)])
        with tempfile.TemporaryDirectory() as name:
            measure((*HARVESTER, "crawl", site.home, *FAST), Path(name))
            pages.texts = {
                path.replace("/old/", "/new/"): f"{text}<p>Relocated.</p>" for path, text in pages.texts.items()
            }
            pages.publish()
            run = measure((*HARVESTER, "crawl"), Path(name))
            moves = [change for change in Archive(Path(name) / "archive").changes(run="latest") if change.from_]
        right = sum(change.from_.replace("/old/", "/new/") == change.url for change in moves)
        cost = f"{run.seconds:.0f} s, {run.megabytes:.0f} MB"
        print(f"{count:,} pages: {right:,} moves right, {len(moves) - right} wrong, {cost}")
        site.close()


if __name__ == "__main__":
    main()
