"""Decides which new links of a page are followed, so that a site that makes up URLs cannot keep a harvest going."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from harvester.changes import traps
from harvester.config.settings import Limits
from harvester.errors import Remark
from harvester.families import family_of
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.progress import Warn
from harvester.harvest.scope import Scope
from harvester.harvest.tally import Tally
from spiders.plan.categories.by_address import Categoriser

_TWINS_MAKE_A_SESSION = 5
# What may well be real is given ten times the allowance.
_DOUBTFUL = 0.1
# A list that has run out may go on offering a next page.
_PAST_THE_END = 20
_MOST_FAMILIES = 200


@dataclass(eq=False)
class Traps:
    limits: Limits
    ledger: Ledger
    scope: Scope
    tally: Tally
    categoriser: Categoriser
    warn: Warn

    def __post_init__(self) -> None:
        self._spent: dict[str, float] = defaultdict(float, self.ledger.site("sprawl", {}))
        self._sessions: list[str] = list(self.ledger.site("session_parameters", []))
        self._bare_urls: set[str] | None = None
        self._wordings: dict[str, set[int]] = defaultdict(set)
        self._texts: dict[tuple[str, int], str] = {}
        self._twins: Counter[str] = Counter()
        self._returns: list[str] = list(self.ledger.site("return_parameters", []))
        self._told: set[str] = set()
        self._recorded: set[tuple[str, str]] = set()

    def leave_out(self, known: Known) -> bool:
        """For a known URL that has never answered. Returns whether it is not to be asked for."""
        was_left_out = known.notes.category is not None
        cause = self.categoriser.leave_out(known)
        if cause and not was_left_out:
            self.cut_off(known.url, cause, is_guess=not self.categoriser.is_ruled(known.url))
        return cause is not None

    def admit(self, parent: Known, new: list[str], links: Iterable[str], body: bytes) -> tuple[list[str], bool]:
        """Returns which of its links that are `new` to follow, and whether they count as sprawl."""
        self._look_for_sessions(parent.url, body)
        self._look_for_returns(parent.url, new)
        new = [url for url in new if not self._has_a_known_twin(url)]
        if not new or parent.notes.listed or parent.url in self.scope.entrances:
            return new, False
        # Relative links on a page that is served for any path lead ever deeper.
        descends = parent.url.count("/") > 4 and all(url.startswith(parent.url) and url.endswith("/") for url in new)
        family = traps.family(parent.url, descends)
        generates = traps.is_made_up(parent.url)
        suspect = [
            url
            for url in new
            if descends or traps.family(url, False) == family or (generates and traps.is_made_up(url))
        ]
        # A list that leads to other things is most likely doing its job.
        fruitful = len(suspect) < len(new)
        if not suspect:
            return new, False
        weight = self._weight(parent, family, body, generates=generates, strict=descends and not generates)
        weight = min(weight, _DOUBTFUL) if fruitful and not traps.is_growing(parent.url) else weight
        if not fruitful and traps.is_pagination(parent.url) and self._repeats_a_page(family, links, body):
            family, weight = re.sub(r"\d+", "#", parent.url), _PAST_THE_END  # Other lists keep their allowance.
        limit = self.limits.trap_urls
        room = max(0, int((limit - self._spent[family]) / weight)) if weight else len(suspect)
        if cut := set(suspect[room:]):
            self._cut(family, suspect[room], "the site seems to make up such URLs without end (limits.trap_urls)")
        if weight and suspect[:room]:
            self._spent[family] += weight * len(suspect[:room])
            self.ledger.note_site("sprawl", {key: round(value, 1) for key, value in self._spent.items() if value >= 10})
        return [url for url in new if url not in cut], weight >= 1

    def _repeats_a_page(self, family: str, links: Iterable[str], body: bytes) -> bool:
        """In its text and scripts, and in all that it names apart from other pages of its list."""
        others = frozenset(url for url in links if traps.family(url, False) != family)
        seen, page = self._wordings[family], hash((traps.wording(body)[0], others, *traps.scripts(body)))
        is_repeated = page in seen
        seen.add(page)
        return is_repeated

    def _weight(self, parent: Known, family: str, body: bytes, *, generates: bool, strict: bool) -> float:
        """How much each link of the page counts against its family's allowance."""
        exact, loose = traps.wording(body)
        seen = self._wordings[family]
        is_first = not seen
        same, alike = exact in seen, loose in seen and not strict
        seen.update((exact, loose))
        # A later run has nothing to compare its first page with, and goes by how that page was found.
        if same or (is_first and parent.notes.sprawl) or (alike and not traps.is_pagination(parent.url)):
            return 1
        return _DOUBTFUL if alike or generates else 0

    def _look_for_sessions(self, url: str, body: bytes) -> None:
        """A parameter whose long, random values keep giving the same text is a session id."""
        for name in traps.token_names(url):
            if name not in self._sessions:
                key = traps.without_sessions(url, [*self._sessions, name]), traps.wording(body)[0]
                self._twins[name] += self._texts.setdefault(key, url) != url
                if self._twins[name] >= _TWINS_MAKE_A_SESSION:
                    self._sessions, self._bare_urls = [*self._sessions, name], None
                    self.ledger.note_site("session_parameters", self._sessions)

    def _look_for_returns(self, parent: str, new: list[str]) -> None:
        for name in {name for url in new if "?" in url for name in traps.return_names(url, parent)}:
            if name not in self._returns:
                self._returns, self._bare_urls = [*self._returns, name], None
                self.ledger.note_site("return_parameters", self._returns)

    def _bare(self, url: str) -> str:
        return traps.without_returns(traps.without_sessions(url, self._sessions), self._returns)

    def _has_a_known_twin(self, url: str) -> bool:
        bare = self._bare(url)
        if bare == url:
            return False
        if self._bare_urls is None:
            # A URL that has stopped answering, perhaps with its session, makes way for a new one.
            answering = (known.url for known in self.ledger if not known.notes.dead_since)
            self._bare_urls = {other for each in answering if (other := self._bare(each)) != each}
        if bare not in self._bare_urls and self.ledger.get(bare) is None:
            self._bare_urls.add(bare)
            return False
        if traps.without_sessions(url, self._sessions) == url:
            self._record(url, "trap", "it differs from a known URL only in where it leads back to")
        else:
            self._cut("sessions", url, "it differs from a known URL only in a session id")
        return True

    def cut_off(self, url: str, cause: str, *, is_guess: bool = False) -> None:
        """For a link whose family yields no pages. `is_guess`: only the answers of its like say so."""
        if cause == "trap":
            reason = "its options combine, and such URLs have stopped yielding new text (--all-tools takes more)"
            self._cut(f"options {url.partition('?')[0]}", url, reason, is_news=False)
        elif is_guess:
            reason = "it seems to be a tool page, and a few of its kind are enough (--all-tools takes all)"
            self._cut(f"tools {family_of(url)}", url, reason, cause, is_news=False)
        else:
            self._record(url, cause, "it is a tool page, and a few of its kind are enough (--all-tools takes all)")

    def _cut(self, key: str, url: str, reason: str, cause: str = "trap", *, is_news: bool = True) -> None:
        self._record(url, cause, reason)
        if key not in self._told:
            self._told.add(key)
            # Real pages may be among them, so the first time is worth a mail.
            told = self.ledger.site("traps_told", [])
            self.warn((str if is_news and key not in told else Remark)(f"cut off {url} and its like: {reason}"))
            self.ledger.note_site("traps_told", sorted({*told, key}) if is_news else told or None)

    def _record(self, url: str, cause: str, reason: str) -> None:
        """One URL stands for its family, which may have no end."""
        family = family_of(url)
        if (family, reason) not in self._recorded and len(self._recorded) < _MOST_FAMILIES:
            self._recorded.add((family, reason))
            self.tally.exclude_unknown(url, reason)
            families = {**self.ledger.site("cut_off", {}), family: [cause, reason]}
            self.ledger.note_site("cut_off", dict(list(families.items())[-_MOST_FAMILIES:]))
