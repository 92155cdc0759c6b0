"""What a body is by its bytes, as against what its media type claims."""

import codecs
import json
import re

from harvester.content.text import HTML, is_text

_MAGIC = 32
_PACKET = 188
_PRINTABLE_MAGIC = (b"%PDF-", b"%!PS", b"{\\rtf")
_CONTROL = re.compile(r"[\0-\x08\x0b\x0e-\x1a\x1c-\x1f\ufffd]")
_LEAD = rb"(?:\xef\xbb\xbf)?\s*+"
_MARKUP = re.compile(_LEAD + rb"<(?:[a-z?]|!doctype)", re.IGNORECASE)
_ROOT = re.compile(_LEAD + rb"(?:\s|<!--.*?(?:-->|\Z)|<[!?][^>]*+>)*+<([\w:.-]+)", re.DOTALL)
_JSON = re.compile(_LEAD + rb'(?:[\[{"]|(?:[-+.\de]++|true|false|null)\s*+\Z)')
_ALTERNATIVES = {"sitemapindex": "urlset", "feed": "rss", "rdf:RDF": "rss"}
_CODE = re.compile(rb"""[{;=]|\w\(|/[*/]|@import|["']""")
_PROSE_IN_CODE = re.compile(rb"""/\*.*?(?:\*/|\Z)|(?<!:)//[^\n]*|"[^"\n]*"|'[^'\n]*'|\A\s*throw .*""", re.DOTALL)
_RULES = re.compile(rb"^\W*user-agent\s*:", re.IGNORECASE | re.MULTILINE)
_ELEMENT = re.compile(rb"<([\w:.-]++)")


def kind_of(mime: str | None) -> str | None:
    """Types of one kind are conversions of each other, or synonyms. None for a type that says nothing."""
    if mime is None or mime.endswith("octet-stream"):
        return None
    if mime in HTML:
        return "page"
    if mime.startswith("image/"):
        return "image"
    named = (kind for kind in ("css", "script", "json", "xml") if is_text(mime) and mime.endswith(kind))
    return next(named, "text" if is_text(mime) else "file")


def begins_as_text(body: bytes) -> bool:
    """As no image, archive, font or document does."""
    start = codecs.getincrementaldecoder("utf-8")("replace").decode(body[:_MAGIC])
    return not (_CONTROL.search(start) or body.lstrip().startswith(_PRINTABLE_MAGIC) or _is_a_segment(body))


def _is_a_segment(body: bytes) -> bool:
    """An MPEG transport stream has no magic but the letter that begins each of its packets."""
    return len(body) % _PACKET == 0 and set(body[::_PACKET]) == set(b"G")


def fits(mime: str | None, body: bytes) -> bool:
    """Whether the body can be of that type. Any text can be a page."""
    kind = kind_of(mime)
    if mime is None or not begins_as_text(body):
        return True
    if kind in ("css", "script"):
        return bool(_CODE.search(body)) and not _MARKUP.match(body)
    if kind == "json":
        return bool(_JSON.match(body))
    if mime == "image/svg+xml":
        return b"svg" in body
    return bool(_ROOT.match(body)) if kind == "xml" else is_text(mime)


def outline_of(body: bytes) -> set[str]:
    """The root element of XML, or the outermost names in JSON. Empty for all else."""
    if root := _ROOT.match(body):
        return {_ALTERNATIVES.get(name := root[1].decode(), name)}
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return set()
    return {"[]"} if isinstance(data, list) else set(data) if isinstance(data, dict) else {"a single value"}


def has_records(body: bytes) -> bool:
    """Whether JSON or XML lists several things, as data does and a notice does not."""
    if _ROOT.match(body):
        return len(names := _ELEMENT.findall(body)) > len(set(names))
    try:
        values = [json.loads(body)]
    except (ValueError, RecursionError):
        return False
    for value in values:
        values += value.values() if isinstance(value, dict) else ()
    return any(isinstance(value, list) and len(value) > 1 for value in values)


def prose_in(mime: str | None, body: bytes) -> str:
    """What may be a message to a person. Names in code and the rules of robots.txt are none."""
    if kind_of(mime) in ("css", "script") and fits(mime, body):
        body = b"\n".join(each for each in _PROSE_IN_CODE.findall(body) if b" " in each)
    return "" if _RULES.search(body) else body.decode("utf-8", "replace")
