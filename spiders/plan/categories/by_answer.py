"""Finds tools, and copies of other pages, by what they answer."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from harvester.archive.categories import OCCASIONAL, Category
from harvester.archive.records import Role
from harvester.content.page import Page
from harvester.content.relations import Relations, relations_of, unendorsed
from harvester.content.text import HTML, decode_text
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.platform import Platform
from harvester.http.head import Head
from spiders.plan.categories import tools
from spiders.plan.categories.by_address import Categoriser
from spiders.plan.categories.copies import Substance, is_copy
from spiders.plan.categories.tools import Evidence, Wording

_MOST_SHOWN = 1_000_000
_UNLISTED = {"noindex", "nofollow"}
_FEW_PICTURES = 3
_IS_ICON = re.compile(r"(?<![a-z])icon|\.(?:gif|svg)$", re.IGNORECASE).search
_IS_FRONT = re.compile(r"(?:(?:index|default)\.\w+)?(?:\?.*)?", re.IGNORECASE).fullmatch


class Novelties(NamedTuple):
    """What a page is the first to name."""

    links: Collection[str]
    pictures: Collection[str]


class _Usual(NamedTuple):
    """A held page, against which another's signs and words are weighed."""

    wording: Wording
    substance: Substance
    robots: set[str]
    unendorsed: set[str]
    has_password_field: bool
    is_in_a_form: bool


@dataclass(eq=False)
class AnswerCategories:
    ledger: Ledger
    captures: Captures
    platform: Platform
    categoriser: Categoriser

    def __post_init__(self) -> None:
        self._shown: set[int] = set()
        self._copies: list[tuple[str, str]] = []
        self._usual = lru_cache(maxsize=32)(self._read)

    def take_other(self, known: Known, *, leads_on: bool) -> None:
        """For a new redirect or file. `leads_on`: it is a file, or leads to a page that was not known."""
        categoriser, notes = self.categoriser, known.notes
        if not (leads_on or notes.category or categoriser.is_named(known)) and categoriser.is_doubtful(
            known.url, notes.of
        ):
            self.ledger.note(known, category=Category.TOOL.value, sprawl=True)
        categoriser.count(known)

    def take_page(
        self, known: Known, head: Head, body: bytes, relations: Relations, new: Novelties, *, is_first: bool
    ) -> None:
        categoriser, url, notes = self.categoriser, known.url, known.notes
        if categoriser.is_named(known) or notes.role != Role.PAGE or categoriser.by_rule(url, is_plain=True):
            return
        if relations.canonical and relations.canonical != url:
            self._copies.append((url, relations.canonical))
        elif notes.copy:
            self.ledger.note(known, category=None, copy=False)
        if categoriser.is_ruled(url) or notes.category == Category.ALTERNATE:
            return
        if is_first or categoriser.is_starting_over:
            self._judge(known, head, body, new, relations)
            categoriser.count(known)
        elif notes.category and not any(self._signs(known, body, relations)[:2]):
            self._judge(known, head, body, new, relations)  # A login may have given way to the page.

    def _is_settings(self, known: Known, head: Head, body: bytes) -> bool:
        """A visitor's own settings. Some sites wrap every page in a form, and there it says nothing."""
        if not (tools.is_for_settings(known.url) and tools.is_a_form(Page(decode_text(body, head.charset).text))):
            return False
        usual = self._usual(self.platform.home)
        return usual is not None and not usual.is_in_a_form

    def _signs(self, known: Known, body: bytes, relations: Relations) -> tuple[int, bool, bool]:
        """How many there are, whether it only varies its parent's options, and whether it has a password field."""
        url, of = known.url, known.notes.of
        if of and self.categoriser.turns_a_page(url, of):
            return 0, False, False
        signs, combines = tools.signs_in_address(url, of), self.categoriser.combines(url)
        signs, varies = signs + combines, not combines and of is not None and tools.is_variation(url, of)
        has_field, robots = tools.has_password_field(body), relations.robots & _UNLISTED
        if (signs or varies or has_field or robots) and (usual := self._usual(of or self.platform.home)):
            signs += len((robots | ({"nofollow"} if url in usual.unendorsed else set())) - usual.robots)
            has_field &= not usual.has_password_field
        return signs, varies, has_field

    def _is_a_name(self, known: Known, wording: Wording) -> bool:
        """Whether the one sign in its address is none, since it neither comes from a tool nor repeats its parent."""
        parent, usual = self.ledger.get(known.notes.of or ""), self._usual(known.notes.of)
        is_a_view = (parent and parent.notes.category == Category.TOOL) or (
            usual and tools.repeats(wording, usual.wording)
        )
        return tools.may_be_a_name(known.url, known.notes.of) and not is_a_view

    def _judge(self, known: Known, head: Head, body: bytes, new: Novelties, relations: Relations) -> None:
        categoriser, url = self.categoriser, known.url
        signs, varies, has_field = self._signs(known, body, relations)
        is_tool = categoriser.by_rule(url) is not None or self._is_settings(known, head, body)
        if not (signs or varies or has_field or is_tool):
            self.ledger.note(known, category=None)
            return
        page = Page(decode_text(body, head.charset).text)
        wording = Wording.of(page)
        found = Evidence(
            signs=0 if signs == 1 and self._is_a_name(known, wording) else signs,
            varies=varies,
            is_dated=tools.is_dated_view(url) and not tools.starts_at_an_instant(url, known.notes.of),
            is_arrangement=tools.is_arrangement(url) and not relations.robots & _UNLISTED,
            has_own_picture=not categoriser.combines(url) and _has_own_picture(page, new.pictures),
            asks_for_password=has_field
            and any(each.get("type", "").lower() == "password" for each in page.main.iter()),
            new_pages=sum(not (categoriser.by_rule(each) or categoriser.is_doubtful(each, url)) for each in new.links)
            + bool(new.pictures),
            new_variations=sum(tools.is_variation(each, url) for each in new.links),
            wording=wording,
        )
        if usual := self._usual(known.notes.of or self.platform.home):
            self._show(usual.wording)
        if signs > 1 and "?" in url and (plain := self._usual(tools.path_of(url))):
            self._show(plain.wording)
        if is_tool or tools.is_tool(found, self._shown):
            self.ledger.note(known, category=Category.TOOL.value, sprawl=found.wording.exact <= self._shown)
        else:
            self.ledger.note(known, category=None)
        self._show(found.wording)

    def _show(self, wording: Wording) -> None:
        if len(self._shown) < _MOST_SHOWN:
            self._shown |= wording.exact | wording.loose

    def _read(self, url: str | None) -> _Usual | None:
        known, home = self.ledger.get(url or ""), self.platform.home
        stored = self.captures.live(url)
        version = self.captures.version(stored) if stored and stored.entry.mime in (*HTML, None) else None
        if known is None or version is None:
            return None
        answer = known.url, version.head, version.body
        page = Page(decode_text(version.body, version.head.charset).text)
        wording = Wording.of(page)
        substance = Substance.of(known.url, page, wording)
        if known.notes.category == Category.TOOL:  # Only a page can show what is usual on this site.
            usual = self._usual(home) if url != home else None
            return _Usual(wording, substance, *(usual[2:] if usual else (set(), set(), False, False)))
        forms = tools.has_password_field(version.body), tools.is_in_a_form(page)
        return _Usual(wording, substance, relations_of(*answer).robots, unendorsed(*answer), *forms)

    def judge_copies(self) -> None:
        """Call when the pages that they name as canonical have been asked for."""
        copies, self._copies = self._copies, []
        self._usual.cache_clear()
        for url, canonical in copies:
            known = self.ledger[url]
            original, stored, notes = self.ledger.get(canonical), self.captures.stored(known.url), known.notes
            if not stored or (notes.category and not notes.copy):
                continue
            other = self._usual(canonical) if original and original.notes.category not in OCCASIONAL else None
            one = other and self._usual(known.url)
            is_route = canonical == self.platform.home and not _IS_FRONT(known.url.removeprefix(canonical))
            if other and one and is_copy(one.substance, other.substance, may_be_a_shell=is_route):
                until = stored.entry.n if stored.entry.kind == "modified" and not notes.copy else notes.page_until
                self.ledger.note(known, category=Category.ALTERNATE.value, copy=True, of=canonical, page_until=until)
            elif notes.copy:
                self.ledger.note(known, category=None, copy=False)


def _has_own_picture(page: Page, new: Collection[str]) -> bool:
    """A gallery's page has one or two, where a list has a thumbnail for each item, and a tool its icons."""
    shown = {str(each).rpartition("/")[2] for each in page.main.xpath(".//img/@src")}
    is_photo = any(url.rpartition("/")[2] in shown for url in new if not _IS_ICON(url))
    return is_photo and len(shown) <= _FEW_PICTURES
