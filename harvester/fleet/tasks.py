"""The Celery application, and its two tasks."""

from pathlib import Path
from typing import Any

import redis
from celery import Celery, Task

from harvester.api import Archive
from harvester.archive.views import to_json
from harvester.errors import Exit, HarvesterError, one_line
from harvester.fleet.jobs import Job

HARVEST, ASSIST = "harvester.harvest", "harvester.assist"


def fleet_at(url: str, visibility_timeout: float = 3600) -> Celery:
    app = Celery("harvester", broker=url.replace("unix://", "redis+socket://", 1), set_as_current=False)
    app.conf.update(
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

    def harvest(task: Task, name: str, path: str, given: dict[str, Any], lease: float) -> None:
        with redis.from_url(url) as client:
            if not _is_settled(app, url, Job(client, name), Path(path), given, lease):
                # Coming back is what takes the job over if the copy that is running dies.
                raise task.retry(countdown=min(lease, visibility_timeout / 2))

    def assist(folder: str) -> None:
        from spiders.crew import worker

        worker.assist(Path(folder), url)

    app.task(name=HARVEST, bind=True, max_retries=None, shared=False)(harvest)
    app.task(name=ASSIST, shared=False)(assist)
    return app


def _is_settled(app: Celery, url: str, job: Job, path: Path, given: dict[str, Any], lease: float) -> bool:
    if job.result():
        return True
    is_repeat = job.was_begun()
    with job.claimed(lease) as is_ours:
        if not is_ours or job.result():
            return is_ours
        result = _harvest(app, url, path, given)
        # The lock of a machine that died outlasts it by a little. A harvest that a signal ended is taken up elsewhere.
        if (is_repeat and result["status"] == Exit.BUSY) or result.pop("signalled", False):
            return False
        job.finish(result)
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
        report = archive.crawl(*given.get("seeds", ()), redis=url, summon=summon, **settings)
    except (HarvesterError, OSError) as error:
        return {"status": getattr(error, "status", Exit.FAILED), "error": one_line(error), "warnings": warnings[:100]}
    except Exception as error:  # A fault of ours would come back on every delivery.
        return {"status": Exit.FAILED, "error": f"{type(error).__name__}: {error}", "warnings": warnings[:100]}
    warnings += [f"failed: {each}: {reason}" for each, reason in list(report.failures.items())[:5]]
    result = {"status": report.status, "error": report.error, "warnings": warnings[:100], "run": to_json(report.run)}
    return result | {"signalled": (report.error or "").startswith("stopped by SIG")}
