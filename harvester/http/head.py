"""The status line and headers of a response."""

import re
from dataclasses import dataclass
from functools import cached_property

_STATUS = re.compile(rb"HTTP(?:/[\d.]*)?(?:[ \t]+(\d{3})(?!\d)|[ \t]*(?:OK)?[ \t]*\r?\n)", re.IGNORECASE)
_END = re.compile(rb"\n\r?\n")
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+", re.ASCII)
_RANGE = re.compile(r"bytes[ =]+(\d{1,18}) *- *(\d{1,18}) */ *(\d{1,18})", re.ASCII)
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)


class MessageError(Exception):
    """The bytes are not a whole, well-formed response."""


@dataclass(frozen=True)
class Head:
    """`raw` is what was received, through the blank line. Field names are lower case and values Latin-1."""

    raw: bytes
    status: int
    fields: dict[str, list[str]]

    def get(self, name: str) -> str | None:
        values = self.fields.get(name)
        return values[-1] if values else None

    def tokens(self, name: str) -> list[str]:
        if name not in self.fields:
            return []
        parts = (part.strip().lower() for value in self.fields[name] for part in value.split(","))
        return [part for part in parts if part]

    @cached_property
    def mime(self) -> str | None:
        return _mime(self.get("content-type") or "")

    @cached_property
    def charset(self) -> str | None:
        """Of several Content-Type headers the last holds, but an earlier one of the same type may supply this."""
        for value in reversed(self.fields.get("content-type", ())):
            if _mime(value) != self.mime:
                break
            if match := _CHARSET.search(value):
                return match[1]
        return None

    @property
    def reading(self) -> str | None:
        """The headers, besides the media type, that make the same bytes another page."""
        charset, refresh = (self.charset or "").lower(), self.get("refresh")
        return f"{charset};{refresh}" if refresh else charset or None

    @property
    def location(self) -> str | None:
        """The redirect's target as sent, with bytes beyond ASCII percent-encoded as browsers do."""
        value = self.get("location") if 300 <= self.status < 400 and self.status != 304 else None
        return value and re.sub(r"[\x80-\xff]", lambda match: f"%{ord(match[0]):02X}", value)

    @cached_property
    def codings(self) -> list[str]:
        """What was applied to the body, in order, leaving out chunking."""
        return [
            name for name in self.tokens("content-encoding") + self.tokens("transfer-encoding") if name != "chunked"
        ]

    @property
    def coding(self) -> str | None:
        """All that must agree before these headers can stand over another record's bytes."""
        content, transfer = (",".join(self.tokens(name)) for name in ("content-encoding", "transfer-encoding"))
        return f"{content};{transfer}" if content or transfer else None

    @property
    def chunked(self) -> bool:
        return "chunked" in self.tokens("transfer-encoding")

    @cached_property
    def length(self) -> int | None:
        """The promised length of the body, or None where chunks or the end of the connection give it."""
        if self.status in (204, 304) or self.status < 200:
            return 0
        return None if self.chunked else self.content_length

    @property
    def content_length(self) -> int | None:
        """Browsers pass over one that is no number, but refuse two that differ."""
        values = set(self.tokens("content-length"))
        if len(values) > 1:
            raise MessageError("the Content-Length is not one number")
        value = next(iter(values), "")
        return int(value) if value.isascii() and value.isdigit() and len(value) < 20 else None

    @property
    def least_length(self) -> int:
        """What a Content-Length such as `512;` or `+512` still promises."""
        number = re.match(r"""[+"']?0*([0-9]{1,20})""", self.get("content-length") or "")
        return int(number[1]) if number else 0

    def promises_more_than(self, length: int) -> bool:
        """By a Content-Range, which a cache may leave on a 200. It may count the bytes before they were compressed."""
        ranges = (map(int, each.groups()) for each in map(_RANGE.fullmatch, self.tokens("content-range")) if each)
        return any(
            length < total and (first > 0 or last + 1 < total or not self.codings) for first, last, total in ranges
        )

    @property
    def is_http_1_1(self) -> bool:
        return self.raw[:8].upper() == b"HTTP/1.1"


def _mime(value: str) -> str | None:
    match = _MEDIA_TYPE.match(value)
    return match[0].lower() if match else None


def head_length(data: bytes | bytearray) -> int | None:
    """Where the head ends, or None if more bytes are needed."""
    if data[:5].upper() not in (b"HTTP/"[: len(data)], b"HTTP "):
        raise MessageError("the answer is not HTTP")
    end = _END.search(data)
    return end.end() if end else None


def parse_head(raw: bytes) -> Head:
    status = _STATUS.match(raw)
    if not status:
        raise MessageError("the answer has no HTTP status line")
    fields: dict[str, list[str]] = {}
    values: list[str] = []
    for line in raw.decode("latin-1").split("\n")[1:]:
        if line.startswith((" ", "\t")) and values:
            values[-1] += " " + line.strip(" \t\r")
            continue
        name, colon, value = line.partition(":")
        if colon:  # Browsers pass over a line without one.
            values = fields.setdefault(name.strip().lower(), [])
            values.append(value.strip(" \t\r"))
    return Head(raw, int(status[1] or 200), fields)


def sendable(value: str) -> str:
    """A stored header's value without what no header may hold."""
    return re.sub(r"[^ -~\x80-\xff]", " ", value).strip()
