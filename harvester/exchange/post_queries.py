"""A request's body in the form of a query, by which ReplayWeb.page looks up the answer to a POST."""

import base64
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote_plus

_CONTENT_TYPE = re.compile(rb"^content-type:[ \t]*([^;\r\n]*)", re.IGNORECASE | re.MULTILINE)
_FIELD = re.compile(r'name="([^"]+)"\r\n\r\n([^\r\n]*)')


def query_of(request: bytes) -> str:
    """`request` is the whole message. The rules are those of warcio.js."""
    head, _, body = request.partition(b"\r\n\r\n")
    mime, text = found[1] if (found := _CONTENT_TYPE.search(head)) else b"", body.decode(errors="replace")
    if mime == b"application/x-www-form-urlencoded":
        return text
    if mime == b"multipart/form-data":
        return _encoded(dict(_FIELD.findall(text)))
    if mime in (b"application/json", b"text/plain"):
        with suppress(ValueError, RecursionError):
            return _encoded(dict(_numbered(_leaves("", json.loads(text)))))
        return ""
    return f"__wb_post_data={base64.b64encode(body).decode()}"


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else ((name, each) for each in value):
            yield from _leaves(key, each)
    elif value != "":
        yield name, value if isinstance(value, str) else json.dumps(value)


def _numbered(leaves: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    seen: Counter[str] = Counter()
    for name, value in leaves:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}.{seen[name]}_", value


def _encoded(fields: dict[str, str]) -> str:
    """As a browser's URLSearchParams does it."""
    pairs = ("=".join(quote_plus(each, "*", errors="replace") for each in pair) for pair in fields.items())
    return "&".join(pairs).replace("~", "%7E")
