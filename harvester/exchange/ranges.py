"""Browsers ask for media with "Range: bytes=0-", so recorders store many a whole body as a 206."""

import re

from harvester.http.head import Head, parse_head

_RANGE = re.compile(r"bytes[ =]+(\d{1,18}) *- *(\d{1,18}) */ *(\d{1,18}|\*)", re.ASCII)


def whole_length(head: Head) -> int | None:
    """For a 206 that claims to have every byte, how many there are."""
    ranges = set(head.tokens("content-range"))
    found = _RANGE.fullmatch(ranges.pop()) if head.status == 206 and len(ranges) == 1 else None
    if found and head.mime != "multipart/byteranges" and found[3] != "*":
        first, last, total = map(int, found.groups())
        return total if (first, last + 1) == (0, total) else None
    return None


def is_part(head: Head, length: int) -> bool:
    """For a 200. Some recorders change the status of any 206, and leave its range."""
    ranges = filter(None, map(_RANGE.fullmatch, head.tokens("content-range")))
    return any(
        (int(first) > 0 or total != str(int(last) + 1)) and length == int(last) + 1 - int(first)
        for first, last, total in (each.groups() for each in ranges)
    )


def as_whole(head: Head) -> Head:
    """The 200 that such a 206 amounts to, with what was received under other names."""
    line, _, rest = head.raw.partition(b"\n")
    version, _, status = line.strip().partition(b" ")
    rest = re.sub(rb"(?im)^(?=content-range[ \t]*:)", b"X-Archive-Orig-", rest)
    return parse_head(b"%b 200 OK\r\nX-Archive-Orig-Status: %b\r\n%b" % (version, status.strip(), rest))
