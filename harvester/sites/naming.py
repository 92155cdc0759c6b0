"""Makes a site's name from its address, or from what somebody typed."""

import re
import unicodedata
from itertools import count
from urllib.parse import unquote

from harvester.urls import site_of, target_of


def slug_of(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text.replace("ß", "ss")).encode("ascii", "ignore").decode()
    slug = re.sub(r"[^\w.-]+", "-", plain)[:90].strip("._-")
    return slug if slug == text else slug.lower()


def free_name(url: str, *taken: set[str]) -> str:
    """The host, as a fleet names it, and then the section."""
    section = re.sub(r"/[^/]*\.\w+$", "", unquote(target_of(url).partition("?")[0])).rstrip("/")
    stem = slug_of(site_of(url).replace(":", "_") + section).lower() or "site"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not any(name in each for each in taken))
