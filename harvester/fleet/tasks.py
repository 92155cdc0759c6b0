"""The Celery application, and its two tasks."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import redis
from celery import Celery, Task

from harvester.api import Archive
from harvester.archive.layout import Layout
from harvester.archive.lock import writer_lock
from harvester.archive.views import to_json
from harvester.config.settings import Limits
from harvester.errors import BusyError, Exit, HarvesterError, one_line
from harvester.fleet.jobs import Job
from harvester.process.supervisor import supervise
from harvester.process.watchdog import ending_if_hung

HARVEST, ASSIST = "harvester.harvest", "harvester.assist"
_MOST_DEATHS = 5
_POLL_SECONDS = 1


def fleet_at(url: str, visibility_timeout: float = 3600) -> Celery:
    broker = url.replace("unix://", "redis+socket://", 1)
    if url.startswith("rediss://") and "ssl_cert_reqs" not in url:  # Celery would accept any certificate.
        broker += f"{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    app = Celery("harvester", broker=broker, set_as_current=False)
    app.conf.update(
        # These come before another application's $CELERY_BROKER_URL.
        broker_read_url=broker,
        broker_write_url=broker,
        task_default_queue="harvester",
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        # A large harvest's memory goes back with its process.
        worker_max_tasks_per_child=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_transport_options={
            "visibility_timeout": visibility_timeout,
            "unacked_restore_interval": min(100, visibility_timeout),
            "unacked_restore_throttle": 1,
            "global_keyprefix": "harvester:fleet:",
        },
    )

    def harvest(
        task: Task, name: str, path: str, given: dict[str, Any], lease: float, stall: float = Limits.stall
    ) -> None:
        with redis.from_url(url) as client:
            if not _is_settled(app, url, Job(client, name), Path(path), given, lease, stall):
                # Coming back is what takes the job over if the copy that is running dies.
                raise task.retry(countdown=min(lease, visibility_timeout / 2))

    def assist(folder: str) -> None:
        from spiders.workers import worker

        with ending_if_hung(Limits.stall):
            worker.assist(Path(folder), url)

    app.task(name=HARVEST, bind=True, max_retries=None, shared=False)(harvest)
    app.task(name=ASSIST, shared=False)(assist)
    return app


def _is_settled(app: Celery, url: str, job: Job, path: Path, given: dict[str, Any], lease: float, stall: float) -> bool:
    if job.result():
        return True
    is_repeat = job.was_begun()
    with job.claimed(lease) as is_ours:
        layout = Layout(path)
        held = _await_writer(layout, job, stall) if is_ours and is_repeat else None
        if not is_ours or job.result():
            return is_ours
        if held or (deaths := job.deaths()) >= _MOST_DEATHS:
            error = (
                f"given up after {stall:g} s (limits.stall): its worker seems to hang, and {held}; end that process"
                if held
                else f"given up after {deaths} workers died with it; see their logs for a hang or a lack of memory"
            )
            result: dict[str, Any] = {"status": Exit.FAILED, "error": error, "warnings": []}
        else:
            job.is_harvesting = True
            with ending_if_hung(stall, layout.work, layout.cache):
                result = _harvest(app, url, path, given)
        # A harvest that a signal ended is taken up elsewhere.
        if (is_repeat and result["status"] == Exit.BUSY) or result.pop("signalled", False):
            job.hand_on()
            return False
        job.finish(result)
    return True


def _await_writer(layout: Layout, job: Job, stall: float) -> BusyError | None:
    """The lock of a machine that died outlasts it, and a copy whose claim Redis has lost may still be running.

    Returns who holds it, if they have given no sign of life for too long.
    """
    has_waited, alive_at = False, time.monotonic()
    with suppress(OSError):  # The harvest will report it.
        while layout.work.is_dir():
            try:
                with writer_lock(layout):
                    break
            except BusyError as held:
                if _may_be_alive(job):
                    alive_at = time.monotonic()
                elif time.monotonic() - alive_at > stall:
                    return held
            has_waited = True
            time.sleep(_POLL_SECONDS)
    time.sleep(_POLL_SECONDS * has_waited)  # Its result follows its lock.
    return None


def _may_be_alive(job: Job) -> bool:
    with suppress(redis.RedisError):
        return job.has_pulse()
    return True


def _harvest(app: Celery, url: str, path: Path, given: dict[str, Any]) -> dict[str, Any]:
    def summon(folder: Path, count: int) -> None:
        for _ in range(count):
            app.send_task(ASSIST, [str(folder)])

    warnings: list[str] = []
    archive, settings = (
        Archive(path, warn=warnings.append),
        {name: each for name, each in given.items() if name != "seeds"},
    )
    try:
        report = archive.crawl(*given.get("seeds", ()), redis=url, summon=summon, supervisor=supervise, **settings)
    except (HarvesterError, OSError) as error:
        return {"status": getattr(error, "status", Exit.FAILED), "error": one_line(error), "warnings": warnings[:100]}
    except Exception as error:  # A fault of ours would come back on every delivery.
        return {"status": Exit.FAILED, "error": f"{type(error).__name__}: {error}", "warnings": warnings[:100]}
    warnings += [f"failed: {each}: {reason}" for each, reason in list(report.failures.items())[:5]]
    result = {"status": report.status, "error": report.error, "warnings": warnings[:100], "run": to_json(report.run)}
    return result | {"signalled": (report.error or "").startswith("stopped by SIG")}
