"""A harvest and as-of queries after 10 runs and after 1,000, with 1% of the pages edited before each run."""

import argparse
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import HARVESTER, measure
from benchmarks.nights import Nights
from benchmarks.site import path_of, require, serving
from harvester import Archive

_FEW, _ROUNDS = 10, 5


def costs(folder: Path, origin: str, nights: Nights) -> dict[str, float]:
    page, middle = origin + path_of(7), f"r{len(Archive(folder / 'archive').runs()) // 2}"
    commands = {
        "crawl": ("crawl", "--quiet"),
        "ls": ("ls", "--json"),
        "ls, early": ("ls", "--json", "--at", "r3"),
        "ls, midway": ("ls", "--json", "--at", middle),
        "cat, midway": ("cat", page, "--at", middle),
    }
    rounds = []
    for _ in range(_ROUNDS):
        nights.edit()
        rounds.append({name: measure((*HARVESTER, *command), folder) for name, command in commands.items()})
    if any(run.status for each in rounds for run in each.values()):
        sys.exit("a command failed")
    return {name: statistics.median(each[name].seconds for each in rounds) for name in commands}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="copy the archive here")
    options = parser.parse_args()
    require("nginx")
    with tempfile.TemporaryDirectory() as name, serving(folder := Path(name), options.pages, 3000) as origin:
        nights, archive, results = Nights(folder, origin, options.pages), Archive(folder / "archive"), []
        # Learning waits two seconds in each run with changes, which would hide what grows.
        archive.crawl(origin, delay=0, concurrency=8, learn_noise=False)
        for runs in (_FEW, options.runs):
            for _ in range(len(archive.runs()), runs):
                nights.edit()
                archive.crawl()
            results.append(costs(folder, origin, nights))
            nights.check(archive)
        if options.keep:
            shutil.copytree(archive.path, options.keep)
    for command, early in results[0].items():
        print(f"{command:<12}{early:5.2f} s after {_FEW} runs, {results[1][command]:5.2f} s after {options.runs:,}")


if __name__ == "__main__":
    main()
