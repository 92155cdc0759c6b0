"""The spider. It keeps its own frontier, since it must see each answer's verdict before it follows a link."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from scrapy import Spider
from scrapy.logformatter import LogFormatter

from harvester.archive.records import Notes
from harvester.errors import UsageError
from harvester.harvest.context import Harvest, StoppedError
from harvester.harvest.ledger import Known
from spiders.asset_audit import AssetAudit
from spiders.auditor import Auditor
from spiders.categoriser import Categoriser
from spiders.client import Client
from spiders.connections import Connections
from spiders.discovery import Discovery
from spiders.fetcher import Fetcher
from spiders.frontier import Frontier
from spiders.guard import Guard
from spiders.handler import direct_download
from spiders.hint_sources import HintSources
from spiders.inspect.classify import Classifier
from spiders.links import Links
from spiders.listings import Listings
from spiders.planner import Planner
from spiders.recorder import Recorder
from spiders.robots import Robots
from spiders.schedule import Schedule
from spiders.seeds import learn_platform, visit_seed
from spiders.traps import Traps
from spiders.visitor import Visitor

if TYPE_CHECKING:
    from spiders.crew.client import CrewClient
    from spiders.rendering.renderer import Renderer


class SiteSpider(Spider):
    name = "site"

    def __init__(self, harvest: Harvest | None = None, **arguments: Any) -> None:
        if harvest is None:
            raise UsageError("run this spider with `harvester crawl` or `scrapy crawl site`")
        super().__init__(**arguments)
        self.harvest, settings = harvest, harvest.settings
        connections = Connections(guard := Guard(settings.seeds), settings.ca_file, settings.proxy)
        self.client = Client(connections, settings.limits, harvest.run.folder)
        harvest.stop.listeners.append(self.client.cancel_all)
        self.crew: CrewClient | None = None
        if settings.workers > 1:
            from spiders.crew import client

            self.crew = client.CrewClient(harvest, self.client, guard)

    async def start(self) -> AsyncIterator[Any]:
        """The whole run. Items go straight to the pipelines, since their verdicts are needed before it can go on."""
        harvest = self.harvest
        self._recorder = Recorder(harvest, self.crawler)
        self._robots = Robots(harvest, Fetcher(harvest, direct_download(self.crawler)), self._recorder)
        self._visitor = Visitor(harvest, self._robots, self._recorder)
        self._frontier = Frontier(harvest, self._visitor.visit)
        self._categoriser, self._traps = Categoriser(harvest), Traps(harvest)
        self._classifier = Classifier(harvest, self._categoriser)
        draw = self._visitor.validators.draw
        self._schedule = Schedule(harvest, self._frontier, self._categoriser, draw, self._leave_out)
        self._planner = Planner(harvest, self._schedule, self._categoriser, self._leave_out)
        discovery = Discovery(harvest, self._planner, self._categoriser, self._classifier, self._traps)
        self._renderer: Renderer | None = None
        if harvest.settings.render:
            from spiders.rendering import renderer

            self._renderer = renderer.Renderer(harvest, self._planner, discovery, self._visitor, self._robots)
            self._frontier.visit = self._renderer.resources.visit
        self._links = Links(harvest, discovery)
        self._auditor = Auditor(harvest, self._planner.skipped, self._planner.ask)
        self._asset_audit = AssetAudit(harvest, self._planner.steady, self._planner.ask)
        watchers = (self._visitor.validators, self._auditor, self._asset_audit)
        self._visitor.listeners += [self._links.take_received, *(each.saw for each in watchers)]
        await self._run()
        async for start in super().start():
            yield start

    def _leave_out(self, known: Known) -> bool:
        was_left_out = known.notes.category is not None
        cause = self._categoriser.leave_out(known)
        if cause and not was_left_out:
            self._traps.cut_off(known.url, cause, is_guess=not self._categoriser.is_ruled(known.url))
        return cause is not None

    async def _run(self) -> None:
        try:
            if self.crew:
                await self.crew.start()
            await self._seed()
            await self._crawl()
        except StoppedError:
            pass
        except Exception as error:
            self.harvest.stop.abort(error)
        finally:
            await self._frontier.drain()
            if self._renderer:
                await self._renderer.close()
            if self.crew:
                await self.crew.finish()
            self.client.close()
        if not self.harvest.stop.error:
            with suppress(StoppedError):
                self._classifier.judge_copies()
        self._planner.account_for_the_rest()

    async def _seed(self) -> None:
        harvest, ledger = self.harvest, self.harvest.ledger
        harvest.progress.phase = "reading sitemaps"
        self._planner.adapt_to_noise_rules()
        listings = Listings(harvest, self._robots, self._recorder)
        hops = [hop for seed in harvest.settings.seeds for hop in await visit_seed(seed, harvest, listings)]
        ledger.note_site("roots", dict(harvest.scope.learned))
        ledger.note_site("seeds", list(dict.fromkeys([*ledger.site("seeds", []), *harvest.settings.seeds])))
        entrances = [(ledger.get(hop.url) or ledger.add(hop.url, Notes()), hop) for hop in hops]
        for known, _ in entrances:
            known.planned = True
            ledger.note(known, depth=0)
        learn_platform(harvest, hops)
        await listings.discover()
        sources = HintSources(harvest, self._robots, self._recorder)
        await sources.read()
        whole = listings.whole and sources.whole
        self._planner.take_listings(listings.pages, sources.hints, whole=whole, comparable=sources.is_as_before)
        if not listings.pages:
            sources.add_index()
        listings.pages.clear()
        self._planner.adapt_to_scope()
        self._categoriser.begin()
        self._links.begin(listings)
        self._auditor.begin()
        for known, hop in entrances:
            await self._visitor.settle(known, hop)

    async def _crawl(self) -> None:
        self.harvest.progress.phase = "harvesting"
        await self._links.take_unread(is_resumable=not self._categoriser.is_starting_over)
        self._classifier.judge_copies()
        self._categoriser.take_stock()
        self._planner.release()
        await self._exhaust()
        self._auditor.finish()
        if self._schedule.spend_the_budget([known for known in self._planner.skipped.values() if not known.settled]):
            await self._exhaust()

    async def _exhaust(self) -> None:
        """Each step can give the frontier more to do, and is taken only when those before it have nothing."""
        while True:
            await self._drain()
            if not (
                await self._links.take_unread()
                or self._visitor.validators.take_back(self._planner.ask_again)
                or self._auditor.next_round(stirred=bool(self._visitor.suspects))
                or await self._visitor.judge_suspects()
                or self._planner.plan_what_is_due()
                or self._asset_audit.next_round()
                or self._visitor.renewal.take_back(self._planner.ask_again)
                or self._schedule.send_the_rest()
                or await self._try_the_doubtful()
                or (self._renderer and await self._renderer.render_due())
                or self._schedule.send_occasional()
            ):
                return

    async def _drain(self) -> None:
        await self._frontier.drain()
        if self.harvest.stop.is_gentle or self._frontier.limit:
            await self._visitor.judge_suspects()
        if self._frontier.limit:
            self.harvest.stop.request(self._frontier.limit)
        self.harvest.stop.check()

    async def _try_the_doubtful(self) -> bool:
        tried = False
        while self._schedule.send_doubtful():
            tried = True
            await self._drain()
            await self._visitor.judge_suspects()
        return tried


class QuietLog(LogFormatter):
    """The archive's own log has all of this."""

    def crawled(self, *arguments: Any, **keywords: Any) -> Any:
        return None

    def scraped(self, *arguments: Any, **keywords: Any) -> Any:
        return None
