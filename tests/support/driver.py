"""Drives the product against one site, naming URLs by their paths."""

import gzip
import io
import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

from harvester import Archive, cli
from tests.support.server import is_plumbing

QUICK = {"delay": 0, "concurrency": 4, "retries": 0}
QUICK_FLAGS = ("--delay", "0", "--concurrency", "4", "--retries", "0")
CHECKOUT = Path(__file__).parents[2]


def program(name, package=None):
    return shutil.which(name) or pytest.skip(f"needs {name}: apt install {package or name}")


@dataclass
class Result:
    status: int
    bytes: bytes
    err: str

    @property
    def out(self):
        return self.bytes.decode()

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


def command(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = cli.run([str(each) for each in arguments])
    out.flush()
    return Result(status, out.buffer.getvalue(), err.getvalue())


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    line = [sys.executable, "-m", "harvester", *map(str, arguments)]
    with (
        subprocess.Popen(line, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}),
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        try:
            while data := screen.read(4096):
                shown += data
        except OSError:
            pass
    return shown.decode()


def everything_in(folder):
    contents = (path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return b"".join(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data for data in contents).decode(
        "latin-1"
    )


def warc_records(*paths):
    """(fields, block) of each record, as warcio reads it."""
    for path in paths:
        with path.open("rb") as file:
            for record in ArchiveIterator(file, no_record_parse=True):
                yield dict(record.rec_headers.headers), record.raw_stream.read()


def assert_warcio_check(*paths):
    done = subprocess.run([sys.executable, "-m", "warcio.cli", "check", "-v", *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "digest pass" in done.stdout


class Driver:
    def __init__(self, path, site):
        self.path, self.site = path, site
        self.warnings = []
        self.archive = Archive(path, warn=self.warnings.append)

    def crawl(self, *seeds, **settings):
        first = not (self.path / "harvester.toml").exists()
        return self.archive.crawl(*(seeds or ([self.site.home] if first else [])), **QUICK | settings)

    def command(self, verb, *arguments):
        return command(verb, *arguments, "--archive", self.path)

    def spawn(self, *arguments, **options):
        line = [sys.executable, "-m", "harvester", "crawl", *QUICK_FLAGS, *map(str, arguments), "-a", str(self.path)]
        return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)

    def short(self, url):
        return url.removeprefix(self.site.origin)

    def captures(self, at=None):
        return {self.short(each.url): each for each in self.archive.ls(at) if not is_plumbing(self.short(each.url))}

    def state(self, at=None):
        return {path: each.sha256 for path, each in self.captures(at).items() if each.status == 200}

    def changes(self, run="latest"):
        found = {self.short(change.url): change for change in self.archive.changes(run=run)}
        return {path: change for path, change in found.items() if not is_plumbing(path)}

    def kinds(self, run="latest"):
        return {path: change.kind for path, change in self.changes(run).items()}

    def warcs(self):
        return sorted((self.path / "warcs").glob("*.warc.gz"))

    def records(self, kind):
        found = [(fields, block) for fields, block in warc_records(*self.warcs()) if fields["WARC-Type"] == kind]
        return {self.short(fields.get("WARC-Target-URI", "")): (fields, block) for fields, block in found}

    def drop_cache(self):
        shutil.rmtree(self.path / "cache")
