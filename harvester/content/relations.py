"""What a page says of itself and of its twins, in its <link> and <meta> tags."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from harvester.content import markup
from harvester.content.links import SCANNER, Resolver
from harvester.content.text import decode_text
from harvester.http.head import Head

_BODY = re.compile(r"<body[\s>]", re.IGNORECASE)
_BEFORE_THE_BODY = re.compile(rb"(?:[\t-;=-~]++|<(?!body[\s>]))*+(?=<body)", re.IGNORECASE)
_TWINS = {"shortlink", "amphtml", "search", "wlwmanifest", "https://api.w.org/", "service", "sitemap"}
_FOR_PEOPLE = ("", "text/html", "application/xhtml+xml", "application/pdf")
_IS_DOWNLOAD = re.compile(
    r"audio/|video/|text/(?:csv|tab-)|application/(?:vnd\.(?:ms-|openxml|oasis)|msword|rtf|epub|zip)"
).match
_CACHED = 400
_FEEDS = ("application/rss+xml", "application/atom+xml")


@dataclass
class Relations:
    named: dict[str, str] = field(default_factory=dict)
    """The first URL under each `rel`, in lower case."""
    alternates: set[str] = field(default_factory=set)
    """Its twins for machines. A translation is none."""
    feeds: list[str] = field(default_factory=list)
    robots: set[str] = field(default_factory=set)
    """Such as noindex."""

    @property
    def canonical(self) -> str | None:
        return self.named.get("canonical")


def relations_of(url: str, head: Head, body: bytes) -> Relations:
    start = _BEFORE_THE_BODY.match(body)  # Most pages are far longer than their head.
    text = decode_text(start[0] if start else body, head.charset)
    end = _BODY.search(text.text)
    tags = [(name.lower(), source) for name, _, source, _ in SCANNER.sources(text.text[: end.start() if end else None])]
    resolve, found = Resolver(url, text.encoding), Relations(robots=set(head.tokens("x-robots-tag")))
    resolve.take_base(source for name, source in tags if name == "base")
    for name, source in tags:
        if name in ("link", "meta"):
            values = (_values if len(source) > _CACHED else _remembered_values)(source)
            if name == "meta" and values.get("name", "").lower() == "robots":
                found.robots.update(re.findall(r"\w+", values.get("content", "").lower()))
            elif name == "link" and values.get("href") and (target := resolve(values["href"])):
                is_own = target.partition("?")[0] == url.partition("?")[0]
                is_download = not is_own and bool(_IS_DOWNLOAD(values.get("type", "").lower()))
                _take_link(found, target.partition("#")[0], values, is_download=is_download)
    found.alternates -= {url, found.canonical}
    return found


def _values(source: str) -> Mapping[str, str]:
    return {name: each.value for name, each in markup.attributes(source).items()}


_remembered_values = lru_cache(maxsize=2000)(_values)  # Pages mostly repeat each other's tags.


def _take_link(found: Relations, url: str, values: Mapping[str, str], *, is_download: bool) -> None:
    """`is_download`: it is a spreadsheet or the like, at a path of its own."""
    relations, kind = values.get("rel", "").lower().split(), values.get("type", "").lower().partition(";")[0]
    for relation in relations:
        found.named.setdefault(relation, url)
    is_alternate = "alternate" in relations and "stylesheet" not in relations
    if _TWINS.intersection(relations) and kind != "text/html" and not ("search" in relations and not kind):
        found.alternates.add(url)
    elif is_alternate and (
        kind in _FEEDS or values.get("media") == "print" or not (kind in _FOR_PEOPLE or is_download)
    ):
        found.alternates.add(url)
        found.feeds += [url] * (kind in _FEEDS)


def unendorsed(url: str, head: Head, body: bytes) -> set[str]:
    """The targets of the page's links that are marked nofollow."""
    text = decode_text(body, head.charset)
    resolve, tags = Resolver(url, text.encoding), SCANNER.sources(text.text) if "nofollow" in text.text else []
    resolve.take_base(source for name, _, source, _ in tags if name.lower() == "base")
    links = (markup.attributes(source) for _, _, source, _ in tags if "nofollow" in source)
    targets = (resolve(markup.value_of(each, "href")) for each in links if "nofollow" in markup.value_of(each, "rel"))
    return {target.partition("#")[0] for target in targets if target}
