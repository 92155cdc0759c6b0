"""How the fallback tells a visitor that they see an archived copy.

An archived page carries the notice. A page that is already open gets it from notice.js, when an answer to one of its
scripts comes from the archive.
"""

import html
import json
import re
from collections.abc import Mapping
from datetime import datetime
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from harvester.content import markup
from harvester.urls import target_of
from harvester.web.pages import filled, static

SCRIPT = "/.harvester/notice.js"
_MAIN = markup.Scanner(["main"])
_NONCE = re.compile(r"'nonce-([\w+/=-]+)'", re.ASCII)
_LONGEST_PATH = 200


def words(checked: datetime, near_match: str | None) -> str:
    copy = f"copy of the nearest address, {target_of(near_match)[:_LONGEST_PATH]}" if near_match else "copy"
    return (
        "This site is not answering at the moment."
        f" You are seeing an archived {copy}, last confirmed on {checked:%Y-%m-%d at %H:%M} UTC."
    )


def timing(words: str) -> str:
    """Server-Timing is the one header that a page can watch without getting between its scripts and their requests."""
    return f'harvester-fallback;desc="{quote(words, " /:")}"'


def added(request: Request, body: bytes, encoding: str, words: str, headers: Mapping[str, str]) -> bytes:
    tag = script_tag(headers.get("content-security-policy", ""), words)
    if _is_from_a_script(request):
        if body.lstrip().startswith((b"{", b"[")):
            return body  # JSON that is labelled as a page
        # It will most likely keep the main part, run the scripts in that, and drop the rest.
        main = next((each for each in _MAIN.tags(body.decode("latin-1")) if each.name == "main"), None)
        if main:
            body, tag = body[: main.end] + tag.encode() + body[main.end :], ""
    return body + (filled("notice", words=words).decode() + tag).encode(encoding, "xmlcharrefreplace")


def script() -> Response:
    empty = json.dumps(filled("notice", words="").decode())
    headers = {"Cache-Control": "max-age=600", "X-Content-Type-Options": "nosniff"}
    return Response(bytes(static("notice.js").body) + f"({empty});\n".encode(), 200, headers, "text/javascript")


def script_tag(policy: str, words: str = "") -> str:
    """Nothing where the site's Content-Security-Policy would refuse it."""
    nonce = None
    for each in policy.split(","):
        rules = {name.lower(): values for name, *values in filter(None, map(str.split, each.split(";")))}
        allowed = next(
            (rules[name] for name in ("script-src-elem", "script-src", "default-src") if name in rules), ["*"]
        )
        if found := _NONCE.search(" ".join(allowed)):
            nonce = found[1]
        elif "'strict-dynamic'" in allowed or not {"*", "'self'"} & set(allowed):
            return ""
    more = {"nonce": nonce, "data-words": words}
    given = "".join(f' {name}="{html.escape(value)}"' for name, value in more.items() if value)
    return f'<script async src="{SCRIPT}"{given}></script>'


def error(message: str, status: int, headers: dict[str, str]) -> Response:
    return Response(filled("outage", message=message), status, {"Cache-Control": "no-store"} | headers, "text/html")


def is_navigation(request: Request) -> bool:
    """Whether a browser is about to show the answer. Over plain HTTP it does not say where."""
    destination = request.headers.get("sec-fetch-dest")
    return destination == "document" if destination else "upgrade-insecure-requests" in request.headers


def _is_from_a_script(request: Request) -> bool:
    destination = request.headers.get("sec-fetch-dest")
    return destination == "empty" if destination else "referer" in request.headers and not is_navigation(request)
