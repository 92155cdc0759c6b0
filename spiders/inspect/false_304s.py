"""The servers that have answered 304 for what had changed. Each is distrusted for `max_age`."""

from datetime import datetime

from harvester.harvest.ledger import Ledger
from harvester.harvest.progress import Warn
from harvester.times import stamp
from harvester.urls import origin_of

_NOTE = "false_304"


class False304s:
    def __init__(self, ledger: Ledger, now: datetime, max_age: float, warn: Warn) -> None:
        self._ledger, self._now, self._warn = ledger, now, warn
        caught = ((origin, datetime.fromisoformat(time)) for origin, time in ledger.site(_NOTE, {}).items())
        self.origins = {origin for origin, time in caught if (now - time).total_seconds() < max_age}

    def __contains__(self, url: str) -> bool:
        return bool(self.origins) and origin_of(url) in self.origins

    def add(self, url: str) -> None:
        origin = origin_of(url)
        self._ledger.note_site(_NOTE, self._ledger.site(_NOTE, {}) | {origin: stamp(self._now)})
        if origin not in self.origins:
            self.origins.add(origin)
            self._warn(f"{origin} answers 304 for {url}, which has changed; fetching without conditions")
