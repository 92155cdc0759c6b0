"""Where a body ends, and what it is without its chunk framing."""

import re

from harvester.http.head import Head, MessageError

_SIZE = re.compile(rb"[ \t]*([0-9a-fA-F]{1,15})[ \t]*(?:;.*)?")
_LONGEST_LINE = 1 << 16


class Framing:
    """Is fed the bytes after the head. `excess` counts those that came after the body's end."""

    def __init__(self, head: Head) -> None:
        self._length = head.length
        self._chunked = head.chunked and self._length is None
        self._left = self._length or 0
        self._line = b""
        self._expects = "size"
        self.done = self._length == 0
        self.excess = 0

    @property
    def ends_with_connection(self) -> bool:
        return self._length is None and not self._chunked

    def feed(self, data: bytes) -> bytes:
        if self.ends_with_connection:
            return data
        parts, at = [], 0
        while at < len(data) and not self.done:
            if self._left:
                part = data[at : at + self._left]
                parts.append(part)
                at += len(part)
                self._left -= len(part)
                self.done = not self._left and not self._chunked
            else:
                at = self._take_line(data, at)
        self.excess += len(data) - at
        return b"".join(parts)

    def finish(self) -> None:
        """Call when no more bytes will come."""
        # After the last chunk nothing of the body can be missing, and some servers close there.
        if not (self.done or self.ends_with_connection or self._expects == "trailer"):
            raise MessageError("the body is cut short")

    def _take_line(self, data: bytes, at: int) -> int:
        end = data.find(b"\n", at)
        self._line += data[at:] if end < 0 else data[at:end]
        if len(self._line) > _LONGEST_LINE:
            raise MessageError("the body's chunk framing is damaged")
        if end < 0:
            return len(data)
        line, self._line = self._line.rstrip(b"\r"), b""
        if self._expects == "trailer":
            self.done = not line
        elif self._expects == "end" and not line:
            self._expects = "size"
        elif self._expects == "size" and (size := _SIZE.fullmatch(line)):
            self._left = int(size[1], 16)
            self._expects = "end" if self._left else "trailer"
        else:
            raise MessageError("the body's chunk framing is damaged")
        return end + 1
