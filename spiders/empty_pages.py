"""Says, once for an archive, that its pages are empty without scripts."""

from dataclasses import dataclass

from harvester.archive.records import Notes, Role
from harvester.blank import is_blank
from harvester.content.text import HTML
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Observation
from harvester.harvest.progress import Warn

TOLD = "told_of_empty_pages"
_SMALL, _LARGEST = 8_000, 2_000_000
_FIRST, _ONE_IN = 20, 50


@dataclass(eq=False)
class EmptyPages:
    """Such a page is nearly always small. Of larger ones, which would have to be inflated again, it takes a sample."""

    ledger: Ledger
    warn: Warn
    _large: int = 0
    _is_told: bool = False

    def saw(self, known: Known, before: Notes, observation: Observation) -> None:
        entry, received = observation.entry, observation.received
        if self._is_told or not (entry and received) or entry.mime not in HTML or entry.size > _LARGEST:
            return
        if entry.size > _SMALL:
            self._large += 1
            if self._large > _FIRST and self._large % _ONE_IN:
                return
        is_page = known.notes.role == Role.PAGE and entry.status == 200 and entry.kind != "deleted"
        if is_page and is_blank(b"".join(received.exchange.decoded())):
            self._is_told = True
            self.ledger.note_site(TOLD, True)
            self.warn(
                f"{known.url} is empty without scripts, as other pages may be;"
                " crawl with --render to capture what scripts load and show"
            )
