"""The memory that it takes to store a 1 GB body with the default limits, and to read it back."""

import os
import tempfile
from pathlib import Path

from benchmarks.measure import FAST, HARVESTER, measure
from benchmarks.site import require, serving
from harvester import Archive


def main() -> None:
    require("nginx")
    with tempfile.TemporaryDirectory() as name, serving(folder := Path(name), 20, 1000) as origin:
        with (folder / "www/large.bin").open("wb") as file:
            file.writelines(os.urandom(10**6) for _ in range(1000))
        (folder / "www/index.html").write_text('<a href="large.bin">Download</a>')
        for arguments in (("crawl", f"{origin}/", *FAST), ("cat", f"{origin}/large.bin"), ("verify",)):
            run = measure((*HARVESTER, *arguments), folder)
            print(f"{arguments[0]:<7} exit {run.status}, {run.seconds:.0f} s, peak {run.megabytes:.0f} MB")
        print(f"stored {Archive(folder / 'archive').find(f'{origin}/large.bin').size:,} bytes")


if __name__ == "__main__":
    main()
