"""The time and memory that it takes to write a signed WACZ and to check it, at two sizes."""

import tempfile
from pathlib import Path

from benchmarks.measure import FAST, HARVESTER, measure
from benchmarks.site import require, serving


def main() -> None:
    require("nginx")
    for pages in (2_000, 20_000):
        with tempfile.TemporaryDirectory() as name, serving(folder := Path(name), pages, 10_000) as origin:
            measure((*HARVESTER, "crawl", f"{origin}/", *FAST), folder)
            for arguments in (("export", "site.wacz", "--sign"), ("verify", "site.wacz")):
                run, size = measure((*HARVESTER, *arguments), folder), (folder / "site.wacz").stat().st_size
                print(
                    f"{pages:>6,} pages, {size / 1e6:.0f} MB: {arguments[0]} exit {run.status},"
                    f" {run.cpu_seconds:.1f} s of CPU, peak {run.megabytes:.0f} MB"
                )


if __name__ == "__main__":
    main()
