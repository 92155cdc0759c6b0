"""Decides which of a capture's links become known URLs, and notes how each was reached."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from harvester.archive.categories import Category
from harvester.archive.records import Notes, Role
from harvester.config.settings import Settings
from harvester.content.references import Use
from harvester.content.relations import Relations, relations_of
from harvester.content.syntaxes import naming_syntax
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.platform import Platform
from harvester.harvest.scope import Scope
from harvester.harvest.stop import Stop
from harvester.http.head import Head
from spiders.fetch.errand import logs_out
from spiders.plan.categories.by_address import Categoriser
from spiders.plan.categories.by_answer import AnswerCategories, Novelties
from spiders.plan.links.traps import Traps
from spiders.plan.planner import Planner

_LINKS = (Use.LINK, Use.ACTION)
_STEADY_IN = ("css", "hls", "dash", "manifest")
"""What these embed hardly changes unless they do."""
_NO_PICTURE = re.compile(r"(?<!\.jpg)(?<!\.jpeg)(?<!\.png)(?<!\.webp)\?|\.(?:css|m?js)$")


@dataclass(eq=False)
class Discovery:
    settings: Settings
    stop: Stop
    ledger: Ledger
    scope: Scope
    platform: Platform
    planner: Planner
    categoriser: Categoriser
    answers: AnswerCategories
    traps: Traps
    has_login: Callable[[], bool]

    def take_wanted(self, parent: Known, urls: Iterable[str]) -> None:
        """For links that a user's own code has asked for, which no trap rule cuts off."""
        for url in urls:
            self._found(url, Notes(Role.PAGE, parent.notes.depth + 1), parent, is_hop=True)

    def take_links(
        self, parent: Known, links: Mapping[str, Use], body: bytes, head: Head | None = None, *, is_first: bool = False
    ) -> None:
        """Outside the scope, only what a resource embeds is followed. A rendering has no `head`."""
        named = links.keys()
        if self.settings.depth is None:
            links = self.ledger.not_yet_planned(links)
        inside = self.scope.contains(parent.url)
        linked = Notes(Role.PAGE, parent.notes.depth + 1)
        followed = [url for url, use in links.items() if use in _LINKS and inside and self._may_follow(url, use)]
        embedded = [url for url, use in links.items() if use is Use.EMBED]
        syntax = naming_syntax(head.mime, body, parent.url) if head else None
        alternates: Collection[str] = ()
        if head and syntax == "html" and inside:
            alternates = self._read_page(parent, head, body, followed, embedded, is_first=is_first)
        if parent.notes.category == Category.TOOL:
            followed = self._without_twins(followed, alternates)
        self._take_embedded(parent, embedded, syntax)
        if inside or syntax != "html":
            self._take_mentioned(parent, [url for url, use in links.items() if use is Use.MENTION], syntax)
        new = []
        for url in followed:
            if self.ledger.get(url):
                self._found(url, linked, parent, is_alternate=url in alternates)
            elif self.scope.tracks(url, linked):
                new.append(url)
        admitted, sprawl = self.traps.admit(parent, new, named, body)
        for url in admitted:
            self._found(url, linked._replace(sprawl=sprawl), parent, is_alternate=url in alternates)

    def _read_page(
        self, page: Known, head: Head, body: bytes, followed: list[str], embedded: list[str], *, is_first: bool
    ) -> set[str]:
        """Has the page judged, and returns its alternates."""
        if self.platform.home is None:  # The seeds are all sitemaps.
            self.platform.learn(page.url, head, body, is_seed=page.url in self.scope.entrances)
            self.categoriser.take_rules()
        new = [url for url in followed if self._is_new(url) and self.scope.contains(url)]
        is_needed = new or self.categoriser.is_starting_over or not self.categoriser.is_named(page)
        relations = relations_of(page.url, head, body) if is_needed else Relations()
        alternates = relations.alternates
        pictures = [url for url in embedded if self._is_new(url) and not _NO_PICTURE.search(url)]
        own = Novelties([url for url in new if url not in alternates], pictures)
        self.answers.take_page(page, head, body, relations, own, is_first=is_first)
        return alternates

    def _without_twins(self, links: list[str], alternates: Collection[str]) -> list[str]:
        """A tool's exports and feeds are as many as its views."""
        for url in links:
            if url in alternates and self.ledger.get(url) is None:
                self.traps.cut_off(url, "tool")
        return [url for url in links if url not in alternates]

    def _is_new(self, url: str) -> bool:
        known = self.ledger.get(url)
        return known is None or (self.categoriser.is_starting_over and not (known.standing or known.last_asked))

    def _take_embedded(self, parent: Known, urls: list[str], syntax: str | None) -> None:
        notes, is_list = parent.notes, syntax in _STEADY_IN
        is_aside = (
            is_list or notes.category == Category.TOOL or (syntax == "script" and (notes.steady or notes.mentioned))
        )
        way = Notes(Role.EMBED, notes.depth, nesting=notes.nesting + (notes.role == Role.EMBED), steady=is_aside)
        for url in urls:
            known = self.ledger.get(url)
            if known and (known.notes.mentioned or (known.notes.steady and not is_aside)):
                # What it imports or redirects to is needed as much.
                self.ledger.note(known, mentioned=False, steady=is_aside, unread=known.live)
            elif known and is_list:
                self._check_with(parent, known)
            self._found(url, way, parent)

    def _take_mentioned(self, parent: Known, urls: list[str], syntax: str | None) -> None:
        """A mention makes a file known, and changes nothing for one that pages show or link to."""
        notes = parent.notes
        if notes.category == Category.TOOL:
            return
        way = Notes(Role.EMBED, notes.depth, nesting=notes.nesting + (notes.role == Role.EMBED), mentioned=True)
        for url in urls:
            known = self.ledger.get(url)
            if known and known.notes.mentioned and syntax in ("html", "script"):  # A feed changes with every new item.
                self._check_with(parent, known)
            if not known or known.notes.mentioned:
                self._found(url, way, parent)

    def _check_with(self, parent: Known, known: Known) -> None:
        """For what is otherwise only sampled, if what names it has changed since it last answered."""
        if known.live and not known.settled and parent.standing and parent.standing.captured > known.confirmed_before:
            self.ledger.note(known, due=True)

    def _may_follow(self, url: str, use: Use) -> bool:
        if self.has_login() and logs_out(url):
            return False
        return use is Use.LINK or self.settings.follow_actions

    def take_loaded(self, url: str, way: Notes) -> Known | None:
        """For what a browser asks for. None if it may not be."""
        if not self._may_follow(url, Use.LINK) or not self.scope.tracks(url, way):
            return None
        known = self.ledger.get(url)
        if known and known.notes.category == Category.ALTERNATE and not self.categoriser.by_rule(url, is_plain=True):
            self.ledger.note(known, category=None)  # A page is drawn from it.
        # A page that an app loads ahead stays a page, and is rendered in its turn.
        if not (known and known.notes.role == Role.PAGE and self.scope.tracks(url, known.notes) and known.planned):
            self._found(url, way if not known or not self.scope.tracks(url, known.notes) else known.notes)
        return self.ledger.get(url)

    def take_redirect(self, parent: Known, target: str, *, is_first: bool) -> None:
        notes = parent.notes
        if is_first and notes.role == Role.PAGE:
            is_doubtful = self.categoriser.by_rule(target) or self.categoriser.is_doubtful(target, parent.url)
            self.answers.take_other(parent, leads_on=self._is_new(target) and not is_doubtful)
        way = Notes(
            notes.role, notes.depth, notes.hops + 1, notes.nesting, steady=notes.steady, mentioned=notes.mentioned
        )
        self._found(target, way, parent, is_hop=True)

    def take_file(self, known: Known) -> None:
        """For a new capture that has no links."""
        if known.notes.role == Role.PAGE:
            self.answers.take_other(known, leads_on=True)

    def _found(
        self, url: str, way: Notes, parent: Known | None = None, *, is_alternate: bool = False, is_hop: bool = False
    ) -> None:
        """`way` tells how the URL was reached this time."""
        self.stop.check_overdue()  # A page can have a million links.
        known = self.ledger.get(url)
        if known is None:
            if self.scope.tracks(url, way):
                self._add(url, way, parent.url if parent else None, is_alternate=is_alternate, is_hop=is_hop)
            return
        if known.notes.mentioned and way.role == Role.PAGE and self.scope.tracks(url, way):
            self.ledger.note(known, role=Role.PAGE, mentioned=False, unread=known.live)
        notes = known.notes
        now_embedded = way.role == Role.EMBED and notes.role == Role.PAGE and not way.mentioned
        if now_embedded or (way.depth < notes.depth and self.settings.depth is not None):
            role = Role.EMBED if now_embedded else notes.role
            category = self.categoriser.by_rule(url, is_plain=True) if now_embedded else notes.category
            self.ledger.note(known, role=role, depth=min(way.depth, notes.depth), unread=known.live, category=category)
        if parent and self.categoriser.is_starting_over:
            self._relate(known, parent.url, is_alternate=is_alternate)
        if not known.planned:
            if notes.asked or way.hops < notes.hops or way.nesting < notes.nesting:
                hops, nesting = min(way.hops, notes.hops), min(way.nesting, notes.nesting)
                self.ledger.note(known, asked=None, hops=hops, nesting=nesting)
            self.planner.plan(known)

    def _add(self, url: str, way: Notes, parent: str | None, *, is_alternate: bool, is_hop: bool) -> None:
        categoriser, is_embedded = self.categoriser, way.role == Role.EMBED
        category = categoriser.by_rule(url, is_plain=is_embedded)
        if is_alternate and not categoriser.by_rule(url, is_plain=True):
            category = category or Category.ALTERNATE.value
        if not (is_embedded or is_alternate or is_hop) and (cause := categoriser.is_spent(url, parent)):
            self.traps.cut_off(url, cause, is_guess=not categoriser.is_ruled(url))
            return
        categoriser.take_turn(url)
        is_related = "?" in url or category or is_embedded or categoriser.is_doubtful(url, parent)
        notes = way._replace(category=category, of=parent) if is_related else way
        self.planner.take_new(self.ledger.add(url, notes))

    def _relate(self, known: Known, parent: str, *, is_alternate: bool) -> None:
        """For a URL that was known before it had a category."""
        notes = known.notes
        if is_alternate and notes.role == Role.PAGE and not (notes.category or notes.listed):
            self.ledger.note(known, category=Category.ALTERNATE.value, of=notes.of or parent)
        elif notes.of is None and parent != known.url and ("?" in known.url or notes.category):
            self.ledger.note(known, of=parent)
