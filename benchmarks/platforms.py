"""What a night without changes costs on real applications, for Harvester and for wget."""

import argparse
import json
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

from benchmarks.measure import HARVESTER
from benchmarks.site import require
from tests.support.platforms import DokuWiki, MediaWiki, Platform, WordPress

SITES = {
    "wordpress-60": ("WordPress, 60 posts", partial(WordPress, 60)),
    "wordpress-300": ("WordPress, 300 posts", partial(WordPress, 300)),
    "mediawiki": ("MediaWiki, 30 pages", partial(MediaWiki, 30)),
    "dokuwiki": ("DokuWiki, 30 pages", partial(DokuWiki, 30)),
}
# Only the WARC is kept: in a tree of files, /index.php and /index.php/Page would collide.
WGET = ("wget", "--no-config", "-q", "--mirror", "--page-requisites", "--delete-after", "-nd", "--tries=1")
_NIGHTS = 3


@dataclass(frozen=True)
class Night:
    stored: int
    changes: int
    caveat: str = ""


class Harvester:
    name = "Harvester"

    def __init__(self, folder: Path, command: Sequence[str], pages: int) -> None:
        self.archive, self.command, self.pages = folder / "archive", command, pages

    def harvest(self, site: Platform) -> Night:
        [run] = self._rows("crawl", site.home, "--no-external", "--delay", "0", "--max-pages", str(self.pages))
        changes = sum(not change["plumbing"] for change in self._rows("changes", "--run", run["run"]))
        caveats = {"complete": "", "stopped": f"unfinished at {self.pages:,} pages"}
        return Night(run["warc_bytes"], changes, caveats.get(run["outcome"], run["outcome"]))

    def _rows(self, *arguments: str) -> list[dict]:
        done = subprocess.run([*self.command, *arguments, "--json", "-a", self.archive], capture_output=True, text=True)
        if done.returncode not in (0, 3, 4):
            sys.exit(done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]


class Wget:
    name = "wget"

    def __init__(self, folder: Path, seconds: float) -> None:
        self.folder, self.seconds, self.index = folder, seconds, folder / "earlier.cdx"

    def harvest(self, site: Platform) -> Night:
        earlier = [f"--warc-dedup={self.index}"] * self.index.exists()
        caveat = ""
        # wget follows a redirect to any host. Those go to a proxy that is bound but does not listen.
        with socket.socket() as nowhere:
            nowhere.bind(("127.0.0.1", 0))
            proxy = f"http://127.0.0.1:{nowhere.getsockname()[1]}"
            fence = [*(f"-e{scheme}_proxy={proxy}" for scheme in ("http", "https", "ftp")), "-eno_proxy=127.0.0.1"]
            line = [*WGET, *fence, "--warc-file=night", "--warc-cdx", *earlier, site.home]
            try:
                subprocess.run(line, cwd=self.folder, stderr=subprocess.DEVNULL, timeout=self.seconds, check=False)
            except subprocess.TimeoutExpired:
                caveat = f"unfinished after {self.seconds:g} s"
        self._remember()
        with (warc := self.folder / "night.warc.gz").open("rb") as file:
            again = sum(record.rec_type == "response" for record in ArchiveIterator(file, no_record_parse=True))
        return Night(warc.stat().st_size, again, caveat)

    def _remember(self) -> None:
        """A night's index lists only what that night stored, and wget reads a single one."""
        lines = (self.folder / "night.cdx").read_bytes().splitlines(keepends=True)[self.index.exists() :]
        with self.index.open("ab") as index:
            index.writelines(line for line in lines if line.endswith(b"\n"))


def compare(label: str, site: Platform, tools: Sequence[Harvester | Wget]) -> None:
    for tool in tools:
        for _ in range(_NIGHTS):
            site.night()
            site.requests()
            night = tool.harvest(site)
        requests = site.requests()
        count = f"{len(requests):,}" + f" ({night.caveat})" * bool(night.caveat)
        figures = (sum(each.bytes for each in requests), night.stored, night.changes)
        print(f"| {label} | {tool.name} | {count} | {' | '.join(f'{each:,}' for each in figures)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--harvester", metavar="PATH", help="the executable to measure, if not this checkout's")
    parser.add_argument("--only", nargs="+", choices=SITES, default=SITES)
    parser.add_argument("--max-pages", type=int, default=3000, help="where each harvest is stopped")
    parser.add_argument("--wget-seconds", type=float, default=180, help="when each wget is stopped; 0 leaves wget out")
    options = parser.parse_args()
    require("wget", options.harvester or sys.executable)
    command = [shutil.which(options.harvester)] if options.harvester else HARVESTER
    print("| Site | Tool | Requests | Bytes downloaded | Bytes stored | False changes |")
    print("|---|---|--:|--:|--:|--:|")
    for label, platform in map(SITES.get, options.only):
        try:
            with tempfile.TemporaryDirectory() as folder, platform() as site:
                theirs = [Wget(Path(folder), options.wget_seconds)] if options.wget_seconds else []
                compare(label, site, [Harvester(Path(folder), command, options.max_pages), *theirs])
        except pytest.skip.Exception as missing:
            sys.exit(f"this benchmark {missing}")


if __name__ == "__main__":
    main()
