"""Builds the parts of a crawl, and gives each what it uses of the open run."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, closing
from functools import partial

from scrapy.crawler import Crawler
from scrapy.extensions.corestats import CoreStats
from scrapy.http import Headers, Response

from harvester.archive.records import Notes
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation
from harvester.harvest.open_run import OpenRun
from harvester.harvest.patch import Save, is_first_harvest
from harvester.urls import normalise
from spiders.empty_pages import TOLD, EmptyPages
from spiders.errors import ends_the_run
from spiders.fetch.clients import Clients
from spiders.fetch.credentials import Authentication
from spiders.fetch.downloader import download
from spiders.fetch.fetcher import Fetcher
from spiders.fetch.firewalls import Firewalls
from spiders.fetch.headers import BrowserHeaders
from spiders.fetch.pace import Paces
from spiders.fetch.robots import Robots
from spiders.fetch.round_trips import RoundTrips
from spiders.fetch.shared_pace import SharedPaces
from spiders.fetch.wire import Wire
from spiders.inspect.block_pages import BlockPages
from spiders.inspect.classify import Classifier
from spiders.inspect.doubts import Doubts
from spiders.inspect.false_304s import False304s
from spiders.inspect.not_found import Probes
from spiders.inspect.observer import Observer
from spiders.inspect.renewal import Renewal
from spiders.inspect.second_look import SecondLook
from spiders.inspect.validators import Validators
from spiders.plan import upkeep
from spiders.plan.asset_audit import AssetAudit
from spiders.plan.budget import Budget
from spiders.plan.categories.by_address import Categoriser
from spiders.plan.categories.by_answer import AnswerCategories
from spiders.plan.frontier import Frontier
from spiders.plan.hints.listed import Listed
from spiders.plan.hints.sitemaps import Sitemaps
from spiders.plan.hints.sources import HintSources
from spiders.plan.hints.survey import Survey, Surveyor
from spiders.plan.links.discovery import Discovery
from spiders.plan.links.reading import Links
from spiders.plan.links.traps import Traps
from spiders.plan.page_audit import PageAudit
from spiders.plan.patch import PatchPlanner, no_listings
from spiders.plan.planner import Planner
from spiders.plan.saving import SaveDiscovery, SavePlanner, Saver
from spiders.plan.schedule import Schedule
from spiders.plan.seeds import Seeds
from spiders.recorder import Recorder
from spiders.rounds import Rounds
from spiders.visitor import Visitor

Parse = Callable[[Response], Awaitable[list[object]]]
Render = Callable[[], Awaitable[bool]]
Listener = Callable[[Known, Notes, Observation], None]


class Crawl:
    def __init__(
        self,
        harvest: OpenRun,
        crawler: Crawler,
        wants: Callable[[str], bool],
        parse: Parse | None,
    ) -> None:
        self._harvest, self._wants, self._parse = harvest, wants, parse
        self._parser = type(crawler.spider).__name__ if parse else None
        settings, run, stop, warn = harvest.settings, harvest.run, harvest.stop, harvest.warn
        ledger, captures, scope, progress = harvest.ledger, harvest.captures, harvest.scope, harvest.tally.progress
        self._recorder = Recorder(crawler, ledger, harvest.tally, stop, warn)
        self._clients = Clients(settings, run.folder, stop)
        authentication, shared = Authentication(settings, harvest.credentials), settings.shared_pace
        paces = self._paces = SharedPaces(settings, stop, warn, shared) if shared else Paces(settings, stop)
        self._is_first = is_first_harvest(captures.index, run.number)
        self._has_login = authentication.has_login
        stats = crawler.stats if crawler.get_extension(CoreStats) else None  # Otherwise nobody could read them.
        self.wire = Wire(settings, run, progress, stop, warn, stats, paces, authentication, self._clients.through)
        self._fetcher = Fetcher(settings, stop, paces, partial(download, crawler), _users_headers(crawler))
        self._observer = Observer(
            settings,
            run.clock,
            stop,
            ledger,
            harvest.hashes,
            scope,
            self._fetcher,
            BrowserHeaders(ledger, captures, scope, harvest.platform),
            RoundTrips(ledger, captures, harvest.hashes, scope, authentication),
            Doubts(settings, ledger, captures, warn),
            Firewalls(settings, ledger, scope, warn, self._fetcher.agent, self._has_login),
            False304s(ledger, run.started, settings.max_age, warn),
        )
        self.robots = Robots(ledger, captures, paces, warn, self._observer.observe, self._recorder.record_plumbing)
        self._listeners: list[Listener] = []

    async def run(self) -> None:
        async with AsyncExitStack() as stack:
            if not self._harvest.patch:
                stack.callback(self._harvest.tally.account_for_the_rest)
            with ends_the_run(self._harvest.stop):  # So that the tasks stop before they are waited for.
                self._harvest.stop.check()
                await self._start_workers(stack)
                await self._harvest_pages(stack, *await self._read_listings())

    def close(self) -> None:
        self._clients.close()
        self._paces.close()

    async def _start_workers(self, stack: AsyncExitStack) -> None:
        harvest, clients = self._harvest, self._clients
        if harvest.settings.workers > 1:
            from spiders.workers.client import WorkerClient

            own = clients.own, clients.guard
            workers = WorkerClient(harvest.settings, harvest.run, harvest.stop, harvest.warn, harvest.summon, *own)
            stack.push_async_callback(workers.finish)
            clients.usual = workers
            await workers.start()

    async def _read_listings(self) -> tuple[list[Observation], Survey, Categoriser]:
        harvest, observer, record = self._harvest, self._observer, self._recorder.record_plumbing
        settings, run, ledger, captures = harvest.settings, harvest.run, harvest.ledger, harvest.captures
        scope, platform, tally, warn = harvest.scope, harvest.platform, harvest.tally, harvest.warn
        if harvest.patch:
            return [], no_listings(), Categoriser(settings, ledger, scope, platform, warn)
        tally.progress.phase = "reading sitemaps"
        upkeep.adapt_to_noise_rules(ledger, settings)
        with closing(Listed(run.folder)) as pages:
            sitemaps = Sitemaps(
                settings, ledger, captures, scope, tally, warn, observer, self.robots, record, pages, self._is_first
            )
            seeds = Seeds(
                settings, ledger, captures, scope, platform, tally.progress, sitemaps, self._wants, self._has_login
            )
            hops = await seeds.visit()
            await sitemaps.discover()
            sources = HintSources(settings, ledger, captures, scope, platform, tally.progress, warn, observer, record)
            await sources.read()
            categoriser = Categoriser(settings, ledger, scope, platform, warn)
            surveyor = Surveyor(settings, ledger, scope, platform, tally, categoriser, warn)
            survey = surveyor.survey(sitemaps, sources, run.started)
        upkeep.adapt_to_scope(ledger, scope)
        categoriser.begin()
        upkeep.adapt_to_kinds_of_links(ledger, captures, settings.limits, self._parser)
        surveyor.take_extras(sitemaps)
        return hops, survey, categoriser

    async def _harvest_pages(
        self, stack: AsyncExitStack, hops: list[Observation], survey: Survey, categoriser: Categoriser
    ) -> None:
        harvest, has_login = self._harvest, self._has_login
        settings, run, stop, warn = harvest.settings, harvest.run, harvest.stop, harvest.warn
        ledger, captures, scope, tally = harvest.ledger, harvest.captures, harvest.scope, harvest.tally
        index = captures.index
        budget = Budget(settings, run, index, scope, tally.progress, survey.is_stamped)
        visitor = self._visitor(survey, budget)
        frontier = Frontier(settings, stop, ledger, harvest.hashes, scope, tally.progress, visitor.visit)
        traps = Traps(settings.limits, ledger, scope, tally, categoriser, warn)
        draw = visitor.validators.draw
        schedule = Schedule(settings, ledger, survey, budget, frontier, categoriser, draw, traps.leave_out)
        save = harvest.patch if isinstance(harvest.patch, Save) else None
        planning = SavePlanner if save else PatchPlanner if harvest.patch else Planner
        planner = planning(settings, run, index, ledger, scope, tally, warn, survey.hints, schedule, traps.leave_out)
        answers = AnswerCategories(ledger, captures, harvest.platform, categoriser)
        self._discovery = (SaveDiscovery if save else Discovery)(
            settings, stop, ledger, scope, harvest.platform, planner, categoriser, answers, traps, has_login
        )
        parse = partial(self._parsed, self._parse) if self._parse else None
        links = self._links = Links(settings, run, stop, ledger, captures, scope, self._discovery, warn, parse)
        audits = PageAudit(settings, run, index, ledger, scope, tally, survey), AssetAudit(ledger, tally.evidence)
        if isinstance(planner, PatchPlanner):
            render = self._saving(stack, visitor, save.url) if save else None
            stack.push_async_callback(frontier.drain)
            tally.progress.phase = "saving" if save else "patching"
            planner.take_patch(harvest.patch or {}, self._discovery)
            await Rounds(stop, frontier, schedule, planner, visitor, links, *audits, render).run_patch()
            return
        self._listeners += [audit.saw for audit in audits]
        stack.callback(lambda: None if stop.error else answers.judge_copies())
        if not (settings.render or ledger.site(TOLD)):
            self._listeners.append(EmptyPages(ledger, warn).saw)
        render = self._renderer(stack, visitor) if settings.render else None
        stack.push_async_callback(frontier.drain)
        for hop in hops:
            await visitor.settle(hop)
        tally.progress.phase = "harvesting"
        await links.take_unread(is_resumable=not categoriser.is_starting_over)
        answers.judge_copies()
        categoriser.take_stock()
        await Rounds(stop, frontier, schedule, planner, visitor, links, *audits, render).run()

    def _visitor(self, survey: Survey, budget: Budget) -> Visitor:
        harvest, observer = self._harvest, self._observer
        settings, run, scope = harvest.settings, harvest.run, harvest.scope
        ledger, captures = harvest.ledger, harvest.captures
        second_look = SecondLook(settings, harvest.stop, ledger, captures, observer, harvest.warn)
        probes = Probes(settings, ledger, captures, scope, observer, self._is_first)
        block_pages = BlockPages(ledger, captures, scope, observer, probes, run.started, bool(harvest.patch))
        classifier = Classifier(settings, captures, scope, second_look, block_pages, self._has_login)
        is_contradicted = survey.is_redated if settings.lastmod == "audit" else lambda known: False
        evidence, salt = harvest.tally.evidence, str(run.number)
        validators = Validators(ledger, captures, evidence, observer, second_look, is_contradicted, salt)
        renewal = Renewal(settings, ledger, captures, harvest.hashes, scope, observer, validators.observe)
        inspecting, hooks = (self.robots, observer, classifier, validators, renewal), (self._wants, self._recorded)
        return Visitor(ledger, captures, survey, budget, *inspecting, self._recorder, *hooks)

    def _saving(self, stack: AsyncExitStack, visitor: Visitor, url: str) -> Render | None:
        harvest = self._harvest
        saver = Saver(url, harvest.ledger, harvest.captures, harvest.tally.progress, self._links)
        self._listeners.append(saver.saw)
        stack.callback(lambda: None if harvest.stop else saver.tell_of_a_lack())
        return self._renderer(stack, visitor, saver.landing) if harvest.settings.render else None

    def _renderer(
        self, stack: AsyncExitStack, visitor: Visitor, only: Callable[[], list[Known]] | None = None
    ) -> Render:
        from spiders.rendering.renderer import Renderer
        from spiders.rendering.resources import Resources

        harvest, discovery = self._harvest, self._discovery
        shared = harvest.settings, harvest.stop, harvest.ledger, harvest.captures, harvest.scope
        resources = Resources(*shared, discovery, visitor, self._fetcher)
        parts = *shared, harvest.run, harvest.writing, harvest.tally, harvest.warn, discovery, self.robots, resources
        renderer = Renderer(*parts, self._has_login, only)
        self._listeners.append(resources.saw)
        stack.push_async_callback(renderer.close)
        return renderer.render_due

    async def _recorded(self, known: Known, before: Notes, observation: Observation) -> None:
        await self._links.take_received(known, observation)
        for listener in self._listeners:
            listener(known, before, observation)

    async def _parsed(self, parse: Parse, response: Response) -> list[str]:
        """Passes its items on, and returns its links."""
        found = await parse(response)
        for item in (each for each in found if not isinstance(each, str)):
            await self._recorder.process(item, response)
        return [url for each in found if isinstance(each, str) and (url := normalise(each))]


def _users_headers(crawler: Crawler) -> dict[str, str]:
    given = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS") | {"User-Agent": crawler.settings["USER_AGENT"]}
    headers = Headers(given).items()
    return {name.decode(): b", ".join(values).decode("latin-1") for name, values in headers if any(values)}
