"""Errors whose message is meant for the user, each with its exit status."""

import warnings
from collections.abc import Iterable
from enum import IntEnum
from importlib.util import find_spec
from pathlib import Path


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    PARTIAL = 3
    ALARM = 4
    BUSY = 5


def worst(statuses: Iterable[int]) -> Exit:
    order = (Exit.USAGE, Exit.FAILED, Exit.BUSY, Exit.ALARM, Exit.PARTIAL, Exit.DONE)
    return min(map(Exit, statuses), key=order.index, default=Exit.DONE)


class HarvesterError(Exception):
    status = Exit.FAILED


class UsageError(HarvesterError):
    """A wrong argument or setting."""

    status = Exit.USAGE


class NotHeldError(HarvesterError):
    """The archive holds no such capture at that time."""


class UnknownError(UsageError):
    """There is no such site, account or job; or none that this user may know of."""


class ForbiddenError(HarvesterError):
    """The user's role does not allow it."""


class DamageError(HarvesterError):
    """A file of the archive is not what the log says."""

    def __init__(self, message: str, path: Path | None = None) -> None:
        super().__init__(message)
        self.path = path


class PrunedError(NotHeldError, DamageError):
    """A prune removed those bytes. Whatever can do without a damaged body can do without them."""


class BusyError(HarvesterError):
    """Another writer holds the archive."""

    status = Exit.BUSY


class HarvesterWarning(UserWarning):
    pass


def python_warning(message: str) -> None:
    warnings.warn(message, HarvesterWarning, stacklevel=2)


class Remark(str):
    """A warning that only informs. `--quiet` drops it."""


def one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__


def how_to_install(extra: str) -> str:
    return f'pip install ".[{extra}]" in the checkout'


def require(module: str, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise HarvesterError(f'{purpose} needs the extra "{extra}": {how_to_install(extra)}')
