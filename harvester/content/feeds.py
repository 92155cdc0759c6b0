"""The files that an RSS or Atom feed carries: enclosures, their pictures and their transcripts."""

import re
from collections.abc import Iterator

from harvester.content import markup
from harvester.content.uses import Reference, Use

_TAG = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)"
    r"|<(?:[\w-]{1,30}:)?(enclosure|content|thumbnail|image|transcript|chapters|link)\s"
    r"""((?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+)>""",
    re.DOTALL,
)
_PLAYERS = ("text/html", "application/x-shockwave-flash")


def references(text: str) -> Iterator[Reference]:
    for tag in _TAG.finditer(text):
        found = markup.attributes(tag[2] or "")
        if tag[1] == "link" and markup.value_of(found, "rel") != "enclosure":
            continue
        if tag[1] == "content" and markup.value_of(found, "type") in _PLAYERS:
            continue
        if address := found.get("url") or found.get("href"):
            span = markup.span_of_value(tag[2], address)
            yield Reference(Use.MENTION, address.value, tag.start(2) + span[0], tag.start(2) + span[1])
