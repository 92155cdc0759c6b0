"""Whether the WARC files that Harvester exported are all there, and each from its start to its end."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from harvester.archive.records import ANSWER
from harvester.exchange import ends
from harvester.exchange.checking.records import Checked
from harvester.exchange.checking.result import FileVerification
from harvester.files import CHUNK

HEAD = "archive-head"
_COUNT = re.compile(rb"^Captures: ([\d,]{1,20})$", re.MULTILINE)


@dataclass
class _Export:
    file: str
    has_ends: bool
    """The first release wrote only the cover sheet, after the last part."""
    parts: Counter[int] = field(default_factory=Counter)
    last: int | None = None
    captures: int = 0
    stated: int | None = None


@dataclass
class _Part:
    export: _Export
    number: int
    offset: int


def range_of(file: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    """Leaves the file where it was."""
    was = file.tell()
    file.seek(start)
    while start < end and (data := file.read(min(CHUNK, end - start))):
        start += len(data)
        yield data
    file.seek(was)


class Parts:
    """Is shown every record of every file in turn. Parts may have been joined into one file, or renamed."""

    def __init__(self, found: FileVerification) -> None:
        self._found = found
        self._exports: dict[str, _Export] = {}
        self._open: _Part | None = None
        self._has_ended = False
        self._has_others = self._has_strays = False
        """Records of no export of ours: in any file, and in this one."""

    @property
    def is_ours(self) -> bool:
        """The record just shown."""
        return self._open is not None or self._has_ended

    def take(self, name: str, file: IO[bytes], record: Checked) -> None:
        if about := _about(record):
            if self._has_strays:
                self._found.fault(
                    name, f"has been altered: it has records before the export's start, at offset {record.offset}"
                )
            self.close(name)
            self._begin(name, about, record.offset)
        elif self._open and record.kind == "warcinfo" and (record.get(ends.END) or _is_cover_sheet(record)):
            self._end(name, file, self._open, record)
        elif self._open:
            self._open.export.captures += record.kind == "response" and not record.get(ANSWER)
        elif self._has_ended or record.get(ends.END) or _is_cover_sheet(record):
            what = "was added after the export's end" if self._has_ended else "ends an export whose start is missing"
            self._found.fault(name, f"has been altered: {record} {what}")
            self._has_ended = False
        else:
            self._has_others = self._has_strays = True

    def _begin(self, name: str, about: dict[str, str], offset: int) -> None:
        key = about.get(ends.EXPORT) or f"{about[HEAD]} {about.get('description')}"
        export = self._exports.setdefault(key, _Export(name, ends.EXPORT in about))
        number = int(text) if re.fullmatch("[0-9]{1,6}", text := about.get(ends.PART, "")) else 0
        export.parts[number] += 1
        self._open = _Part(export, number, offset)
        self._found.head = self._found.head or about[HEAD].removeprefix("sha256:")

    def _end(self, name: str, file: IO[bytes], part: _Part, record: Checked) -> None:
        self._open, self._has_ended, export = None, True, part.export
        if _is_cover_sheet(record):
            export.last = part.number
        if count := _COUNT.search(record.start):
            export.stated = (export.stated or 0) + int(b"0" + count[1].replace(b",", b""))
        if export.has_ends or record.get(ends.END):
            digest = hashlib.sha256()
            for data in range_of(file, part.offset, record.offset):
                digest.update(data)
            if f"sha256:{digest.hexdigest()}" not in record.get(ends.PRECEDING).split(", "):
                self._found.fault(name, "has been altered, or compressed anew: it does not match the hash at its end")

    def close(self, name: str, *, is_read: bool = True) -> None:
        """At a file's end, or where it could not be read any further."""
        if self._open and self._open.export.has_ends and is_read:
            self._found.fault(name, "is cut short: it lacks the record with which each file of an export ends")
        self._open, self._has_ended, self._has_strays = None, False, False

    def finish(self) -> None:
        found, faults = self._found, defaultdict[str, list[str]](list)
        is_explained = bool(found.damage)
        for export in self._exports.values():
            own, highest = faults[export.file], max(export.parts)
            if export.has_ends:
                own += [f"its part {number} is missing" for number in range(1, highest) if number not in export.parts]
                own += [f"its part {number} is there twice" for number, count in export.parts.items() if count > 1]
            if export.last is None and not is_explained:
                own += [f"the parts after part {highest} are missing" if export.has_ends else "its end is missing"]
            elif not (own or is_explained) and export.stated not in (None, export.captures):
                own += [f"it has {export.captures:,} captures, and its cover sheet counts {export.stated:,}"]
        for name, problems in faults.items():
            for problem in problems:
                found.fault(name, f"is of an export that is not whole: {problem}")
        if self._has_others or not self._exports:
            return
        if all(each.has_ends for each in self._exports.values()):
            found.shown("No record or part is missing or added, and each file matches the hash at its end.")
        else:
            found.shown("It ends with its cover sheet, and has as many captures as that counts.")

    @property
    def vouches(self) -> bool:
        """Whether hashes cover every record's header too."""
        return not self._has_others and all(each.has_ends for each in self._exports.values())

    @property
    def has_ours(self) -> bool:
        return bool(self._exports)


def _about(record: Checked) -> dict[str, str] | None:
    """What the first record of an exported file says."""
    if record.kind != "warcinfo" or not record.start.startswith(b"software: Harvester/"):
        return None
    pairs = (line.partition(": ") for line in record.start.decode(errors="replace").split("\r\n"))
    return about if HEAD in (about := {name: value for name, _, value in pairs}) else None


def _is_cover_sheet(record: Checked) -> bool:
    is_text = record.kind == "warcinfo" and record.get("content-type").startswith("text/plain")
    return is_text and b"\nArchive head: " in record.start
