"""How much a file may unpack to. All that lies within it shares the one allowance, however deep."""

from harvester.errors import HarvesterError

MOST_RATIO = 200
_FREE_FILES = 256 << 20
# A site may well serve a large file of zeros, and a record is only hashed, never written out.
_FREE_RECORDS = 4 << 30
_LEAST_RECORD = 8000
"""What a record counts for at least, since reading its header takes as long as hashing that much."""


class Room:
    def __init__(self, size: int) -> None:
        self._files, self._records = (max(free, MOST_RATIO * size) for free in (_FREE_FILES, _FREE_RECORDS))

    def take(self, name: str, size: int) -> None:
        self._files = _left(name, self._files - size)

    def take_record(self, name: str, size: int) -> None:
        self._records = _left(name, self._records - max(size, _LEAST_RECORD))


def _left(name: str, size: int) -> int:
    if size < 0:
        raise HarvesterError(f"{name} unpacks to over {MOST_RATIO} times its size, as a bomb would; it is not read")
    return size
