"""A form that is refused comes back with its reason, and with all that was typed."""

from collections.abc import Callable

from starlette.responses import Response

from harvester.console.call import Call
from harvester.console.refusals import message_of, status_of
from harvester.errors import BusyError, ForbiddenError, NotHeldError, UsageError


def or_again(call: Call, act: Callable[[], Response], screen: Callable[..., Response]) -> Response:
    """`screen` takes the status and the error."""
    try:
        return act()
    except (UsageError, ForbiddenError, BusyError, NotHeldError) as error:
        return screen(status_of(error), message_of(call, error))
