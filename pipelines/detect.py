"""The only verdict: compares an answer with the hash that Redis gives for its URL."""

from dataclasses import replace

from harvester.changes.compare import GONE, Answer, Held, Verdict, differs, has_the_body
from harvester.harvest.observation import Observation, Problem
from pipelines.base import Pipeline


class DetectChange(Pipeline):
    async def process(self, item: Observation) -> None:
        sha256 = item.received.digests.sha256 if item.received else None
        if any(order.covers_twin(item.url, sha256) for order in self.harvest.captures.erasures):
            item.close()
            # A failure, so that the version which is held is not taken to stand.
            item.received, item.problem = None, Problem("it answers with a body that was erased from the archive")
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
