"""Noise that every site has in the same form."""

import re
from collections.abc import Mapping
from functools import partial
from urllib.parse import unquote

from harvester.content.markup import Attribute, value_of
from harvester.content.references import CACHE_BUSTER, is_beacon

MASK = "\ue000"
"""Stands where noise stood."""

# A word of its own, since "annonce" is French for an advertisement.
_WORD = r"(?:csrf|xsrf|(?<![a-z])(?:wp)?nonce|(?-i:Nonce))"
_NAMES = (
    rf"[\w-]{{0,40}}?{_WORD}(?:[_-]?(?:token|middlewaretoken|key|value|hash))?|authenticity[_-]token|_token|sectok"
    r"|form_(?:build_id|key|token)|__(?:viewstate\w*|eventvalidation|requestverificationtoken|requestdigest)"
    r"|(?:javax|jakarta)\.faces\.viewstate"
)
_TOKEN_NAME = re.compile(_NAMES, re.IGNORECASE)
# The value must have a digit, so that `nonce: "required"` and its like stay.
_TOKEN_IN_SCRIPT = re.compile(
    "(" + _WORD + r"""(?:[_-]?token)?\\?["']?\s*[:=]\s*\\?["'])(?=[^"']{0,200}\d)[\w+/=.:-]{8,}""", re.IGNORECASE
)
_CLOUDFLARE_LINK = re.compile(r"(.*/cdn-cgi/l/email-protection#)([0-9a-f]{4,})")
_FEED = re.compile(r"<(?:rss|feed|rdf:RDF)[\s>]")
_FEED_ITEM = re.compile(r"<(?:item|entry)[\s>]")
_FEED_DATE = re.compile(r"(<(?:lastBuildDate|pubDate|updated|dc:date)>)[^<]*")

MAY_HAVE_NOISE = re.compile(r"&|nonce|srf|hidden|token|mailto|cfemail|email-protection|\?", re.IGNORECASE)


def quiet_values(tag: str, attributes: Mapping[str, Attribute]) -> dict[str, str]:
    """The attributes that hold noise, with that masked or decoded."""
    value = partial(value_of, attributes)
    values = {name: MASK for name in attributes if name == "nonce" or _is_token_attribute(name)}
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
        path, _, query = value("src").partition("?")
        values["src"] = f"{path}?{CACHE_BUSTER.sub(MASK, query)}"
    return values


def _is_token_attribute(name: str) -> bool:
    return name.startswith("data-") and bool(_TOKEN_NAME.fullmatch(name))


def quiet_script(script: str) -> str:
    return _TOKEN_IN_SCRIPT.sub(rf"\1{MASK}", script)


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
