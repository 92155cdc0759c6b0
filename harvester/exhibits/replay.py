"""The captures of an exhibit, as a selection for its WACZ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.sightings import Hole
from harvester.exchange.selection import Request, Selection
from harvester.exhibits.panels import Panel


@dataclass(frozen=True)
class _Request(Request):
    def __str__(self) -> str:
        return "The captures of an exhibit, with the files that they show; this is not a whole site or history"


class Exhibited(Selection):
    def __init__(self, reader: Reader, panels: Sequence[Panel], rows: Sequence[Row]) -> None:
        times = [panel.view.at for panel in panels]
        super().__init__(reader, _Request(max(times), min(times)))
        self._panels, self._rows, self._urls = panels, rows, {row.entry.url for row in rows}

    def __iter__(self) -> Iterator[Row]:
        return iter(sorted(self._rows, key=lambda row: (row.entry.time, row.entry.n)))

    def covers(self, url: str) -> bool:
        """A rendering is in no proof, so it goes in only for the answers without which its page does not replay."""
        return any(panel.embeds.answered and panel.view.row.entry.url == url for panel in self._panels)

    def could_cover(self, url: str) -> bool:
        return False

    def may_name(self, url: str) -> bool:
        return url in self._urls

    def holes(self) -> Iterator[Hole]:
        return iter(())

    def absent(self) -> dict[str, str]:
        return {url: reason for panel in self._panels for url, reason in panel.embeds.missing.items()}
