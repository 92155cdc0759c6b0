"""What the spider and the pipelines share during a run."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from time import monotonic

from harvester.archive.bodies import Bodies, Stored
from harvester.archive.categories import OCCASIONAL, TOLD
from harvester.archive.index import Index
from harvester.archive.layout import Layout
from harvester.archive.records import Check, How, Role
from harvester.archive.run import RunWriter
from harvester.changes.hashes import Hashes
from harvester.changes.noise.rules import Noise, noise_for
from harvester.changes.versions import Version
from harvester.config.secrets import Credentials
from harvester.config.settings import Settings
from harvester.errors import DamageError
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Problem
from harvester.harvest.platform import Platform
from harvester.harvest.progress import Progress, Warn
from harvester.harvest.scope import Scope
from harvester.http.head import Head

Summon = Callable[[Path, int], None]
"""Asks a fleet for so many workers for the run in that folder."""

_ASKED = ("added", "modified", "deleted", "unchanged", "broken", "failed")
_GRACE_SECONDS = 2
_LINKED = (Role.PAGE, None)


class StoppedError(Exception):
    """The run is ending, so the request was not made or not finished."""


class OverdueError(StoppedError):
    """The run should have ended, so the work on a page was broken off."""


class Stop:
    """Asks a run to end early. `error` is set when it cannot even commit."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self.by_signal = self.is_gentle = False
        self.error: BaseException | None = None
        self.listeners: list[Callable[[], None]] = []
        self.has_broken_off = False
        self._event = asyncio.Event()
        self._due: tuple[float, str, bool] | None = None

    def __bool__(self) -> bool:
        return self.reason is not None

    def request(self, reason: str, *, by_signal: bool = False, gently: bool = False) -> None:
        """`gently` lets the requests under way finish."""
        self.is_gentle = gently and (self.is_gentle or not self)
        self.reason = self.reason or reason
        self.by_signal |= by_signal
        self._event.set()
        for listener in () if gently else self.listeners:
            listener()

    def expect(self, reason: str, seconds: float = 0, *, by_signal: bool = False) -> None:
        """Notes a request that is on its way through the event loop, which may be too busy to bring it."""
        due = (monotonic() + seconds + _GRACE_SECONDS, reason, by_signal)
        self._due = min(due, self._due or due)

    @property
    def is_overdue(self) -> bool:
        return self._due is not None and self._due[0] < monotonic()

    def check_overdue(self) -> None:
        if self._due and self.is_overdue:
            self.has_broken_off = True
            self.request(self._due[1], by_signal=self._due[2])
            raise OverdueError

    def abort(self, error: BaseException) -> None:
        self.error = self.error or error
        self.request("an error")

    def check(self) -> None:
        if self:
            raise StoppedError

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._event.wait(), seconds)
        self.check()


class Harvest:
    def __init__(
        self,
        layout: Layout,
        settings: Settings,
        credentials: Credentials,
        index: Index,
        hashes: Hashes,
        run: RunWriter,
        progress: Progress,
        warn: Warn,
    ) -> None:
        self.settings, self.index, self.run, self.progress, self.warn = settings, index, run, progress, warn
        self.ledger = Ledger(index, hashes, run, warn)
        self.scope = Scope(settings, self.ledger.site("roots", {}))
        self.stop = Stop()
        self.writing = asyncio.Lock()
        """Held while the WARC file is written to."""
        self.reached = False
        """Something of the site itself was captured, confirmed or listed."""
        self.platform = Platform(settings, self.ledger)
        self.noise = self._noise()
        self.sources: dict[str, bool] = {}
        """The sources of hints that answered in this run and the last, and whether each is complete."""
        self.backlog: list[Known] = []
        """The URLs that have never been asked for, and that this run did not reach either."""
        self.refusals: dict[str, str] = {}
        """The held URLs that answered 401 or 403 once more, with the reason."""
        self.evidence: Counter[str] = Counter()
        """Counts of how honest the site's hints were."""
        self.distrusted: set[str] = set()
        """Origins whose 304 is not believed."""
        self.is_stamped = False
        """The sitemaps' dates are all those of the site's last build."""
        self.credentials = credentials
        self.summon: Summon | None = None
        self.held_before = sum(
            known.live and known.notes.role != Role.PLUMBING and self.scope.is_ours(known.url) for known in self.ledger
        )
        self.listed = (0, 0)
        """How many URLs the sitemaps listed before this run and in it, if all of them could be read."""
        self._bodies = Bodies(layout.warcs, run.folder)

    def _noise(self) -> Noise:
        return noise_for(self.settings, self.ledger.site("learned_noise", []), self.ledger.site("platform"))

    def learn_platform(self, url: str, head: Head, body: bytes) -> None:
        self.platform.learn(url, head, body, is_seed=url in self.scope.entrances)
        self.noise = self._noise()

    @property
    def bodies(self) -> Bodies:
        """Reads this run's captures too."""
        self.run.warcs.flush()
        return self._bodies

    def version(self, stored: Stored) -> Version | None:
        """None if the capture is too large to compare, or cannot be read."""
        if stored.entry.size > self.settings.limits.page_size or stored.entry.location:
            return None
        try:
            return Version.stored(self.bodies, stored, self.noise)
        except DamageError:
            return None

    def check(self, known: Known, how: How, time: datetime, reason: str | None = None, count: str = "") -> None:
        """Logs that the URL's state was left standing. `count` is for where `how` does not tell it."""
        if known.standing or how is not How.DEFERRED:
            check = Check(known.url, known.standing.n if known.standing else None, how, time, reason)
            self.run.log_check(check, self.tally(known, count or _count_for(how, known.live), reason))
        else:
            self.tally(known, "deferred")

    def assume(self, pages: list[Known], time: datetime) -> None:
        """As `check`, for what may be nearly all of a site."""
        entries = [known.standing.n for known in pages if known.standing and known.notes.role != Role.PLUMBING]
        self.run.log_assumed(entries, time)
        self.progress.counts["skipped"] += len(entries)
        self.reached |= any(self.scope.is_ours(known.url) for known in pages if known.notes.role != Role.PLUMBING)
        for known in pages:
            if known.notes.role == Role.PLUMBING:
                self.check(known, How.ASSUMED, time)

    def fail_unheld(self, url: str, time: datetime, problem: Problem) -> None:
        """Puts a sitemap that could not be read on record, without making its URL known or settled."""
        if self.ledger.get(url) is None:
            self.run.log_check(Check(url, None, problem.how, time, problem.reason), None)
        if problem.how is How.FAILED:
            self.progress.counts["failed"] += 1
            self.progress.fail(url, problem.reason)

    def exclude_unknown(self, url: str, reason: str) -> None:
        """Puts a URL on record as cut off, without making it known."""
        self.run.log_check(Check(url, None, How.EXCLUDED, self.run.clock.now(), reason), None)
        self.progress.counts["excluded"] += 1

    def tally(self, known: Known, count: str, reason: str | None = None) -> str | None:
        """Counts a URL under the name that the summary has for it. Plumbing counts only by failing."""
        known.settled = True
        ours = self.scope.is_ours(known.url)
        if count == "failed" and known.notes.category in OCCASIONAL and known.notes.role != Role.PLUMBING:
            return None
        if count == "failed" and not ours and (known.notes.role == Role.EMBED or known.url.endswith("/robots.txt")):
            count = "failed_external"
        elif known.notes.role == Role.PLUMBING and count != "failed":
            self.progress.counts["plumbing_changed"] += count in ("added", "modified")
            return None
        if count.startswith("failed") or (count in ("broken", "excluded") and known.url in self.settings.seeds):
            self.progress.fail(known.url, reason or count)
        self.reached |= ours and count in ("added", "modified", "deleted", "unchanged", "skipped")
        self.progress.counts[count] += 1
        if count in _ASKED and (known.notes.category in TOLD or (known.notes.role, known.notes.category) == _LINKED):
            self.progress.counts["pages"] += 1
            self.progress.counts["failed_pages"] += count == "failed"
        return count


def _count_for(how: How, live: bool) -> str:
    if how.confirms:
        return "unchanged" if live else "broken"
    return {How.ASSUMED: "skipped", How.ABSENT: "broken"}.get(how, how.value)
