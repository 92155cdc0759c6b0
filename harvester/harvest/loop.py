"""The event loop of a harvest, and what is kept off it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

_Result = TypeVar("_Result")

# Work on a body above this size leaves the event loop, or other requests would time out behind it.
_LARGE = 4 << 20


def run_loop(main: Coroutine[Any, Any, _Result]) -> _Result:
    try:
        from uvloop import new_event_loop
    except ImportError:
        return asyncio.run(main)
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        return runner.run(main)


async def sized(size: int, work: Callable[[], _Result]) -> _Result:
    return await asyncio.to_thread(work) if size > _LARGE else work()
