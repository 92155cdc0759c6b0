"""Copying an archive that has not changed, and the memory of a first copy at one size and at ten times that."""

import argparse
import os
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import HARVESTER, Measured, measure, spread
from benchmarks.nights import Nights
from benchmarks.site import require, serving
from harvester import Archive

_PAGES, _ROUNDS = 100, 5


def timed(folder: Path, *arguments: object) -> Measured:
    if (run := measure((*HARVESTER, *arguments), folder)).status:
        sys.exit(f"{arguments[0]} failed")
    return run


def add_download(folder: Path, archive: Archive, origin: str, megabytes: int) -> None:
    path = folder / "www" / f"{megabytes}.bin"
    with path.open("wb") as file:
        file.writelines(os.urandom(10**6) for _ in range(megabytes))
    archive.save(f"{origin}/{path.name}")


def report(folder: Path, archive: Archive, target: str) -> None:
    runs = archive.runs()
    print(f"{len(runs):,} runs, {sum(run.warc_bytes for run in runs) / 1e6:,.0f} MB, to {target}")
    steps = {
        "first copy": ("replicate", target),
        "check": ("replicate", target, "--check"),
        "restore, verified": ("restore", target, "--archive", "restored"),
    }
    for label, arguments in steps.items():
        run = timed(folder, *arguments)
        print(f"  {label:<18}{run.seconds:6.1f} s, peak {run.megabytes:.0f} MB")
    shutil.rmtree(folder / "restored")
    print(f"  {'unchanged':<18}  {spread([timed(folder, 'replicate', target).seconds for _ in range(_ROUNDS)])} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--megabytes", type=int, default=1000, help="of the large files in the larger archive")
    parser.add_argument("--s3", metavar="s3://BUCKET/PREFIX", help="also copy there; the copies are not removed")
    options = parser.parse_args()
    require("nginx")
    with tempfile.TemporaryDirectory() as name, serving(folder := Path(name), _PAGES, 3000) as origin:
        nights, archive = Nights(folder, origin, _PAGES), Archive(folder / "archive")
        archive.crawl(origin, delay=0, concurrency=8, learn_noise=False)
        tenth = options.megabytes // 10
        for runs, megabytes in ((options.runs // 10, tenth), (options.runs, options.megabytes - tenth)):
            add_download(folder, archive, origin, megabytes)
            for _ in range(len(archive.runs()), runs):
                nights.edit()
                archive.crawl(exclude=["*.bin"])
            for place in filter(None, (name, options.s3)):
                report(folder, archive, f"{place}/copy-{secrets.token_hex(3)}")


if __name__ == "__main__":
    main()
