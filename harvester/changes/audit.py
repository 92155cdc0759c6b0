"""Which of the pages that `lastmod` vouches for are checked all the same, and what a silent change among them means."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from zlib import crc32

from harvester.urls import folder_of, origin_of

_QUIET_SHARE = 0.015
_QUIET = (5, 24)
_STIRRED = 8
SECOND_SAMPLE = 16
_ALL_UP_TO = 10
_LARGE_SECTION = 0.08
_MOST_STRATA = 2 + int(1 / _LARGE_SECTION)


class Skippable(NamedTuple):
    url: str
    section: str
    age: int
    """How many runs ago the site last confirmed it."""
    is_listing: bool


@dataclass(frozen=True, slots=True)
class Miss:
    """A page that changed though its `lastmod` did not."""

    url: str
    section: str
    in_content: bool


def section_finder(urls: Sequence[str]) -> Callable[[str], str]:
    """A section is a folder just below what all the URLs share, and its index page belongs to it."""
    first, last = min(urls, default=""), max(urls, default="")
    start = max(
        (at + 1 for at, letter in enumerate(first) if letter == "/" and last.startswith(first[: at + 1])), default=0
    )

    def section_of(url: str) -> str:
        return url[: max(url.partition("?")[0].find("/", max(start, url.index("/", 8) + 1)) + 1, start)]

    return section_of


def folders_among(urls: Iterable[str]) -> set[str]:
    """Those that have pages in them. A page that stands for one is a listing."""
    folders: set[str] = set()
    for url in urls:
        if url[: url.rindex("/", 0, -1) + 1] not in folders:  # Otherwise all above it are there too.
            folders.update(folders_above(url))
    return folders


def as_folder(url: str) -> str:
    name = url[url.partition("?")[0].rindex("/") + 1 :]
    is_index = not name or name.startswith((".", "index.")) or name == "index"
    return url[: len(url) - len(name)] if is_index else f"{url.removesuffix('.html')}/"


def folders_above(url: str) -> list[str]:
    own, start = as_folder(url), len(origin_of(url))
    path = folder_of(url)
    return [path[: at + 1] for at in range(start, len(path)) if path[at] == "/" and path[: at + 1] != own]


def _pages_for(folder: str) -> tuple[str, ...]:
    return folder, f"{folder}index.html", f"{folder}index.php", folder[:-1], f"{folder[:-1]}.html"


def listings_above(url: str) -> list[str]:
    """They show the page's title, so they change with it."""
    return [page for folder in folders_above(url) for page in _pages_for(folder)]


def sample_size(pages: int, *, stirred: bool) -> int:
    """`stirred`: something else on the site has changed, so a release has gone out."""
    if pages <= _ALL_UP_TO:
        return pages
    quiet = min(max(round(pages * _QUIET_SHARE), _QUIET[0]), _QUIET[1])
    return max(quiet, _STIRRED) if stirred else quiet


def sample(pages: Iterable[Skippable], size: int, sizes: Counter[str]) -> list[str]:
    """Listings and each large section get their share, and small sections take turns. The stalest go first.

    `sizes` counts the pages of each section.
    """
    large, counts = _LARGE_SECTION * sizes.total(), Counter[str]()
    # Taking turns sets a page back by three places for each before it, so no later one can be chosen.
    enough = 4 * max(size, _MOST_STRATA)
    strata: dict[str, list[Skippable]] = defaultdict(list)
    for page in pages:
        # A listing has a template of its own, so it cannot stand for its section.
        name = "listings" if page.is_listing else page.section if sizes[page.section] >= large else "small sections"
        counts[name] += 1
        strata[name].append(page)
        if len(strata[name]) > 50 * enough:
            strata[name] = _stalest(strata[name])[:enough]
    size = max(size, len(strata))
    # The first of every stratum comes before the second of any; after that, places go by size.
    ranked = (
        (rank and (rank + 0.5) / counts[name], -counts[name], url)
        for name, members in strata.items()
        for rank, url in enumerate(_in_turn(_stalest(members)[:enough])[:size])
    )
    return [url for *_, url in sorted(ranked)[:size]]


def _stalest(members: list[Skippable]) -> list[Skippable]:
    """The hash scatters the pages that one run confirmed."""
    return sorted(members, key=lambda page: (-page.age, crc32(page.url.encode())))


def _in_turn(members: list[Skippable]) -> list[str]:
    """Sections alternate."""
    seen: Counter[str] = Counter()
    places = {}
    for position, page in enumerate(members):
        places[page.url] = position + seen[page.section] * 3
        seen[page.section] += 1
    return sorted(places, key=places.__getitem__)


def is_site_wide(misses: Iterable[Miss], asked: Mapping[str, int]) -> bool:
    """Whether the misses are more than one section's affair. `asked` counts the checked pages of each section."""
    by_section: dict[str, list[Miss]] = defaultdict(list)
    for miss in misses:
        by_section[miss.section].append(miss)
    templated = [found for found in by_section.values() if len(found) > 1 or not found[0].in_content]
    if len(templated) > 1 or len(by_section) > 2:
        return True
    # A template that only some pages of a section use is not tied to that section.
    return any(len(found) > 2 and len(found) < 0.8 * asked[found[0].section] for found in templated)


def changed_alone(misses: Collection[Miss], sizes: Mapping[str, int]) -> list[str]:
    """The pages to ask for every time from now on. An edit of the site's or a section's template names none."""
    if len(misses) > max(3, sum(sizes.values()) / 10):
        return []
    counts = Counter(miss.section for miss in misses)
    return [miss.url for miss in misses if counts[miss.section] <= max(2, sizes.get(miss.section, 0) / 2)]
