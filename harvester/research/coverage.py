"""Whether another tool's index has all of its file's captures. If not, an old version passes for the last."""

import io
import re
from contextlib import nullcontext, suppress
from pathlib import Path

from harvester.archive.warc_reading import open_warc
from harvester.errors import DamageError
from harvester.exchange.compression import BrokenError, members_of
from harvester.exchange.containers import record_at
from harvester.files import CHUNK

_CAPTURE = re.compile(rb"(?ms)(?=.*^warc-type:\s*(?:response|revisit))(?=.*^warc-target-uri:\s*<?https?:)")
_LENGTH = re.compile(rb"^content-length:\s*(\d{1,18})\s", re.MULTILINE)
_LONGEST_HEAD = 1 << 16


def has_capture_after(warc: Path, offset: int | None) -> bool:
    """After the record at that offset, or with None anywhere. Damage is for the rows to report."""
    with warc.open("rb") as raw, suppress(OSError, BrokenError):
        members = members_of(raw, offset or 0)
        with io.BufferedReader(members) if members else nullcontext(raw) as file:
            head, counts = b"", offset is None
            while len(head) < _LONGEST_HEAD and (line := file.readline(_LONGEST_HEAD)):
                if line.strip():
                    head += line.lower()
                elif head:
                    if not (head.startswith(b"warc/") and (length := _LENGTH.search(head))):
                        return offset is None
                    if counts and _CAPTURE.match(head):
                        return True
                    left = int(length[1])
                    while left and (data := file.read(min(left, CHUNK))):
                        left -= len(data)
                    head, counts = b"", True
            return bool(head) and offset is None
    return offset is None


def is_deduplicated_by_wget(warc: Path) -> bool:
    """Wget leaves the revisits out of its own index."""
    with suppress(DamageError), open_warc(warc) as file, record_at(file, 0).block as block:
        block.seek(0)
        return b"warc-dedup" in block.read(_LONGEST_HEAD)
    return False
