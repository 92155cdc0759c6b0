"""The only verdict: compares an answer with the hash that Redis gives for its URL."""

from dataclasses import replace

from harvester.changes.compare import GONE, Answer, Held, Verdict, differs, has_the_body
from harvester.harvest.observation import Observation
from pipelines.base import Pipeline


class DetectChange(Pipeline):
    async def process(self, item: Observation) -> Observation:
        if item.received is None:
            return replace(item, verdict=Verdict.FAILED)
        held = await self.harvest.hashes.get(item.url)
        answer = replace(item.received.answer, status=404) if item.soft_gone else item.received.answer
        verdict = verdict_on(held, answer, equivalent=item.equivalent)
        is_restored = verdict is Verdict.UNCHANGED and item.url in self.harvest.captures.lost
        return replace(item, held=held, verdict=Verdict.RESTORED if is_restored else verdict)


def verdict_on(held: Held | None, answer: Answer, *, equivalent: bool = False) -> Verdict:
    """`answer` has passed `unusable`. `equivalent`: its bytes differ from those held only in noise."""
    if answer.status in GONE:
        return Verdict.DELETED if held else Verdict.ABSENT
    if held is None:
        return Verdict.ADDED
    if answer.status == 304:
        return Verdict.NOT_MODIFIED
    if differs(held, answer):
        return Verdict.EQUIVALENT if equivalent else Verdict.MODIFIED
    return Verdict.UNCHANGED if has_the_body(held, answer) else Verdict.EQUIVALENT
