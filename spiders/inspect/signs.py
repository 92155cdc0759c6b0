"""What a single answer shows of being a server's trouble and not the resource."""

import json
import re
from enum import Enum
from urllib.parse import unquote

from harvester.changes.impostors import has_a_challenge_title, has_a_notice_word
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
    rb"|(?:\( ! \) |PHP )?(?:Fatal|Parse) error: (?s:.){0,2000}? on line \d"
    rb"|Traceback \(most recent call last\):|(?:[a-z]+\.){2,}\w*Exception: )",
    re.MULTILINE,
)
# Without PHP's own tags it may be a quotation, unless the page ends with it.
_CRASH_IN_A_PAGE = re.compile(rb"<b>(?:Fatal|Parse) error</b>: .{0,2000}? on line <b>\d", re.DOTALL)
_LAST_WORDS = re.compile(rb"\n(?:PHP )?(?:Fatal|Parse) error: [^<]{0,2000}? on line \d+\s*\Z")
_WARNING = re.compile(rb"^(?:\( ! \) |PHP )?(?:Warning|Notice|Deprecated): .{0,500}? on line \d", re.MULTILINE)
_TAG = re.compile(rb"</?[a-z][^<>\n]{0,300}>", re.IGNORECASE)
_SERVERS_TROUBLE = (
    r"(?:internal server|database|fatal|critical|unexpected|runtime|application|server) error"
    r"|(?:uncaught|unhandled|fatal) exception"
    r"|service (?:temporarily )?unavailable|bad gateway|gateway time-?out|something went wrong"
    r"|an? (?:\w+ )?error (?:has )?occurred|error establishing a database connection|too many connections"
    r"|(?:could not|cannot|can't|unable to|failed to) (?:connect|access the database)|connection refused|sqlstate\["
)
_TROUBLE = rf"{_SERVERS_TROUBLE}|(?:temporarily|currently) unavailable"
_SAYS_TROUBLE = re.compile(rf"{_TROUBLE}|^\W*(?:\w+ ?)?(?:error|exception) ?:".encode(), re.IGNORECASE | re.MULTILINE)
_TELLS_OF_TROUBLE = re.compile(
    rf"{_SERVERS_TROUBLE}|(?:warning|notice|deprecated|error): .{{0,500}}? on line \d|traceback \(most|stack trace:"
    r"|too many requests",
    re.IGNORECASE,
)
_HINTS_AT_TROUBLE = re.compile(
    r"(?:error|exception)\b|\b(?:fehler|erreur|errore|ошибка|problem|unavailable|busy|overloaded|timed? ?out|denied"
    r"|rejected|blocked|forbidden|suspended|rate.?limit|try again|(?:ro)?bots?\b)",
    re.IGNORECASE,
)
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
    r"(?:errors?|oops|fehler|erreur|unavailable|offline|outage|sorry|suspended|not[-_]?found)(?:[-_]?pages?)?"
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
    OTHER_TYPE = "the answer is something short and unrelated, of another type"
    MISFIT = "the answer is no longer what its type says"
    OTHER_DATA = "the answer is now a short piece of other data"
    WORDLESS = "the page has lost all its words"
    STUB = "the page has given way to a script, frame or refresh that is foreign to it"
    CUT_OFF = "the page breaks off before its end"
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
        if mime in HTML and body.strip() in (b"null", b"false"):
            return Sign.JSON
    if mime in HTML:
        if _CRASH_IN_A_PAGE.search(start) or _CRASH_IN_A_PAGE.search(end) or _LAST_WORDS.search(end):
            return Sign.CRASH
        is_bare = is_whole and len(body) < 500 and b"<" not in body and _SAYS_TROUBLE.search(body)
        return Sign.ERROR_PAGE if is_bare or _ERROR_HEADING.search(body) else None
    edges = _TAG.sub(b"", start + b"\n" + end if len(body) > START else start)
    if _CRASH.search(edges):
        return Sign.CRASH
    comment = _LEADING_COMMENT.match(start)
    if _WARNING.search(edges) or (comment and _SAYS_TROUBLE.search(comment[0])):
        return Sign.WARNING
    return Sign.PAGE if _A_PAGE.match(start) else None


def _sign_in_json(body: bytes) -> Sign | None:
    try:
        data = json.loads(body) if body.lstrip().startswith((b"{", b"[")) else None
    except (ValueError, RecursionError):
        return None
    if not isinstance(data, list):
        return None if data is None else _sign_in_object(data)
    # A list may well hold one record, and that may be of something which is unavailable.
    is_error = len(data) == 1 and isinstance(data[0], dict) and _is_an_error(data[0])
    return _sign_in_object(data[0]) if is_error else Sign.JSON


def _sign_in_object(data: dict[str, object]) -> Sign:
    told = {name.lower(): value for name, value in data.items()}
    said = (told.get(name) for name in ("error", "errors", "message", "msg", "status", "detail", "reason", "code"))
    if told.get("maintenance") is True or _DOWN.search(" ".join(map(str, said))):
        return Sign.OUTAGE
    return Sign.JSON_ERROR if _is_an_error(data) else Sign.JSON


def _is_an_error(data: dict[str, object]) -> bool:
    return any(
        (name in ("error", "errors", "exception", "fault") and value)
        or (name in ("success", "ok") and value is False)
        or (name == "status" and value in ("error", "fail"))
        for name, value in zip(map(str.lower, data), data.values(), strict=True)
    )


def tells_of_trouble(text: str) -> bool:
    return bool(_TELLS_OF_TROUBLE.search(text))


def hints_at_trouble(text: str) -> bool:
    """In words that a real page may use too, so that it takes other evidence as well."""
    return bool(_HINTS_AT_TROUBLE.search(text)) or has_a_notice_word(text) or tells_of_trouble(text)


def is_an_asset_type(mime: str | None) -> bool:
    return mime is not None and (mime.startswith("image/") or mime.endswith(("css", "javascript")))


def is_a_file_type(mime: str | None) -> bool:
    """Of what no server sends a page for, unless it is in trouble or the file is gone."""
    return mime is not None and (not is_text(mime) or is_an_asset_type(mime) or mime == "text/csv")


def is_an_error_address(url: str) -> bool:
    return bool(_ERROR_ADDRESS.search(target_of(url)))


def carries_the_way_back(url: str, target: str) -> bool:
    """As the address of a waiting room or a consent form does."""
    return any(unquote(value) in (unquote(url), unquote(target_of(url))) for _, value in parameters(target))
