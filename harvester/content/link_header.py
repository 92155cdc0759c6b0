"""The Link header (RFC 8288)."""

import re
from collections.abc import Iterator

from harvester.http.head import Head

_LINK = re.compile(r"""<([^<>]*+)>((?:[^,"]++|"(?:[^"\\]|\\.)*+")*+)""")
_PARAMETER = re.compile(r""";\s*+([\w*-]++)\s*+(?:=\s*+(?:"((?:[^"\\]|\\.)*+)"|([^;\s]*+)))?""")


def header_links(head: Head) -> Iterator[dict[str, str]]:
    """Each as the attributes of the <link> tag that would say the same."""
    for value in head.fields.get("link", ()):
        for target, rest in _LINK.findall(value):
            parameters = {name.lower(): quoted or bare for name, quoted, bare in reversed(_PARAMETER.findall(rest))}
            yield parameters | {"href": re.sub(r"[\x80-\xff]", lambda match: f"%{ord(match[0]):X}", target)}
