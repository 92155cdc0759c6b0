"""Erasing rows. In the place of each stays its hash, so that the log still adds up."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from typing import Any
from urllib.parse import unquote

from harvester.archive.erasures import Erasures
from harvester.archive.manifest import sound_manifest
from harvester.archive.replacing import Replacer
from harvester.archive.restrictions import Order
from harvester.archive.warc_reading import Record, open_warc, read_record, salvage
from harvester.archive.warc_writing import RecordWriter
from harvester.database import history
from harvester.database.rows import hash_of, is_erased, stub_of
from harvester.database.schema import Table
from harvester.errors import DamageError, NotHeldError, UsageError


def conditions(where: Mapping[str, object]) -> dict[str, str]:
    """The values are what is to be erased, so the log gets only their hashes."""
    return {column: _hashed(value) for column, value in where.items()}


def _hashed(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def covers(order: Order, line: bytes) -> bool:
    if is_erased(line):
        return False
    row = json.loads(line)
    return all(column in row and _hashed(row[column]) == wanted for column, wanted in order.where.items())


def lapses(orders: Iterable[Order], before: Mapping[str, history.Held], said: Mapping[str, Any]) -> Iterator[str]:
    """Warnings for the erasures that a reading can no longer keep to, given what it `said` of each table."""
    new = ", ".join(sorted(name for name in said.keys() - before.keys() if said[name].get("rows")))
    tables = {history.address_of(name): name for name in before.keys() & said.keys()}
    for order in (each for each in orders if each.kind == "erasure" and each.target in tables):
        change = said[name := tables[order.target]]
        had = {column.name for column in before[name].table.recorded}
        has = {column.name for column in Table.from_json(change["schema"]).recorded} if "schema" in change else had
        told = f"the rows of the erasure {order.id} can no longer be recognised"
        if change.get("dropped") and new:
            yield f"{told}, since the table {name} has gone; if they are now in {new}, erase them there"
        elif gone := order.where.keys() & (had - has):
            yield f"{told}, since {name}.{min(gone)} has gone or is left out; erase them again by another column"


class RowErasure:
    def __init__(self, erasures: Erasures, table: str, order: Order) -> None:
        self._erasures, self._table, self._order = erasures, table, order
        layout = erasures.layout
        names = [
            name
            for number in range(1, erasures.last + 1)
            for name in erasures.homes(number, sound_manifest(layout, number), history.VALUES)
        ]
        key, is_known = self._key()
        covered, keys, self.files = set(), set(), []
        for name in names:
            found = [line for line in self._lines(name) if covers(order, line)]
            covered |= set(map(hash_of, found))
            keys |= {_key_of(line, key) for line in found}
            self.files += [name] * bool(found or not erasures.is_whole(name))
        # A damaged file may have the row, where it can no longer be read.
        if not (covered or (self.files and is_known)):
            raise NotHeldError(f'the archive holds no such row of a table "{table}"')
        self.rows = len(covered)
        others = (line for name in names for line in self._lines(name) if key and not is_erased(line))
        self.others = len({hash_of(line) for line in others if _key_of(line, key) in keys} - covered)
        """Versions of the same rows, by their key, that do not meet the conditions."""

    def carry_out(self, replacer: Replacer) -> None:
        for name in self.files:
            replacer.warc(name, self._edit)

    def _key(self) -> tuple[list[str], bool]:
        """Also whether there may ever have been such a table. Refuses a column that it never had."""
        with suppress(DamageError):
            past = history.readings(self._erasures.layout, whole=True)
            shapes = [each.tables[self._table].get("schema") for each in past if self._table in each.tables]
            columns = {column["name"] for shape in shapes if shape for column in shape["columns"]}
            if columns and (unknown := self._order.where.keys() - columns):
                raise UsageError(f'the table "{self._table}" has no column "{min(unknown)}"')
            return next((list(shape["key"]) for shape in reversed(shapes) if shape), []), any(shapes)
        return [], True

    def _is_of_the_table(self, record: Record) -> bool:
        return unquote(record.get(history.TABLE_FIELD) or "") == self._table

    def _lines(self, name: str) -> Iterator[bytes]:
        path = self._erasures.layout.root / name
        for record, _ in salvage(path) if path.is_file() else ():
            if self._is_of_the_table(record):
                with open_warc(path, record.offset) as file:
                    yield from b"".join(read_record(file).block).splitlines()

    def _edit(self, record: Record, out: RecordWriter) -> bool:
        if not self._is_of_the_table(record):
            return False
        lines = (stub_of(line) if covers(self._order, line) else line for line in b"".join(record.block).splitlines())
        fields = {name: value for name, value in record.fields.items() if not name.endswith(("-Digest", "-Length"))}
        out.write_resource(fields, b"\n".join([*lines, b""]))
        return True


def _key_of(line: bytes, key: list[str]) -> str:
    row = json.loads(line)
    return json.dumps([row.get(column) for column in key])
