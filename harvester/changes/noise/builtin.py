"""Noise that every site has in the same form."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from urllib.parse import unquote

from harvester.changes.noise.addresses import SESSION_NAME, quiet_addresses, without_shards
from harvester.content.beacons import CACHE_BUSTER, is_beacon
from harvester.content.markup import Attribute, value_of

MASK = "\ue000"
"""Stands where noise stood."""

# A word of its own, since "annonce" is French for an advertisement.
_WORD = r"(?:csrf|xsrf|(?<![a-z])(?:wp)?nonce|(?-i:Nonce))"
_NAMES = (
    rf"[\w-]{{0,40}}?{_WORD}(?:[_-]?(?:token|middlewaretoken|key|value|hash))?|authenticity[_-]token|_token|sectok"
    r"|form_(?:build_id|key|token)|__(?:viewstate\w*|eventvalidation|requestverificationtoken|requestdigest)"
    rf"|(?:javax|jakarta)\.faces\.viewstate|{SESSION_NAME}|sentry-trace|traceparent"
)
_TOKEN_NAME = re.compile(_NAMES, re.IGNORECASE)
# The value must have a digit, so that `nonce: "required"` and its like stay.
_TOKEN_IN_SCRIPT = re.compile(
    "(" + _WORD + r"""(?:[_-]?token)?\\?["']?\s*[:=]\s*\\?["'])(?=[^"']{0,200}\d)[\w+/=.:-]{8,}""", re.IGNORECASE
)
# WordPress ties an embedded post to its frame with this, wherever the markup is quoted.
_EMBED_SECRET = re.compile(r"""(data-secret=(?:\\?["']|&quot;)|#\?secret=)[a-zA-Z0-9]{10}\b""")

# These are renewed only when a cache expires, so two quick loads agree and they cannot be learned.
_MEASURE = r"[_-]?(?:time|duration|ms|millis|secs?|seconds)(?:[_-]?(?:ms|s|secs?|seconds))?"
_NUMBER = r"\d+(?:\.\d+)?(?:e-\d+)?(?: ?m?s\b)?"
_MOMENT = r"\d{10,14}(?:\.\d+)?|\d{4}-\d\d-\d\d[T ][\d:.]+"
_OF_SERVING = (
    (
        rf"(?:wg)?(?:backend[_-]?response|(?:page[_-]?)?render(?:ing)?|page[_-]?gen(?:eration)?|query|db|sql){_MEASURE}",
        _NUMBER,
    ),
    ("qtime", _NUMBER),
    (r"(?:cached|rendered)[_-]?(?:at|on)|cache[_-]?timestamp|server[_-]?time(?:stamp)?", _MOMENT),
)
# In a data file these may be the data. In a page, too, `processingTime: 3` may be days, hence the fraction or unit.
_WORK = r"(?:server[_-]?)?(?:response|processing|exec(?:ution)?|generation|gen|load|elapsed|request|build|took)"
_OF_A_PAGE = (
    *_OF_SERVING,
    (rf"(?:cpu|wall|parse|parser|application){_MEASURE}|{_WORK}(?:[_-]?(?:time|in))?[_-]?(?:ms|millis)", _NUMBER),
    (rf"{_WORK}(?:{_MEASURE}|[_-]?in)?|generated[_-]?in", r"\d+\.\d{3,}|\d+(?:\.\d+)? ?ms\b"),
    (r"(?:page[_-]?)?generated(?:[_-]?(?:at|on))?|cache[_-]?(?:time|date|expires|expiry)", _MOMENT),
    (r"(?:wg|x-)?(?:request|correlation|trace)[_-]?id", r"[0-9a-f]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    # New Relic's. Alone, it could be a fairground's.
    (r"queueTime(?=\W{1,3}\d+,\W{0,2}applicationTime)", _NUMBER),
)


def _named_values(kinds: Iterable[tuple[str, str]]) -> re.Pattern[str]:
    """Each kind has one group, for the name and what leads up to the value."""
    given = r"""(?:\\?["']|&quot;)?(?:\s?[:=]\s?|>)(?:\\?["']|&quot;)?"""
    kind = "|".join(f"((?:{names}){given})(?:{value})" for names, value in kinds)
    return re.compile(rf"(?<![\w-])(?:{kind})(?![^\WZ])", re.IGNORECASE)


_TIMING_IN_DATA, _TIMING_IN_PAGE = _named_values(_OF_SERVING), _named_values(_OF_A_PAGE)
_ADDRESSES = ("href", "action", "src", "srcset", "poster", "background", "style", "content", "data")
_EMBEDDING = ("src", "srcset", "poster", "background", "style")
_CLOUDFLARE_LINK = re.compile(r"(.*/cdn-cgi/l/email-protection#)([0-9a-f]{4,})")
_FEED = re.compile(r"<(?:rss|feed|rdf:RDF)[\s>]")
_FEED_ITEM = re.compile(r"<(?:item|entry)[\s>]")
_FEED_DATE = re.compile(r"(<(?:lastBuildDate|pubDate|updated|dc:date)>)[^<]*")

MAY_HAVE_NOISE = re.compile(
    r"[&?;(]|nonce|srf|hidden|token|mailto|email-protection|data-|content|/[a-z-]*\d\d?\.", re.IGNORECASE
)


def quiet_values(tag: str, attributes: Mapping[str, Attribute]) -> dict[str, str]:
    """The attributes that hold noise, with that masked or decoded."""
    value = partial(value_of, attributes)
    values = {name: quiet for name in attributes if (quiet := _quiet_value(tag, name, attributes)) != value(name)}
    carrier = "content" if tag == "meta" else "value" if tag == "input" and value("type").lower() == "hidden" else None
    if carrier in attributes and _TOKEN_NAME.fullmatch(value("name") or value("id")):
        values[str(carrier)] = MASK
    if "data-cfemail" in attributes:
        values["data-cfemail"] = _cloudflare_address(value("data-cfemail"))
    if hidden := _CLOUDFLARE_LINK.fullmatch(value("href")):
        values["href"] = hidden[1] + _cloudflare_address(hidden[2])
    elif value("href").lower().startswith("mailto:"):
        values["href"] = unquote(value("href"), errors="surrogateescape")
    if is_beacon(tag, attributes):
        path, _, query = values.get("src", value("src")).partition("?")
        values["src"] = f"{path}?{CACHE_BUSTER.sub(MASK, query)}"
    return values


def _quiet_value(tag: str, name: str, attributes: Mapping[str, Attribute]) -> str:
    value, is_data = attributes[name].value, name.startswith("data-")
    if name == "nonce" or (is_data and _TOKEN_NAME.fullmatch(name)) or _EMBED_SECRET.fullmatch(f'{name}="{value}'):
        return MASK
    is_hidden = name == "value" and value_of(attributes, "type").lower() == "hidden"
    if not (is_data or is_hidden or name.endswith(_ADDRESSES) or name.startswith("on")):
        return value
    key = name.removeprefix("data-") if is_data else value_of(attributes, "name") if name == "content" else ""
    if key and _TIMING_IN_PAGE.fullmatch(f"{key}={value}".removesuffix("Z").removesuffix("+00:00")):
        return MASK
    value = _EMBED_SECRET.sub(rf"\1{MASK}", quiet_addresses(value))
    if tag in ("a", "area", "form", "iframe", "frame") and name in ("href", "action", "src"):
        return value
    return without_shards(value, embedded=name.endswith(_EMBEDDING))


def quiet_script(script: str) -> str:
    return _quiet_code(script, _TIMING_IN_PAGE)


def quiet_data(text: str) -> str:
    """For JSON, XML and script files."""
    return _quiet_code(text, _TIMING_IN_DATA)


def _quiet_code(text: str, timings: re.Pattern[str]) -> str:
    text = timings.sub(lambda match: match[match.lastindex or 0] + MASK, text)
    text = _EMBED_SECRET.sub(rf"\1{MASK}", _TOKEN_IN_SCRIPT.sub(rf"\1{MASK}", text))
    return without_shards(quiet_addresses(text), embedded=False)


def quiet_style(text: str) -> str:
    return without_shards(quiet_addresses(text), embedded=True)


def quiet_feed(text: str) -> str:
    """Many feeds say when they were generated, ahead of their first item."""
    if not _FEED.search(text, 0, 2000):
        return text
    item = _FEED_ITEM.search(text)
    start = item.start() if item else len(text)
    return (
        _FEED_DATE.sub(rf"\1{MASK}", re.sub(r"<!--(?:(?!-->).){0,2000}-->", "", text[:start], flags=re.DOTALL))
        + text[start:]
    )


def _cloudflare_address(digits: str) -> str:
    """The first byte is a key, new on every load, with which the rest is XORed."""
    try:
        key, *rest = bytes.fromhex(digits)
    except ValueError:
        return digits
    return bytes(byte ^ key for byte in rest).hex()
