"""Checks a sample of the assets that cannot well change alone, and all of them if one has."""

from collections import Counter
from dataclasses import dataclass
from heapq import nsmallest
from zlib import crc32

from harvester.archive.records import Notes
from harvester.changes.audit import sample_size
from harvester.harvest.ledger import Known, Ledger, Shelf
from harvester.harvest.observation import Observation

_UNFINISHED = "unfinished_asset_audit"


@dataclass(eq=False)
class AssetAudit:
    ledger: Ledger
    evidence: Counter[str]

    def __post_init__(self) -> None:
        self._sampled: set[int] | None = None

    def saw(self, known: Known, before: Notes, observation: Observation) -> None:
        if self._sampled and known.id in self._sampled and observation.verdict and not observation.problem:
            self.evidence.update(assets_sampled=1, assets_sampled_falsely=observation.verdict.is_change)
            if observation.verdict.is_change:
                self.ledger.note_site(_UNFINISHED, True)

    def next_round(self) -> list[int]:
        """The ids of those to ask for."""
        left = self.ledger.on(Shelf.STEADY).briefs() if self.ledger.count_on(Shelf.STEADY) else ()
        if self.ledger.site(_UNFINISHED):
            if not (ids := [each.id for each in left]):
                self._sampled = self._sampled or set()
                self.ledger.note_site(_UNFINISHED, None)
            return ids
        if self._sampled is not None:
            return []
        size = sample_size(self.ledger.count_on(Shelf.STEADY), stirred=False)
        ids = [
            each.id
            for each in nsmallest(size, left, key=lambda each: (each.confirmed_before, crc32(each.url.encode())))
        ]
        self._sampled = set(ids)
        return ids
