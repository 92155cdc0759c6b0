"""The playlists, keys and segments that an HLS playlist names (RFC 8216)."""

import re
from collections.abc import Iterator

from harvester.content.uses import Reference, Use

_URI = re.compile(
    r"^[ \t]*+(?:#EXT-X-(?:MAP|KEY|MEDIA|I-FRAME-STREAM-INF|SESSION-KEY|SESSION-DATA):"
    r'[^\r\n]*?(?<=[:, ])URI="([^"\r\n]++)"'
    r"|([^#\s\ufeff][^\r\n]*+))",
    re.MULTILINE,
)
_WHOLE = re.compile(r"^[ \t]*+#EXT-X-(?:ENDLIST|PLAYLIST-TYPE:VOD|STREAM-INF)", re.MULTILINE)


def is_live(text: str) -> bool:
    """Such a playlist names other segments every few seconds, or a broadcast that has no end."""
    return not _WHOLE.search(text)


def references(text: str) -> Iterator[Reference]:
    for match in _URI.finditer(text):
        group = match.lastindex or 0
        yield Reference(Use.EMBED, match[group], *match.span(group))
