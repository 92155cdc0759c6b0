"""A corpus as Arrow batches. Types come from annotations, since a stream cannot look ahead at its values."""

import json
import types
import typing
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from harvester.research.enrichment import FIELDS, Enrichment
from harvester.research.rows import CorpusRow

_SIMPLE = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_OWN = {"captured": pa.timestamp("us", "UTC"), "status": pa.int16()}
_GROUP_BYTES = 64 << 20


def reader_of(batches: Iterable[list[CorpusRow]], enrichments: Sequence[Enrichment[Any]]) -> pa.RecordBatchReader:
    kinds = {each.name: _type_of(_returned(each.function)) for each in enrichments}
    fields: dict[str, pa.DataType] = {name: _OWN.get(name, pa.string()) for name in FIELDS}
    schema = pa.schema(
        fields
        | {name: kind or pa.string() for name, kind in kinds.items()}
        | {"rendered": _OWN["captured"], "rendering_cut": pa.string(), "error": pa.string()}
    )

    def converted() -> Iterator[pa.RecordBatch]:
        for rows in batches:
            own = list(zip(*(row.item for row in rows), strict=True))[: len(FIELDS)]
            results = [_column(rows, name, kind) for name, kind in kinds.items()]
            last = zip(*((row.item.rendered, row.rendering_cut, row.error) for row in rows), strict=True)
            yield pa.record_batch([*own, *results, *last], schema=schema)

    return pa.RecordBatchReader.from_batches(schema, converted())


def write_parquet(file: IO[bytes], batches: Iterable[list[CorpusRow]], enrichments: Sequence[Enrichment[Any]]) -> None:
    reader, group, size = reader_of(batches, enrichments), [], 0
    with pq.ParquetWriter(file, reader.schema, compression="zstd") as writer:
        for batch in reader:
            group.append(batch)
            if (size := size + batch.nbytes) > _GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        writer.write_table(pa.Table.from_batches(group, reader.schema))


def _column(rows: list[CorpusRow], name: str, kind: pa.DataType | None) -> Any:
    values = [row.values[name] for row in rows]
    if kind is None:
        return [None if value is None else json.dumps(value, ensure_ascii=False) for value in values]
    for at, value in enumerate(values):
        if not _fits(value, kind):
            rows[at].fail(f"{name}: the result is not of its annotated type")
            values[at] = None
    return pa.array(values, kind)


def _fits(value: Any, kind: Any) -> bool:
    """Arrow itself would cut 1.5 to 1, and take a string for a list of letters."""
    if value is None:
        return True
    if pa.types.is_list(kind):
        return isinstance(value, list) and all(_fits(each, kind.value_type) for each in value)
    if pa.types.is_map(kind):
        return isinstance(value, dict) and all(_fits(each, kind.item_type) for each in value.values())
    if pa.types.is_struct(kind):
        return isinstance(value, dict) and all(
            name in kind.names and _fits(each, kind[name].type) for name, each in value.items()
        )
    if type(value) is int:
        return bool(kind == pa.int64() and abs(value) < 2**63) or bool(kind == pa.float64() and abs(value) <= 2**53)
    return bool(_SIMPLE.get(type(value)) == kind)


def _returned(function: Any) -> Any:
    try:
        return typing.get_type_hints(getattr(function, "func", function)).get("return")
    except (NameError, TypeError):
        return None


def _type_of(hint: Any) -> pa.DataType | None:
    """None for what has no one type, and is given as JSON text."""
    origin, given = typing.get_origin(hint), [each for each in typing.get_args(hint) if each is not types.NoneType]
    if origin in (types.UnionType, typing.Union):
        return _type_of(given[0]) if len(given) == 1 else None
    if origin is list and given and (inner := _type_of(given[0])):
        return pa.list_(inner)
    if origin is dict and given[:1] == [str] and (inner := _type_of(given[-1])):
        return pa.map_(pa.string(), inner)
    if typing.is_typeddict(hint):
        fields = {name: _type_of(each) for name, each in typing.get_type_hints(hint).items()}
        known = {name: kind for name, kind in fields.items() if kind}
        return pa.struct(known) if len(known) == len(fields) else None
    return _SIMPLE.get(hint) if isinstance(hint, type) else None
