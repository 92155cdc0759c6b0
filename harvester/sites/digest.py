"""One message for all sites: what needs attention, and then what changed."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta

from harvester.archive.layout import run_id, run_number
from harvester.archive.reader import Reader
from harvester.archive.views import Run
from harvester.config.folder import FolderSettings
from harvester.config.schedule import Schedule
from harvester.config.settings import Settings
from harvester.errors import Exit, HarvesterError, one_line, worst
from harvester.files import users_path
from harvester.reports import notifications
from harvester.reports.health import lack_of
from harvester.reports.overview import told_alarms
from harvester.reports.summary.runs import summary_of
from harvester.reports.summary.teller import Teller
from harvester.reports.wording import counted
from harvester.sites.jobs import Job, Jobs
from harvester.sites.layout import SitesLayout
from harvester.sites.listing import HEALTH, Listing, Site
from harvester.sites.own_copy import own_troubles
from harvester.sites.store import note_time, noted_time, work_store

_LINES_OF_A_RUN = 5
_RUNS_WITH_LINES = 30
_LONGEST_WAIT = timedelta(hours=3)


def send_digest(folder: SitesLayout, settings: FolderSettings) -> None:
    """If it cannot be sent, its harvests wait for the next."""
    untold, now = (
        Jobs(folder).where("kind = 'harvest' AND state = 'done' AND NOT is_told ORDER BY id"),
        datetime.now(UTC),
    )
    file = settings.notify_file and str(folder.root / users_path(settings.notify_file))
    urls = notifications.targets(Settings(notify_file=file))
    if not (_is_time(folder, settings, now) if urls and settings.digest else _has_batch_ended(folder, untold, now)):
        return
    try:
        if urls and (digest := Digest(folder, untold)).is_wanted(settings):
            notifications.send(urls, f"Harvester, {folder.root.name}", digest.status, digest.lines(), digest.headline)
    except notifications.UnsentError as error:
        if error.reached_some:  # Or one dead target would have the others sent the same at every cron line.
            _note_told(folder, untold, now)
        raise
    _note_told(folder, untold, now)


def _note_told(folder: SitesLayout, harvests: list[Job], now: datetime) -> None:
    with work_store(folder).writing() as db:
        db.executemany("UPDATE jobs SET is_told = 1 WHERE id = ?", [(job.id,) for job in harvests])
        db.executemany(
            "REPLACE INTO told VALUES (?, ?)", [(job.site, run) for job in harvests if (run := _run_of(job))]
        )
        note_time(db, "digest", now)


def _run_of(job: Job) -> int | None:
    return run_number(job.run) if job.run else None


def _has_batch_ended(folder: SitesLayout, untold: list[Job], now: datetime) -> bool:
    """One long harvest holds up the news of the others only so long."""
    if not untold:
        return False
    return not Jobs(folder).sites_in_hand() or now - (untold[0].finished or now) > _LONGEST_WAIT


def _is_time(folder: SitesLayout, settings: FolderSettings, now: datetime) -> bool:
    with work_store(folder).reading() as db:
        last = noted_time(db, "digest")
    return not last or last > now or Schedule(cron=settings.digest, timezone=settings.timezone).after(last) <= now


class Digest:
    def __init__(self, folder: SitesLayout, harvests: list[Job]) -> None:
        self._folder, self._sites = folder, {site.name: site for site in Listing(folder.root).sites()}
        self._harvests = [job for job in harvests if job.site in self._sites]
        self._trouble: dict[str, list[str]] = {
            site.name: [f"{HEALTH[site.health]}. {site.health_reason}"]
            for level in ("bad", "doubtful")
            for site in self._sites.values()
            if site.health == level
        }
        self._uncopied = own_troubles(folder)
        self.changed: dict[str, list[str]] = {}
        self._assumed: set[str] = set()
        with work_store(folder).reading() as db:
            self._told: dict[str, int] = dict(db.execute("SELECT site, run FROM told"))
        for job in self._harvests:
            self._take(job)
        self.status = worst(job.status or 0 for job in self._harvests) or (
            Exit.ALARM if self._trouble or self._uncopied else Exit.DONE
        )

    def is_wanted(self, settings: FolderSettings) -> bool:
        """A site that goes on needing attention is in every digest, but is no reason for one after each batch."""
        is_bad = any(self._sites[name].health == "bad" for name in self._trouble)
        is_uncopied = self._uncopied or any(
            each.has_failed for name in self._harvested for each in self._sites[name].copies
        )
        if any(job.status for job in self._harvests) or is_uncopied or (is_bad and settings.digest):
            return True
        return settings.notify_on == "always" or (settings.notify_on == "change" and bool(self.changed))

    @property
    def headline(self) -> str:
        parts = [f"{counted(len(self._trouble), 'site')} to look at"] * bool(self._trouble)
        return ", ".join([*parts, f"{len(self.changed):,} changed", f"{len(self._harvested):,} harvested"])

    @property
    def _harvested(self) -> set[str]:
        return {job.site for job in self._harvests}

    def lines(self) -> list[str]:
        others = self._harvested - self._trouble.keys() - self.changed.keys()
        noun = "other site" if self._trouble or self.changed else "site"
        forms = {"No change on {}.": others - self._assumed, "No page was due on {}.": others & self._assumed}
        rest = [form.format(counted(len(names), noun)) for form, names in forms.items() if names]
        parts = [
            *(f"Alarm: {each}" for each in self._uncopied),
            *self._part("Needs attention", self._trouble),
            *self._part("Changed", self.changed),
        ]
        return parts + rest or ["No site was harvested."]

    def _part(self, heading: str, sites: dict[str, list[str]]) -> Iterator[str]:
        if sites:
            yield heading
            for name, lines in sites.items():
                yield f"- {_named(self._sites[name])}"
                yield from (f"  {line}" for line in dict.fromkeys(lines))
            yield ""

    def _take(self, job: Job) -> None:
        """The summary is read now, so that what has been restricted since is not told."""
        told = " ".join(self._trouble.get(job.site, ()))
        problems = [job.error] if job.error and job.error not in told else []
        if (last := _run_of(job)) and (layout := self._folder.archive(job.site)):
            # Runs that no job tells of, such as one that was cut off, hold changes that this harvest did not see.
            first, self._told[job.site] = min(self._told.get(job.site, last) + 1, last), last
            try:
                with closing(Reader(layout)) as reader:
                    for number in range(first, last + 1):
                        problems += self._take_run(job, reader, reader.run(run_id(number)))
            except (HarvesterError, OSError, sqlite3.DatabaseError) as error:
                problems.append(f"Its changes could not be read: {one_line(error)}")
        if problems:
            self._trouble.setdefault(job.site, []).extend(problems)

    def _take_run(self, job: Job, reader: Reader, run: Run) -> list[str]:
        """Notes its changes, and returns its problems."""
        if run.kind not in ("crawl", "patch"):
            return []
        is_brief = run.run == run_id(1) or len(self.changed) >= _RUNS_WITH_LINES
        summary = summary_of(Teller(reader), run, 0 if is_brief else _LINES_OF_A_RUN)
        problems = [f"Alarm: {alarm}" for alarm in told_alarms(reader, run)]
        sentence = f"Run {run.run}. {summary.sentence}"
        if summary.is_news:
            lines = (f"  {label} {text}".rstrip() for label, text in summary.lines)
            self.changed.setdefault(job.site, []).extend([sentence, *lines])
        elif run.run == job.run and not problems:
            if job.status or lack_of(summary):
                problems.append(sentence)
            elif not summary.has_checked:
                self._assumed.add(job.site)
        return problems


def _named(site: Site) -> str:
    return f"{site.name} ({site.title})" if site.title else site.name
