"""What the log says of the database. docs/reference/archive-format.md describes the files."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote

from harvester.archive import log
from harvester.archive.erasures import Erasures
from harvester.archive.layout import Layout
from harvester.archive.manifest import Manifest, read_manifest, sound_manifest
from harvester.archive.warc_reading import open_warc, read_record
from harvester.database.rows import RowSet, each_hash, total_of
from harvester.database.schema import Surroundings, Table
from harvester.errors import DamageError

VALUES = "-database.warc.gz"
TABLE_FIELD = "Harvester-Table"


def address_of(table: str) -> str:
    return f"urn:harvester:database:{quote(table, safe='')}"


@dataclass(frozen=True)
class Reading:
    """One run's look at the database."""

    manifest: Manifest
    time: datetime
    problem: str | None
    is_fresh_start: bool
    """It stands on no earlier reading."""
    surroundings: dict[str, Any] | None
    tables: dict[str, dict[str, Any]]
    """What became of each, other than staying as it was."""


@dataclass
class Held:
    table: Table
    rows: int
    total: str
    read: datetime
    problem: str | None = None
    """Why the last reading has nothing of it."""
    is_left_out: bool = False


@dataclass
class State:
    tables: dict[str, Held] = field(default_factory=dict)
    surroundings: Surroundings | None = None
    never_read: dict[str, str] = field(default_factory=dict)
    """Table to reason."""
    read: datetime | None = None

    def take(self, reading: Reading) -> None:
        if reading.problem:
            for each in self.tables.values():
                each.problem = reading.problem
            return
        if reading.is_fresh_start:
            self.tables = {}
        self.never_read, self.read = {}, reading.time
        self.surroundings = Surroundings(**reading.surroundings) if reading.surroundings else self.surroundings
        for name in self.tables.keys() | reading.tables.keys():
            said, held = reading.tables.get(name, {}), self.tables.get(name)
            if said.get("dropped"):
                del self.tables[name]
            elif held and ("problem" in said or "left_out" in said):
                held.problem, held.is_left_out = said.get("problem"), "left_out" in said
            elif "problem" in said:
                self.never_read[name] = said["problem"]
            elif said:
                table = Table.from_json(said["schema"]) if "schema" in said or not held else held.table
                self.tables[name] = Held(table, said["rows"], said["total"], reading.time)
            elif held:
                held.read, held.problem, held.is_left_out = reading.time, None, False


def readings(layout: Layout, until: datetime | None = None, *, whole: bool = False) -> list[Reading]:
    """Oldest first, from the last fresh start unless `whole`. Raises DamageError if one that is needed is lost."""
    found: list[Reading] = []
    for number in range(layout.last_number(), 0, -1):
        try:
            manifest = read_manifest(layout, number)
        except DamageError:
            if any(path.name.endswith(log.DATABASE) for path in layout.files_of(number)):
                raise
            continue
        if until and manifest.started > until:
            continue
        for line in log.read_lines(layout, manifest, log.DATABASE):
            time, tables = datetime.fromisoformat(line["time"]), line.get("tables", {})
            if until is None or time <= until:
                found.append(
                    Reading(
                        manifest, time, line.get("problem"), "fresh_start" in line, line.get("surroundings"), tables
                    )
                )
        if found and found[-1].is_fresh_start and not whole:
            break
    return found[::-1]


def has_lost_values(erasures: Erasures, history: list[Reading]) -> bool:
    """Whether a repair has put on record that rows which these readings stored are lost."""
    files = {name for reading in history for name in reading.manifest.files if name.endswith((VALUES, log.ROWS))}
    losses = [loss for erasure in erasures.by_run.values() for loss in erasure["lost"]]
    for number in range(history[0].manifest.number + 1, erasures.last + 1) if files else ():
        losses += manifest.losses if (manifest := sound_manifest(erasures.layout, number)) else []
    return any(erasures.first_name(loss["file"]) in files for loss in losses)


def state_after(history: list[Reading]) -> State:
    state = State()
    for reading in history:
        state.take(reading)
    return state


def row_changes(layout: Layout, reading: Reading) -> Iterator[tuple[str, str, bytes]]:
    """Table, `inserted` or `deleted`, and some of those rows' hashes."""
    for line in log.read_lines(layout, reading.manifest, log.ROWS):
        for kind in ("deleted", "inserted"):
            if kind in line:
                yield line["table"], kind, bytes.fromhex(line[kind])


def hashes_after(layout: Layout, history: list[Reading], state: State, names: Collection[str]) -> dict[str, bytes]:
    sets = {name: RowSet() for name in names}
    for reading in (each for each in history if each.tables.keys() & sets.keys()):
        for name, kind, hashes in row_changes(layout, reading):
            if name in sets and kind == "inserted":
                sets[name].add(hashes)
            elif name in sets:
                for each in each_hash(hashes):
                    sets[name].take(each)
    found = {name: bytes(sets.pop(name)) for name in names}
    for name, hashes in found.items():
        if total_of(hashes) != state.tables[name].total:
            raise DamageError(f"the log's rows of the table {name} do not add up; run `harvester verify`")
    return found


def stored_lines(erasures: Erasures, reading: Reading, names: Collection[str]) -> Iterator[tuple[str, list[bytes]]]:
    """The rows that a reading inserted, a record at a time."""
    if not (name := reading.manifest.file(VALUES)) or not reading.tables.keys() & names:
        return
    with open_warc(erasures.layout.root / erasures.home(name)) as file:
        while file.peek(1):
            record = read_record(file)
            block, table = b"".join(record.block), unquote(record.get(TABLE_FIELD) or "")
            if table in names:
                yield table, block.splitlines()
