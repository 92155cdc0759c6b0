"""Time and memory of each command as a site grows. Each result is checked for completeness."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import FAST, HARVESTER, measure
from benchmarks.site import free_port, path_of, require, serving_large
from harvester import Archive


def measure_all(folder: Path, pages: int, *, exports: bool) -> None:
    archive, port = Archive(folder / "archive"), free_port()

    def step(name: str, *arguments: object) -> None:
        run = measure((*HARVESTER, *arguments), folder)
        print(
            f"{pages:>9,} {name:<10}{run.seconds:8.2f} s (CPU {run.cpu_seconds:.2f} s) {run.megabytes:6.0f} MB",
            flush=True,
        )
        expect(name, run.status, 0)

    with serving_large(folder, pages, port) as origin:
        step("crawl", "crawl", origin, "--quiet", *FAST)
        step("unchanged", "crawl", "--quiet")
    first, second = archive.runs()
    expect("the runs", (first.added, second.unchanged + second.skipped, second.warc_bytes), (pages, pages, 0))
    for verb in ("cat", "history"):
        step(verb, verb, origin + path_of(pages // 2))
    step("ls", "ls", "--json")
    step("snapshot", "snapshot", "out")
    expect("the snapshot", sum(1 for _ in (folder / "out").glob("s*/p*.html")), pages - 1)
    shutil.rmtree(folder / "out")
    if exports:
        step("export", "export", "out.warc.gz")  # It reads back what it writes.
    step("verify", "verify")
    step("rebuild", "rebuild")
    expect("the new index", sum(each.mime == "text/html" for each in archive.ls()), pages)
    sizes = {name: sum(path.stat().st_size for path in (archive.path / name).iterdir()) for name in ("log", "cache")}
    again = sum(path.stat().st_size for path in (archive.path / "log").glob(f"{second.run}*"))
    sizes["an unchanged run"] = again
    print("bytes a URL:", ", ".join(f"{name} {size / pages:.3f}" for name, size in sizes.items()))
    with serving_large(folder, pages, port, edited=True):
        step("1% edited", "crawl", "--quiet")
    expect("the edits", archive.runs()[-1].modified, (pages - 1) // 100)


def expect(name: str, found: object, wanted: object) -> None:
    if found != wanted:
        sys.exit(f"{name} gave {found}, not {wanted}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--no-export", action="store_true", help="leave out the longest step after the first")
    options = parser.parse_args()
    require("nginx")
    for pages in options.pages:
        with tempfile.TemporaryDirectory() as name:
            measure_all(Path(name), pages, exports=not options.no_export)


if __name__ == "__main__":
    main()
