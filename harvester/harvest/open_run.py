"""The parts of a run under way. Only wiring reads this: a component is given the parts that it uses."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

from harvester.archive.layout import Layout
from harvester.archive.run import RunWriter
from harvester.changes.hashes import Hashes
from harvester.config.secrets import Credentials
from harvester.config.settings import Settings
from harvester.harvest.captures import Captures
from harvester.harvest.held import HeldHashes
from harvester.harvest.ledger import Ledger
from harvester.harvest.patch import Patch
from harvester.harvest.platform import Platform
from harvester.harvest.progress import Warn
from harvester.harvest.scope import Scope
from harvester.harvest.stop import Stop
from harvester.harvest.tally import Tally

Summon = Callable[[Path, int], None]
"""Asks a fleet for so many workers for the run in that folder."""


@dataclass(frozen=True, eq=False)
class OpenRun:
    layout: Layout
    settings: Settings
    credentials: Credentials
    run: RunWriter
    ledger: Ledger
    captures: Captures
    redis: Hashes
    hashes: HeldHashes
    scope: Scope
    platform: Platform
    tally: Tally
    warn: Warn
    summon: Summon | None = None
    patch: Patch | None = None
    """For a run that takes only what replay lacked."""
    stop: Stop = field(default_factory=Stop)
    writing: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while the WARC file is written to."""


OPEN_RUNS: WeakKeyDictionary[object, OpenRun] = WeakKeyDictionary()
"""By Scrapy's crawler, which is all that it gives to a pipeline."""
