"""Which assets cannot well change alone, and so need only be sampled."""

import re

from harvester.archive.records import Notes

_HEX = r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8,64}"
_FINGERPRINT = re.compile(
    rf"[^/?][._-]{_HEX}(?!\.jpe?g)(?:\.\w+)+(?:\?|$)|[?&](?:v|ver|version|h|hash|rev)={_HEX}(?:&|$)"
    r"|[._-](?=\w{0,7}\d)(?=\w{0,7}[A-Z])(?=\w{0,7}[a-z])\w{8}\.(?:m?js|css|woff2?)$",
    re.ASCII,
)


def is_fingerprinted(url: str) -> bool:
    """Whether its name holds a hash of its content. A photo's hash, or one that is the whole name, may be an id."""
    return bool(_FINGERPRINT.search(url, url.index("/", 8)))


def is_steady(url: str, notes: Notes) -> bool:
    return notes.steady or notes.mentioned or notes.immutable or is_fingerprinted(url)
