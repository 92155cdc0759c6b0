"""Which families of URLs have stopped yielding pages, so that no more of them are asked for."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from harvester.urls import origin_of
from spiders.plan.categories.tools import IS_SWITCH, is_dated_view, options, path_of, verb_in_path

_TRIES = 5
_TRIES_OF_AN_OPTION = 3
_TRIES_ACROSS_PAGES = 8
_TRIES_OF_A_CALENDAR = 60
_TRIES_OF_ALL_MIXTURES = 20
_JOINER = re.compile(r"[+,;]|%2[BC]", re.IGNORECASE)
_LIST_JOINER = re.compile(r"[,;|~+]|%(?:2[0BC]|7C|3B)", re.IGNORECASE)
_IS_WORDED = re.compile(r"[^\d/]").search
_COMBINED = "(combined)"
_NESTED = "(nested)"
"""As /docs/v2/intro beside /docs/intro. It is no sign, but its reverse may yet turn up."""


class Family(NamedTuple):
    path: str
    options: frozenset[str]


@lru_cache(maxsize=4096)
def _options_of(url: str) -> frozenset[str]:
    """A name that comes again, as in f[0] and f[1], is one more option."""
    names = [
        re.sub(r"\d+", "#", f"{name}={value}" if IS_SWITCH(name) else name)
        for name, value in options(url)
        if "?" in url
    ]
    return frozenset([*names, *(f"{name} again" for name, count in Counter(names).items() if count > 1)])


@dataclass
class _Yield:
    pages: int = 0
    tools: int = 0


@dataclass
class _Path:
    families: dict[frozenset[str], _Yield] = field(default_factory=dict)
    mixtures: _Yield = field(default_factory=_Yield)
    on_tools: Counter[str] = field(default_factory=Counter)


class Families:
    """`is_known` tells whether the site has named a URL."""

    def __init__(self, is_known: Callable[[str], bool]) -> None:
        self._is_known = is_known
        self._paths: dict[str, _Path] = defaultdict(_Path)
        # For the views that every page has of itself, such as ?action=history.
        self._views: dict[frozenset[str], set[str]] = defaultdict(set)
        self._fruitful_views: set[frozenset[str]] = set()

    def of(self, url: str) -> Family | None:
        """None for an address that nothing sets apart from a page's."""
        if found := _options_of(url):
            return Family(re.sub(r"\d+", "#", path_of(url)), found | self._lists_in_query(url))
        if verb := verb_in_path(url):
            # What /product/7/history yields says nothing of /about/history.
            section = [*(re.sub(r"\d+", "#", each) for each in verb.before[:-1][:2]), *"*" * bool(verb.before)]
            return Family("/".join([origin_of(url), *section]), frozenset([f"/{verb.word}"]))
        mixture = self._mixture_in_path(url) if "?" not in url else None
        return Family("/".join(url.split("/")[:4]), frozenset([mixture])) if mixture else None

    def _lists_in_query(self, url: str) -> set[str]:
        """As in ?tags=red,large beside ?tags=red and ?tags=large."""
        for name, value in options(url):
            alone = [url.replace(f"{name}={value}", f"{name}={each}") for each in _LIST_JOINER.split(value)]
            if len(alone) > 1 and all(map(self._is_known, alone)):
                return {_COMBINED}
        return set()

    def _mixture_in_path(self, url: str) -> str | None:
        """An option is one segment, or a name and a value in two."""
        if url.count("/") < 4:
            return None
        segments, end = url.removesuffix("/").split("/"), "/" * url.endswith("/")
        if len(joined := _JOINER.split(segments[-1])) > 1:
            start = "/".join(segments[:-1])
            return _COMBINED if all(self._is_known(f"{start}/{each}{end}") for each in joined) else None
        found = {self._mixture_of(segments, width, end) for width in (1, 2)}
        return next((each for each in (_COMBINED, _NESTED) if each in found), None)

    def _mixture_of(self, segments: list[str], width: int, end: str) -> str | None:
        """As in /shop/red/large beside /shop/large/red, or /shop/red/large/wool beside each pair."""
        folders, one, other = (
            segments[: -2 * width],
            "/".join(segments[-2 * width : -width]),
            "/".join(segments[-width:]),
        )
        if len(folders) < 4 or one == other or not (_IS_WORDED(one) and _IS_WORDED(other)):
            return None
        start = "/".join(folders)
        come_alone = self._is_known(f"{start}/{other}{end}") and self._is_known(f"{start}/{one}{end}")
        if self._is_known(f"{start}/{other}/{one}{end}") and (come_alone or width == 1):
            return _COMBINED
        if not come_alone:
            return None
        is_third = len(folders) > 3 + width and self._is_known(f"{'/'.join(folders[:-width])}/{one}/{other}{end}")
        return _COMBINED if is_third else _NESTED

    def meet(self, family: Family) -> _Yield:
        return self._paths[family.path].families.setdefault(family.options, _Yield())

    def count(self, url: str, *, is_page: bool) -> None:
        if (family := self.of(url)) is None:
            return
        path, found = self._paths[family.path], self.meet(family)
        if self.combines(family):
            path.mixtures.pages += is_page
            path.mixtures.tools += not is_page
        if is_page:
            found.pages += 1
            self._fruitful_views.add(family.options)
        else:
            found.tools += 1
            path.on_tools.update(family.options)
            if self._is_known(path_of(url)):
                self._views[family.options].add(path_of(url))

    def combines(self, family: Family) -> bool:
        """Whether its options also come one without the other."""
        names, known = family.options, self._paths[family.path].families
        is_repeated = any(name.endswith(" again") or name == _COMBINED for name in names)
        return is_repeated or sum(names - {name} in known for name in names) > 1

    def is_fruitful(self, family: Family) -> bool:
        found = self.meet(family)
        return found.pages >= _TRIES + 2 * found.tools

    def is_suspect(self, family: Family) -> bool:
        return self.meet(family).tools > 0 or bool(self._views.get(family.options)) or _NESTED in family.options

    def is_spent(self, url: str, family: Family) -> bool:
        path, own = self._paths[family.path], self.meet(family)
        # A calendar may be empty for a long while before its next event.
        is_spent = own.tools >= (_TRIES_OF_A_CALENDAR if is_dated_view(url) else _TRIES) + 2 * own.pages
        if is_spent or own.pages or is_dated_view(url):
            return is_spent
        views = self._views.get(family.options, ())
        if len(views) >= _TRIES_ACROSS_PAGES and family.options not in self._fruitful_views:
            return self._is_known(path_of(url))
        return self._only_adds_idle_options(family, path)

    def _only_adds_idle_options(self, family: Family, path: _Path) -> bool:
        """Options that combine make families without end, so these cannot each have their tries."""
        is_tried = all(path.on_tools[name] >= _TRIES_OF_AN_OPTION for name in family.options)
        if (
            is_tried
            and self.combines(family)
            and path.mixtures.tools >= _TRIES_OF_ALL_MIXTURES + 2 * path.mixtures.pages
        ):
            return True
        within = [(names, found) for names, found in path.families.items() if names < family.options]
        useful = {name for names, found in within if found.pages > found.tools for name in names}
        added = family.options - useful
        is_idle = any(found.tools > found.pages for _, found in within)
        return is_idle and bool(added) and all(path.on_tools[name] >= _TRIES_OF_AN_OPTION for name in added)
