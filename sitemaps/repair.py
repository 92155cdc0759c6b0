"""Makes sloppy XML well-formed, piece by piece: bare ampersands, HTML entities and control characters."""

import re
from collections.abc import Iterable, Iterator
from html.entities import html5

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)(?:(\w{1,32};)|#(\d{1,8});|#[xX]([0-9a-fA-F]{1,6});)?", re.ASCII)
_OPENER = re.compile(r"<!\[CDATA\[|<!--")
_CLOSERS = {"<![CDATA[": "]]>", "<!--": "-->"}
_UNFINISHED = re.compile(r"(?:&#?\w{0,32}|<(?:![-\[A-Z]{0,6})?|\]{1,2}|-{1,2})\Z")


def repaired(pieces: Iterable[str]) -> Iterator[str]:
    """No entity but XML's own five survives, so a document cannot expand or load anything."""
    closer, held = "", ""
    for piece in pieces:
        text = held + _FORBIDDEN.sub("", piece)
        unfinished = _UNFINISHED.search(text, max(0, len(text) - 40))
        cut = unfinished.start() if unfinished else len(text)
        out, at = [], 0
        while at < cut:
            if closer:
                end = text.find(closer, at)
                stop = cut if end < 0 else end + len(closer)
                if closer == "]]>":  # Comments are dropped, since "--" inside one is an error.
                    out.append(text[at:stop])
                closer = closer if end < 0 else ""
            else:
                opener = _OPENER.search(text, at)
                out.append(_AMPERSAND.sub(_escape, text[at : opener.start() if opener else cut]))
                stop, closer = (opener.end(), _CLOSERS[opener[0]]) if opener else (cut, "")
                if closer == "]]>":
                    out.append("<![CDATA[")
            at = stop
        held = text[at:]
        yield "".join(out)
    yield held


def _escape(match: re.Match[str]) -> str:
    name, decimal, hexadecimal = match.groups()
    if name in html5:
        return "".join(f"&#{ord(character)};" for character in html5[name])
    if decimal or hexadecimal:
        code = int(decimal) if decimal else int(hexadecimal, 16)
        return "" if code > 0x10FFFF or _FORBIDDEN.match(chr(code)) else f"&#{code};"
    return "&amp;" + match[0][1:]
