"""Gives URLs their categories: by rule, by what names them, and by what they answer."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from harvester.archive.categories import OCCASIONAL, Category
from harvester.archive.records import Notes, Role
from harvester.content.page import Page
from harvester.content.relations import Relations, relations_of, unendorsed
from harvester.content.text import HTML, decode_text
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation
from harvester.http.head import Head
from spiders.plan import tools
from spiders.plan.families import Families
from spiders.plan.hints import digest
from spiders.plan.rules import Rules
from spiders.plan.tools import Evidence, Wording

_SIGNATURE = "categories"
_OF_EACH_TOOL = 3
_MOST_SHOWN = 1_000_000
_UNLISTED = {"noindex", "nofollow"}


class _Parent(NamedTuple):
    wording: Wording
    robots: set[str]
    unendorsed: set[str]
    has_password_field: bool


class Categoriser:
    def __init__(self, harvest: Harvest) -> None:
        self._harvest, self._ledger, self._all_tools = harvest, harvest.ledger, harvest.settings.all_tools
        self._rules = Rules((), None)
        self._families = Families(lambda url: self._ledger.get(url) is not None)
        self._taken: Counter[str] = Counter()
        self._shown: set[int] = set()
        self._copies: list[tuple[Known, str]] = []
        self._parent = lru_cache(maxsize=32)(self._read_parent)
        self.is_starting_over = False
        """The rules have changed, or the archive has no categories yet, so all that is held is being judged."""

    def begin(self) -> None:
        """Call once the platform is known and the sitemaps are read."""
        self.take_rules()
        self.is_starting_over = self._ledger.site(_SIGNATURE) != self._signature()
        for known in self._ledger:
            if self.is_starting_over and known.notes.role != Role.PLUMBING:
                steady = known.notes.steady or known.notes.nesting > 0  # Until a page is found to embed it.
                self._ledger.note(known, category=self._by_rule(known), copy=False, steady=steady, unread=known.live)
            elif known.notes.category and self._is_named(known):
                self._ledger.note(known, category=self._by_rule(known))

    def _signature(self) -> str:
        return digest(str((self._rules.signature, self._all_tools)))

    def take_rules(self) -> None:
        self._rules = Rules(self._harvest.settings.categories, self._harvest.platform.profile)

    def take_stock(self) -> None:
        """Call once all that is held has been judged."""
        self.judge_copies()
        self._ledger.note_site(_SIGNATURE, self._signature())
        self.is_starting_over, self._families = False, Families(lambda url: self._ledger.get(url) is not None)
        self._taken.clear()
        for known in self._ledger:
            if known.notes.category == Category.TOOL and (known.standing or known.last_asked):
                self.take_turn(known.url)
            if known.live and known.notes.role == Role.PAGE and ("?" in known.url or known.notes.of):
                self._count(known)

    def _is_named(self, known: Known) -> bool:
        return known.notes.listed or known.url in self._harvest.scope.entrances

    def _by_rule(self, known: Known) -> str | None:
        return self.by_rule(known.url, is_plain=self._is_named(known) or known.notes.role == Role.EMBED)

    def by_rule(self, url: str, *, is_plain: bool = False) -> str | None:
        """A profile has no say over what is plainly a page or an asset, and only notes that it is no page."""
        if own := self._rules(url, users_only=True):
            return own.category.value
        ruling = None if is_plain else self._rules(url)
        return ruling.category.value if ruling and ruling.category is not Category.PAGE else None

    def is_doubtful(self, url: str, parent: str | None) -> bool:
        """Whether a new URL should wait until it is known what its family yields."""
        family = self._families.of(url)
        if family is None or self._is_ruled(url) or self._families.is_fruitful(family):
            return False
        if parent and self._turns_a_page(url, parent):
            return False
        return bool(
            tools.signs_in_address(url, parent) or self._combines(url, parent) or self._families.has_tools(family)
        )

    def _is_ruled(self, url: str) -> bool:
        """Where all tools are wanted, their families have to show by their answers where they end."""
        ruling = self._rules(url)
        return ruling is not None and not (ruling.category is Category.TOOL and self._all_tools)

    def _turns_a_page(self, url: str, parent: str) -> bool:
        known = self._ledger.get(parent)
        return known is not None and known.notes.category != Category.TOOL and tools.is_next_page(url, parent)

    def _combines(self, url: str, parent: str | None) -> bool:
        family = self._families.of(url)
        return bool(family and (self._families.combines(family) or (parent and tools.is_variation(url, parent))))

    def is_spent(self, url: str, parent: str | None) -> str | None:
        """Why no more of its family are wanted, as a cause: `tool`, or `trap` where options combine."""
        ruling = self._rules(url)
        if ruling and self._is_ruled(url):
            known = self._ledger.get(parent or "")
            is_from_a_tool = known is not None and known.notes.category == Category.TOOL
            is_spent = is_from_a_tool or self._taken[ruling.family] >= _OF_EACH_TOOL
            return "tool" if ruling.category is Category.TOOL and is_spent else None
        family = self._families.of(url)
        if family is None or (parent and self._turns_a_page(url, parent)) or not self._families.is_spent(url, family):
            return None
        return "trap" if self._families.combines(family) else "tool"

    def leave_out(self, known: Known) -> str | None:
        """For a known URL that has never answered. Gives the cause, if it is not to be asked for."""
        url, notes = known.url, known.notes
        if notes.role != Role.PAGE or notes.hops or self._is_named(known) or notes.category == Category.ALTERNATE:
            return None
        if notes.category == Category.TOOL and not (self._rules(url) or notes.due):
            return "tool"
        if cause := self.is_spent(url, notes.of):
            self._ledger.note(known, category=Category.TOOL.value)
        else:
            self.take_turn(url)
        return cause

    def saw(self, known: Known, before: Notes, observation: Observation) -> None:
        """A login that has never worked is reported once. It is asked for until it answers, and is then judged."""
        has_failed = observation.problem is not None and observation.problem.status is not None
        is_plain = known.standing or known.notes.category or known.notes.role != Role.PAGE or self._is_named(known)
        if has_failed and not is_plain and tools.verb_in_path(known.url):
            self._ledger.note(known, category=Category.TOOL.value)
        if has_failed and not known.standing and known.notes.category == Category.TOOL:
            self._ledger.note(known, due=True)

    def take_turn(self, url: str) -> None:
        """Tools that a rule names are counted when they are planned, since nothing is to be learned from them."""
        if ruling := self._rules(url):
            self._taken[ruling.family] += 1

    def kin(self, url: str) -> object:
        """Equal for URLs of one family."""
        return self._families.of(url)

    def judge_other(self, known: Known, *, leads_on: bool) -> None:
        """For a new redirect or file. `leads_on`: it is a file, or leads to a URL that was not known."""
        if not (leads_on or known.notes.category or self._is_named(known)) and self.is_doubtful(
            known.url, known.notes.of
        ):
            self._ledger.note(known, category=Category.TOOL.value, sprawl=True)
        self._count(known)

    def judge(self, known: Known, head: Head, body: bytes, new: Collection[str], *, is_first: bool) -> None:
        """For a page whose links are being taken. `new` holds those that it is the first to name."""
        if self._is_named(known) or known.notes.role != Role.PAGE:
            return
        ruling = self._rules(known.url)
        if ruling and self._is_ruled(known.url):
            if ruling.category is Category.PAGE and not self._rules(known.url, users_only=True):
                self._look_for_a_canonical(known, head, body)
            return
        relations = self._look_for_a_canonical(known, head, body)
        if is_first or self.is_starting_over or known.notes.category == Category.TOOL:
            self._judge_as_a_tool(known, head, body, new, relations, is_first=is_first or self.is_starting_over)

    def _look_for_a_canonical(self, known: Known, head: Head, body: bytes) -> Relations:
        is_telling = any(word in body for word in (b"canonical", b"noindex", b"NOINDEX")) or head.get("x-robots-tag")
        relations = relations_of(known.url, head, body) if is_telling else Relations()
        if relations.canonical not in (None, known.url):
            self._copies.append((known, relations.canonical or ""))
        elif known.notes.copy:
            self._ledger.note(known, category=None, copy=False)
        return relations

    def _judge_as_a_tool(
        self, known: Known, head: Head, body: bytes, new: Collection[str], relations: Relations, *, is_first: bool
    ) -> None:
        url, of = known.url, known.notes.of
        if known.notes.category == Category.ALTERNATE:
            return
        signs, combines = tools.signs_in_address(url, of), self._combines(url, of)
        has_field, robots = tools.has_password_field(body), relations.robots & _UNLISTED
        parent = self._parent(of or self._harvest.platform.home) if signs or combines or has_field or robots else None
        if parent:
            signs += len((robots | ({"nofollow"} if url in parent.unendorsed else set())) - parent.robots)
            has_field &= not parent.has_password_field
        if of and self._turns_a_page(url, of):
            signs, combines = 0, False
        is_tool = bool(self._rules(url))
        if not is_first:
            self._ledger.note(
                known, category=Category.TOOL.value if signs or combines or has_field or is_tool else None
            )
            return
        if signs or combines or has_field or is_tool:
            wording = Wording.of(Page(decode_text(body, head.charset).text))
            variations = sum(tools.is_variation(each, url) for each in new)
            pages = sum(not (self.by_rule(each) or self.is_doubtful(each, url)) for each in new)
            self._show(parent.wording if parent else None)
            is_tool |= tools.is_tool(Evidence(signs, combines, has_field, pages, variations, wording), self._shown)
            if is_tool:
                self._ledger.note(known, sprawl=wording.exact <= self._shown)
            self._show(wording)
        self._ledger.note(known, category=Category.TOOL.value if is_tool else None)
        self._count(known)

    def _show(self, wording: Wording | None) -> None:
        if wording and len(self._shown) < _MOST_SHOWN:
            self._shown |= wording.exact | wording.loose

    def _count(self, known: Known) -> None:
        """Where all tools are wanted, only one that repeats others word for word counts against its family."""
        is_tool = known.notes.category == Category.TOOL and (known.notes.sprawl or not self._all_tools)
        if known.notes.category != Category.ALTERNATE:
            self._families.count(known.url, is_page=not is_tool)

    def _read_parent(self, url: str | None) -> _Parent | None:
        known = self._ledger.get(url or "")
        stored = self._ledger.stored(known) if known and known.live else None
        version = self._harvest.version(stored) if stored and stored.entry.mime in (*HTML, None) else None
        if known is None or version is None:
            return None
        answer = known.url, version.head, version.body
        wording = Wording.of(Page(decode_text(version.body, version.head.charset).text))
        if known.notes.category == Category.TOOL:  # What is usual on this site has to be told from a page.
            home = self._parent(self._harvest.platform.home) if url != self._harvest.platform.home else None
            return home._replace(wording=wording) if home else _Parent(wording, set(), set(), False)
        return _Parent(
            wording, relations_of(*answer).robots, unendorsed(*answer), tools.has_password_field(version.body)
        )

    def judge_copies(self) -> None:
        """Call when the pages that they name as canonical have been asked for."""
        copies, self._copies = self._copies, []
        self._parent.cache_clear()
        for known, canonical in copies:
            original = self._ledger.get(canonical)
            stored, notes = self._ledger.stored(known), known.notes
            if not stored or (notes.category and not notes.copy):
                continue
            is_page = original is not None and original.notes.category not in OCCASIONAL
            one, other = (self._parent(known.url), self._parent(canonical)) if is_page else (None, None)
            if one and other and tools.is_copy(one.wording, other.wording):
                until = stored.entry.n if stored.entry.kind == "modified" and not notes.copy else notes.page_until
                self._ledger.note(known, category=Category.ALTERNATE.value, copy=True, of=canonical, page_until=until)
            elif notes.copy:
                self._ledger.note(known, category=None, copy=False)
