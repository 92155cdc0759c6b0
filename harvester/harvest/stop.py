"""Ending a run early."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from time import monotonic

_GRACE_SECONDS = 2


class StoppedError(Exception):
    """The run is ending, so the request was not made or not finished."""


class OverdueError(StoppedError):
    """The run should have ended, so the work on a page was broken off."""


class Stop:
    """Asks a run to end early. `error` is set when it cannot even commit."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self.by_signal = self.is_gentle = False
        self.error: BaseException | None = None
        self.listeners: list[Callable[[], None]] = []
        self.has_broken_off = False
        self._event = asyncio.Event()
        self._due: tuple[float, str, bool] | None = None

    def __bool__(self) -> bool:
        return self.reason is not None

    def request(self, reason: str, *, by_signal: bool = False, gently: bool = False) -> None:
        """`gently` lets the requests under way finish."""
        self.is_gentle = gently and (self.is_gentle or not self)
        self.reason = self.reason or reason
        self.by_signal |= by_signal
        self._event.set()
        for listener in () if gently else self.listeners:
            listener()

    def expect(self, reason: str, seconds: float = 0, *, by_signal: bool = False) -> None:
        """Notes a request that is on its way through the event loop, which may be too busy to bring it."""
        due = (monotonic() + seconds + _GRACE_SECONDS, reason, by_signal)
        self._due = min(due, self._due or due)

    @property
    def is_overdue(self) -> bool:
        return self._due is not None and self._due[0] < monotonic()

    def check_overdue(self) -> None:
        if self._due and self.is_overdue:
            self.has_broken_off = True
            self.request(self._due[1], by_signal=self._due[2])
            raise OverdueError

    def abort(self, error: BaseException) -> None:
        self.error = self.error or error
        self.request("an error")

    def check(self) -> None:
        if self:
            raise StoppedError

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._event.wait(), seconds)
        self.check()


Supervisor = Callable[[Stop], AbstractContextManager[object]]
"""Is entered for as long as a run lasts, and may stop it."""
