"""The order of a harvest's work, once the seeds and sitemaps are read."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from harvester.harvest.stop import Stop
from spiders.plan.asset_audit import AssetAudit
from spiders.plan.frontier import Frontier
from spiders.plan.links.reading import Links
from spiders.plan.page_audit import PageAudit
from spiders.plan.planner import Planner
from spiders.plan.schedule import Schedule
from spiders.visitor import Visitor


@dataclass(frozen=True)
class Rounds:
    stop: Stop
    frontier: Frontier
    schedule: Schedule
    planner: Planner
    visitor: Visitor
    links: Links
    page_audit: PageAudit
    asset_audit: AssetAudit
    render: Callable[[], Awaitable[bool]] | None

    async def run(self) -> None:
        self.planner.release()
        await self._exhaust()
        self.page_audit.finish()
        if self.schedule.spend_the_budget():
            await self._exhaust()

    async def run_patch(self) -> None:
        """There are no pages to audit."""
        await self._drain()
        while (
            await self.visitor.judge_suspects()
            or self.schedule.send_again(self.visitor.renewal.take_back())
            or (self.render and await self.render())
        ):
            await self._drain()

    async def _exhaust(self) -> None:
        """Each step can give the frontier more to do, and is taken only when those before it have nothing."""
        schedule, visitor = self.schedule, self.visitor
        while True:
            await self._drain()
            if not (
                await self.links.take_unread()
                or schedule.send_again(visitor.validators.take_back())
                or schedule.send(self.page_audit.next_round(visitor.suspects))
                or await visitor.judge_suspects()
                or self.planner.plan_what_is_due()
                or schedule.send(self.asset_audit.next_round())
                or schedule.send_again(visitor.renewal.take_back())
                or schedule.send_the_rest()
                or await self._try_the_doubtful()
                or (self.render and await self.render())
                or schedule.send_occasional()
            ):
                return

    async def _drain(self) -> None:
        await self.frontier.drain()
        if self.stop.is_gentle or self.frontier.limit:
            await self.visitor.judge_suspects()
        if self.frontier.limit:
            self.stop.request(self.frontier.limit)
        self.stop.check()

    async def _try_the_doubtful(self) -> bool:
        tried = False
        while self.schedule.send_doubtful():
            tried = True
            await self._drain()
            await self.visitor.judge_suspects()
        return tried
