"""What a URL's address says of its category, by the rules and by what its family has yielded so far."""

from array import array
from collections import Counter
from dataclasses import dataclass

from harvester.archive.categories import Category
from harvester.archive.records import Role
from harvester.config.settings import Settings
from harvester.families import family_of
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.platform import Platform
from harvester.harvest.progress import Warn
from harvester.harvest.scope import Scope
from spiders.plan.categories import tools
from spiders.plan.categories.families import Families
from spiders.plan.categories.rules import Rules
from spiders.plan.hints.tokens import digest

_SIGNATURE = "categories"
_OF_EACH_TOOL = 3


@dataclass(eq=False)
class Categoriser:
    settings: Settings
    ledger: Ledger
    scope: Scope
    platform: Platform
    warn: Warn

    def __post_init__(self) -> None:
        self._all_tools = self.settings.all_tools
        self._families = Families(lambda url: self.ledger.get(url) is not None)
        self._taken: Counter[str] = Counter()
        self._were_pages = array("q")
        self.is_starting_over = False
        """The rules have changed, or the archive has no categories yet, so all that is held is being judged."""
        self.take_rules()

    def begin(self) -> None:
        """Call once the sitemaps are read."""
        self.is_starting_over = self.ledger.site(_SIGNATURE) != self._signature()
        for known in self.ledger if self.is_starting_over else self.ledger.having("category"):
            if self.is_starting_over and known.notes.role != Role.PLUMBING:
                self._were_pages.extend([known.id] * (known.live and not known.notes.category))
                steady = known.notes.steady or known.notes.nesting > 0  # Until a page is found to embed it.
                self.ledger.note(known, category=self._by_rule(known), copy=False, steady=steady, unread=known.live)
            elif known.notes.category and self.is_named(known):
                self.ledger.note(known, category=self._by_rule(known))

    def _signature(self) -> str:
        return digest(str((self._rules.signature, self._all_tools)))

    def take_rules(self) -> None:
        self._rules = Rules(self.settings.categories, self.platform.profile)

    def take_stock(self) -> None:
        """Call once all that is held has been judged."""
        self._tell_of_new_tools()
        self.ledger.note_site(_SIGNATURE, self._signature())
        self.is_starting_over, self._families = False, Families(lambda url: self.ledger.get(url) is not None)
        self._taken.clear()
        for known in self.ledger.having("category", "of") | self.ledger.containing("?"):
            if known.notes.category == Category.TOOL and (known.standing or known.last_asked):
                self.take_turn(known.url)
            if known.live and known.notes.role == Role.PAGE and ("?" in known.url or known.notes.of):
                self.count(known)

    def _tell_of_new_tools(self) -> None:
        """Their owner has so far heard of their changes, and no longer will."""
        tools_now = (each.url for each in self.ledger.each(self._were_pages) if each.notes.category == Category.TOOL)
        held = Counter(family_of(url) for url in tools_now if not self._rules(url, users_only=True))
        self._were_pages = array("q")
        if held:
            self.warn(
                f"{held.total():,} of the held URLs, such as {', '.join(name for name, _ in held.most_common(3))},"
                " now count as tools: they are checked once in max_age, and their changes are not told."
                " `harvester ls --category tool` lists them, and `--category page=PATTERN` overrules it"
            )

    def is_named(self, known: Known) -> bool:
        return known.notes.listed or known.url in self.scope.entrances

    def _by_rule(self, known: Known) -> str | None:
        return self.by_rule(known.url, is_plain=self.is_named(known) or known.notes.role == Role.EMBED)

    def by_rule(self, url: str, *, is_plain: bool = False) -> str | None:
        """A profile has no say over what is plainly a page or an asset, and only notes that it is no page."""
        if own := self._rules(url, users_only=True):
            return own.category.value
        ruling = None if is_plain else self._rules(url)
        return ruling.category.value if ruling and ruling.category is not Category.PAGE else None

    def is_doubtful(self, url: str, parent: str | None) -> bool:
        """Whether a new URL should wait until it is known what its family yields."""
        family = self._families.of(url)
        if family is None or self.is_ruled(url) or self._families.is_fruitful(family):
            return False
        if parent and self.turns_a_page(url, parent):
            return False
        has_signs = tools.signs_in_address(url, parent) or (parent and tools.is_variation(url, parent))
        return bool(has_signs or self._families.combines(family) or self._families.is_suspect(family))

    def is_ruled(self, url: str) -> bool:
        """Where all tools are wanted, their families have to show by their answers where they end."""
        ruling = self._rules(url)
        return ruling is not None and not (ruling.category is Category.TOOL and self._all_tools)

    def turns_a_page(self, url: str, parent: str) -> bool:
        known = self.ledger.get(parent)
        return known is not None and known.notes.category != Category.TOOL and tools.is_next_page(url, parent)

    def combines(self, url: str) -> bool:
        family = self._families.of(url)
        return family is not None and self._families.combines(family)

    def is_spent(self, url: str, parent: str | None) -> str | None:
        """Why no more of its family are wanted, as a cause: `tool`, or `trap` where options combine."""
        ruling = self._rules(url)
        if ruling and self.is_ruled(url):
            known = self.ledger.get(parent or "")
            is_from_a_tool = known is not None and known.notes.category == Category.TOOL
            is_spent = is_from_a_tool or self._taken[ruling.family] >= _OF_EACH_TOOL
            return "tool" if ruling.category is Category.TOOL and is_spent else None
        family = self._families.of(url)
        if family is None or (parent and self.turns_a_page(url, parent)) or not self._families.is_spent(url, family):
            return None
        return "trap" if self._families.combines(family) else "tool"

    def leave_out(self, known: Known) -> str | None:
        """For a known URL that has never answered. Gives the cause, if it is not to be asked for."""
        url, notes = known.url, known.notes
        if notes.role != Role.PAGE or notes.hops or self.is_named(known) or notes.category == Category.ALTERNATE:
            return None
        if notes.category == Category.TOOL and not self._rules(url):
            return "tool"
        if cause := self.is_spent(url, notes.of):
            self.ledger.note(known, category=Category.TOOL.value)
        else:
            self.take_turn(url)
        return cause

    def take_turn(self, url: str) -> None:
        """Tools that a rule names are counted when they are planned, since nothing is to be learned from them."""
        if ruling := self._rules(url):
            self._taken[ruling.family] += 1

    def kin(self, url: str) -> object:
        """Equal for URLs of one family."""
        return self._families.of(url)

    def count(self, known: Known) -> None:
        """Where all tools are wanted, only one that repeats others word for word counts against its family."""
        is_tool = known.notes.category == Category.TOOL and (known.notes.sprawl or not self._all_tools)
        if known.notes.category != Category.ALTERNATE:
            self._families.count(known.url, is_page=not is_tool)
