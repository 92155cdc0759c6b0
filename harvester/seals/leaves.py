"""What a seal vouches for: a leaf for each entry and each confirmation in a run's log.

Leaves come from the log alone, so they outlast the WARC records that an erasure or a prune removes. Their text is
part of the archive format: with any change to it, earlier seals would no longer fit their runs.
"""

import string
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from harvester.archive import log
from harvester.archive.layout import Layout
from harvester.archive.manifest import Manifest
from harvester.archive.spares import read_spare
from harvester.errors import DamageError
from harvester.seals.merkle import Steps, Tree, node
from harvester.times import stamp

CAPTURE, DELETION, CONFIRMATION = "Harvester capture", "Harvester deletion", "Harvester confirmation"
PARTS = ("changes", "checks")

Leaves = Iterable[tuple[int, str]]
"""Each leaf's entry number, and its text without the salt."""
Found = dict[tuple[int, str], Steps]
"""The path of each leaf that was asked for, by its entry number and its whole text."""


@dataclass(frozen=True)
class SealedRun:
    """A run's branch of a seal's tree. A part that was lost before it was sealed has the root of no leaves."""

    number: int
    manifest: str
    """The hash of its manifest."""
    salt: str
    changes: str
    checks: str

    @property
    def root(self) -> str:
        return node(self.manifest, node(self.changes, self.checks))

    def steps_from(self, part: str) -> Steps:
        return [("right", self.checks) if part == "changes" else ("left", self.changes), ("left", self.manifest)]


def leaves_of(layout: Layout, manifest: Manifest, part: str) -> Leaves:
    """`part` is one of PARTS. Raises DamageError while it is read."""
    return _entries(_changes(layout, manifest)) if part == "changes" else _confirmations(layout, manifest)


def root_of(leaves: Leaves, salt: str, wanted: Iterable[int] = (), found: Found | None = None) -> str:
    """The paths of the `wanted` entries' leaves are put in `found`."""
    # The first leaf keeps an empty run from being known by its root.
    tree, wanted = Tree([sha256(salt.encode()).hexdigest()]), frozenset(wanted)
    for entry, text in leaves:
        # Each leaf has a salt of its own, which tells nothing of the run's.
        salted = f"{text}salt: {sha256((salt + text).encode()).hexdigest()[:32]}\n"
        digest = sha256(salted.encode()).hexdigest()
        if found is not None and entry in wanted:
            tree.add(digest, found.setdefault((entry, salted), []))
        else:
            tree.add(digest)
    return tree.root()


def _changes(layout: Layout, manifest: Manifest) -> Iterator[dict[str, Any]]:
    try:
        yield from log.read_lines(layout, manifest, log.CHANGES)  # It checks the hash before the first line.
    except DamageError:
        if (spare := read_spare(layout, "changes", manifest.number)) is None:
            raise
        yield from spare


def _entries(lines: Iterable[Mapping[str, Any]]) -> Leaves:
    for line in (line for line in lines if "record" in line):
        text = f"{DELETION if line['kind'] == 'deleted' else CAPTURE}\nentry: {line['n']}\nurl: {plain(line['url'])}\n"
        text += f"time: {line['time']}\nstatus: {line['status']}\nsha256: {line['sha256']}\n"
        text += f"location: {plain(line['location'])}\n" if line.get("location") else ""
        yield line["n"], text + ("imported: yes\n" if line.get("source") is not None else "")


def _confirmations(layout: Layout, manifest: Manifest) -> Leaves:
    time = lru_cache(maxsize=4096)(lambda seconds: stamp(manifest.started + timedelta(seconds=seconds)))
    for group in map(log.unpack_checks, log.read_lines(layout, manifest, log.CHECKS)):
        if group.how.confirms:
            how = group.how.value
            for entry, seconds in zip(group.entries, group.seconds, strict=False):
                yield entry, f"{CONFIRMATION}\nentry: {entry}\ntime: {time(seconds)}\nhow: {how}\n"


def plain(text: str) -> str:
    """One line of ASCII, so that no site can add a field to a leaf. A URL as the log has it stays as it is."""
    if text.isascii() and text.isprintable():
        return text
    return quote(text, safe=string.punctuation + " ", errors="surrogatepass")


def fields_of(data: bytes) -> tuple[str, dict[str, str]]:
    """The title and the fields of a leaf or a statement. Raises ValueError."""
    title, *lines = data.decode("ascii").removesuffix("\n").split("\n")
    fields = dict(line.split(": ", 1) for line in lines)
    if len(fields) != len(lines):
        raise ValueError("a field is repeated")
    return title, fields


def time_of(text: str) -> datetime:
    if (moment := datetime.fromisoformat(text)).utcoffset() != timedelta():
        raise ValueError("the time is not in UTC")
    return moment
