"""Decides which new links of a page are followed, so that a site that makes up URLs cannot keep a harvest going."""

from collections import Counter, defaultdict

from harvester.changes import traps
from harvester.errors import Remark
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known

_TWINS_MAKE_A_SESSION = 5
# What may well be real is given ten times the allowance.
_DOUBTFUL = 0.1


class Traps:
    def __init__(self, harvest: Harvest) -> None:
        self._harvest, self._ledger = harvest, harvest.ledger
        self._spent: dict[str, float] = defaultdict(float, self._ledger.site("sprawl", {}))
        self._sessions: list[str] = list(self._ledger.site("session_parameters", []))
        self._sessionless: set[str] | None = None
        self._wordings: dict[str, set[int]] = defaultdict(set)
        self._texts: dict[tuple[str, int], str] = {}
        self._twins: Counter[str] = Counter()
        self._told: set[str] = set()

    def admit(self, parent: Known, new: list[str], body: bytes) -> tuple[list[str], bool]:
        """Takes links that are not known yet. Returns those to follow, and whether they count as sprawl."""
        self._look_for_sessions(parent.url, body)
        new = [url for url in new if not self._is_known_but_for_a_session(url)]
        if not new or parent.notes.listed or parent.url in self._harvest.scope.entrances:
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
        limit = self._harvest.settings.limits.trap_urls
        room = max(0, int((limit - self._spent[family]) / weight)) if weight else len(suspect)
        if cut := set(suspect[room:]):
            self._cut(family, suspect[room], "the site seems to make up such URLs without end (limits.trap_urls)")
        if weight and suspect[:room]:
            self._spent[family] += weight * len(suspect[:room])
            self._ledger.note_site(
                "sprawl", {key: round(value, 1) for key, value in self._spent.items() if value >= 10}
            )
        return [url for url in new if url not in cut], weight == 1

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
                    self._sessions, self._sessionless = [*self._sessions, name], None
                    self._ledger.note_site("session_parameters", self._sessions)

    def _is_known_but_for_a_session(self, url: str) -> bool:
        bare = traps.without_sessions(url, self._sessions)
        if bare == url:
            return False
        if self._sessionless is None:
            # A URL that has stopped answering, perhaps with its session, makes way for a new one.
            usable = (known.url for known in self._ledger if not known.notes.dead_since)
            self._sessionless = {traps.without_sessions(each, self._sessions) for each in usable}
        if bare in self._sessionless:
            self._cut("sessions", url, "it differs from a known URL only in a session id")
            return True
        self._sessionless.add(bare)
        return False

    def _cut(self, key: str, url: str, reason: str) -> None:
        if key not in self._told:
            self._told.add(key)
            self._harvest.exclude_unknown(url, reason)
            # Real pages may be among them, so the first time is worth a mail.
            told = self._ledger.site("traps_told", [])
            self._harvest.warn((Remark if key in told else str)(f"cut off {url} and its like: {reason}"))
            self._ledger.note_site("traps_told", sorted({*told, key}))
