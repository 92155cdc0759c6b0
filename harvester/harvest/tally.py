"""Puts on record how each URL was dealt with, and keeps the counts that a run is judged by."""

from array import array
from collections import Counter
from datetime import datetime
from itertools import islice

from harvester.archive.categories import OCCASIONAL, TOLD
from harvester.archive.records import Check, How, Role
from harvester.archive.run import RunWriter
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Problem
from harvester.harvest.progress import Progress
from harvester.harvest.scope import Scope

_ASKED = ("added", "modified", "deleted", "unchanged", "broken", "failed")
_LINKED = (Role.PAGE, None)
_BATCH = 12_000


class Tally:
    def __init__(self, run: RunWriter, ledger: Ledger, scope: Scope, progress: Progress) -> None:
        self._run, self._ledger, self._scope, self.progress = run, ledger, scope, progress
        self.reached = False
        """Something of the site itself was captured, confirmed or listed."""
        self.backlog = array("q")
        """The ids of URLs that have never been asked for, and that this run did not reach either."""
        self.refusals: dict[str, str] = {}
        """The held URLs that answered 401 or 403 once more, with the reason."""
        self.evidence: Counter[str] = Counter()
        """Further counts for the manifest, above all of how honest the site's hints were."""
        self.listed = (0, 0)
        """How many URLs the sitemaps listed before this run and in it, if all of them could be read."""

    def check(self, known: Known, how: How, time: datetime, reason: str | None = None, count: str = "") -> None:
        """Logs that the URL's state was left standing. `count` is for where `how` does not tell it."""
        if known.standing or how is not How.DEFERRED:
            check = Check(known.url, known.standing.n if known.standing else None, how, time, reason)
            self._run.log_check(check, self.count(known, count or _count_for(how, known.live), reason))
        else:
            self.count(known, "deferred")

    def fail_unheld(self, url: str, time: datetime, problem: Problem) -> None:
        """Puts a sitemap that could not be read on record, without making its URL known or settled."""
        if self._ledger.get(url) is None:
            self._run.log_check(Check(url, None, problem.how, time, problem.reason), None)
        if problem.how is How.FAILED:
            self.progress.counts["failed"] += 1
            self.progress.fail(url, problem.reason)

    def exclude_unknown(self, url: str, reason: str) -> None:
        """Puts a URL on record as cut off, without making it known."""
        self._run.log_check(Check(url, None, How.EXCLUDED, self._run.clock.now(), reason), None)
        self.progress.counts["excluded"] += 1

    def count(self, known: Known, count: str, reason: str | None = None) -> str | None:
        """Counts a URL under the name that the summary has for it. Plumbing counts only by failing."""
        self._ledger.mark(known, settled=True)
        ours = self._scope.is_ours(known.url)
        if count == "failed" and known.notes.category in OCCASIONAL and known.notes.role != Role.PLUMBING:
            return None
        if count == "failed" and not ours and (known.notes.role == Role.EMBED or known.url.endswith("/robots.txt")):
            count = "failed_external"
        elif known.notes.role == Role.PLUMBING and count != "failed":
            self.progress.counts["plumbing_changed"] += count in ("added", "modified")
            return None
        if count.startswith("failed") or (count in ("broken", "excluded") and known.url in self._scope.seeds):
            self.progress.fail(known.url, reason or count)
        self.reached |= ours and count in ("added", "modified", "deleted", "unchanged", "skipped")
        self.progress.counts[count] += 1
        if count in _ASKED and (known.notes.category in TOLD or (known.notes.role, known.notes.category) == _LINKED):
            self.progress.counts["pages"] += 1
            self.progress.counts["failed_pages"] += count == "failed"
        return count

    def account_for_the_rest(self) -> None:
        """Puts on record what was not asked for."""
        ledger, now = self._ledger, self._run.clock.now()
        self._assume(now)
        for known in ledger.left_over():
            if not self._scope.tracks(known.url, known.notes):
                continue
            if not (known.standing or known.last_asked or known.notes.category in OCCASIONAL):
                self.backlog.append(known.id)
            self.check(known, How.DEFERRED, now)
            if known.planned and known.date and known.hints == known.notes.hints:  # It was due, and stays so.
                ledger.note(known, lastmod=known.notes.lastmod if known.date != known.notes.lastmod else None)

    def _assume(self, time: datetime) -> None:
        """As `check`, for what may be nearly all of a site."""
        for known in self._ledger.plumbing():
            if known.shelf and known.live and not known.settled:
                self.check(known, How.ASSUMED, time)
        pages = self._ledger.assumed().briefs()
        while batch := list(islice(pages, _BATCH)):
            self._run.log_assumed([each.entry for each in batch if each.entry], time)
            self.progress.counts["skipped"] += len(batch)
            self.reached = self.reached or any(self._scope.is_ours(each.url) for each in batch)


def _count_for(how: How, live: bool) -> str:
    if how.confirms:
        return "unchanged" if live else "broken"
    return {How.ASSUMED: "skipped", How.ABSENT: "broken"}.get(how, how.value)
