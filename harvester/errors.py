"""Errors whose message is meant for the user, each with its exit status."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    PARTIAL = 3
    ALARM = 4
    BUSY = 5


class HarvesterError(Exception):
    status = Exit.FAILED


class UsageError(HarvesterError):
    """A wrong argument or setting."""

    status = Exit.USAGE


class NotHeldError(HarvesterError):
    """The archive holds no such capture at that time."""


class DamageError(HarvesterError):
    """A file of the archive is not what the log says."""


class BusyError(HarvesterError):
    """Another writer holds the archive."""

    status = Exit.BUSY
