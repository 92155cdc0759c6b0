"""Takes an erased page's words out of the notes. Only noise rules quote a page."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from harvester.archive import log
from harvester.archive.bodies import Bodies
from harvester.archive.erasures import Erasures
from harvester.archive.index import Index, Row
from harvester.archive.layout import run_id
from harvester.archive.manifest import sound_manifest
from harvester.archive.replacing import Replacer
from harvester.archive.run import RunWriter
from harvester.changes.noise.slots import ADDRESS, DATA
from harvester.errors import DamageError

SUGGESTED, LEARNED = "suggested_noise", "learned_noise"
_WORD = re.compile(r"[a-zA-Z0-9]+|[^\W\x00-\x7f]+")
_TEXT = re.compile(r"text/|html|xml|json|script")


class NotesErasure:
    """A suggestion names its page. A learned rule does not, and goes if it has a word that only erased pages have."""

    def __init__(self, erasures: Erasures, index: Index, rows: list[Row]) -> None:
        self._erasures, self._index = erasures, index
        self._urls = {row.entry.url for row in rows}
        quoting = {name: self._quotes(name) for name in self._notes_of_harvests()}
        learned = (line["value"] for lines in quoting.values() for line in lines or () if line["site"] == LEARNED)
        self._words = self._only_in(rows, {word for rules in learned for rule in rules for word in _words_of(rule)})
        # Nobody can tell what a damaged file still holds.
        self.files = [
            name for name, lines in quoting.items() if lines is None or list(map(self._without, lines)) != lines
        ]

    def carry_out(self, replacer: Replacer, run: RunWriter) -> None:
        for name in self.files:
            replacer.notes(name, map(self._without, self._lines(name)))
        for key, value in self._index.site().items():
            if (line := self._without({"site": key, "value": value}))["value"] != value:
                run.log_site(key, line["value"])

    def _notes_of_harvests(self) -> Iterator[str]:
        """An erasure's notes repeat the rules that it left, and count if they can be read."""
        ordering = {run for order in self._erasures.orders for run in (order.id, order.lifted)}
        for number in range(1, self._erasures.last + 1):
            manifest = sound_manifest(self._erasures.layout, number)
            is_harvest = manifest.kind in ("crawl", "patch") if manifest else run_id(number) not in ordering
            if is_harvest or number in self._erasures.by_run:
                names = self._erasures.homes(number, manifest, log.NOTES)
                yield from (name for name in names if is_harvest or self._quotes(name))

    def _lines(self, name: str) -> log.Lines:
        with suppress(DamageError):
            yield from self._erasures.read(name)

    def _quotes(self, name: str) -> list[dict[str, Any]] | None:
        try:
            return [line for line in self._erasures.read(name) if line.get("site") in (SUGGESTED, LEARNED)]
        except DamageError:
            return None

    def _without(self, line: dict[str, Any]) -> dict[str, Any]:
        if line.get("site") == SUGGESTED:
            return line | {"value": {rule: url for rule, url in line["value"].items() if url not in self._urls}}
        if line.get("site") == LEARNED:
            return line | {"value": [rule for rule in line["value"] if not _words_of(rule) & self._words]}
        return line

    def _only_in(self, rows: list[Row], words: set[str]) -> set[str]:
        # A lost body may have had any word, and one beyond ASCII may be written in other bytes.
        with suppress(DamageError):
            words = {word for word in words if not word.isascii()} | self._found_in(rows, words)
        erased = {row.entry.record for row in rows}
        for row in self._index.walk("e.erased IS NULL", {}, "time", backwards=True):
            if not words:
                break
            with suppress(DamageError):
                words -= set() if row.entry.record in erased else self._found_in([row], words)
        return words

    def _found_in(self, rows: Iterable[Row], words: set[str]) -> set[str]:
        found: set[str] = set()
        for row in (row for row in rows if words and _TEXT.search(row.entry.mime or "text/")):
            # Without its zeros, UTF-16 reads as ASCII.
            body = Bodies(self._erasures.layout.warcs).read(row).replace(b"\0", b"").lower()
            found |= {word for word in words if word.encode().lower() in body}
        return found


def _words_of(rule: Mapping[str, Any] | list[Any]) -> set[str]:
    if isinstance(rule, list):
        return set(_WORD.findall(" ".join(rule[:4])))
    place = "" if rule["place"] in (ADDRESS, DATA) else rule["place"].replace(" of <", " ")
    return set(_WORD.findall(f"{place} {rule['name']}"))
