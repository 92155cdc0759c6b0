"""Harvesting into an archive, and keeping it sound."""

import re
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from harvester.api.folder import Folder
from harvester.archive.index import open_index
from harvester.archive.reader import Reader
from harvester.archive.views import Run
from harvester.arguments import OnProgress, PathLike
from harvester.errors import Exit, HarvesterError, UsageError, one_line
from harvester.packages import own_packages
from harvester.urls import parse_url

if TYPE_CHECKING:
    from harvester.archive.findings import Verification
    from harvester.archive.quality import Quality
    from harvester.harvest.open_run import Summon
    from harvester.harvest.patch import Patch
    from harvester.harvest.preview import Preview
    from harvester.harvest.progress import Progress, Report
    from harvester.harvest.stop import Supervisor


class Keeping(Folder):
    @own_packages()
    def crawl(
        self,
        *seeds: str,
        progress: "Progress | None" = None,
        scrapy_settings: Mapping[str, object] | None = None,
        summon: "Summon | None" = None,
        supervisor: "Supervisor | None" = None,
        **settings: object,
    ) -> "Report":
        """One harvest. Keywords are the keys of harvester.toml. Call it outside any running event loop."""
        from harvester.harvest.progress import Progress
        from harvester.harvest.session import harvest_site
        from harvester.harvest.setup import settings_for
        from harvester.reports.after_run import tell, tell_failure

        given = _given(seeds, settings)
        try:
            with self._sealing(given):
                report = harvest_site(
                    self._layout, given, progress or Progress(), self._warn, scrapy_settings, summon, supervisor
                )
        except (HarvesterError, OSError) as error:
            with suppress(UsageError, OSError):
                tell_failure(settings_for(self._layout, given), error, self._warn)
            raise
        if report.settings.qa and report.run.is_good:
            report = self._with_quality(report)
        tell(self._layout, report.settings, report, self._warn, progress)
        return report

    @own_packages()
    def save(
        self,
        url: str,
        *,
        progress: "Progress | None" = None,
        supervisor: "Supervisor | None" = None,
        **settings: object,
    ) -> "Report":
        """Saves one page of the site now, with all that it embeds, in a run of its own. Keywords are as for `crawl`."""
        from harvester.harvest.patch import Save
        from harvester.harvest.progress import Progress
        from harvester.harvest.session import harvest_site
        from harvester.reports.after_run import renew_copies

        # Without conditions, since one page is too few to audit a server's 304s by.
        given = {"full": True} | _given((), settings) | {"workers": 1}
        save = Save(parse_url(url))
        with self._sealing(given):
            done = harvest_site(
                self._layout, given, progress or Progress(), self._warn, supervisor=supervisor, patch=save
            )
        renew_copies(self._layout, done.settings, self._warn, progress)
        return done

    def _with_quality(self, report: "Report") -> "Report":
        """The run is committed, so a check that fails is no more than trouble to be told."""
        from harvester.qa.check import Check

        try:
            with self._reader() as reader:
                found = Check(self._layout, report.settings, None).run(reader, report.run.run)
        except (HarvesterError, OSError) as error:
            said = f"its pages could not be checked: {one_line(error)}"
            return replace(report, status=report.status or Exit.PARTIAL, error=report.error or said)
        return replace(report, quality=found, status=report.status or (Exit.PARTIAL if found.is_trouble else Exit.DONE))

    @own_packages()
    def qa(
        self,
        run: str | None = None,
        *,
        patch: bool = False,
        whole_site: bool = False,
        every_page: bool = False,
        progress: OnProgress = None,
        supervisor: "Supervisor | None" = None,
        **settings: object,
    ) -> "Quality":
        """Replays a run's new and changed pages in a browser with no network. `patch` harvests what they lack.

        Further keywords are keys of harvester.toml. Call it outside any running event loop.
        """
        from harvester.harvest.extras import require_browser
        from harvester.harvest.setup import checked, saved_settings

        self._layout.require()
        given = {name: value for name, value in _given((), settings).items() if name != "seeds"}
        require_browser(chosen := checked(saved_settings(self._layout), given), "qa")
        if patch and not chosen.seeds:
            raise UsageError(f"{self.path} has no site of its own to patch from; start with `harvester crawl URL`")

        def harvest(wanted: "Patch") -> "Report":
            from harvester.harvest.progress import Progress
            from harvester.harvest.session import harvest_site

            alone = given | {"workers": 1}
            return harvest_site(self._layout, alone, Progress(), self._warn, supervisor=supervisor, patch=wanted)

        from harvester.qa.check import Check

        with self._sealing(given), self._reader() as reader:
            check = Check(self._layout, chosen, progress)
            return check.run(reader, run, whole_site, every_page, harvest if patch else None)

    @own_packages()
    def preview(
        self,
        *seeds: str,
        progress: "Progress | None" = None,
        supervisor: "Supervisor | None" = None,
        **settings: object,
    ) -> "Preview":
        """What a first harvest would take, from a small sample. Arguments are those of `crawl`. It keeps nothing."""
        from harvester.harvest.preview import preview
        from harvester.harvest.progress import Progress

        return preview(self._layout, _given(seeds, settings), progress or Progress(), self._warn, supervisor)

    def verify(
        self,
        head: str | None = None,
        *,
        tsa_ca: PathLike | None = None,
        signed_by: PathLike | None = None,
        progress: OnProgress = None,
    ) -> "Verification":
        """Checks every file, record, seal and link of the chain; and that `head`, a hash lodged earlier, is in it.

        A timestamp is believed only if a root in the file `tsa_ca` vouches for it. The archive's own settings do not.
        `signed_by` is the key that must have signed the last run, or its fingerprint.
        """
        from harvester.archive.index.checking import index_agrees
        from harvester.archive.verification import verify
        from harvester.exchange.signing import expected_fingerprint
        from harvester.seals.checking import SealCheck
        from harvester.seals.pem import read_roots

        self._layout.require()
        lodged = head.strip().lower().removeprefix("sha256:") if head is not None else None
        if lodged is not None and not re.fullmatch(r"[0-9a-f]{64}", lodged):
            raise UsageError("a head hash has 64 hex digits")
        signer = None if signed_by is None else expected_fingerprint(signed_by)
        found = verify(self._layout, lodged, progress, SealCheck(self._layout, read_roots(tsa_ca), signer))
        for message in found.warnings:
            self._warn(message)
        if not found.unrepaired:
            with closing(open_index(self._layout)) as index:
                sound = index_agrees(self._layout, index)
            if not sound:
                Reader(self._layout, rebuild=True).close()
                self._warn("the index did not agree with the log, and has been remade")
        return found

    def repair(self) -> "Verification":
        """Puts damage on record in a run of its own, so that harvests can go on and fetch again what was lost."""
        from harvester.archive.repair import repair
        from harvester.seals.checking import SealCheck

        with self._sealing():
            return repair(self._layout, SealCheck(self._layout))

    @own_packages()
    def rebuild(self, *, redis: str | None = None) -> list[Run]:
        """Remakes the index from the log and the WARCs, and refills the Redis server if there is one."""
        from harvester.harvest.rebuild import refill_redis

        with self._reader(rebuild=True) as reader:
            refill_redis(self._layout, reader.index, redis)
            if lost := reader.index.lost_unrecorded():
                self.damage.append(f"{lost:,} captures have lost their records; run `harvester verify`")
                self._warn(self.damage[-1])
            return reader.index.runs()


def _given(seeds: tuple[str, ...], settings: Mapping[str, object]) -> dict[str, object]:
    from harvester.harvest.setup import absolute

    return {name: absolute(name, value) for name, value in settings.items() if value is not None} | {"seeds": seeds}
