"""The only verdict: compares an answer with the hash that Redis gives for its URL."""

from dataclasses import replace

from harvester.changes.compare import Verdict, compare
from harvester.harvest.observation import Observation
from pipelines.base import Pipeline


class DetectChange(Pipeline):
    async def process(self, item: Observation) -> Observation:
        if item.received is None:
            return replace(item, verdict=Verdict.FAILED)
        held = await self.harvest.hashes.get(item.url)
        answer = replace(item.received.answer, status=404) if item.soft_gone else item.received.answer
        verdict = compare(held, answer, equivalent=item.equivalent)
        is_restored = verdict is Verdict.UNCHANGED and item.url in self.harvest.captures.lost
        return replace(item, held=held, verdict=Verdict.RESTORED if is_restored else verdict)
