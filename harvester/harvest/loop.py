"""The event loop of a harvest, and what is kept off it."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

_Result = TypeVar("_Result")

# Work on a body above this size leaves the event loop, or other requests would time out behind it.
_LARGE = 4 << 20
_BEAT_SECONDS = 0.5

last_turn = 0.0
"""When an event loop of this process was last seen to turn."""


def run_loop(main: Coroutine[Any, Any, _Result]) -> _Result:
    try:
        from uvloop import new_event_loop
    except ImportError:
        return _run(main, None)
    return _run(main, new_event_loop)


def _run(main: Coroutine[Any, Any, _Result], factory: Callable[[], asyncio.AbstractEventLoop] | None) -> _Result:
    with asyncio.Runner(loop_factory=factory) as runner:
        _beat(runner.get_loop())
        return runner.run(main)


def _beat(loop: asyncio.AbstractEventLoop) -> None:
    global last_turn
    last_turn = time.monotonic()
    loop.call_later(_BEAT_SECONDS, _beat, loop)


async def sized(size: int, work: Callable[[], _Result]) -> _Result:
    return await asyncio.to_thread(work) if size > _LARGE else work()
