"""Asking for work in the background. `serve --manage` does it, and a job waits for that if none is running."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harvester.archive.layout import Layout
from harvester.arguments import checking, listed
from harvester.config import values
from harvester.config.file import edit_settings
from harvester.config.folder import read_folder
from harvester.config.rules import noise_rules
from harvester.errors import BusyError, UnknownError, UsageError
from harvester.harvest.setup import saved_settings
from harvester.networks import refuse_private
from harvester.sites import rules
from harvester.sites.editing import in_words
from harvester.sites.job_notes import for_a_viewer, shown_job
from harvester.sites.jobs import CONSOLE, DONE, SCHEDULE, Job, Jobs, Wish
from harvester.sites.listing import Listing
from harvester.sites.locks import locked
from harvester.sites.outputs import EXPORTS, output_of
from harvester.sites.roles import CURATOR, VIEWER
from harvester.sites.standing import standings
from harvester.times import BEGINNING
from harvester.urls import join, parse_url, site_of

if TYPE_CHECKING:
    from harvester.reports.noise_candidates import Candidate

_MOST_WAITING = 20


class Requesting(Listing):
    def start_harvest(self, name: str) -> Job:
        """If one is waiting or running already, that is returned."""
        return self._start(name, "harvest", "harvest")

    def start_preview(self, name: str) -> Job:
        return self._start(name, "preview", "preview")

    def start_save(self, name: str, url: str) -> Job:
        """Saves one page. A path is taken to be on the site."""
        seeds = saved_settings(layout := self._site(name, CURATOR, "save a page")).seeds
        whole = parse_url((join(seeds[0], url.strip()) if seeds and url.strip().startswith("/") else None) or url)
        if self.user:
            self._confine(name, layout, whole)
        return self._start(name, "save", "save a page", url=whole)

    def start_qa(self, name: str, run: str | None = None, *, patch: bool = False) -> Job:
        self._site(name, CURATOR, action := "patch" if patch else "check quality")
        if run:
            run = self.archive(name).summary(run, most=0).run.run
        return self._start(name, "qa", action, run=run or None, patch=patch)

    def start_export(
        self,
        name: str,
        form: str = "wacz",
        *,
        at: str | None = None,
        start: str | None = None,
        urls: Iterable[str] = (),
    ) -> Job:
        """Arguments are those of `Archive.export`. The file is kept for a week."""
        from harvester.archive.reader import Reader

        layout = self._site(name, CURATOR, "export")
        if form not in EXPORTS:
            raise UsageError(f"the format must be one of {', '.join(EXPORTS)}")
        with checking():
            patterns = list(values.patterns(listed(urls)))
        start = start or (BEGINNING if form == "changes-csv" else None)
        with closing(Reader(layout)) as reader:  # Told now, while the form still holds what was typed.
            reader.time_held(at or None)
            reader.period(start, at or None)
        return self._start(name, "export", "export", form=form, at=at or None, start=start, urls=patterns)

    def noise_candidates(self, name: str, old: int, new: int) -> "list[Candidate]":
        """Selectors for the parts that differ between two entries of a page."""
        from harvester.archive.reader import Reader
        from harvester.reports.noise_candidates import candidates

        with closing(Reader(self._site(name, CURATOR, "try a noise rule"))) as reader:
            return candidates(reader, old, new)

    def start_noise_trial(self, name: str, rule: Mapping[str, object]) -> Job:
        """`rule` is as a [[noise]] table."""
        self._site(name, CURATOR, "try a noise rule")
        given = {key: value for key, value in rule.items() if value}
        with checking("a noise rule is one of"):
            noise_rules(given)
        return self._start(name, "noise", "try a noise rule", **given)

    def jobs(self, name: str | None = None, *, most: int = 50) -> list[Job]:
        """Those that are running or next, and then the newest."""
        order = "ORDER BY state != 'running', state != 'queued' OR is_scheduled, state != 'queued', -id"
        if name is not None:
            self._site(name)
        names = json.dumps(list(self._standings()) if name is None else [name])
        found = Jobs(self._layout).where(f"site IN (SELECT value FROM json_each(?)) {order} LIMIT ?", names, most)
        return self._shown(found)

    def job(self, number: int) -> Job:
        return self._job(number, VIEWER, "")

    def stop(self, number: int) -> Job:
        """A harvest commits what it has."""
        job = self._job(number, CURATOR, "stop")
        if job.progress.get("can_stop") is False:
            raise BusyError("a harvest that has been handed to the fleet cannot be stopped from here")
        if job.state != DONE:
            # A harvest that is due would start again at once. Any other must not put off the site's next.
            due = self.site(job.site).next_run
            Jobs(self._layout).stop(
                "id = ?", number, counts=job.who == SCHEDULE or bool(due and due <= datetime.now(UTC))
            )
            self._log("stop", job.site, f"{job.kind}, job {number}")
        return self.job(number)

    def download(self, number: int) -> Path:
        """An export's file."""
        if (job := self.job(number)).kind != "export":
            raise UnknownError(f"job {number} is no export")
        path = output_of(self._site(job.site), job)
        self._log("download", job.site, path.name)
        return path

    def noise_effects(self, number: int) -> list[dict[str, Any]]:
        """What a tried rule would do to each page, those that it would silence most first."""
        if (job := self._job(number, CURATOR, "read a trial")).kind != "noise":
            raise UnknownError(f"job {number} is no trial of a noise rule")
        return list(json.loads(output_of(self._site(job.site), job).read_bytes()))

    def _confine(self, name: str, layout: Layout, url: str) -> None:
        """A private seed opens the whole intranet, to which a page of the account's choice could then lead."""
        self._layout.create()
        with locked(self._layout.locks / "settings"):
            hosts = rules.private_hosts(settings := saved_settings(layout))
            refuse_private(url, (*hosts, *read_folder(self._layout.root).allow_private))
            if hosts and settings.private_hosts is None:
                edit_settings(layout.config, changes := {"private_hosts": hosts})
                self._log("edit", name, in_words(changes))
                self._warn(f"this site now reaches no private address but {', '.join(hosts)} and those an admin allows")

    def _job(self, number: int, role: str, action: str) -> Job:
        with suppress(UnknownError):
            if job := Jobs(self._layout).get(number):
                self._site(job.site, role, action)
                return self._shown([job])[0]
        raise UnknownError(f"there is no job {number}; each is forgotten after a week")

    def _shown(self, jobs: list[Job]) -> list[Job]:
        """Without the URLs that an order has withheld since. A viewer gets none of their arguments and notes."""
        from harvester.archive.reader import Reader

        is_viewer = bool(self.user and not self.user.is_at_least(CURATOR))
        with ExitStack() as stack:
            withholds: dict[str, Callable[[str], bool]] = {}
            for name, of in standings(self._layout, {job.site for job in jobs}).items():
                if of.problem:  # Nobody can tell what its orders are.
                    withholds[name] = lambda url: True
                elif of.last_order:
                    reader = stack.enter_context(closing(Reader(Layout(self._layout.root / name))))
                    withholds[name] = reader.index.withholds_from
            return [
                shown_job(for_a_viewer(job) if is_viewer else job, withholds.get(job.site), self.without_place)
                for job in jobs
            ]

    def _start(self, name: str, kind: str, action: str, /, **arguments: object) -> Job:
        seeds, jobs = saved_settings(self._site(name, CURATOR, action)).seeds, Jobs(self._layout)
        if not seeds and kind in ("harvest", "preview", "save"):
            raise UsageError("this archive has no address to harvest; give it one in its settings")
        if len(jobs.where("site = ? AND state = 'queued'", name)) >= _MOST_WAITING:
            raise BusyError(f"{_MOST_WAITING} jobs are waiting for this site; try again when some are done")
        self._layout.create()
        wish = Wish(name, kind, arguments, datetime.now(UTC), site_of(seeds[0]) if seeds else name)
        [(number, _)] = jobs.add([wish], self._who, CONSOLE)
        told = (f"{key} {json.dumps(value, ensure_ascii=False)}" for key, value in arguments.items() if value)
        self._log(action, name, ", ".join([f"job {number}", *told]))
        return self.job(number)
