"""Each site's health, and its last and next run."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from harvester.archive.layout import Layout
from harvester.config.folder import FolderSettings, read_folder
from harvester.config.schedule import Schedule
from harvester.copies.standing import copy_states
from harvester.errors import Exit
from harvester.reports.verdict import LEVELS, Health, verdict, with_copies, with_timestamps
from harvester.sites.acting import Acting
from harvester.sites.jobs import RUNNING, Job, Jobs
from harvester.sites.standing import Standing, standings
from harvester.times import CLOCK_SLACK

HEALTH = {"bad": LEVELS["bad"], "doubtful": LEVELS["doubtful"], "new": "New", "good": "Good", "paused": "Paused"}
"""The most pressing first."""
_FAILURES = (Exit.FAILED, Exit.USAGE)
_AFTER_BUSY = timedelta(minutes=10)
_LONGEST_NEW = timedelta(hours=26)


@dataclass(frozen=True)
class SiteCopy:
    """As in `CopyState`, but it names no place: anybody may be shown the list."""

    copied: datetime | None
    age: float | None
    behind: int
    problem: str | None
    is_alarm: bool
    has_failed: bool


@dataclass(frozen=True)
class Site:
    name: str
    url: str | None
    title: str | None
    owner: str | None
    rights: str | None
    tags: tuple[str, ...]
    health: str
    """good, new, paused, doubtful, or bad if it needs attention."""
    health_reason: str
    schedule: str
    paused: bool
    last_run: datetime | None
    """When its last harvest ended."""
    next_run: datetime | None
    """In the past if it is due."""
    run: str | None
    """The id of its last harvest."""
    changes: int
    """To pages and documents, in that harvest."""
    verdict: str
    size: int
    """Of its WARC files."""
    activity: str | None
    """queued or running, if a harvest is."""
    job: int | None
    copies: tuple[SiteCopy, ...] = ()


class Listing(Acting):
    def sites(self, tag: str | None = None) -> list[Site]:
        """All that have not been removed, by name."""
        self._layout.require()
        return self._rows(self._standings(tag))

    def tags(self) -> list[str]:
        return sorted({tag for of in self._standings().values() for tag in of.record.tags})

    def site(self, name: str) -> Site:
        self._site(name)
        return self._rows(standings(self._layout, [name]))[0]

    def _standings(self, tag: str | None = None) -> dict[str, Standing]:
        found, wanted = standings(self._layout, self._layout.names()), (tag or "").strip().lower()
        return {
            name: of
            for name, of in found.items()
            if not of.record.removed and self._sees(of.record.tags) and wanted in ("", *of.record.tags)
        }

    def _rows(self, found: dict[str, Standing]) -> list[Site]:
        folder, jobs, now = read_folder(self._layout.root), Jobs(self._layout), datetime.now(UTC)
        last, alive = jobs.last_harvests(), jobs.live_harvests()
        rows = (
            self._with_copies(_row(name, each, folder, last.get(name), alive.get(name), now), each, now)
            for name, each in found.items()
        )
        return [
            replace(row, health_reason=self.without_place(row.health_reason)) if "/" in row.health_reason else row
            for row in rows
        ]

    def _with_copies(self, site: Site, of: Standing, now: datetime) -> Site:
        if of.problem or not (
            found := copy_states(Layout(self._layout.root / site.name), of.copies, of.copy_max_age, now)
        ):
            return site
        level, reason = with_copies(Health(site.health, site.health_reason), found)
        copies = (
            SiteCopy(each.copied, each.age, each.behind, each.problem, each.is_alarm, bool(each.error))
            for each in found
        )
        return replace(site, health=level, health_reason=reason, copies=tuple(copies))


def _row(name: str, of: Standing, folder: FolderSettings, last: Job | None, active: Job | None, now: datetime) -> Site:
    record, schedule = of.record, of.record.schedule(folder)
    due = next_run(of, schedule, last, now)
    is_running = bool(active and active.state == RUNNING)
    health = with_timestamps(_health(of, schedule, last, None if is_running else due, now), of.unstamped, now)
    return Site(
        name=name,
        url=next(iter(of.seeds), None),
        title=record.title,
        owner=record.owner,
        rights=record.rights,
        tags=record.tags,
        health=health.level,
        health_reason=health.reason,
        schedule=str(schedule),
        paused=record.paused,
        last_run=of.condition.last,
        next_run=due,
        run=of.last_run,
        changes=of.changes,
        verdict=of.verdict,
        size=of.size,
        activity=active.state if active else None,
        job=active.id if active else None,
    )


def next_run(of: Standing, schedule: Schedule, job: Job | None, now: datetime) -> datetime | None:
    """A harvest that failed counts, or a site that is down would be asked without end."""
    # One whose settings cannot be read is tried too, so that it fails aloud.
    if schedule.paused or not (of.seeds or of.problem):
        return None
    if job and job.finished and job.finished > now + CLOCK_SLACK:  # The clock has been put back.
        return now
    # One that `harvester crawl` made since counts too.
    by_hand = of.good_started
    if by_hand and by_hand <= now and not (job and job.finished and by_hand <= job.finished):
        return schedule.after(by_hand)
    if job and job.finished and job.status == Exit.BUSY:
        return min(job.finished + _AFTER_BUSY, schedule.after(job.asked))
    # One bad night should not cost a monthly site its month.
    if job and (job.status in _FAILURES or _met_an_outage(job, of.condition.good)):
        return min(schedule.after(job.asked), replace(schedule, every="1d").after(job.asked))
    return schedule.after(job.asked) if job else schedule.first(min(of.added, now)) if of.added else now


def _met_an_outage(job: Job, last_good: datetime | None) -> bool:
    """One that spares the pictures ends as partial, but makes no good run."""
    return bool(job.status and job.run and not job.is_stopping) and not (
        last_good and last_good >= (job.started or job.asked)
    )


def _health(of: Standing, schedule: Schedule, job: Job | None, due: datetime | None, now: datetime) -> Health:
    if of.problem:
        return Health("bad", _sentence(of.problem))
    found, last = verdict(of.condition, schedule, now), of.condition.last
    if of.condition.is_damaged:
        return found
    if schedule.paused:
        return Health("paused", found.reason)
    # A harvest that was refused or killed has left no run to say so.
    has_failed = job and job.status in _FAILURES and not job.is_stopping
    if job and job.finished and has_failed and not (last and last > job.finished):
        return Health("bad", _sentence(f"the last harvest failed: {job.error}"))
    if last or not of.seeds:
        return found
    if due and now - due > _LONGEST_NEW:
        return Health("bad", "It has never been harvested. Is the schedule running?")
    return Health("new", "It has not been harvested yet.")


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:] + "." * (not text.endswith((".", "?")))
