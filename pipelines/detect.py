"""Compares an answer with the hash that Redis holds for its URL."""

from dataclasses import replace

from harvester.changes.compare import Verdict, compare
from harvester.harvest.observation import Observation
from pipelines.base import Pipeline


class DetectChange(Pipeline):
    async def process_item(self, item: Observation) -> Observation:
        received = item.received
        if received is None:
            item.verdict = Verdict.FAILED
            return item
        answer = replace(received.answer, status=404) if item.soft_gone else received.answer
        item.verdict = compare(item.held, answer)
        if item.verdict is Verdict.MODIFIED and item.equivalent:
            item.verdict = Verdict.EQUIVALENT
        elif item.verdict is Verdict.UNCHANGED and item.url in self.harvest.ledger.lost:
            item.verdict = Verdict.RESTORED
        return item
