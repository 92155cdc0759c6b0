"""Bytes to entries: XML sitemaps and indexes, text lists, RSS and Atom, as sites really publish them."""

from sitemaps.entries import DamagedSitemapError, Entry, NotASitemapError, SitemapError
from sitemaps.lastmod import Lastmod, parse_lastmod
from sitemaps.reader import MAX_BYTES, read

__all__ = [
    "MAX_BYTES",
    "DamagedSitemapError",
    "Entry",
    "Lastmod",
    "NotASitemapError",
    "SitemapError",
    "parse_lastmod",
    "read",
]
