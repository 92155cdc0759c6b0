"""Time and memory of `seal` as a log grows. The logs are made up, since sealing reads no WARC file."""

import argparse
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

from benchmarks.measure import HARVESTER, measure
from harvester.archive import log
from harvester.archive.layout import Layout, run_id
from harvester.archive.manifest import Manifest, read_head
from harvester.files import sha256_of
from harvester.seals.store import numbers_of, seal_names
from harvester.times import stamp


def add_run(layout: Layout, head: Manifest | None, captures: int, confirmations: int) -> Manifest:
    number, first = (head.number + 1, head.last_entry + 1) if head else (1, 1)
    time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)
    same = {"time": stamp(time), "kind": "added", "status": 200, "record": "", "sha256": sha256().hexdigest()}
    lines = {
        log.CHANGES: ({"n": n, "url": f"https://example.org/{n}", **same} for n in range(first, first + captures)),
        log.CHECKS: log.pack_checks(("not-modified", None, False, n + 1, n // 100) for n in range(confirmations)),
    }
    files = {}
    for suffix, content in lines.items():
        log.write_lines(path := layout.log / f"{run_id(number)}-0-0{suffix}", content)
        files[layout.name_of(path)] = {"bytes": path.stat().st_size, "sha256": sha256_of(path)}
    made = Manifest("a", number, head and head.digest, "", time, time, last_entry=first + captures - 1, files=files)
    layout.manifest(number).write_bytes(made.to_bytes())
    return read_head(layout)


def measure_all(folder: Path, pages: int, runs: int) -> None:
    layout = Layout(folder / "archive")
    layout.log.mkdir(parents=True)

    def step(name: str) -> None:
        run = measure((*HARVESTER, "seal", "--quiet"), folder)
        print(f"{pages:>9,} {name:<32}{run.seconds:7.2f} s (CPU {run.cpu_seconds:.2f} s) {run.megabytes:5.0f} MB")
        if run.status or numbers_of(seal_names(layout)[-1])[1] != head.number:
            sys.exit(f"{name} left the last run unsealed")

    head = add_run(layout, None, pages, 0)
    step("the first harvest")
    head = add_run(layout, head, 0, pages)
    step("a run that confirms every page")
    for _ in range(runs):
        head = add_run(layout, head, 10, 100)
    step(f"{runs:,} small runs at once")
    head = add_run(layout, head, 10, 100)
    step("one more small run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    for pages in options.pages:
        with tempfile.TemporaryDirectory() as name:
            measure_all(Path(name), pages, options.runs)


if __name__ == "__main__":
    main()
