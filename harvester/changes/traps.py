"""Signs that a site makes up URLs without end: calendars, growing paths, session ids and return addresses."""

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from urllib.parse import unquote_plus

import xxhash

from harvester.families import parameters
from harvester.urls import origin_of, target_of

_TOKEN = r"(?=[\w-]*\d)(?=[\w-]*[a-zA-Z])[a-zA-Z0-9_]{12,}|\d{8,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_PARAMETER = re.compile(rf"(?<=[?&;])([\w.\[\]-]+)=([^&;?/]*)|(?<=/)(?:\(S\(\w+\)\)|{_TOKEN})(?=/)", re.ASCII)
_SESSION_NAME = re.compile(r"(?:j|php|asp|zen)?_?sess(?:ion)?_?id\w*|cftoken|oscsid|zenid", re.IGNORECASE)
_IS_TOKEN = re.compile(_TOKEN, re.ASCII).fullmatch
_CALENDAR = re.compile(
    r"calendar|kalender|agenda|[?&]y(?:ea)?r?=\d{4}\b|\b(?:day|date|week|month|year)\b"
    r"|(?:19|2\d)\d\d[-/]\d\d?(?:[-/]\d\d?)?/?(?:$|&)",
    re.IGNORECASE,
)
_PAGINATION = re.compile(r"(?:[?&](?:p|pg|paged?|offset|start|skip|from)=|/(?:pages?|seite)[-_/]?)\d", re.IGNORECASE)
_NOT_TEXT = re.compile(rb"<(script|style)\b.*?(?:</\1|\Z)|<!--.*?(?:-->|\Z)|<[^>]*+>?", re.DOTALL | re.IGNORECASE)
_DATES = re.compile(
    rb"\S*\d\S*|\b(?:(?:jan|feb|mar|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz]|mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6})\b",
    re.IGNORECASE,
)
_RETURNS = re.compile(r"(?:return|back|came)[_-]?(?:to|ur[il]|from|path)(?:query)?|uenc", re.IGNORECASE).fullmatch
# A tax return is no way back, so these need an address too, which may be in Base64.
_RETURNS_TO = re.compile(
    r"(?:return|referr?er)=(?:.*(?:/|%(?:25)*[23]F|\.(?:php|aspx?|html?|jsp|cgi)\b)|aHR0c|aW5kZXg|L[2-3w-z][\w%-]{6})"
).match
_MAY_RETURN = re.compile(
    r"source|next|back|from|ref|continue|destination|redirect(?:[_-]?(?:to|ur[il]))?|goto|origin", re.IGNORECASE
).fullmatch
_ADDRESS = re.compile(r"/|%(?:25)*2F|https?(?::|%(?:25)*3A)", re.IGNORECASE)
PATH_TOKEN = "/"
"""The name of a session id that is a segment of the path."""


@lru_cache(maxsize=4096)
def family(url: str, descends: bool) -> str:
    """What URLs that a site generates from one template have in common."""
    path, _, query = target_of(url).partition("?")
    segments = [re.sub(r"\d+", "#", each) for each in path.split("/")]
    if descends or is_growing(url):
        return f"{origin_of(url)}/{segments[1]}/…"
    names = sorted({pair.partition("=")[0] for pair in re.sub(r"\d+", "#", query).split("&")}) if query else []
    return origin_of(url) + "/".join(segments) + ("?" + "&".join(f"{name}=…" for name in names) if names else "")


def _segments(url: str) -> list[str]:
    return [each for each in target_of(url).partition("?")[0].split("/") if each]


def is_growing(url: str) -> bool:
    named = [each for each in _segments(url) if not each.isdigit()]
    return len(set(named)) < len(named)


def overgrown(url: str, most_repeats: int, most_segments: int) -> str | None:
    if url.count("/") - 2 <= min(most_repeats, most_segments):
        return None
    segments = _segments(url)
    if len(segments) > most_segments:
        return f"its path has more than {most_segments} segments (limits.path_depth)"
    repeats = max(Counter(each for each in segments if not each.isdigit()).values(), default=0)
    return (
        f"its path repeats a segment more than {most_repeats} times (limits.path_repeats)"
        if repeats > most_repeats
        else None
    )


def is_calendar(url: str) -> bool:
    return bool(_CALENDAR.search(target_of(url))) and not is_pagination(url)


def is_made_up(url: str) -> bool:
    return is_calendar(url) or is_growing(url)


def is_pagination(url: str) -> bool:
    return bool(_PAGINATION.search(url))


def wording(body: bytes) -> tuple[int, int]:
    """Hashes of a page's text: as it is, and without its numbers and the names of days and months."""
    text = b" ".join(_NOT_TEXT.sub(b" ", body).split())
    return xxhash.xxh3_64_intdigest(text), xxhash.xxh3_64_intdigest(b" ".join(_DATES.sub(b"", text).split()))


def scripts(body: bytes) -> list[bytes]:
    return [match[0] for match in _NOT_TEXT.finditer(body) if match[1]]


def token_names(url: str) -> list[str]:
    """The parameters whose values could be session ids."""
    return [match[1] or PATH_TOKEN for match in _PARAMETER.finditer(url, 8) if not match[1] or _IS_TOKEN(match[2])]


def without_sessions(url: str, learned: Collection[str]) -> str:
    """The URL without its session ids."""

    def blank(match: re.Match[str]) -> str:
        name = match[1] or PATH_TOKEN
        is_token = not match[1] or _IS_TOKEN(match[2])
        is_session = _SESSION_NAME.fullmatch(name) or (is_token and name in learned) or match[0].startswith("(S(")
        return "\0" if is_session else match[0]

    blanked = _PARAMETER.sub(blank, url) if "=" in url or "(" in url or PATH_TOKEN in learned else url
    return re.sub("\0[&/]|[?&;]?\0", "", blanked) if "\0" in blanked else url


def return_names(url: str, parent: str) -> list[str]:
    """The parameters of a link that only say where to go back to: the page that it stands on."""
    nests = any(_ADDRESS.match(value) for _, value in parameters(parent))
    return [
        name
        for name, value in parameters(url)
        if _ADDRESS.match(value)
        and carries(value, parent, whole=not _MAY_RETURN(name))
        and (nests or _MAY_RETURN(name))
    ]


def carries(value: str, url: str, *, whole: bool = False) -> bool:
    """Whether a parameter's value is the address of that page, or unless `whole` its address without the query."""
    given, address = _decoded(value).removeprefix(origin_of(url)), _decoded(target_of(url))
    return given == address or (not whole and given == address.partition("?")[0])


def _decoded(text: str) -> str:
    """Each nesting encodes the addresses within it once more."""
    while (plainer := unquote_plus(text)) != text:
        text = plainer
    return text


def without_returns(url: str, learned: Collection[str]) -> str:
    """The URL without its return addresses."""
    if "?" not in url:
        return url
    pairs = parameters(url)
    kept = [
        f"{name}={value}"
        for name, value in pairs
        if not (_RETURNS(name) or _RETURNS_TO(f"{name.lower()}={value}") or (name in learned and _ADDRESS.match(value)))
    ]
    return url if len(kept) == len(pairs) else url.partition("?")[0] + "?" * bool(kept) + "&".join(kept)
