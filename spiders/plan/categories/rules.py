"""Categories by pattern: the user's, and those of the platform's profile."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from harvester.archive.categories import Category
from harvester.platforms.profile import Profile
from harvester.urls import Patterns


class Ruling(NamedTuple):
    category: Category
    family: str
    """Equal for URLs that the rule takes for one kind of thing."""


class Rules:
    def __init__(self, users: Iterable[str], profile: Profile | None) -> None:
        pairs = (rule.partition("=") for rule in users)
        own = [(Category(name.strip()), pattern.strip()) for name, _, pattern in pairs]
        lists = (profile.pages, profile.alternates, profile.tools) if profile else ((), (), ())
        kinds = (Category.PAGE, Category.ALTERNATE, Category.TOOL)
        platform = [(category, each) for category, patterns in zip(kinds, lists, strict=True) for each in patterns]
        self.signature = [[category.value, pattern] for category, pattern in own + platform]
        self._own, self._all = (
            [(category, pattern, Patterns([pattern])) for category, pattern in each] for each in (own, own + platform)
        )

    def __call__(self, url: str, *, users_only: bool = False) -> Ruling | None:
        """The first that matches."""
        for category, pattern, matcher in self._own if users_only else self._all:
            if matcher.match(url):
                found = re.search(pattern[3:], url) if pattern.startswith("re:") else None
                is_part = found and found[0] != url
                return Ruling(category, re.sub(r"\d+", "#", found[0].lstrip("?&/=")) if found and is_part else pattern)
        return None
