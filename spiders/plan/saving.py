"""A patch that saves a page: it asks for the page, its redirects and all that it embeds, whether held or not."""

from collections.abc import Mapping
from dataclasses import dataclass

from harvester.archive.records import Notes, Role
from harvester.changes.compare import describe
from harvester.content.references import Use
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Observation
from harvester.harvest.patch import Patch
from harvester.harvest.progress import Progress
from harvester.http.head import Head
from harvester.urls import normalise
from spiders.plan.links.discovery import Discovery
from spiders.plan.links.reading import Links
from spiders.plan.patch import PatchPlanner


class SavePlanner(PatchPlanner):
    def take_patch(self, patch: Patch, discovery: Discovery) -> None:
        assert isinstance(discovery, SaveDiscovery)
        self.needed = set(patch)
        self._begin(discovery)
        for url in patch:
            discovery.take_page(url)

    def _is_wanted(self, known: Known) -> bool:
        return known.url in self.needed


class SaveDiscovery(Discovery):
    planner: SavePlanner

    def take_page(self, url: str) -> None:
        """It lies as deep as is allowed until a link says otherwise, so that saving does not widen the harvest."""
        if self._may_follow(url, Use.LINK):
            self._found(url, Notes(Role.PAGE, self.settings.depth or 0), is_hop=True)

    def take_links(
        self, parent: Known, links: Mapping[str, Use], body: bytes, head: Head | None = None, *, is_first: bool = False
    ) -> None:
        """Telling pages from tools and traps takes the whole site, so a capture's links wait for the next harvest."""
        kept = {url: use for url, use in links.items() if use in (Use.EMBED, Use.MENTION) or head is None}
        super().take_links(parent, kept, body, head)

    def _found(
        self, url: str, way: Notes, parent: Known | None = None, *, is_alternate: bool = False, is_hop: bool = False
    ) -> None:
        if way.role == Role.EMBED or way.hops:
            self.planner.needed.add(url)
        super()._found(url, way, parent, is_alternate=is_alternate, is_hop=is_hop)


@dataclass(eq=False)
class Saver:
    url: str
    ledger: Ledger
    captures: Captures
    progress: Progress
    links: Links

    def __post_init__(self) -> None:
        self._targets: dict[str, str] = {}
        self._lacks: dict[str, str | None] = {}
        """For each URL that has had its turn, why it gave nothing."""

    def saw(self, known: Known, before: Notes, observation: Observation) -> None:
        problem, url = observation.problem, known.url
        self._lacks[url] = None
        if problem and not problem.instead:
            self._lacks[url] = problem.reason
        elif observation.is_gone:
            status = observation.status or 0
            self._lacks[url] = describe(status) if status >= 400 else "it answers with the site's not-found page"
        else:
            if not (problem or observation.entry):
                self.links.take_held(known)
            stored = self.captures.live(url)
            if target := problem.instead if problem else stored and stored.entry.location:
                self._targets[url] = normalise(target) or target
        self.ledger.note(known, unread=known.live and (before.unread or self.captures.is_fresh(known)))

    def landing(self) -> list[Known]:
        """The page that the URL has led to, if it has."""
        return [] if self._lack() else [self.ledger[self._chain()[-1]]]

    def tell_of_a_lack(self) -> None:
        if lack := self._lack():
            self.progress.failures[self.url] = lack

    def _chain(self) -> list[str]:
        chain = [self.url]
        while (target := self._targets.get(chain[-1])) and target not in chain:
            chain.append(target)
        return chain

    def _lack(self) -> str | None:
        last = self._chain()[-1]
        if last in self._targets:
            return "it redirects in a loop"
        lack = self._lacks.get(last, "it lies beyond the archive's scope or limits")
        return lack if last == self.url or not lack else f"it redirects to {last}: {lack}"
