"""What reading a sitemap yields, and how it fails."""

from dataclasses import dataclass
from typing import Literal

from sitemaps.lastmod import Lastmod

Kind = Literal["page", "sitemap"]


@dataclass(frozen=True, slots=True)
class Entry:
    url: str
    lastmod: Lastmod | None = None
    kind: Kind = "page"
    from_feed: bool = False
    media: tuple[str, ...] = ()
    """The page's images and videos."""
    translations: tuple[str, ...] = ()


class SitemapError(ValueError):
    """The document could not be read to its end."""


class NotASitemapError(SitemapError):
    """The document is something else, such as an error page."""


class DamagedSitemapError(SitemapError):
    """The entries yielded so far are good, but there may have been more."""
