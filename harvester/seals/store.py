"""The files in seals/. A seal is one file, so it is there whole or not at all, and its name carries its hash."""

import base64
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from harvester.archive.layout import Layout, run_id
from harvester.errors import HarvesterError
from harvester.files import new_output, sync
from harvester.seals.evidence import STATEMENT, TIMESTAMP, BadSealError, Statement
from harvester.seals.leaves import SealedRun

FORMAT = 1
_NAME = re.compile(r"s(\d{6,})-r(\d{6,})-([0-9a-f]{16})\.seal\.json", re.ASCII)
_TEXTS = (".txt", ".pem")


@dataclass(frozen=True)
class Seal:
    name: str
    files: dict[str, bytes]
    """The statement and what vouches for it, by their names in a proof."""
    runs: list[SealedRun]
    """With their salts, which no proof may give away."""
    tsa: str | None
    """The address at which it was timestamped."""

    @cached_property
    def statement(self) -> Statement:
        return Statement.from_bytes(self.files.get(STATEMENT, b""))

    @property
    def is_timestamped(self) -> bool:
        return TIMESTAMP in self.files


def seal_names(layout: Layout) -> list[str]:
    """In the order in which they were made."""
    names = os.listdir(layout.seals) if layout.seals.is_dir() else []  # noqa: PTH208 - a Path for each is slow
    return sorted(filter(is_name, names), key=lambda name: (numbers_of(name), name))


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def numbers_of(name: str) -> tuple[int, int]:
    """A seal's own number, and that of the last run that it covers."""
    number, run, _ = name.split("-")
    return int(number[1:]), int(run[1:])


def is_whole(name: str, data: bytes) -> bool:
    return bool((match := _NAME.fullmatch(name)) and hashlib.sha256(data).hexdigest().startswith(match[3]))


def read_seal(layout: Layout, name: str) -> Seal:
    """Raises BadSealError."""
    if not is_whole(name, raw := (layout.seals / name).read_bytes()):
        raise BadSealError("has been altered")
    try:
        data = json.loads(raw)
        if data["format"] > FORMAT:
            raise HarvesterError(f"{layout.seals / name} was made by a later release; upgrade Harvester")
        files = {
            name: text.encode() if name.endswith(_TEXTS) else base64.b64decode(text, validate=True)
            for name, text in data["files"].items()
        }
        runs = [SealedRun(int(number), *(bytes.fromhex(each).hex() for each in rest)) for number, *rest in data["runs"]]
        seal = Seal(name, files, runs, data["tsa"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError):
        raise BadSealError("cannot be read") from None
    if seal.statement.run != numbers_of(name)[1]:
        raise BadSealError("is named for another run than its statement")
    return seal


def sound_seals(layout: Layout, names: list[str]) -> Iterator[Seal]:
    """`verify` tells of the others."""
    for name in names:
        with suppress(BadSealError):
            yield read_seal(layout, name)


def write_seal(layout: Layout, number: int, files: dict[str, bytes], runs: list[SealedRun], tsa: str | None) -> Seal:
    texts = {name: (data if name.endswith(_TEXTS) else base64.b64encode(data)).decode() for name, data in files.items()}
    listed = [list(vars(run).values()) for run in runs]
    raw = json.dumps({"format": FORMAT, "tsa": tsa, "files": texts, "runs": listed}, indent=1).encode() + b"\n"
    name = f"s{number:06}-{run_id(runs[-1].number)}-{hashlib.sha256(raw).hexdigest()[:16]}.seal.json"
    with new_output(layout.seals / name) as draft:
        draft.write_bytes(raw)
    sync(layout.seals)
    sync(layout.root)
    return Seal(name, files, runs, tsa)
