"""A harvest from end to end: lock, recover, crawl, commit, and then bring the index and Redis level."""

import shutil
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime

from harvester.archive.commit import commit_finished, recover
from harvester.archive.index import Index, open_index
from harvester.archive.layout import Layout, run_id
from harvester.archive.lock import writer_lock
from harvester.archive.manifest import read_head
from harvester.archive.run import RunWriter
from harvester.changes.hashes import Hashes, RedisDownError, held_in
from harvester.config.secrets import read_credentials
from harvester.config.settings import Settings
from harvester.config.values import without_password
from harvester.errors import DamageError, Exit, HarvesterError, Remark
from harvester.harvest import engine
from harvester.harvest.alarms import alarms
from harvester.harvest.context import Harvest, OverdueError, Summon
from harvester.harvest.database import record_database
from harvester.harvest.extending.crawler import crawler_for
from harvester.harvest.extras import require_extras
from harvester.harvest.loop import run_loop
from harvester.harvest.moves import log_moves
from harvester.harvest.progress import Progress, Report, Warn
from harvester.harvest.setup import other_scheme, saved_settings, saving, settings_for, typed_seeds
from harvester.platforms.choice import chosen
from harvester.times import CLOCK_SLACK, shown

_LONE = 3


class UnreachableError(HarvesterError):
    """A first crawl got nothing, and left nothing behind."""


def harvest_site(
    layout: Layout,
    given: Mapping[str, object],
    progress: Progress,
    warn: Warn,
    scrapy_settings: Mapping[str, object] | None = None,
    summon: Summon | None = None,
) -> Report:
    """`given` holds the settings that override the archive's own, by their keys in harvester.toml."""
    try:
        return _Session(layout, given, progress, warn, scrapy_settings or {}, summon).run()
    except UnreachableError as error:
        seeds = tuple(map(other_scheme, typed_seeds(given)))
        if seeds == typed_seeds(given) or "certificate" in str(error):
            raise
        progress.reset()
        with suppress(UnreachableError):
            return _Session(layout, {**given, "seeds": seeds}, progress, warn, scrapy_settings or {}, summon).run()
        raise


class _Session:
    def __init__(
        self,
        layout: Layout,
        given: Mapping[str, object],
        progress: Progress,
        warn: Warn,
        scrapy: Mapping[str, object],
        summon: Summon | None,
    ) -> None:
        self._summon = summon
        self._layout, self._given, self._progress, self._warn, self._scrapy = layout, given, progress, warn, scrapy

    def run(self) -> Report:
        layout = self._layout
        layout.require_usable()
        read_head(layout)
        with crawler_for(layout.root, settings_for(layout, self._given), self._given, self._scrapy) as made:
            self._crawler, settings = made
            return self._run(settings)

    def _run(self, settings: Settings) -> Report:
        layout = self._layout
        self._credentials = read_credentials(settings)
        require_extras(settings)
        chosen(settings)
        existed = layout.root.exists()
        with writer_lock(layout):
            try:
                if (saved := saved_settings(layout).seeds) and set(settings.seeds) - set(saved):
                    self._warn(Remark(f"these URLs hold for this run only; to keep them, add them to {layout.config}"))
                for name in ("headers", "notify"):
                    if not saved and self._given.get(name):
                        self._warn(Remark(f"--{name.removesuffix('s')} is not saved; for that, use --{name}-file"))
                if not saved and settings.database and without_password(settings.database) != settings.database:
                    self._warn(Remark("the database's password is not saved; for that, use --database-password-file"))
                with saving(layout, settings, self._given), engine.rare_collections():
                    return run_loop(self._with_redis(settings))
            finally:
                if not layout.exists():
                    for folder in (layout.cache, layout.work):
                        shutil.rmtree(folder, ignore_errors=True)
                    if not existed:
                        with suppress(OSError):
                            layout.root.rmdir()

    async def _with_redis(self, settings: Settings) -> Report:
        hashes = Hashes(settings.redis)
        try:
            await hashes.probe()
            for manifest in recover(self._layout):
                self._warn(f"kept the finished work of an interrupted harvest as run {run_id(manifest.number)}")
            with closing(open_index(self._layout)) as index:
                return await self._harvest(settings, index, hashes)
        finally:
            await hashes.close()

    async def _harvest(self, settings: Settings, index: Index, hashes: Hashes) -> Report:
        if damage := index.damage():
            raise DamageError(f"{damage[0][1]}; restore it and run `harvester verify`, or else `harvester repair`")
        for name, size in index.warc_files().items():
            if not (path := self._layout.warcs / name).is_file() or path.stat().st_size <= size:
                self._warn(f"{path} is missing or cut short; run `harvester verify`")
        about = {"robots": "obey", "operator": settings.contact, "description": " ".join(settings.seeds)}
        public = settings.public() | {"authenticated": bool(self._credentials)}
        run = RunWriter(self._layout, read_head(self._layout), "crawl", public, about)
        if run.started - datetime.now(UTC) > CLOCK_SLACK:
            self._warn(f"the clock is behind the last run, so this one is dated {shown(run.started)}")
        try:
            await hashes.attach(run.archive_id, index)
            harvest = Harvest(self._layout, settings, self._credentials, index, hashes, run, self._progress, self._warn)
            harvest.summon = self._summon
            with engine.signals_stop(harvest):
                if settings.database:
                    await record_database(self._layout, harvest, hashes)
                await engine.crawl(harvest, self._crawler)
                return await self._finish(harvest, hashes)
        except BaseException as error:
            run.abandon()
            if isinstance(error, OSError) and error.filename is None:
                error.filename = str(self._layout.root)
            if not +self._progress.counts:
                shutil.rmtree(run.folder, ignore_errors=True)
            raise

    async def _finish(self, harvest: Harvest, hashes: Hashes) -> Report:
        run, progress = harvest.run, self._progress
        progress.phase = "committing"
        _fail_unless_lone(harvest)
        outcome, status, error = _judge(harvest)
        if outcome == "failed" and run.number == 1:
            progress.counts.clear()
            raise UnreachableError(error)
        try:
            # Matching can take minutes, so after a signal it is left to the next run.
            moved = set() if harvest.stop.by_signal else log_moves(harvest)
        except OverdueError:
            moved, (outcome, status, error) = set(), _judge(harvest)
        fired = alarms(harvest, moved)
        status = Exit.ALARM if fired and status != Exit.FAILED else status
        # The journal has no line for these.
        counts = {name: progress.counts[name] for name in ("failed", "failed_pages", "refused", "excluded", "deferred")}
        counts |= {"requests": progress.requests, "backlog": len(harvest.backlog)}
        run.end(outcome, counts | +harvest.evidence, fired)
        touched = [] if hashes.is_embedded else harvest.ledger.touched()
        harvest.ledger.close()
        manifest, places = commit_finished(self._layout, run.folder)
        with closing(open_index(self._layout, hints={manifest.number: places})) as index:
            if (summary := index.run(manifest.number)) is None:
                raise DamageError(f"{self._layout.manifest(manifest.number)} cannot be read back")
            try:
                await hashes.update(held_in(index, touched), manifest.digest)
            except RedisDownError as down:
                self._warn(f"{down}; the run is committed, and the next one refills Redis")
        return Report(summary, status, error, progress.failures, harvest.scope.roots, harvest.settings)


def _fail_unless_lone(harvest: Harvest) -> None:
    """Many held pages that stay refused are a block or a lapsed login, which is trouble for as long as it lasts."""
    refusals, counts = harvest.refusals, harvest.progress.counts
    if len(refusals) > max(min(_LONE, harvest.held_before / 2), harvest.held_before / 10):
        counts.update(dict.fromkeys(("failed", "failed_pages", "pages"), len(refusals)), refused=-len(refusals))
        for url, reason in refusals.items():
            harvest.progress.fail(url, reason)


def _judge(harvest: Harvest) -> tuple[str, Exit, str | None]:
    """The run's outcome, its exit status, and a line on what went wrong."""
    progress, stop, seed = harvest.progress, harvest.stop, harvest.settings.seeds[0]
    if not harvest.reached and not stop.by_signal and (progress.failures or not (stop or progress.counts["broken"])):
        reason = progress.failures.get(seed) or next(iter(progress.failures.values()), "it led to no page")
        return "failed", Exit.FAILED, f"cannot harvest {seed}: {reason}"
    stopped = f"stopped by {stop.reason}; the next crawl takes up the rest"
    if stop.by_signal:
        return "interrupted", Exit.PARTIAL, stopped
    if stop and not harvest.reached:
        return "interrupted", Exit.PARTIAL, f"stopped by {stop.reason} before any page had answered"
    status = Exit.PARTIAL if progress.counts["failed"] else Exit.DONE
    if stop and (progress.counts["deferred"] or stop.has_broken_off):
        return "stopped", status, Remark(stopped)
    return "partial" if status else "complete", status, None
