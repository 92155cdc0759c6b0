"""Other tools' CDX and CDXJ indexes, gzipped or not, in any order."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

from harvester.errors import UsageError
from harvester.exchange.foreign import date_of, plain_digest
from harvester.files import as_text
from harvester.times import to_micros
from harvester.urls import normalise

REVISIT = "warc/revisit"
EXACT_TIME = "warc-date"
"""Our own field, since a timestamp cannot put two captures of one second in order."""

_LETTERS = {"a": "url", "b": "timestamp", "m": "mime", "s": "status", "k": "digest", "V": "offset", "g": "filename"}
_LETTERS |= {"r": "redirect"}
_WGETS = "CDX a b a m s k r M V g u"
_WITHOUT_HEADING = {11: "NbamskrMSVg", 9: "NbamskrVg"}
_SHA256_LENGTHS = (52, 56, 64)
_LONGEST_LINE = 1 << 20
_MOST_NAMED = 5


class Line(NamedTuple):
    url: str | None
    """None for what is not a GET of a web address."""
    time: int
    status: int | None
    mime: str | None
    digest: str | None
    file: str
    offset: int
    redirect: str | None
    payload: str | None
    """The digest in one spelling, since a revisit and its original can differ in that."""


def read_lines(path: Path, complain: Callable[[str], None]) -> Iterator[Line]:
    """Complains of what cannot be read."""
    letters, bad, good = "", [], 0
    try:
        with _opened(path) as file:
            for number, text in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
                text = text.strip().strip("\ufeff\x1a")
                if text.startswith("CDX"):
                    letters = "".join(text.split()[1:])
                elif text and not text.startswith(("!", "@", "#")):
                    try:
                        line, good = _line(_fields(text, letters), text.partition(" ")[0]), good + 1
                    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                        bad.append(number)
                        if len(bad) > 100 and not good:
                            break
                    else:
                        yield line
    except (EOFError, zlib.error, gzip.BadGzipFile):
        complain(f"{path} is damaged or cut short, so captures are missing")
    if bad and not good:
        raise UsageError(f"{path} is not a CDX or CDXJ index with file names and offsets")
    if bad:
        more = f" and {len(bad) - _MOST_NAMED:,} more" * (len(bad) > _MOST_NAMED)
        complain(f"{path} has lines that cannot be read: {', '.join(map(str, bad[:_MOST_NAMED]))}{more}")


def is_wgets(path: Path) -> bool:
    with suppress(EOFError, zlib.error, gzip.BadGzipFile), _opened(path) as file:
        return _WGETS in file.readline(_LONGEST_LINE)
    return False


def _opened(path: Path) -> IO[str]:
    with path.open("rb") as file:
        start = file.read(2)
    return as_text(cast("IO[bytes]", gzip.open(path)) if start == b"\x1f\x8b" else path.open("rb"))


def _fields(text: str, letters: str) -> dict[str, str]:
    if text.endswith("}") and (start := text.find(" {")) > 0:
        return {"timestamp": text[:start].split()[-1], **json.loads(text[start:])}
    cells = text.split()
    pairs = zip(letters or _WITHOUT_HEADING[len(cells)], cells, strict=True)
    return {_LETTERS[letter]: cell for letter, cell in pairs if letter in _LETTERS}


def _line(fields: dict[str, str], key: str) -> Line:
    url, time = normalise(fields["url"].strip("<>")), date_of(str(fields.get(EXACT_TIME, fields["timestamp"])))
    name, offset = re.split(r"[/\\#]", fields["filename"])[-1], int(fields["offset"])
    if time is None or not 0 <= offset < 2**62:
        raise ValueError
    if fields.get("method", "GET") != "GET" or "__wb_method=" in key:
        url = None
    status, digest = str(fields.get("status", "")), fields.get("digest") or "-"
    mime = (fields.get("mime") or "").partition(";")[0].strip().lower()
    if digest != "-" and ":" not in digest:
        digest = f"{'sha256' if len(digest) in _SHA256_LENGTHS else 'sha1'}:{digest}"
    return Line(
        url,
        to_micros(time),
        int(status) if re.fullmatch(r"\d{3}", status, re.ASCII) else None,
        mime if "/" in mime else None,
        None if digest == "-" else digest,
        name,
        offset,
        None if (target := fields.get("redirect") or "-") == "-" else str(target),
        None if digest == "-" else plain_digest(digest) or digest,
    )
