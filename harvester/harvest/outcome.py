"""The end of a harvest: judge it, commit it, and bring the index and Redis level."""

from contextlib import closing

from harvester.archive.commit import commit_finished
from harvester.archive.index import Index, open_index
from harvester.changes.hashes import RedisDownError, held_in
from harvester.errors import DamageError, Exit, HarvesterError, Remark
from harvester.harvest.alarms import Alarms
from harvester.harvest.moves import Moves
from harvester.harvest.open_run import OpenRun
from harvester.harvest.patch import Save, is_first_harvest
from harvester.harvest.progress import Report
from harvester.harvest.scope import Scope
from harvester.harvest.stop import OverdueError, Stop
from harvester.harvest.tally import Tally
from harvester.networks import NOT_ALLOWED

_LONE = 3


class UnreachableError(HarvesterError):
    """A first crawl got nothing, and left nothing behind."""


async def commit(harvest: OpenRun) -> Report:
    run, ledger, captures, tally, stop = harvest.run, harvest.ledger, harvest.captures, harvest.tally, harvest.stop
    progress, seed = tally.progress, harvest.settings.seeds[0]
    progress.phase = "committing"
    _fail_unless_lone(tally, captures.index, harvest.scope)
    outcome, status, error = _judge(tally, stop, seed)
    if outcome == "failed" and run.number == 1:
        progress.counts.clear()
        raise UnreachableError(error)
    # The journal has no line for these.
    counts = {name: progress.counts[name] for name in ("failed", "failed_pages", "refused", "excluded", "deferred")}
    counts["requests"], fired = progress.requests, []
    if not harvest.patch:  # It has not looked at the site. The next harvest raises any alarm for what it added.
        try:
            # Matching can take minutes, so after a signal it is left to the next run.
            moved = set() if stop.by_signal else Moves(run, ledger, captures).log()
        except OverdueError:
            moved, (outcome, status, error) = set(), _judge(tally, stop, seed)
        fired = Alarms(harvest.settings, ledger, captures, harvest.scope, tally, harvest.warn).fired(run.number, moved)
        # A few saved pages are nothing to compare a site with.
        fired = [] if is_first_harvest(captures.index, run.number) else fired
        status = Exit.ALARM if fired and status != Exit.FAILED else status
        counts["backlog"] = len(tally.backlog)
    if isinstance(harvest.patch, Save):
        outcome, status, error = _judge_a_save(tally, stop, harvest.patch.url)
    elif refused := [each for each in harvest.settings.seeds if NOT_ALLOWED in progress.failures.get(each, "")]:
        status, error = Exit.FAILED, f"cannot harvest {refused[0]}: {progress.failures[refused[0]]}"
    run.end(outcome, counts | +tally.evidence, fired)
    ledger.close()
    captures.close()
    manifest, places = commit_finished(harvest.layout, run.folder)
    with closing(open_index(harvest.layout, hints={manifest.number: places})) as index:
        if (summary := index.run(manifest.number)) is None:
            raise DamageError(f"{harvest.layout.manifest(manifest.number)} cannot be read back")
        try:
            if not harvest.redis.is_embedded:
                await harvest.redis.update(held_in(index, index.urls_of_run(manifest.number)), manifest.digest)
        except RedisDownError as down:
            harvest.warn(f"{down}; the run is committed, and the next one refills Redis")
    return Report(summary, status, error, progress.failures, harvest.scope.roots, harvest.settings)


def _fail_unless_lone(tally: Tally, index: Index, scope: Scope) -> None:
    """Many held pages that stay refused are a block or a lapsed login, which is trouble for as long as it lasts."""
    refusals = tally.refusals
    held = sum(map(scope.is_ours, index.live_urls())) if refusals else 0
    if len(refusals) > max(min(_LONE, held / 2), held / 10):
        failed = dict.fromkeys(("failed", "failed_pages", "pages"), len(refusals))
        tally.progress.counts.update(failed, refused=-len(refusals))
        for url, reason in refusals.items():
            tally.progress.fail(url, reason)


def _judge_a_save(tally: Tally, stop: Stop, url: str) -> tuple[str, Exit, str | None]:
    failures, has_failed = tally.progress.failures, tally.progress.counts["failed"]
    if stop:
        outcome = "interrupted" if stop.by_signal else "stopped"
        return outcome, Exit.PARTIAL, f"stopped by {stop.reason} before all of {url} was saved"
    if url in failures:
        return "partial" if has_failed else "complete", Exit.FAILED, f"cannot save {url}: {failures[url]}"
    if has_failed:
        lacking, reason = next(iter(failures.items()))
        return "partial", Exit.PARTIAL, f"{url} was saved without {lacking}: {reason}"
    return "complete", Exit.DONE, None


def _judge(tally: Tally, stop: Stop, seed: str) -> tuple[str, Exit, str | None]:
    """The run's outcome, its exit status, and a line on what went wrong."""
    progress = tally.progress
    if not tally.reached and not stop.by_signal and (progress.failures or not (stop or progress.counts["broken"])):
        reason = progress.failures.get(seed) or next(iter(progress.failures.values()), "it led to no page")
        return "failed", Exit.FAILED, f"cannot harvest {seed}: {reason}"
    stopped = f"stopped by {stop.reason}; the next crawl takes up the rest"
    if stop.by_signal:
        return "interrupted", Exit.PARTIAL, stopped
    if stop and not tally.reached:
        return "interrupted", Exit.PARTIAL, f"stopped by {stop.reason} before any page had answered"
    status = Exit.PARTIAL if progress.counts["failed"] else Exit.DONE
    if stop and (progress.counts["deferred"] or stop.has_broken_off):
        return "stopped", status, Remark(stopped)
    return "partial" if status else "complete", status, None
