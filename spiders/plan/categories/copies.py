"""Is a page a mere copy of the one that it names as canonical? Some sites name one address on pages that differ."""

import re
from dataclasses import dataclass

from harvester.changes.noise.addresses import unsigned
from harvester.content.page import Page
from harvester.urls import join
from spiders.plan.categories.tools import Wording

_A_NOTICE, _A_PARAGRAPH = 12, 60
_IS_FILE = re.compile(r"[^/]/[^/#]*\.(?!html?$|php$|aspx?$|jsp$)[a-z]\w{1,3}$", re.IGNORECASE).search


@dataclass(frozen=True)
class Substance:
    runs: frozenset[int]
    title: str
    language: str
    parts: frozenset[str]
    """What its main text embeds, and the files that it offers."""

    @classmethod
    def of(cls, url: str, page: Page, wording: Wording) -> "Substance":
        paths = (".//*[not(self::script)]/@src", ".//@data-src", ".//object/@data")  # A union takes quadratic time.
        embeds = [each for path in paths for each in page.main.xpath(path)]
        offered = filter(_IS_FILE, (join(url, each) or "" for each in page.main.xpath(".//a/@href")))
        parts = frozenset([*(unsigned(join(url, each) or each) for each in embeds), *offered])
        return cls(wording.exact, page.title, page.root.get("lang", ""), parts)


def is_copy(one: Substance, original: Substance, *, may_be_a_shell: bool) -> bool:
    """A copy says all that its original says, and at most a notice more. An app's routes share one empty shell."""
    size = len(one.runs)
    if not size or one.language != original.language or not one.parts <= original.parts:
        return False
    if (size <= _A_PARAGRAPH and may_be_a_shell) or original.title not in (one.title or original.title):
        return False
    return original.runs <= one.runs and size - len(original.runs) <= max(size / 10, min(_A_NOTICE, size / 2))
