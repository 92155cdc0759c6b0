"""Where the work on a batch is done: on this machine's cores, or on Spark."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from functools import cached_property, partial
from pickle import PicklingError
from typing import Any, Protocol, TypeVar

from harvester.errors import HarvesterError, UsageError, require

_In = TypeVar("_In")
_Out = TypeVar("_Out")

# Starting processes takes about this long, so a job that is done by then never does.
_ALONE_SECONDS = 0.25
_FIRST_TASKS = 16
_WATCH_SECONDS = 0.5


class Engine(Protocol):
    batch: int
    """How many items to hand over at once."""
    window: int
    """How many batches to have under way."""

    def start(self, function: Callable[[Sequence[_In]], list[_Out]], tasks: Sequence[_In]) -> Callable[[], list[_Out]]:
        """What it returns waits for the results."""

    def close(self) -> None: ...


def engine_for(name: str, workers: int | None, master: str | None) -> Engine:
    if name not in ("local", "spark"):
        raise UsageError("the engine must be local or spark")
    if master and name != "spark":
        raise UsageError("a master is for the engine spark")
    if workers is not None and workers < 1:
        raise UsageError("there must be at least one worker")
    return Spark(master, workers) if name == "spark" else Local(workers)


class Local:
    batch = 250

    def __init__(self, workers: int | None = None, *, eager: bool = False) -> None:
        self._asked, self._alone = workers, _ALONE_SECONDS * eager
        self.window = 2 * (workers or os.cpu_count() or 1) + 2

    @cached_property
    def _workers(self) -> int:
        from loky import cpu_count

        return self._asked or int(cpu_count())

    @cached_property
    def _pool(self) -> Any:
        # Unlike the standard pool, it can send a lambda, and does not run the user's script again in each process.
        from loky import ProcessPoolExecutor

        return ProcessPoolExecutor(self._workers, initializer=_end_with, initargs=(os.getpid(),))

    def start(self, function: Callable[[Sequence[_In]], list[_Out]], tasks: Sequence[_In]) -> Callable[[], list[_Out]]:
        done: list[_Out] = []
        while len(done) < len(tasks) and (self._alone < _ALONE_SECONDS or self._workers == 1):
            started = time.monotonic()
            done += function(tasks[len(done) : len(done) + _FIRST_TASKS])
            self._alone += time.monotonic() - started
        if len(done) == len(tasks):
            return lambda: done
        rest = tasks[len(done) :]
        # Smaller parts while the workers are idle, so that a few slow PDFs are shared out too.
        size = -(-len(rest) // self._workers) if len(tasks) < self.batch or done else len(rest)
        futures = [
            _guarded(partial(self._pool.submit, function, rest[at : at + size])) for at in range(0, len(rest), size)
        ]
        return lambda: done + [each for future in futures for each in _guarded(future.result)]

    def close(self) -> None:
        if "_pool" in vars(self):
            self._pool.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """A parent that is killed cannot dismiss its workers."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _guarded(step: Callable[[], _Out]) -> _Out:
    try:
        return step()
    except PicklingError:
        raise UsageError("an enrichment cannot be sent to another process; use one worker") from None
    except BrokenExecutor as error:
        raise HarvesterError(f"a worker process died: {str(error).splitlines()[0]}") from None


class Spark:
    """The driver selects, keeps the cache and filters. Workers get offsets, and read the WARCs themselves."""

    batch, window = 5000, 3

    def __init__(self, master: str | None, workers: int | None) -> None:
        require("pyspark", "spark", "the engine spark")
        if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
            raise HarvesterError("the engine spark needs Java 17 or later: apt install default-jre-headless")
        self._master, self._is_ours = master or f"local[{workers or '*'}]", False
        self._jobs = ThreadPoolExecutor(self.window)

    @cached_property
    def _context(self) -> Any:
        from pyspark import SparkConf, SparkContext
        from pyspark.sql import SparkSession

        if session := SparkSession.getActiveSession():
            return session.sparkContext
        settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
        if self._master.startswith("local"):
            settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        try:
            context = SparkContext(self._master, "Harvester", conf=SparkConf().setAll(list(settings.items())))
        except Exception as error:  # Java's errors have no common class here.
            raise HarvesterError(f"Spark did not start on {self._master}: {_cause(error)}") from None
        self._is_ours = True
        return context

    def start(self, function: Callable[[Sequence[_In]], list[_Out]], tasks: Sequence[_In]) -> Callable[[], list[_Out]]:
        parts = self._context.parallelize(tasks, min(len(tasks), self._context.defaultParallelism))
        job: Future[list[_Out]] = self._jobs.submit(parts.mapPartitions(lambda part: function(list(part))).collect)

        def results() -> list[_Out]:
            try:
                return job.result()
            except Exception as error:
                raise HarvesterError(f"the Spark job failed: {_cause(error)}") from None

        return results

    def close(self) -> None:
        if self._is_ours:
            self._context.stop()
        self._jobs.shutdown(cancel_futures=True)


def _cause(error: Exception) -> str:
    lines = [line.strip(" :") for line in str(error).splitlines() if line.strip()] or [type(error).__name__]
    return next((line for line in reversed(lines) if "Error: " in line), lines[:2][-1])[:300]
