"""Harvests sites, and waits for them."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from harvester.arguments import listed
from harvester.config.folder import read_folder
from harvester.errors import Exit, HarvesterError
from harvester.sites.jobs import DONE, SCHEDULE, Job, Jobs, Wish
from harvester.sites.launching import Launcher, launcher_for, runner_lock
from harvester.sites.listing import Listing
from harvester.sites.locks import locked
from harvester.sites.roles import CURATOR
from harvester.sites.standing import standings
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
        from harvester.sites.digest import after_harvests

        self._layout.require()
        self.require(CURATOR, "harvest")
        chosen = list(dict.fromkeys(listed(names)))
        for name in chosen:
            self._site(name)
        launcher = launcher_for(self._layout, jobs, distributed, redis)
        self._layout.create()
        done = []
        with self._as_owner() as owner:
            wishes, numbers = self._queue_harvests(chosen, owner, due=due)
            busy = (wish.site for wish, (_, is_ours) in zip(wishes, numbers, strict=True) if not (is_ours or due))
            for name in busy:
                done.append(Harvested(name, Exit.BUSY, "it is already being harvested"))
                told(done[-1])
            for job in _awaited(launcher, owner, {number for number, is_ours in numbers if is_ours}, should_stop):
                result, status = job.result, Exit(job.status or 0)
                done.append(Harvested(job.site, status, job.error, result.get("warnings", []), result.get("run")))
                told(done[-1])
        after_harvests(self._layout, self._warn)
        return done

    def _queue_harvests(
        self, names: list[str], owner: str, *, due: bool, slack: bool = True
    ) -> tuple[list[Wish], list[tuple[int, bool]]]:
        with locked(self._layout.locks / "queueing"):
            Jobs(self._layout).recover()
            wishes = list(self._wishes(names, due=due, slack=slack))
            numbers = Jobs(self._layout).add(wishes, self._who, owner) if wishes else []
        if ours := [wish.site for wish, (_, is_ours) in zip(wishes, numbers, strict=True) if is_ours]:
            detail = "" if len(ours) == 1 else f"{len(ours):,} sites: {', '.join(ours)}"
            self._log("harvest", None if detail else ours[0], detail, SCHEDULE if due else None)
        return wishes, numbers

    def _wishes(self, names: list[str], *, due: bool, slack: bool) -> Iterator[Wish]:
        # First, or a harvest that ended between the two looks would be made twice.
        busy = Jobs(self._layout).sites_in_hand() if due else set()
        found = standings(self._layout, names) if names else self._standings()
        folder, now = read_folder(self._layout.root), datetime.now(UTC)
        for site in sorted(self._rows(found), key=lambda site: site.next_run or now):
            of = found[site.name]
            early = of.record.schedule(folder).slack * slack
            is_due = site.next_run is not None and site.next_run - early <= now and site.name not in busy
            is_wanted = is_due if due else bool(names) or (not site.paused and bool(of.seeds or of.problem))
            if is_wanted:
                asked = max(now, site.next_run) if due and site.next_run else now
                yield Wish(site.name, "harvest", {}, asked, site_of(site.url) if site.url else site.name, due)

    @contextmanager
    def _as_owner(self) -> Iterator[str]:
        lock = Jobs(self._layout).lock_of(owner := f"command-{secrets.token_hex(6)}")
        try:
            with locked(lock):
                yield owner
        finally:
            for path in (lock, runner_lock(self._layout, owner)):
                path.unlink(missing_ok=True)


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
            if is_stopping:
                jobs.stop("owner = ? AND state = 'queued'", owner, counts=False)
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
