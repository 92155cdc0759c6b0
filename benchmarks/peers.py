"""Harvester beside its peers, in alternating rounds. Every timed harvest is checked for completeness."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

from benchmarks.manuals import serving_manuals
from benchmarks.measure import FAST, HARVESTER, Measured, measure, spread
from benchmarks.nights import Nights
from benchmarks.site import TANGLED, free_port, listening, require, serving
from harvester import Archive

WGET = ("wget", "-q", "--no-proxy", "-r", "-l", "inf", "--delete-after", "-nd")
_ON_THE_USUAL_SITE = ("first", "workers", "stock", "unchanged", "latency", "storage", "help")
PARTS = ("real", "tangled", *_ON_THE_USUAL_SITE)
_SIZE, _LATENCY, _CONNECTIONS, _NIGHTS = 30_000, 0.05, int(FAST[1]), 30


def pages_in(folder: Path) -> int:
    urls = set()
    for path in folder.rglob("*.warc.gz"):
        with path.open("rb") as file:
            for record in ArchiveIterator(file):
                head = record.http_headers
                is_answer = record.rec_type in ("response", "revisit")
                if is_answer and (head.get_statuscode(), head["Content-Type"]) == ("200", "text/html"):
                    urls.add(record.rec_headers["WARC-Target-URI"])
    return len(urls)


def size_of(*folders: Path) -> int:
    return sum(path.stat().st_size for folder in folders for path in folder.rglob("*") if path.is_file())


class Bench:
    def __init__(self, folder: Path, origin: str, pages: int) -> None:
        self.folder, self.origin, self.pages = folder, origin, pages
        self.runs: dict[str, list[Measured]] = defaultdict(list)

    def time(self, name: str, command: Sequence[object], folder: Path) -> None:
        self.runs[name].append(measure(command, folder))

    def harvest(self, name: str, *command: object) -> Path:
        shutil.rmtree(folder := self.folder / name, ignore_errors=True)
        folder.mkdir()
        self.time(name, command, folder)
        self.expect(name, pages_in(folder))
        return folder

    def expect(self, name: str, found: int) -> None:
        if found != self.pages:
            sys.exit(f"{name} has {found:,} of {self.pages:,} pages")

    def unchanged(self, ours: Path) -> None:
        if not (theirs := self.folder / "indexed").exists():
            theirs.mkdir()
            subprocess.run((*WGET, "--warc-file=site", "--warc-cdx", self.origin), cwd=theirs, check=False)
        self.harvest("wget --warc-dedup", *WGET, "--warc-file=site", f"--warc-dedup={theirs}/site.cdx", self.origin)
        self.time("unchanged", (*HARVESTER, "crawl"), ours)
        run = Archive(ours / "archive").runs()[-1]
        self.expect("the unchanged run", (run.unchanged + run.skipped) * (not run.warc_bytes))

    def storage(self, theirs: Path, ours: Path) -> None:
        """The edits keep each page's size, so each night's full WARC would be as large as the first."""
        nights = Nights(self.folder, self.origin, self.pages)
        archive = Archive(shutil.copytree(ours, self.folder / "nights") / "archive")
        for _ in range(1, _NIGHTS):
            nights.edit()
            archive.crawl()
        nights.check(archive)
        full = _NIGHTS * (theirs / "site.warc.gz").stat().st_size
        kept, whole = size_of(archive.path / "warcs", archive.path / "log"), size_of(archive.path)
        print(f"storage for {_NIGHTS} runs: {full / kept:.1f} times smaller, or {full / whole:.1f} with the index")

    def report(self, title: str) -> None:
        print(f"\n{title}")
        for name, runs in self.runs.items():
            seconds, cpu = spread([run.seconds for run in runs]), spread([run.cpu_seconds for run in runs])
            print(f"{name:<18}{seconds} s, CPU {cpu} s, peak {max(run.megabytes for run in runs):.0f} MB")
        pairs = [("first", "wget"), ("workers", "wget"), ("first", "stock"), ("unchanged", "wget --warc-dedup")]
        for ours, theirs in (pair for pair in pairs if all(name in self.runs for name in pair)):
            rounds = zip(self.runs[theirs], self.runs[ours], strict=True)
            ratios = [slow.seconds / fast.seconds for slow, fast in rounds]
            print(f"{ours} against {theirs}: {spread(ratios)} times the speed", flush=True)
        if runs := self.runs.get("latency"):
            least = self.pages * _LATENCY / _CONNECTIONS
            print(f"with latency: {spread([100 * least / run.seconds for run in runs])} % of the ceiling")

    def first_harvests(self, rounds: int, title: str) -> None:
        for _ in range(rounds):
            self.harvest("wget", *WGET, "--warc-file=site", self.origin)
            self.harvest("first", *HARVESTER, "crawl", *FAST, self.origin)
        self.report(title)


def on_real_pages(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as name, serving_manuals(Path(name)) as (origin, pages):
        Bench(Path(name), origin, pages).first_harvests(rounds, f"{pages:,} real pages: python3.11-doc, three times")


def on_tangled_pages(rounds: int, pages: int) -> None:
    with tempfile.TemporaryDirectory() as name, serving(Path(name), pages, _SIZE, links=TANGLED) as origin:
        title = f"{pages:,} generated pages with {sum(TANGLED)} links each, {TANGLED.random} of them random"
        Bench(Path(name), origin, pages).first_harvests(rounds, title)


def on_the_usual_site(rounds: int, pages: int, parts: Sequence[str]) -> None:
    require("redis-server")
    with ExitStack() as stack:
        folder, late = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
        bench = Bench(folder, stack.enter_context(serving(folder, pages, _SIZE)), pages)
        slow = "latency" in parts and stack.enter_context(serving(late, pages, _SIZE, _LATENCY))
        port, crawl = free_port(), (*HARVESTER, "crawl", *FAST)
        stack.enter_context(
            listening(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], port, folder)
        )
        commands = {
            "workers": (*crawl, bench.origin, "--workers", 2, "--redis", f"redis://127.0.0.1:{port}"),
            "stock": (sys.executable, Path(__file__).with_name("stock_spider.py"), f"{bench.origin}/"),
            "latency": (*crawl, slow),
        }
        for _ in range(rounds):
            if set(parts) & {"first", "workers", "storage"}:
                theirs = bench.harvest("wget", *WGET, "--warc-file=site", bench.origin)
            ours = bench.harvest("first", *crawl, bench.origin)
            for name in (each for each in commands if each in parts):
                bench.harvest(name, *commands[name])
            if "unchanged" in parts:
                bench.unchanged(ours)
            if "help" in parts:
                bench.time("--help", (*HARVESTER, "--help"), folder)
        bench.report(f"{pages:,} generated pages with 40 links each, half of them a menu")
        if "storage" in parts:
            bench.storage(theirs, ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=10_000, help="of the generated sites")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    require("nginx", "wget")
    if "real" in options.only:
        on_real_pages(options.rounds)
    if "tangled" in options.only:
        on_tangled_pages(options.rounds, options.pages)
    if set(options.only) & set(_ON_THE_USUAL_SITE):
        on_the_usual_site(options.rounds, options.pages, options.only)


if __name__ == "__main__":
    main()
