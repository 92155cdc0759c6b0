"""Harvests sites, and waits for them."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from harvester.arguments import listed
from harvester.config.folder import read_folder
from harvester.errors import Exit, HarvesterError
from harvester.sites.jobs import DONE, SCHEDULE, Job, Jobs, Wish
from harvester.sites.launching import Launcher, launcher_for, runner_lock
from harvester.sites.listing import Listing, Site
from harvester.sites.locks import locked
from harvester.sites.roles import CURATOR
from harvester.sites.standing import Standing, standings
from harvester.sites.store import note_time, noted_time
from harvester.urls import site_of

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Harvested:
    name: str
    status: Exit
    error: str | None
    warnings: list[str] = field(default_factory=list)
    run: dict[str, Any] | None = None
    """The fields of `crawl`."""


@dataclass(frozen=True)
class _Queued:
    numbers: set[int]
    busy: list[str]
    """The sites that another owner has in hand."""
    soonest: datetime | None
    """When the next site comes due."""


class Harvesting(Listing):
    def harvest(
        self,
        names: Iterable[str] = (),
        *,
        due: bool = False,
        jobs: int | str | None = None,
        distributed: bool | None = None,
        redis: str | None = None,
        told: Callable[[Harvested], None] = lambda done: None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> list[Harvested]:
        """The named sites, or else all that are not paused. `told` hears of each as it ends. The digest follows."""
        from harvester.sites.after_batch import after_harvests

        self._layout.require()
        self.require(CURATOR, "harvest")
        chosen = list(dict.fromkeys(listed(names)))
        for name in chosen:
            self._site(name)
        launcher = launcher_for(self._layout, jobs, distributed, redis)
        self._layout.create()
        done = []
        with self._as_owner() as owner:
            queued = self._queue_harvests(chosen, owner, due=due, pause=self._since_the_last_line() if due else None)
            for name in () if due else queued.busy:
                done.append(Harvested(name, Exit.BUSY, "it is already being harvested"))
                told(done[-1])
            for job in _awaited(launcher, owner, queued.numbers, should_stop):
                result, status = job.result, Exit(job.status or 0)
                done.append(Harvested(job.site, status, job.error, result.get("warnings", []), result.get("run")))
                told(done[-1])
        after_harvests(self._layout, self._warn)
        return done

    def _since_the_last_line(self) -> timedelta:
        with self._store.writing() as db:
            last, now = noted_time(db, "cron line"), datetime.now(UTC)
            note_time(db, "cron line", now)
        return now - (last or now)

    def _queue_harvests(self, names: list[str], owner: str, *, due: bool, pause: timedelta | None = None) -> _Queued:
        """`pause` is for a cron line, which may come a little early: the time since the one before it."""
        jobs = Jobs(self._layout)
        with locked(self._layout.locks / "queueing"):
            jobs.recover()
            # First, or a harvest that ended between the two looks would be made twice.
            busy = jobs.sites_in_hand() if due else set()
            found = standings(self._layout, names) if names else self._standings()
            sites, now = self._rows(found), datetime.now(UTC)  # After them: one that is due at once has their time.
            sites.sort(key=lambda site: site.next_run or now)
            if due:
                wanted = [site for site in self._due(sites, found, now, pause) if site.name not in busy]
            else:
                wanted = [site for site in sites if names or site.next_run]
            if wanted:
                with self._store.writing() as db:  # A site's first digest leaves out the runs that it came with.
                    rows = [(site.name, found[site.name].runs) for site in wanted if not found[site.name].problem]
                    db.executemany("INSERT OR IGNORE INTO told VALUES (?, ?)", rows)
            numbers = jobs.add([_wish(site, now, due=due) for site in wanted], self._who, owner) if wanted else []
        ours = {site.name: number for site, (number, is_ours) in zip(wanted, numbers, strict=True) if is_ours}
        if ours:
            detail = "" if len(ours) == 1 else f"{len(ours):,} sites: {', '.join(ours)}"
            self._log("harvest", None if detail else next(iter(ours)), detail, SCHEDULE if due else None)
        soonest = next((site.next_run for site in sites if site.next_run and site.next_run > now), None)
        return _Queued(set(ours.values()), [site.name for site in wanted if site.name not in ours], soonest)

    def _due(
        self, sites: list[Site], found: dict[str, Standing], now: datetime, pause: timedelta | None
    ) -> Iterator[Site]:
        folder = read_folder(self._layout.root)
        for site in sites:
            early = timedelta() if pause is None else found[site.name].record.schedule(folder).slack(pause)
            if site.next_run and site.next_run - early <= now:
                yield site

    @contextmanager
    def _as_owner(self) -> Iterator[str]:
        lock = Jobs(self._layout).lock_of(owner := f"command-{secrets.token_hex(6)}")
        try:
            with locked(lock):
                yield owner
        finally:
            for path in (lock, runner_lock(self._layout, owner)):
                path.unlink(missing_ok=True)


def _wish(site: Site, now: datetime, *, due: bool) -> Wish:
    """One that comes early counts as on time, or the schedule would drift."""
    asked = max(now, site.next_run) if due and site.next_run else now
    return Wish(site.name, "harvest", {}, asked, site_of(site.url) if site.url else site.name, due)


def _awaited(launcher: Launcher, owner: str, left: set[int], should_stop: Callable[[], bool]) -> Iterator[Job]:
    if not left:
        return
    jobs, runner, is_stopping = Jobs(launcher.folder), launcher.start(owner), False
    try:
        while left:
            if should_stop() and not is_stopping:
                is_stopping = True
                runner.terminate()
            if has_ended := runner.poll() is not None:
                jobs.recover()
            if is_stopping:  # What still runs after its runner was started by one that was killed.
                jobs.stop("owner = ? AND (state = 'queued' OR ?)", owner, has_ended, counts=False)
            for number in sorted(left - jobs.unfinished()):
                left.remove(number)
                if (job := jobs.get(number)) and job.state == DONE:
                    yield job
            if has_ended and not is_stopping and jobs.has_queued(owner):
                if runner.returncode == Exit.FAILED:
                    raise HarvesterError(f"the harvests could not be run; {len(left):,} are still due")
                runner = launcher.start(owner)
            time.sleep(_POLL_SECONDS + len(left) / 2000 if left else 0)
    finally:
        if left:
            runner.terminate()
            jobs.stop("owner = ? AND state = 'queued'", owner, counts=False)
        runner.wait()
