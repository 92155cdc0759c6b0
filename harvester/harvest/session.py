"""A harvest from end to end: lock, recover, open a run, crawl, and commit."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from typing import Any

from scrapy.crawler import Crawler

from harvester.archive.commit import recover
from harvester.archive.index import Index, open_index
from harvester.archive.layout import Layout, run_id
from harvester.archive.lock import writer_lock
from harvester.archive.manifest import read_head
from harvester.archive.run import RunWriter
from harvester.changes.hashes import Hashes
from harvester.config.secrets import read_credentials
from harvester.config.settings import Settings
from harvester.config.values import without_password
from harvester.errors import DamageError, Remark
from harvester.harvest import engine
from harvester.harvest.captures import Captures
from harvester.harvest.database import record_database
from harvester.harvest.extending.crawler import crawler_for
from harvester.harvest.extras import require_extras
from harvester.harvest.held import HeldHashes
from harvester.harvest.ledger import Ledger
from harvester.harvest.loop import run_loop
from harvester.harvest.open_run import OpenRun, Summon
from harvester.harvest.outcome import UnreachableError, commit
from harvester.harvest.patch import Patch, Save
from harvester.harvest.platform import Platform
from harvester.harvest.progress import Progress, Report, Warn
from harvester.harvest.scope import Scope
from harvester.harvest.setup import other_scheme, saved_settings, saving, settings_for, typed_seeds
from harvester.harvest.stop import Stop, Supervisor
from harvester.harvest.tally import Tally
from harvester.platforms.choice import chosen
from harvester.times import CLOCK_SLACK, shown


def harvest_site(
    layout: Layout,
    given: Mapping[str, object],
    progress: Progress,
    warn: Warn,
    scrapy_settings: Mapping[str, object] | None = None,
    summon: Summon | None = None,
    supervisor: Supervisor | None = None,
    patch: Patch | None = None,
) -> Report:
    """`given` holds the settings that override the archive's own, by their keys in harvester.toml."""

    async def harvest(given: Mapping[str, object]) -> Report:
        layout.require_usable()
        read_head(layout)
        with crawler_for(layout.root, settings_for(layout, given), given, scrapy_settings or {}) as (crawler, settings):
            # A user's code may log in, so readers have to judge by each request whether its answer is public.
            is_extended = (
                settings.spider or crawler.settings["DOWNLOADER_MIDDLEWARES"] or crawler.settings["EXTENSIONS"]
            )
            described = settings.public() | {"authenticated": "unknown"} if is_extended else None
            async with open_run(layout, settings, given, progress, warn, summon, described, patch) as run:
                with supervisor(run.stop) if supervisor else nullcontext():
                    await _to_its_end(asyncio.create_task(_crawl(run, crawler)), run.stop)
                    return await commit(run)

    try:
        return run_loop(harvest(given))
    except UnreachableError as error:
        seeds = tuple(map(other_scheme, typed_seeds(given)))
        if seeds == typed_seeds(given) or "certificate" in str(error):
            raise
        progress.reset()
        with suppress(UnreachableError):
            return run_loop(harvest({**given, "seeds": seeds}))
        raise


async def _crawl(run: OpenRun, crawler: Crawler) -> None:
    if run.settings.database and not run.patch:
        await record_database(run)
    await engine.crawl(run, crawler)


async def _to_its_end(work: asyncio.Task[None], stop: Stop) -> None:
    """Where nobody else handles Ctrl-C, asyncio turns it into a cancellation."""
    try:
        await asyncio.shield(work)
    except asyncio.CancelledError:
        stop.request("SIGINT", by_signal=True)
        await work


@asynccontextmanager
async def open_run(
    layout: Layout,
    settings: Settings,
    given: Mapping[str, object],
    progress: Progress,
    warn: Warn,
    summon: Summon | None = None,
    described: dict[str, Any] | None = None,
    patch: Patch | None = None,
) -> AsyncIterator[OpenRun]:
    """Holds the archive's lock. End it with `commit`; after an error, the next writer recovers its work.

    `described` stands in the manifest for the settings.
    """
    credentials = read_credentials(settings)
    require_extras(settings)
    chosen(settings)
    async with AsyncExitStack() as stack:
        enter = stack.enter_context
        enter(_locked(layout))
        _tell_what_is_not_saved(layout, settings, given, warn)
        enter(saving(layout, settings, given))
        stack.push_async_callback((redis := Hashes(settings.redis)).close)
        await redis.probe()
        for manifest in recover(layout):
            warn(f"kept the finished work of an interrupted harvest as run {run_id(manifest.number)}")
        _check_files(layout, index := enter(closing(open_index(layout))), warn)
        if isinstance(patch, Save):
            patch.require_allowed(settings, index)
        described = described or settings.public() | {"authenticated": bool(credentials)}
        run = enter(_begun(layout, "patch" if patch else "crawl", described, progress, warn))
        await redis.attach(run.archive_id, index)
        ledger = enter(closing(Ledger(index, run)))
        captures = enter(closing(Captures(layout, settings, index, run, ledger)))
        scope, platform = Scope(settings, ledger.site("roots", {})), Platform(settings, ledger)
        hashes, tally = HeldHashes(redis, ledger, captures, warn), Tally(run, ledger, scope, progress)
        parts = run, ledger, captures, redis, hashes, scope, platform, tally
        yield OpenRun(layout, settings, credentials, *parts, warn, summon, patch)


@contextmanager
def _locked(layout: Layout) -> Iterator[None]:
    """A first harvest that commits nothing leaves nothing."""
    existed = layout.root.exists()
    with writer_lock(layout):
        try:
            yield
        finally:
            if not layout.exists():
                for folder in (layout.cache, layout.work):
                    shutil.rmtree(folder, ignore_errors=True)
                if not existed:
                    with suppress(OSError):
                        layout.root.rmdir()


def _tell_what_is_not_saved(layout: Layout, settings: Settings, given: Mapping[str, object], warn: Warn) -> None:
    if (saved := saved_settings(layout).seeds) and set(settings.seeds) - set(saved):
        warn(Remark(f"these URLs hold for this run only; to keep them, add them to {layout.config}"))
    for name in ("headers", "notify"):
        if not saved and given.get(name):
            warn(Remark(f"--{name.removesuffix('s')} is not saved; for that, use --{name}-file"))
    if not saved and settings.database and without_password(settings.database) != settings.database:
        warn(Remark("the database's password is not saved; for that, use --database-password-file"))


def _check_files(layout: Layout, index: Index, warn: Warn) -> None:
    if damage := index.damage():
        raise DamageError(f"{damage[0][1]}; restore it and run `harvester verify`, or else `harvester repair`")
    for name, size in index.warc_files().items():
        if not (path := layout.warcs / name).is_file() or path.stat().st_size <= size:
            warn(f"{path} is missing or cut short; run `harvester verify`")


@contextmanager
def _begun(layout: Layout, kind: str, described: dict[str, Any], progress: Progress, warn: Warn) -> Iterator[RunWriter]:
    robots, seeds = described.get("robots", "obey"), " ".join(described["seeds"])
    about = {"robots": robots, "operator": described.get("contact"), "description": seeds}
    run = RunWriter(layout, read_head(layout), kind, described, about)
    if run.started - datetime.now(UTC) > CLOCK_SLACK:
        warn(f"the clock is behind the last run, so this one is dated {shown(run.started)}")
    try:
        yield run
    except BaseException as error:
        run.abandon()
        if isinstance(error, OSError) and error.filename is None:
            error.filename = str(layout.root)
        if not +progress.counts:
            shutil.rmtree(run.folder, ignore_errors=True)
        raise
