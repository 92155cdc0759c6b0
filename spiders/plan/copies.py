"""Is a page a mere copy of the one that it names as canonical? Some sites name one address on pages that differ."""

import re
from dataclasses import dataclass

from harvester.content.page import Page
from spiders.plan.tools import Wording

_A_NOTICE, _A_PARAGRAPH = 12, 60
_IS_FILE = re.compile(r"[^?#:]*\.(?!html?$|php$|aspx?$|jsp$)[a-z]\w{1,3}", re.IGNORECASE).fullmatch


@dataclass(frozen=True)
class Substance:
    runs: frozenset[int]
    title: str
    language: str
    parts: frozenset[str]
    """The names of what its main text embeds, and of the files that it offers."""

    @classmethod
    def of(cls, page: Page, wording: Wording) -> "Substance":
        embeds = page.main.xpath(".//*[not(self::script)]/@src | .//@data-src | .//object/@data")
        names = [str(each).rpartition("/")[2] for each in (*embeds, *page.main.xpath(".//a/@href"))]
        parts = frozenset([*names[: len(embeds)], *filter(_IS_FILE, names[len(embeds) :])])
        return cls(wording.exact, page.title, page.root.get("lang", ""), parts)


def is_copy(one: Substance, original: Substance, *, may_be_a_shell: bool) -> bool:
    """A copy says all that its original says, and at most a notice more. An app's routes share one empty shell."""
    size = len(one.runs)
    if not size or one.language != original.language or not one.parts <= original.parts:
        return False
    if size <= _A_PARAGRAPH and (may_be_a_shell or one.title != original.title):
        return False
    missing, added = len(original.runs - one.runs), len(one.runs - original.runs)
    return missing <= size / 20 and added <= max(size / 10, min(_A_NOTICE, size / 2))
