"""A host's pace, kept together with the other harvests that name the same `shared_pace`."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress

from harvester.config.settings import Settings
from harvester.errors import HarvesterError, Remark
from harvester.harvest.progress import Warn
from harvester.harvest.stop import Stop
from spiders.fetch.failure import FetchError
from spiders.fetch.pace import DEFAULT_CONCURRENCY, TOO_LONG_A_PAUSE, Pace, Paces
from spiders.fetch.pace_file import Field, HostRecord, PaceFile

_POLL_SECONDS = 0.01
_PULSE_SECONDS = 1.0
_FROZEN_SECONDS = 30.0
_ADAPTED_SECONDS = 60.0
# One absurd Retry-After must not shut a host off for good.
_LONGEST_PAUSE = 86400.0


class _AbandonedError(Exception):
    """The locks that were waited for no longer count."""


class SharedPace(Pace):
    """Its locks are the place next in line, the turnstile, and one for each connection.

    Only the holder of the turnstile takes a connection and starts. To come back it has to get in line, so it cannot
    overtake a harvest that waits.
    """

    def __init__(self, settings: Settings, stop: Stop, warn: Warn, file: PaceFile, site: str) -> None:
        super().__init__(settings.concurrency, settings.delay, stop)
        self._settings, self._warn, self._file, self._site = settings, warn, file, site
        self._record = HostRecord(file, site)
        self._in_line = asyncio.Lock()
        self._held: set[range] = set()
        self._has_told = False

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with super().turn():
            with ExitStack() as request:
                async with self._in_line:
                    await self._start(request)
                request.callback(asyncio.create_task(self._pulse()).cancel)
                request.callback(lambda: self._record.set(Field.ENDED, self.crawl_delay))
                yield

    async def _start(self, request: ExitStack) -> None:
        while True:
            await self._sit_out_a_pause()
            locks = self._record.locks()
            with suppress(_AbandonedError), ExitStack() as turnstile, ExitStack() as connection:
                with self._holding(await self._take(locks, [locks[:1]])):
                    turnstile.enter_context(self._holding(await self._take(locks, [locks[1:2]])))
                slots = locks[2 : 2 + (self._settings.concurrency or DEFAULT_CONCURRENCY)]
                choices = [locks[2:]] if self.crawl_delay else [range(each, each + 1) for each in slots]
                connection.enter_context(self._holding(await self._take(locks, choices)))
                while (wait := self._left()) > 0:
                    self._record.set(Field.PULSE)
                    await self._sleep(min(wait, _PULSE_SECONDS))
                if locks == self._record.locks():
                    self._record.set(Field.STARTED, self._delay)
                    self._record.set(Field.PULSE)
                    request.push(connection.pop_all())
                    return

    async def _take(self, locks: range, choices: list[range]) -> range:
        """The first of them to come free."""
        began = time.monotonic()
        while locks == self._record.locks():
            for each in choices:
                # The kernel would grant what we hold ourselves.
                if not any(each.start in own or own.start in each for own in self._held) and self._file.lock(each):
                    return each
            if min(time.monotonic() - began, self._record.get(Field.PULSE).age) > _FROZEN_SECONDS:
                self._warn(Remark(f"another harvest of {self._site} seems frozen, and is no longer waited for"))
                self._record.abandon_locks()
            await self._sleep(_POLL_SECONDS * (0.5 + random.random()))
        raise _AbandonedError

    @contextmanager
    def _holding(self, locks: range) -> Iterator[None]:
        self._held.add(locks)
        try:
            yield
        finally:
            self._held.remove(locks)
            self._file.lock(locks, release=True)

    async def _pulse(self) -> None:
        try:
            while True:
                await asyncio.sleep(_PULSE_SECONDS)
                self._record.set(Field.PULSE)
        except HarvesterError as error:
            self._stop.abort(error)

    async def _sit_out_a_pause(self) -> None:
        while (wait := self._pause_left()) > 0:
            if not self._has_told and not self.is_paused:
                self._has_told = True
                self._warn(
                    Remark(f"{self._site} asked another harvest for a pause (Retry-After); waiting {wait:,.0f} s")
                )
            await self._sleep(min(wait, _PULSE_SECONDS))

    def _pause_left(self) -> float:
        if (wait := self._record.get(Field.PAUSE).left()) > self._settings.limits.retry_after:
            self.given_up = TOO_LONG_A_PAUSE
            raise FetchError(self.given_up)
        return wait

    def _left(self) -> float:
        """Between two harvests' requests, the slower one's pace holds."""
        self._adopt_the_delay()
        started, ended = self._record.get(Field.STARTED), self._record.get(Field.ENDED)
        # A request whose process was killed has no end on record.
        rest = max(ended.left(self.crawl_delay), self.crawl_delay - started.age)
        return max(started.left(self._delay), rest, self._pause_left())

    async def _sleep(self, seconds: float) -> None:
        await self._stop.sleep(seconds)
        if self.given_up:
            raise FetchError(self.given_up)

    def _adopt_the_delay(self) -> None:
        if self._adapts and (adapted := self._record.get(Field.ADAPTED)).age < _ADAPTED_SECONDS:
            self._delay = adapted.value

    def _share_the_delay(self) -> None:
        if self._adapts:
            self._record.set(Field.ADAPTED, self._delay)

    def answered(self, seconds: float, *, struggling: bool) -> None:
        self._adopt_the_delay()
        super().answered(seconds, struggling=struggling)
        self._share_the_delay()

    def recover(self) -> None:
        super().recover()
        self._share_the_delay()

    def pause(self, seconds: float) -> None:
        super().pause(seconds)
        self._share_a_pause(seconds)

    def give_up(self, seconds: float) -> None:
        super().give_up(seconds)
        self._share_a_pause(seconds)

    def _share_a_pause(self, seconds: float) -> None:
        if (seconds := min(seconds, _LONGEST_PAUSE)) > self._record.get(Field.PAUSE).left():
            self._record.set(Field.PAUSE, seconds)


class SharedPaces(Paces):
    def __init__(self, settings: Settings, stop: Stop, warn: Warn, path: str) -> None:
        super().__init__(settings, stop)
        self._warn, self._file = warn, PaceFile(path)

    def _new(self, site: str) -> Pace:
        return SharedPace(self._settings, self._stop, self._warn, self._file, site)

    def close(self) -> None:
        self._file.close()
