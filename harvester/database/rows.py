"""A row as a line of JSON, and a table as the hashes of its lines."""

import base64
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any

SIZE = 16


def _tagged(value: object) -> dict[str, str]:
    if isinstance(value, bytes | bytearray | memoryview):
        return {"base64": base64.b64encode(value).decode()}
    raise TypeError(f"a value of type {type(value).__name__} cannot be recorded")


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False, default=_tagged).encode


def line_of(names: Sequence[str], values: Sequence[object]) -> bytes:
    """Names come in order, and NULLs are left out, so that a new, empty column changes no row."""
    row = {name: value for name, value in zip(names, values, strict=True) if value is not None}
    try:
        return _encode(row).encode()
    except ValueError:
        odd = {
            name: {"float": repr(value)}
            for name, value in row.items()
            if isinstance(value, float) and not math.isfinite(value)
        }
        return _encode(row | odd).encode()


def values_of(line: bytes) -> dict[str, Any]:
    row: dict[str, Any] = json.loads(line)
    for name, value in row.items():
        if type(value) is dict:
            row[name] = base64.b64decode(value["base64"]) if "base64" in value else float(value["float"])
    return row


def hash_of(line: bytes) -> bytes:
    return blake2b(line, digest_size=SIZE).digest()


def stub_of(line: bytes) -> bytes:
    """What is stored for an erased row: its hash, as a JSON string."""
    return b'"%b"' % hash_of(line).hex().encode()


def is_erased(line: bytes) -> bool:
    return line.startswith(b'"')


def stored_hash(line: bytes) -> bytes:
    return bytes.fromhex(line[1:-1].decode()) if is_erased(line) else hash_of(line)


def each_hash(hashes: bytes) -> Iterator[bytes]:
    return (hashes[at : at + SIZE] for at in range(0, len(hashes), SIZE))


def total_of(hashes: bytes) -> str:
    """The same for the same rows, in any order."""
    return f"{sum(map(int.from_bytes, each_hash(hashes))) % 2 ** (8 * SIZE):032x}"


class RowSet:
    """Hashes, each as often as its row occurs, at little more than their own 16 bytes."""

    def __init__(self, hashes: bytes = b"") -> None:
        self._buckets: dict[bytes, bytearray] = defaultdict(bytearray)
        self.add(hashes)

    def add(self, hashes: bytes) -> None:
        buckets = self._buckets
        for each in each_hash(hashes):
            buckets[each[:2]] += each

    def take(self, one: bytes) -> bool:
        """Removes one occurrence, if there is any."""
        bucket = self._buckets.get(one[:2])
        if not bucket or (at := bucket.find(one)) < 0:
            return False
        del bucket[at : at + SIZE]
        return True

    def __bytes__(self) -> bytes:
        return b"".join(self._buckets.values())
