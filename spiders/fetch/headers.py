"""Accept and Referer, as a browser sends them for a page and for each kind of thing that it embeds."""

import mimetypes
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache

from harvester.archive.categories import Category
from harvester.archive.records import Role
from harvester.changes.compare import Held
from harvester.changes.versions import Version
from harvester.content.text import HTML
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.platform import Platform
from harvester.harvest.scope import Scope
from harvester.urls import origin_of, resolve, target_of

_LONGEST_REFERER = 4096
_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".webp": "image/webp",
    ".avif": "image/avif",
    ".ogg": "audio/ogg",
    ".woff": "font/woff",
    ".woff2": "font/woff2",
    ".ttf": "font/ttf",
    ".otf": "font/otf",
    ".docx": "application/octet-stream",
    ".xlsx": "application/octet-stream",
    ".pptx": "application/octet-stream",
}
_POLICY = re.compile(r"(?:no-referrer|same-origin|never)\b(?!-)")


class Accept(StrEnum):
    PAGE = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
    STYLE = "text/css,*/*;q=0.1"
    IMAGE = "image/avif,image/webp,image/png,image/svg+xml,image/*;q=0.8,*/*;q=0.5"
    PLAIN_IMAGE = "image/*,*/*;q=0.8"
    FONT = "application/font-woff2;q=1.0,application/font-woff;q=0.9,*/*;q=0.8"
    ANY = "*/*"
    """Scripts, sound, video and data."""


_BY_TAG = {"img": Accept.IMAGE, "input": Accept.IMAGE, "iframe": Accept.PAGE, "frame": Accept.PAGE}
_BY_ATTRIBUTE = {"srcset": Accept.IMAGE, "data-srcset": Accept.IMAGE, "poster": Accept.IMAGE}
_BY_REL = {"stylesheet": Accept.STYLE, "icon": Accept.IMAGE, "apple-touch-icon": Accept.IMAGE}


def type_by_name(url: str) -> str | None:
    path = target_of(url).partition("?")[0]
    return _TYPES.get(path[path.rfind(".") :].lower())


def is_a_file(url: str) -> bool:
    return type_by_name(url) not in (None, *HTML)


def accept_for(mime: str, *, is_held: bool) -> Accept:
    """An image that is held in an older format is not offered newer ones, or a conversion would pass for a change."""
    if mime.startswith("image/"):
        return Accept.PLAIN_IMAGE if is_held and mime not in ("image/avif", "image/webp") else Accept.IMAGE
    if mime in HTML:
        return Accept.PAGE
    return Accept.STYLE if mime == "text/css" else Accept.FONT if "font" in mime else Accept.ANY


def own_referer(url: str) -> dict[str, str]:
    return {"Referer": f"{origin_of(url)}/"}


def referer_for(url: str, page: str) -> str | None:
    """The browsers' default policy, strict-origin-when-cross-origin."""
    if page.startswith("https:") and url.startswith("http:"):
        return None
    return page if origin_of(url) == origin_of(page) and len(page) <= _LONGEST_REFERER else f"{origin_of(page)}/"


@dataclass
class Embedder:
    """What a page's markup says of the requests that it causes."""

    version: Version

    @cached_property
    def _uses(self) -> dict[str | None, tuple[Accept, str | None]]:
        uses: dict[str | None, tuple[Accept, str | None]] = {}
        if (page := self.version.page) is None:
            return uses
        base = resolve(self.version.url, next(iter(page.root.xpath("//base/@href")), "")) or self.version.url
        for element in page.root.iter(*_BY_TAG, "link", "script", "source", "video"):
            rels = (_BY_REL[rel] for rel in element.get("rel", "").lower().split() if rel in _BY_REL)
            accept = _BY_TAG.get(str(element.tag)) or next(rels, Accept.ANY)
            for name in ("src", "data-src", "href", *_BY_ATTRIBUTE):
                for word in element.get(name, "").split():
                    use = _BY_ATTRIBUTE.get(name, accept), element.get("referrerpolicy")
                    uses.setdefault(resolve(base, word.strip(",")), use)
        return uses

    @cached_property
    def _names_a_policy(self) -> bool:
        return b"referrer" in self.version.body.lower()

    def accept(self, url: str) -> Accept:
        return self._uses.get(url, (Accept.ANY, None))[0]

    def hides_from(self, url: str) -> bool:
        """Whether it keeps its address from the URL's host, which pages do to get past that host's hotlink rule."""
        policies = self.version.head.tokens("referrer-policy")
        if self._names_a_policy and (page := self.version.page):
            metas = (each for each in page.root.iter("meta") if each.get("name", "").lower() == "referrer")
            policies += [*(each.get("content", "") for each in metas), self._uses.get(url, (None, None))[1] or ""]
        return bool(_POLICY.match(next(filter(None, reversed(policies)), "").strip().lower()))


@dataclass(eq=False)
class BrowserHeaders:
    ledger: Ledger
    captures: Captures
    scope: Scope
    platform: Platform

    def __post_init__(self) -> None:
        self._embedder = lru_cache(maxsize=8)(self._read)

    def of(self, url: str, held: Held | None) -> dict[str, str]:
        known = self.ledger.get(url)
        mime = held.mime if held and not held.location else None
        if known is None or known.notes.role == Role.PLUMBING:
            return {"Accept": Accept.PAGE.value} if url in self.scope.entrances else {}
        if known.notes.role == Role.EMBED:
            return self._of_an_asset(known, mime)
        is_data = known.notes.category == Category.ALTERNATE and mime not in HTML
        # Hotlink rules cover linked files too. A page gets no Referer, since it might repeat it.
        referer = own_referer(url) if is_a_file(url) or known.notes.referer else {}
        return referer if is_data else {"Accept": Accept.PAGE.value} | referer

    def _of_an_asset(self, known: Known, mime: str | None) -> dict[str, str]:
        ledger, first = self.ledger, known
        for _ in range(known.notes.hops):  # A browser keeps its headers along a redirect.
            first = ledger.get(first.notes.of or "") or first
        page = first.notes.of or self.platform.home or self.scope.roots[-1]
        if named := mime or type_by_name(known.url) or type_by_name(first.url):
            accept = accept_for(named, is_held=mime is not None)
        else:
            accept = embedder.accept(first.url) if (embedder := self._embedder(page)) else Accept.ANY
        is_foreign = not self.scope.is_ours(known.url)
        is_hidden = is_foreign and (embedder := self._embedder(page)) and embedder.hides_from(first.url)
        referer = None if is_hidden else referer_for(known.url, page)
        return {"Accept": accept.value} | ({"Referer": referer} if referer else {}) | (known.notes.headers or {})

    def _read(self, url: str) -> Embedder | None:
        version = self.captures.version(self.captures.live(url))
        return Embedder(version) if version else None
