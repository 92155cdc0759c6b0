"""Whether a capture shows what any visitor would have been shown."""

import re

from harvester.archive.index import Row
from harvester.archive.manifest import read_manifest
from harvester.archive.reader import Reader
from harvester.archive.warc_reading import open_warc, read_record
from harvester.archive.warc_store import WITHHELD

_CREDENTIAL = re.compile(rb"(?im)^[\w-]*(?:auth|cookie|token|key|secret|sess|pass|login|jwt)[\w-]*[ \t]*:")
_REFUSAL = re.compile(r"HTTP (?:401|403|451)\b|log[ -]?in|sign[ -]?in", re.IGNORECASE)


def is_public(reader: Reader, row: Row) -> bool:
    """In doubt it is not. Raises DamageError if the records that would tell cannot be read."""
    if _REFUSAL.search(reader.capture(row, reader.time(None)).problem or ""):
        return False  # The site has closed it since.
    with open_warc(*reader.bodies.path(row, row.place)) as file:
        file.seek(row.place.length if row.place else 0, 1)
        request = read_record(file) if file.peek(1) else None
        sent = b"".join(request.block) if request and request.get("WARC-Type") == "request" else None
    settings = read_manifest(reader.layout, row.run).settings
    if row.entry.source is None:
        # Without credentials, the only secret that a run sends is a cookie that the site gives to anybody.
        return not settings.get("authenticated") or bool(request and sent and not request.get(WITHHELD))
    if request and sent:
        return not request.get(WITHHELD) and not _CREDENTIAL.search(sent.partition(b"\n")[2])
    original = reader.index.entry(row.entry.original) if row.entry.original else None
    if row.entry.original and not (original and is_public(reader, original)):
        return False
    return not {"private", "no-store"} & set(reader.bodies.head(row).tokens("cache-control"))
