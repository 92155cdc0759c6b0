"""Checks the chain, every file and every record against the log itself. The index is not believed."""

import base64
import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from harvester.archive import log
from harvester.archive.layout import Layout, run_id
from harvester.archive.manifest import Manifest, read_manifest
from harvester.archive.records import Entry, Rendering
from harvester.archive.warc_reading import Record, open_warc, read_record, salvage, seek_member
from harvester.arguments import OnProgress
from harvester.errors import DamageError
from harvester.files import sha256_of
from harvester.http.codings import decode
from harvester.http.head import MessageError


@dataclass(frozen=True, slots=True)
class Touched:
    url: str
    time: datetime


@dataclass
class Damage:
    file: str
    problem: str
    run: str | None = None
    sha256: str | None = None
    """Of the file as it is now; None if it is missing."""
    touches: list[Touched] = field(default_factory=list)
    """The captures that cannot be read, or whose place in the log is in doubt."""
    repaired_in: str | None = None
    """The run that put this very loss on record."""


@dataclass(frozen=True)
class Erasure:
    run: str
    reason: str
    records: int
    finished: bool
    """False while a retired file is still there; the next writer removes it."""


@dataclass
class Verification:
    head: str | None = None
    runs: int = 0
    files: int = 0
    records: int = 0
    damage: list[Damage] = field(default_factory=list)
    erasures: list[Erasure] = field(default_factory=list)
    lodged_at: str | None = None
    """The run whose manifest has the hash that the user gave."""

    @property
    def unrepaired(self) -> list[Damage]:
        return [each for each in self.damage if not each.repaired_in]


def verify(layout: Layout, lodged: str | None, progress: OnProgress = None) -> Verification:
    verifier, last = _Verifier(layout), layout.last_number()
    verifier.read_erasures(last)
    for number in range(1, last + 1):
        verifier.check_run(number)
        if progress:
            progress(number, last)
    verifier.check_strays(last)
    result = verifier.result
    for damage in result.damage:
        damage.repaired_in = verifier.recorded.get((damage.file, damage.sha256))
    if lodged:
        result.lodged_at = verifier.digests.get(lodged)
        if result.lodged_at is None:
            result.damage.append(Damage("log", f"no run has the hash {lodged}: the log was rewritten or lost its end"))
    return result


class _Verifier:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.result = Verification()
        self.digests: dict[str, str] = {}
        self.recorded: dict[tuple[str, str | None], str] = {}
        self._previous: Manifest | None = None
        self._named: set[str] = set()
        self._bodies: dict[str, str] = {}
        """Each sound full or derived record's id, to the SHA-256 of its decoded body."""
        self._lost: dict[int, Damage] = {}
        self._lost_derived: set[str] = set()
        self._retired: set[str] = set()
        self._erased: set[str] = set()
        self._rehoused: dict[str, tuple[str, ...]] = {}

    def read_erasures(self, last: int) -> None:
        """Earlier runs' records may now lie in an erasure's files."""
        replacements = []
        for number in range(1, last + 1):
            with suppress(DamageError):
                manifest = read_manifest(self._layout, number)
                if erasure := manifest.erasure:
                    retired = {f"warcs/{name}" for name in erasure["retired"]}
                    finished = not any((self._layout.root / name).exists() for name in retired)
                    self.result.erasures.append(
                        Erasure(manifest.run, erasure["reason"], len(erasure["records"]), finished)
                    )
                    self._retired |= retired
                    self._erased.update(erasure["records"])
                    replacements += [name for name in manifest.files if name.endswith(".warc.gz")]
        for name in set(replacements) - self._retired:
            if (self._layout.root / name).is_file():
                self._rehoused.update(self._sound_records(self._layout.root / name))

    def check_run(self, number: int) -> None:
        path, previous = self._layout.manifest(number), self._previous
        self.result.runs += 1
        self.result.head = sha256_of(path) if path.is_file() else None
        self._named.add(self._name(path))
        try:
            manifest = self._previous = read_manifest(self._layout, number)
        except DamageError:
            self._previous, files = None, self._layout.files_of(number)
            self._named.update(map(self._name, files))
            self._note(path, number).touches += _captures_in(files)
            for warc in (each for each in files if each.name.endswith(".warc.gz")):
                dict(self._sound_records(warc))  # Later revisits may rest on these.
            return
        self.digests[manifest.digest] = run_id(number)
        self.recorded |= {(loss["file"], loss["sha256"]): run_id(number) for loss in manifest.losses}
        if (previous or number == 1) and manifest.previous != (previous and previous.digest):
            self._note(
                self._layout.manifest(max(1, number - 1)), number, "is not the manifest that the next run followed"
            )
        self._check_files(manifest)

    def _check_files(self, manifest: Manifest) -> None:
        damaged: dict[str, Damage] = {}
        records: dict[str, tuple[str, ...]] = {}
        warcs = [self._layout.root / name for name in manifest.files if name.endswith(".warc.gz")]
        for name, expected in manifest.files.items():
            path = self._layout.root / name
            self._named.add(name)
            if name in self._retired:
                continue
            self.result.files += 1
            if not path.is_file() or sha256_of(path) != expected["sha256"]:
                damaged[name] = self._note(path, manifest.number)
            if path in warcs and path.is_file() and not manifest.erasure:
                records |= self._sound_records(path)
        blamed = next((each for name, each in damaged.items() if name.endswith(".warc.gz")), None)
        if manifest.file(log.RENDERINGS) not in damaged:
            self._check_renderings(manifest, is_explained=bool(blamed))
        if (changes := manifest.file(log.CHANGES)) in damaged:
            damaged[str(changes)].touches += _captures_in(warcs)
            return
        for line in log.read_lines(self._layout, manifest, log.CHANGES):
            if "move" not in line and not self._is_backed(entry := Entry.from_json(line), records):
                damage = self._lost.get(entry.original or 0) or blamed
                if damage is None:
                    blamed = damage = self._note(
                        self._layout.root / str(changes), manifest.number, "names a record that is not there"
                    )
                damage.touches.append(Touched(entry.url, entry.time))
                self._lost[entry.n] = damage

    def _check_renderings(self, manifest: Manifest, *, is_explained: bool) -> None:
        """A loss is told once, though later renderings that came out the same name that record too."""
        lines = (line for line in log.read_lines(self._layout, manifest, log.RENDERINGS) if "dom" in line)
        parts = (part for line in lines for part in Rendering.from_json(line).parts)
        lost = {part.record for part in parts if self._bodies.get(part.record) != part.sha256} - self._erased
        if lost - self._lost_derived and not is_explained:
            path = self._layout.root / str(manifest.file(log.RENDERINGS))
            self._note(path, manifest.number, "names a record that is not there")
        self._lost_derived |= lost

    def _is_backed(self, entry: Entry, records: dict[str, tuple[str, ...]]) -> bool:
        found = records.get(entry.record) or self._rehoused.get(entry.record)
        if found is None:
            return entry.record in self._erased
        url, date, payload, holder = found
        agrees = (url, datetime.fromisoformat(date), payload) == (entry.url, entry.time, entry.payload)
        return agrees and self._bodies.get(holder) == entry.sha256

    def _sound_records(self, path: Path) -> Iterator[tuple[str, tuple[str, ...]]]:
        """The id of each capture whose digests hold, with its URL, date, payload digest and its body's record."""
        with open_warc(path) as file:
            while file.peek(1):
                offset = file.tell()
                try:
                    record = read_record(file)
                    body = _check_derived(record) if record.get("WARC-Type") == "conversion" else check_record(record)
                except (DamageError, MessageError):
                    seek_member(file, offset + 1)
                    continue
                self.result.records += 1
                record_id = record.get("WARC-Record-ID") or ""
                if body:
                    self._bodies[record_id] = body
                if record.get("WARC-Type") in ("response", "revisit"):
                    named = (record.get(name) or "" for name in ("WARC-Target-URI", "WARC-Date", "WARC-Payload-Digest"))
                    yield record_id, (*named, record.get("WARC-Refers-To") or record_id)

    def check_strays(self, last: int) -> None:
        """A commit that is under way, or was cut off, has put files in place that its folder in work/ still has."""
        for path in (*self._layout.warcs.glob("*"), *self._layout.log.glob("*")):
            number = self._layout.run_of(path)
            if (
                number
                and number <= last
                and self._name(path) not in self._named
                and not self._layout.is_under_way(path)
            ):
                self._note(path, number, "belongs to no committed run")

    def _name(self, path: Path) -> str:
        return path.relative_to(self._layout.root).as_posix()

    def _note(self, path: Path, number: int, problem: str | None = None) -> Damage:
        digest = sha256_of(path) if path.is_file() else None
        damage = Damage(
            self._name(path), problem or ("has been altered" if digest else "is missing"), run_id(number), digest
        )
        self.result.damage.append(damage)
        return damage


def check_record(record: Record) -> str | None:
    """Reads the record through. For a response, returns the SHA-256 of its decoded body."""
    block, payload, body = (hashlib.new(name, usedforsecurity=False) for name in ("sha1", "sha1", "sha256"))
    record.block = _feeding(block.update, record.block)
    is_response = record.get("WARC-Type") == "response"
    if is_response:
        head, raw = record.split()
        for chunk in decode(head, _feeding(payload.update, raw)):
            body.update(chunk)
    record.skip()
    digests = {"WARC-Block-Digest": block} | ({"WARC-Payload-Digest": payload} if is_response else {})
    if any(record.get(name) != "sha1:" + base64.b32encode(each.digest()).decode() for name, each in digests.items()):
        raise DamageError("a digest does not hold")
    return body.hexdigest() if is_response else None


def _check_derived(record: Record) -> str:
    record.block = _feeding((block := hashlib.sha256()).update, record.block)
    check_record(record)
    return block.hexdigest()


def _feeding(update: Callable[[bytes], None], chunks: Iterator[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        update(chunk)
        yield chunk


def _captures_in(paths: list[Path]) -> Iterator[Touched]:
    for path in (each for each in paths if each.name.endswith(".warc.gz")):
        with suppress(DamageError):
            for record, _ in salvage(path):
                if record.get("WARC-Type") in ("response", "revisit"):
                    yield Touched(record.fields["WARC-Target-URI"], datetime.fromisoformat(record.fields["WARC-Date"]))
