"""Checks a sample of the assets that cannot well change alone, and all of them if one has."""

from collections.abc import Callable
from heapq import nsmallest
from zlib import crc32

from harvester.archive.records import Notes
from harvester.changes.audit import sample_size
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation

_UNFINISHED = "unfinished_asset_audit"


class AssetAudit:
    def __init__(self, harvest: Harvest, steady: dict[str, Known], ask: Callable[[list[Known]], None]) -> None:
        self._harvest, self._steady, self._ask = harvest, steady, ask
        self._sampled: set[str] | None = None

    def saw(self, known: Known, before: Notes, observation: Observation) -> None:
        if self._sampled and known.url in self._sampled and observation.verdict and not observation.problem:
            self._harvest.evidence.update(assets_sampled=1, assets_sampled_falsely=observation.verdict.is_change)
            if observation.verdict.is_change:
                self._harvest.ledger.note_site(_UNFINISHED, True)

    def next_round(self) -> bool:
        """Returns False when there is nothing to ask for."""
        left = [known for known in self._steady.values() if not (known.planned or known.settled)]
        if not self._harvest.ledger.site(_UNFINISHED):
            size = sample_size(len(left), stirred=False) if self._sampled is None else 0
            left = nsmallest(size, left, key=lambda known: (known.confirmed_before, crc32(known.url.encode())))
            self._sampled = {*(self._sampled or ()), *(known.url for known in left)}
        elif not left:
            self._sampled = self._sampled or set()
            self._harvest.ledger.note_site(_UNFINISHED, None)
        self._ask(left)
        return bool(left)
