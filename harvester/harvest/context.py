"""What the spider and the pipelines share during a run."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from harvester.archive.bodies import Bodies, Stored
from harvester.archive.index import Index
from harvester.archive.layout import Layout
from harvester.archive.records import Check, How, Role
from harvester.archive.run import RunWriter
from harvester.changes.hashes import Hashes
from harvester.config.settings import Settings
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.progress import Progress, Warn
from harvester.harvest.scope import Scope

_Result = TypeVar("_Result")

# Work on a body above this size leaves the event loop, or other requests would time out behind it.
_LARGE = 4 << 20


async def sized(size: int, work: Callable[[], _Result]) -> _Result:
    return await asyncio.to_thread(work) if size > _LARGE else work()


class StoppedError(Exception):
    """The run is ending, so the request was not made or not finished."""


class Stop:
    """Asks a run to end early. `error` is set when it cannot even commit."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self.by_signal = False
        self.error: BaseException | None = None
        self.listeners: list[Callable[[], None]] = []
        self._event = asyncio.Event()

    def __bool__(self) -> bool:
        return self.reason is not None

    def request(self, reason: str, *, by_signal: bool = False) -> None:
        self.reason = self.reason or reason
        self.by_signal |= by_signal
        self._event.set()
        for listener in self.listeners:
            listener()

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
        """Held while the WARC file is written to or flushed."""
        self.reached = False
        """Something of the site itself was captured, confirmed or listed."""
        self._bodies = Bodies(layout.warcs, run.folder)

    @property
    def bodies(self) -> Bodies:
        """Reads this run's captures too."""
        self.run.warcs.flush()
        return self._bodies

    def body(self, stored: Stored) -> Iterator[bytes]:
        return self.bodies.decoded(stored)

    def check(self, known: Known, how: How, time: datetime, reason: str | None = None) -> None:
        """Logs that the URL's state was left standing."""
        if known.standing or how is not How.DEFERRED:
            check = Check(known.url, known.standing.n if known.standing else None, how, time, reason)
            self.run.log_check(check, self.tally(known, _count_for(how, known.live), reason))
        else:
            self.tally(known, "deferred")

    def tally(self, known: Known, count: str, reason: str | None = None) -> str | None:
        """Counts a URL under the name that the summary has for it. robots.txt and sitemaps count only by failing."""
        known.settled = True
        ours = self.scope.is_ours(known.url)
        if count == "failed" and not ours and (known.notes.role == Role.EMBED or known.url.endswith("/robots.txt")):
            count = "failed_external"
        elif known.notes.role == Role.PLUMBING and count != "failed":
            return None
        if count.startswith("failed") or (count in ("broken", "excluded") and known.url in self.settings.seeds):
            self.progress.fail(known.url, reason or count)
        self.reached |= ours and count in ("added", "modified", "deleted", "unchanged", "skipped")
        self.progress.counts[count] += 1
        return count


def _count_for(how: How, live: bool) -> str:
    if how.confirms:
        return "unchanged" if live else "broken"
    return {How.ASSUMED: "skipped", How.ABSENT: "broken"}.get(how, how.value)
