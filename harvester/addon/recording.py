"""One run of someone else's spider, from its first answer to its commit."""

import pickle
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile

from scrapy import Request
from scrapy.http import Response

from harvester.addon.inspecting import inspected, role_of
from harvester.addon.rebuilding import Rebuilder
from harvester.archive.layout import Layout
from harvester.archive.lock import writer_lock
from harvester.archive.records import How, Notes
from harvester.config.settings import Settings
from harvester.families import Excludes
from harvester.harvest.observation import Observation, Problem
from harvester.harvest.open_run import OpenRun
from harvester.harvest.outcome import commit
from harvester.harvest.progress import Progress, Report, Warn
from harvester.harvest.sealing import seal_after_run
from harvester.harvest.session import open_run
from harvester.harvest.setup import saved_settings, settings_for
from harvester.reports.after_run import tell, tell_failure
from pipelines.detect import DetectChange
from pipelines.log import WriteLog
from pipelines.warc import WriteWarc

# The keys of harvester.toml that hold here. How the site is asked is the spider's affair.
_OF_THE_VERDICT = ("seeds", "exclude", "keep_noise", "learn_noise", "noise", "detect_impostors", "platform", "profile")
_KEYS = (
    *_OF_THE_VERDICT,
    "limits",
    "redis",
    "alarm_",
    "watch_",
    "notify",
    "feed",
    "metrics",
    "report",
    "copies",
    "copy_",
)
# Whatever the spider asks for belongs to its site.
_EVERYTHING = ("http://*", "https://*")


class Recording:
    """A URL gets one observation in a run: its first answer with a body, or else its last word.

    So a retry mends a failure, and a redirect by way of a login or a cookie is no version of the page.
    """

    def __init__(self, layout: Layout, spider: str, warn: Warn, *, obeys_robots: bool) -> None:
        layout.require_usable()
        self._saved = saved_settings(layout)
        if layout.exists():
            with writer_lock(layout):  # The run opens at its first answer, which is late to hear of another writer.
                pass
        self._layout, self._spider, self._warn = layout, spider, warn
        self._robots = "obey" if obeys_robots else "ignore"
        self._stack = AsyncExitStack()
        self._run: OpenRun | None = None
        self._rebuilder = Rebuilder(self._saved.limits.page_size)
        self._excluded = Excludes(self._saved.exclude)
        self._told_of_echo = False
        self.seed: str | None = None

    async def answer(self, url: str, request: Request, response: Response) -> None:
        run = self._run or await self._open(url)
        run.tally.progress.requests += 1
        if await self._is_open(run, url):
            exchange = self._rebuilder.exchange(url, run.run.clock.now(), request, response)
            if "body" in exchange.removed and not self._told_of_echo:
                self._told_of_echo = True
                self._warn(f'{url} repeats a secret; there and elsewhere it is stored as "withheld"')
            observation = inspected(run.settings, run.captures, exchange, await run.hashes.get(url), request, response)
            if observation.has_body:
                await self._log(run, observation)
            else:
                self._waiting.put(observation)

    async def miss(self, url: str, problem: Problem) -> None:
        run = self._run or await self._open(url)
        run.tally.progress.requests += problem.how is How.FAILED
        if await self._is_open(run, url):
            self._waiting.put(Observation(url, run.run.clock.now(), problem=problem))

    async def commit(self, reason: str) -> Report | None:
        if (run := self._run) is None:
            self._warn("the spider asked for nothing that can be archived, so there is no run")
            return None
        for observation in self._waiting:
            await self._log(run, observation)
        if reason != "finished":
            run.stop.request(reason, by_signal=reason == "shutdown")
        run.tally.account_for_the_rest()
        report = await commit(run)
        await self._stack.aclose()
        seal_after_run(self._layout, self._warn, {})
        tell(self._layout, run.settings, report, self._warn)
        return report

    async def abandon(self, error: Exception) -> None:
        """The next writer recovers the finished work."""
        with suppress(Exception):  # What goes wrong now follows from `error`.
            await self._stack.__aexit__(type(error), error, error.__traceback__)
        if self._run:
            tell_failure(self._run.settings, error, self._warn)

    async def _open(self, url: str) -> OpenRun:
        given = {"seeds": (seeds := self._saved.seeds or (self.seed or url,))}
        kept = {name: each for name, each in vars(settings_for(self._layout, given)).items() if name.startswith(_KEYS)}
        settings = Settings(**kept, include=_EVERYTHING)
        described = {name: each for name, each in settings.public().items() if name in (*_OF_THE_VERDICT, "include")}
        # Readers then judge by each request whether its answer is public.
        described |= {"addon": self._spider, "robots": self._robots, "authenticated": "unknown"}
        run = await self._stack.enter_async_context(
            open_run(self._layout, settings, given, Progress(), self._warn, described=described)
        )
        run.ledger.note_site("seeds", list(dict.fromkeys([*run.ledger.site("seeds", []), *seeds])))
        self._pipelines = DetectChange(run), WriteWarc(run), WriteLog(run)
        self._waiting = _Waiting(run.run.folder)
        self._stack.callback(self._waiting.close)
        self._run = run
        return run

    async def _is_open(self, run: OpenRun, url: str) -> bool:
        """Whether an answer for it is still wanted."""
        if (known := run.ledger.get(url)) and known.settled:
            return False
        is_erased = any(order.names(url) for order in run.captures.erasures)
        if is_erased or self._excluded.match(url):
            problem = Problem("it was erased from the archive" if is_erased else "it matches exclude", How.EXCLUDED)
            await self._log(run, Observation(url, run.run.clock.now(), problem=problem))
            return False
        return True

    async def _log(self, run: OpenRun, observation: Observation) -> None:
        known = run.ledger.get(observation.url) or run.ledger.add(observation.url, Notes(role_of(observation)))
        if not known.settled:
            for pipeline in self._pipelines:
                await pipeline.process(observation)
        observation.close()


class _Waiting:
    """Redirects, deletions and failures, which a later answer may overrule. On disk, since all may be such."""

    def __init__(self, folder: Path) -> None:
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        self._places: dict[str, tuple[int, int]] = {}

    def put(self, observation: Observation) -> None:
        """An answer outranks a failure, and that a URL's being ruled out."""
        rank = 2 if observation.problem is None else int(observation.problem.how is How.FAILED)
        if rank >= self._places.get(observation.url, (0, 0))[0]:
            self._places[observation.url] = rank, self._file.seek(0, 2)
            pickle.dump(observation, self._file)

    def __iter__(self) -> Iterator[Observation]:
        for _, offset in self._places.values():
            self._file.seek(offset)
            yield pickle.load(self._file)

    def close(self) -> None:
        self._file.close()
