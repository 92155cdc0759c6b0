"""What a site publishes about its own changes, besides its sitemaps.

A complete source dates every page of its kind, and so can excuse a check. Any other can only bring one forward.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from urllib.parse import urlencode

import xxhash

from harvester.platforms.profile import HintSource
from harvester.urls import Patterns, resolve
from sitemaps import parse_lastmod

LASTMOD = "lastmod"
"""The sitemaps' name among the sources."""
LISTINGS = "listings"
"""Not a source: the sum of what the complete ones say, for the pages that quote theirs."""


class Item(NamedTuple):
    url: str
    date: str | None
    token: str
    """Differs when the source has news of the page."""


def digest(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode(errors="replace"))


def first_page(source: HintSource, api: str) -> str | None:
    """An API's root may lie in a query, as in /?rest_route=/."""
    if api.endswith("/") and "?" in api:
        return api + source.url.replace("?", "&", 1)
    return resolve(api, source.url)


def next_page(source: HintSource, first: str, number: int, total: str | None, document: Any) -> str | None:
    """`number` is that of the page just read, and `total` the value of the header that counts them."""
    if source.total_pages and total and total.isascii() and total.isdigit() and number < int(total[:9]):
        return f"{first}{'&' if '?' in first else '?'}page={number + 1}"
    more = _at(document, source.resume) if source.resume else None
    return f"{first}{'&' if '?' in first else '?'}{urlencode(more)}" if isinstance(more, dict) and more else None


def items_in(source: HintSource, document: Any, base: str) -> Iterator[Item]:
    """Raises ValueError if the document is something else."""
    found = _at(document, source.items)
    if found is None and isinstance(document, dict) and not {"error", "errors"} & document.keys():
        found = []  # Some APIs leave an empty list out.
    if not isinstance(found, list):
        raise ValueError("it is no list of pages")
    for each in found:
        link, date = _at(each, source.link), _date(_at(each, source.date)) if source.date else None
        if isinstance(link, str) and (url := resolve(base, link)):
            yield Item(url, date, date if date and source.complete else digest(json.dumps(each, sort_keys=True)))


def _at(document: Any, path: str) -> Any:
    for key in filter(None, path.split(".")):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _date(value: object) -> str | None:
    """A time without a zone is UTC."""
    date = parse_lastmod(value) if isinstance(value, str) else None
    return str(replace(date, zoned=True) if date.precision in ("minute", "second") else date) if date else None


def latest(*dates: str | None) -> str | None:
    parsed = filter(None, (parse_lastmod(date) for date in dates if date))
    newest = max(parsed, key=lambda lastmod: lastmod.start, default=None)
    return str(newest) if newest else None


@dataclass
class Hints:
    """All that the sources said in one run."""

    listing_patterns: Patterns = field(default_factory=lambda: Patterns(()))
    tokens: dict[str, dict[str, str]] = field(default_factory=dict)
    """By URL, then by source."""
    dates: dict[str, str | None] = field(default_factory=dict)
    """Of the pages that a complete source lists."""
    may_list: set[str] = field(default_factory=set)
    is_blind: bool = False
    """A source that usually answers has not, so the others cannot vouch that nothing happened."""
    _sum: tuple[str | None, str] | None = None

    def take(self, name: str, items: Iterable[Item], *, complete: bool = False, may_list: bool = False) -> None:
        for url, date, token in items:
            said = self.tokens.setdefault(url, {})
            said[name] = digest(said[name] + token) if name in said else token
            if complete:
                self.dates[url] = date
            if may_list:
                self.may_list.add(url)

    def about(self, url: str, lastmod: str | None) -> tuple[str | None, dict[str, str] | None]:
        """The date that vouches for a page, if any, and what each source says. `lastmod` is the sitemap's."""
        said, date = self.tokens.get(url), self.dates.get(url)
        if self.dates and (url in self.may_list or (url not in self.dates and self.listing_patterns.match(url))):
            self._sum = self._sum or (latest(*self.dates.values()), digest(str(sorted(self.dates.items()))))
            said, date = {**(said or {}), LISTINGS: self._sum[1]}, date or self._sum[0]
        if said is None:
            return lastmod, None
        said = {**said, LASTMOD: lastmod} if lastmod else said
        return None if self.is_blind else latest(lastmod, date) if lastmod and date else lastmod or date, said


def spoken(date: str | None, hints: Mapping[str, str] | None) -> Mapping[str, str]:
    """What each source said of a page."""
    return hints or ({LASTMOD: date} if date else {})
