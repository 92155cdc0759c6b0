"""Where a body ends, and what it is without its chunk framing."""

import re

from harvester.http.head import Head, MessageError

_SIZE = re.compile(rb"[ \t]*0{0,50}([0-9a-fA-F]{1,15})[ \t]*(?:;.*)?")
_LONGEST_LINE = 1 << 16


class Framing:
    """Is fed the bytes after the head. `excess` counts those that came after the body's end."""

    def __init__(self, head: Head) -> None:
        self._head = head
        self._line = b""
        self._expects = "size"
        self.excess = self._fed = 0
        self._frame(head.length, chunked=head.chunked)
        # HTTP/1.0 has no chunks. Of the servers that announce them there, some send them and some do not.
        self._is_in_doubt = self._chunked and not head.is_http_1_1

    def _frame(self, length: int | None, *, chunked: bool) -> None:
        self._length, self._left, self.done = length, length or 0, length == 0
        self._chunked = chunked and length is None

    @property
    def ends_with_connection(self) -> bool:
        return self._length is None and not self._chunked

    def feed(self, data: bytes) -> bytes:
        if self._is_in_doubt:
            data = self._past_doubt(data)
        if self.ends_with_connection:
            self._fed += len(data)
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
        if not self.is_whole:
            raise MessageError("the body is cut short")

    @property
    def is_whole(self) -> bool:
        """Whether the body may end here."""
        if self.ends_with_connection:
            return self._fed >= self._head.least_length
        # After the last chunk nothing of the body can be missing, and some servers close there.
        return self.done or self._expects == "trailer"

    def _past_doubt(self, data: bytes) -> bytes:
        """Holds the first bytes back until they show whether they are a chunk's size."""
        data, self._line = self._line + data, b""
        line, end, _ = data[:_LONGEST_LINE].partition(b"\n")
        may_be_size = _SIZE.fullmatch(line.rstrip(b"\r")) or not (end or line.strip(b" \t"))
        if may_be_size and not end and len(line) < _LONGEST_LINE:
            self._line = data
            return b""
        self._is_in_doubt = False
        if not may_be_size:
            self._frame(self._head.content_length, chunked=False)
        return data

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
