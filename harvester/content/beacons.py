"""Tells an image that only counts visits from a picture. A picture may be hidden too, as a slide is until its turn."""

import re
from collections.abc import Mapping

from harvester.content.markup import Attribute, value_of

CACHE_BUSTER = re.compile(
    r"(?<![a-z0-9])(?:0\.\d{6,}|\d{6,}(?:\.\d+)?|(?=[a-f]*\d)[0-9a-f]{12,})(?![a-z0-9])", re.IGNORECASE
)
_VERSION = re.compile(r"(?:^|&)(?:v|ver|version|rev)=[^&]*", re.IGNORECASE)
_PHOTO = re.compile(r"\.(?:jpe?g|webp|avif|svg)(?:[?&]|$)", re.IGNORECASE)
_COUNTER = re.compile(
    r"/(?:pixel|px|beacon|track(?:er|ing)?|count(?:er)?|hit|stats?|collect|ping|1x1|matomo|piwik|\w\.gif)(?:\.\w+)?\?"
    r"|^(?![^?]*\.png\?).*?(?:[?&](?:r|rnd|rand|random|cb|cachebust(?:er)?|nocache|ord)=|[?=]0\.\d{6})",
    re.IGNORECASE,
)
_STYLED_SIZE = re.compile(r"(?<![\w-])(?:width|height)\s*:\s*+(?![012](?:px)?\s*(?:[;!]|$))", re.IGNORECASE)


def is_beacon(tag: str, attributes: Mapping[str, Attribute]) -> bool:
    source = value_of(attributes, "src") if tag == "img" else ""
    if "?" not in source or not CACHE_BUSTER.search(_VERSION.sub("", source.partition("?")[2])):
        return False
    if "srcset" in attributes or _PHOTO.search(source.partition("?")[0]):
        return False
    sides = [value_of(attributes, side).removesuffix("px") for side in ("width", "height")]
    if all(side in ("0", "1", "2") for side in sides):
        is_described = sides == ["0", "0"] and value_of(attributes, "alt") and not _COUNTER.search(f"/{source}")
        return not (is_described or _STYLED_SIZE.search(value_of(attributes, "style")))
    is_hidden = "hidden" in attributes or "display:none" in value_of(attributes, "style").replace(" ", "")
    return is_hidden and not any(sides) and not value_of(attributes, "alt") and bool(_COUNTER.search(f"/{source}"))
