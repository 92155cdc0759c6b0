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
_DEFINE = re.compile(r"^[ \t]*+#EXT-X-DEFINE:([^\r\n]{0,2000})", re.MULTILINE)
_ATTRIBUTE = re.compile(r'([A-Z]++)="([^"]*+)"')
_VARIABLE = re.compile(r"\{\$([\w-]++)\}")
_MOST_VARIABLES = 10
_WHOLE = re.compile(r"^[ \t]*+#EXT-X-(?:ENDLIST|PLAYLIST-TYPE:VOD|STREAM-INF)", re.MULTILINE)


def is_live(text: str) -> bool:
    """Such a playlist names other segments every few seconds, or a broadcast that has no end."""
    return not _WHOLE.search(text)


def references(text: str) -> Iterator[Reference]:
    return (each for each in _filled_in(text) if "{$" not in each.url)


def lacks_a_variable(text: str) -> bool:
    """One that it takes from its parent playlist or its own address."""
    return "{$" in text and any("{$" in each.url for each in _filled_in(text))


def _filled_in(text: str) -> Iterator[Reference]:
    defined = (dict(_ATTRIBUTE.findall(line)) for line in _DEFINE.findall(text))
    values = {each["NAME"]: each["VALUE"] for each in defined if "NAME" in each and "VALUE" in each}
    for match in _URI.finditer(text):
        group = match.lastindex or 0
        url = _VARIABLE.sub(lambda name: values.get(name[1], name[0]), match[group], _MOST_VARIABLES)
        yield Reference(Use.EMBED, url, *match.span(group))
