"""Each WARC file of an export announces an end, and that end has the hash of all before it. So a cut shows."""

import hashlib
from typing import IO

from harvester.archive.warc_writing import Fields

EXPORT = "export"
PART = "part"
"""In the block of a file's first record: the id that the parts of an export share, and this one's number."""
END = "Harvester-End"
LAST = "export"
PRECEDING = "Harvester-Preceding-Digest"


class Hashed:
    """A new file, with the hashes of what it holds so far: as it is, and as `gunzip` would leave it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._packed, self._plain = hashlib.sha256(), hashlib.sha256()
        self._record = hashlib.sha256()
        self.tell, self.close = file.tell, file.close

    def write(self, packed: bytes) -> None:
        self._packed.update(packed)
        self._record.update(packed)
        self._file.write(packed)

    def watch(self, plain: bytes) -> None:
        self._plain.update(plain)

    def begin_record(self) -> None:
        self._record = hashlib.sha256()

    def record_digest(self) -> str:
        """What ReplayWeb.page compares with an index's `recordDigest`."""
        return f"sha256:{self._record.hexdigest()}"

    def end_fields(self, *, is_last: bool) -> Fields:
        digests = ", ".join(f"sha256:{each.hexdigest()}" for each in (self._packed, self._plain))
        return {END: LAST if is_last else PART, PRECEDING: digests}
