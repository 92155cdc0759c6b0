"""Compares an answer with the hash that Redis holds for its URL."""

from harvester.changes.compare import Answer, Verdict, compare
from harvester.harvest.observation import Observation
from pipelines.base import Pipeline


class DetectChange(Pipeline):
    async def process_item(self, item: Observation) -> Observation:
        received = item.received
        if received is None:
            item.verdict = Verdict.FAILED
            return item
        answer = Answer(received.status, received.exchange.head.mime, received.location, received.digests.xxh3)
        item.verdict = compare(item.held, answer)
        if item.verdict is Verdict.MODIFIED and item.equivalent:
            item.verdict = Verdict.EQUIVALENT
        return item
