"""The only verdict: compares an answer with the hash that Redis gives for its URL."""

from dataclasses import replace

from harvester.changes.compare import GONE, Answer, Held, Verdict, differs, has_the_body
from harvester.harvest.observation import Observation
from pipelines.base import Pipeline


class DetectChange(Pipeline):
    async def process(self, item: Observation) -> None:
        if item.received is None:
            item.verdict = Verdict.FAILED
            return
        item.held = await self.harvest.hashes.get(item.url)
        answer = replace(item.received.answer, status=404) if item.soft_gone else item.received.answer
        item.verdict = verdict_on(item.held, answer, equivalent=item.equivalent)
        if item.verdict is Verdict.UNCHANGED and item.url in self.harvest.captures.lost:
            item.verdict = Verdict.RESTORED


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
