"""What each kind of job does, in a process of its own."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from harvester.api import Archive
from harvester.archive.layout import Layout
from harvester.archive.views import to_json
from harvester.errors import Exit, Remark
from harvester.harvest.progress import Progress, Report
from harvester.process.supervisor import supervise
from harvester.sites.jobs import Job
from harvester.sites.launching import REDIS
from harvester.sites.outputs import EXPORTS, new_output_folder

_TOLD_FAILURES = 5
_TOLD_EFFECTS = 200


@dataclass
class Outcome:
    status: int = Exit.DONE
    error: str | None = None
    result: dict[str, Any] = field(default_factory=dict)


class Work:
    def __init__(self, job: Job, layout: Layout, fleet: str | None) -> None:
        self._job, self._layout, self._fleet = job, layout, fleet
        self._redis = os.environ.get(REDIS) or None
        self.progress = Progress()
        self.warnings: list[str] = []
        self._archive = Archive(layout.root, warn=self._warn)

    def do(self) -> Outcome:
        kinds: dict[str, Callable[..., Outcome]] = {
            "harvest": self._hand_out if self._fleet else self._harvest,
            "save": self._save,
            "preview": self._preview,
            "qa": self._qa,
            "export": self._export,
            "noise": self._try_noise,
        }
        return kinds[self._job.kind](**self._job.arguments)

    def _warn(self, message: str) -> None:
        if not isinstance(message, Remark):
            self.warnings.append(message)

    def _count(self, done: int, total: int) -> None:
        self.progress.phase, self.progress.done, self.progress.planned = "working", done, total

    def _harvest(self) -> Outcome:
        return self._of_run(self._archive.crawl(progress=self.progress, supervisor=supervise, redis=self._redis))

    def _save(self, url: str) -> Outcome:
        return self._of_run(self._archive.save(url, progress=self.progress, supervisor=supervise, redis=self._redis))

    def _of_run(self, report: Report) -> Outcome:
        self.warnings += [f"failed: {url}: {why}" for url, why in islice(report.failures.items(), _TOLD_FAILURES)]
        return Outcome(report.status, report.error, {"run": to_json(report.run)})

    def _hand_out(self) -> Outcome:
        from harvester.fleet.dispatch import distribute

        self.progress.phase = "with the fleet"
        [done] = distribute({self._layout.root: []}, {"redis": self._fleet}, self._warn)
        self.warnings += done.warnings
        return Outcome(done.status, done.error, {"run": done.run} if done.run else {})

    def _preview(self) -> Outcome:
        found = self._archive.preview(progress=self.progress, supervisor=supervise)
        return Outcome(result={"preview": to_json(found)})

    def _qa(self, run: str | None, patch: bool) -> Outcome:
        from harvester.reports.qa import headline

        found = self._archive.qa(run, patch=patch, progress=self._count, supervisor=supervise)
        result = {"checked": found.run, "headline": headline(found), "patches": [each.run for each in found.patches]}
        return Outcome(Exit.PARTIAL if found.is_trouble else Exit.DONE, result=result)

    def _export(self, form: str, start: str | None, at: str | None, urls: list[str]) -> Outcome:
        name = f"{self._job.site}-{self._job.asked:%Y%m%d-%H%M%S}{EXPORTS[form].suffix}"
        out, result = self._output(name)
        sign = None if form == "wacz" else False
        made = self._archive.export(out, at, start=start, urls=urls, format=form, sign=sign, progress=self._count)
        self.warnings += [f"left out: {url}: {why}" for url, why in islice(made.damaged.items(), _TOLD_FAILURES)]
        result |= {"bytes": made.bytes, "captures": made.captures, "signed_by": made.signed_by}
        if made.damaged or self._archive.damage:
            return Outcome(Exit.FAILED, "the archive is damaged, so this export is not whole", result)
        return Outcome(result=result)

    def _try_noise(self, **rule: Any) -> Outcome:
        out, result = self._output("effects.json")
        effects = sorted(self._archive.try_noise(**rule), key=lambda each: (-each.changes_silenced, -each.share))
        out.write_text(json.dumps([to_json(each) for each in effects[:_TOLD_EFFECTS]]))
        totals = {name: sum(getattr(each, name) for each in effects) for name in ("changes", "changes_silenced")}
        return Outcome(result=result | totals | {"urls": len(effects)})

    def _output(self, name: str) -> tuple[Path, dict[str, Any]]:
        folder, orders = new_output_folder(self._layout, self._job.id)
        return folder / name, {"file": name, "orders": orders}
