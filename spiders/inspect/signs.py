"""What a single answer shows of being a server's trouble and not the resource."""

import json
import re
from enum import Enum
from urllib.parse import unquote

from harvester.changes.impostors import has_a_challenge_title
from harvester.content.text import HTML, is_text
from harvester.families import parameters
from harvester.urls import target_of

START = 4096
"""How much of a body's start, or of its end, is searched for a stamp."""

_NOTHING = re.compile(
    rb"(?:[\s\0]|\xef\xbb\xbf|<(?:!doctype|\?xml|/?(?:html|head|body|br|p))\b[^>]*>|<meta (?![^>]*refresh)[^>]*>"
    rb"|<title>[^<]*</title>|<!--(?:(?!-->).)*-->)*+",
    re.IGNORECASE | re.DOTALL,
)
_CRASH = re.compile(
    rb"^(?:/\* ?)?(?:\[[\w@-]{6,}\] [^\n]{0,300}?(?:Fatal exception of type|\w(?:Error|Exception)\b)"  # MediaWiki
    rb'|Problematic modules: \{[^}]*"error"'
    rb"|(?:<b>|PHP )?(?:Fatal|Parse) error(?:</b>)?: (?s:.){0,2000}? on line (?:<b>)?\d"
    rb"|Traceback \(most recent call last\):|(?:[a-z]+\.){2,}\w*Exception: )",
    re.MULTILINE,
)
_CRASH_IN_A_PAGE = re.compile(rb"<b>(?:Fatal|Parse) error</b>: .{0,2000}? on line <b>\d", re.DOTALL)
_WARNING = re.compile(
    rb"^(?:<b>|PHP )?(?:Warning|Notice|Deprecated)(?:</b>)?: .{0,500}? on line (?:<b>)?\d", re.MULTILINE
)
_TROUBLE = (
    r"(?:internal server|database|fatal|runtime|application|server) error|(?:uncaught|unhandled|fatal) exception"
    r"|(?:service|temporarily|currently) unavailable|bad gateway|gateway time-?out|something went wrong"
    r"|an? (?:\w+ )?error (?:has )?occurred|error establishing a database connection|too many connections"
    r"|(?:could not|cannot|can't|unable to|failed to) (?:connect|access the database)|connection refused|sqlstate\["
)
_SAYS_TROUBLE = re.compile(rf"{_TROUBLE}|^\W*(?:\w+ ?)?(?:error|exception) ?:".encode(), re.IGNORECASE | re.MULTILINE)
_LEADING_COMMENT = re.compile(rb"\s*(?:/\*.*?(?:\*/|\Z)|//[^\n]*|<!--.*?(?:-->|\Z)|[^{}()<=\0]{1,500}\Z)", re.DOTALL)
_ERROR_HEADING = re.compile(
    rf"<(?:title|h1)\b[^<>]{{0,200}}>\s{{0,200}}(?:(?:sorry|oops|http|error|5\d\d)[^\w<]{{1,5}}){{0,3}}"
    rf"(?:(?:{_TROUBLE})\b[^<]{{0,60}}|(?:error|fehler|erreur|errore|5\d\d)[\s.!]{{0,200}})</".encode(),
    re.IGNORECASE,
)
_A_PAGE = re.compile(rb"\s*<(?:!doctype html|html|head|body|h1)[\s>]", re.IGNORECASE)
_DOWN = re.compile(rf"{_TROUBLE}|maintenance|unavailable|try again|rate.?limit|too many requests", re.IGNORECASE)
_ERROR_ADDRESS = re.compile(
    r"/(?:(?:app|server|generic|general|custom|default|site|system)[-_]?)?"
    r"(?:errors?|oops|fehler|erreur|unavailable|offline|outage|sorry|not[-_]?found)(?:[-_]?pages?)?"
    r"(?:[-_/]?(?:[45]\d\d|index|default|general))?(?:\.\w+)?/?(?:[?;]|$)"
    r"|(?:^/(?:40[034]|50[0-4x])(?:\.\w+)?/?|/50[03x]\.\w+)(?:\?|$)|[?&](?:aspxerrorpath|error|error_?code)=",
    re.IGNORECASE,
)


class Sign(Enum):
    CHALLENGE = "the answer is a bot challenge"
    CRASH = "the answer is stamped with a server's error"
    OUTAGE = "the answer is a notice in JSON that the service is down"
    EMPTY = "the answer is empty"
    WARNING = "the answer begins with a server's error message"
    ERROR_PAGE = "the answer is an error page"
    JSON_ERROR = "the answer is an error in JSON"
    JSON = "the answer is now a short piece of JSON"
    PAGE = "the answer is a page in place of the file"
    ERROR_REDIRECT = "it redirects to an error page"
    DETOUR = "it redirects to a page that stands in its way"
    SUDDEN = "it is far shorter than before, or has begun to redirect for the time being"
    """Worth asking again, and no more."""


def sign_in(mime: str | None, body: bytes, *, is_whole: bool = True) -> Sign | None:
    """`body` is at least the first START bytes."""
    start, end = body[:START], body[-START:] if is_whole else b""
    if mime in HTML and has_a_challenge_title(start):
        return Sign.CHALLENGE
    if is_whole and len(body) <= START:
        if _NOTHING.fullmatch(body):
            return Sign.EMPTY
        if sign := _sign_in_json(body):
            return sign
    if mime in HTML:
        if _CRASH_IN_A_PAGE.search(start) or _CRASH_IN_A_PAGE.search(end):
            return Sign.CRASH
        is_bare = is_whole and len(body) < 500 and b"<" not in body and _SAYS_TROUBLE.search(body)
        return Sign.ERROR_PAGE if is_bare or _ERROR_HEADING.search(body) else None
    if _CRASH.search(start) or (len(body) > START and _CRASH.search(end)):
        return Sign.CRASH
    comment = _LEADING_COMMENT.match(start)
    if _WARNING.search(start) or (comment and _SAYS_TROUBLE.search(comment[0])):
        return Sign.WARNING
    return Sign.PAGE if _A_PAGE.match(start) else None


def _sign_in_json(body: bytes) -> Sign | None:
    try:
        data = json.loads(body) if body.lstrip().startswith(b"{") else None
    except (ValueError, RecursionError):
        return None
    if data is None:
        return None
    told = {name.lower(): value for name, value in data.items() if value}
    is_error = bool(told.keys() & {"error", "errors", "exception", "fault"}) or told.get("status") in ("error", "fail")
    said = (told.get(name) for name in ("error", "errors", "message", "msg", "status", "detail", "reason", "code"))
    if told.get("maintenance") is True or _DOWN.search(" ".join(map(str, said))):
        return Sign.OUTAGE
    return Sign.JSON_ERROR if is_error else Sign.JSON


def is_an_asset_type(mime: str | None) -> bool:
    return mime is not None and (mime.startswith("image/") or mime.endswith(("css", "javascript")))


def is_a_file_type(mime: str | None) -> bool:
    """Of what no server sends a page for, unless it is in trouble or the file is gone."""
    return mime is not None and (not is_text(mime) or is_an_asset_type(mime))


def is_an_error_address(url: str) -> bool:
    return bool(_ERROR_ADDRESS.search(target_of(url)))


def carries_the_way_back(url: str, target: str) -> bool:
    """As the address of a waiting room or a consent form does."""
    return any(unquote(value) in (unquote(url), unquote(target_of(url))) for _, value in parameters(target))
