"""Takes the links of stored captures. A capture is marked unread until that is done, so a kill hides no link."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial

from scrapy.http import Response

from harvester.archive.bodies import Stored
from harvester.archive.records import Entry, Role
from harvester.archive.renderings import derived, renderings_of
from harvester.archive.run import RunWriter
from harvester.config.settings import Settings
from harvester.content.links import links_of, stream_files
from harvester.content.references import Use
from harvester.content.syntaxes import STREAMS, may_name_files, naming_syntax, text_of
from harvester.content.text import is_markup_or_style
from harvester.errors import DamageError, Remark
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Observation
from harvester.harvest.progress import Warn
from harvester.harvest.scope import Scope
from harvester.harvest.stop import Stop
from harvester.http.head import Head
from harvester.urls import normalise
from spiders.fetch.response import held_response
from spiders.plan.links.discovery import Discovery
from spiders.plan.links.import_maps import ImportMaps

_BETWEEN_PAUSES = 50


@dataclass(eq=False)
class Links:
    settings: Settings
    run: RunWriter
    stop: Stop
    ledger: Ledger
    captures: Captures
    scope: Scope
    discovery: Discovery
    warn: Warn
    parse: Callable[[Response], Awaitable[list[str]]] | None
    """The user's own, which gives further links."""

    def __post_init__(self) -> None:
        self._import_maps = ImportMaps(self.ledger)

    async def take_received(self, known: Known, observation: Observation) -> None:
        if observation.problem and observation.problem.instead:
            self.discovery.take_redirect(known, observation.problem.instead, is_first=False)
        elif observation.entry and observation.received:
            exchange = observation.received.exchange
            if self.parse and observation.has_body:
                self.discovery.take_wanted(known, await self.parse(observation.received.response))
            found = exchange.elsewhere.links if exchange.elsewhere else None
            self._take(known, observation.entry, lambda: (exchange.head, b"".join(exchange.decoded())), found)

    async def take_unread(self, *, is_resumable: bool = True) -> bool:
        """Reads what is still marked, from the WARCs. Returns whether there was any.

        That can be a whole archive. Where the next run would have to start again, only a signal ends it early.
        """
        marked = self.ledger.having("unread")
        unread = [known.id for known in marked if known.notes.unread and self.scope.tracks(known.url, known.notes)]
        for number, known in enumerate(self.ledger.each(unread), 1):
            if number % _BETWEEN_PAUSES == 0:
                self.run.checkpoint()
                await asyncio.sleep(0)
                if is_resumable or self.stop.by_signal:
                    self.stop.check()
            stored = self.captures.stored(known.url)
            try:
                if stored and stored.body_place:
                    await self._take_stored(known, stored)
                self._take_rendered(known, stored)
            except DamageError as error:
                self.warn(f"the links of {known.url} cannot be read: {error}")
            self.ledger.note(known, unread=False)
        return bool(unread)

    def take_held(self, known: Known) -> None:
        """For a capture that has just been confirmed, where what it names has to be checked as well."""
        stored = self.captures.live(known.url)
        try:
            if stored and stored.body_place:
                self._take(known, stored.entry, partial(self.captures.bodies.response, stored))
        except DamageError as error:
            self.warn(f"the links of {known.url} cannot be read: {error}")

    async def _take_stored(self, known: Known, stored: Stored) -> None:
        entry, read = stored.entry, partial(self.captures.bodies.response, stored)
        has_body = known.live and not entry.location and known.notes.role != Role.PLUMBING
        if self.parse and has_body and entry.size <= self.settings.limits.page_size:
            self.discovery.take_wanted(known, await self.parse(held_response(known.url, *read())))
        self._take(known, entry, read)

    def _take_rendered(self, known: Known, stored: Stored | None) -> None:
        for last in renderings_of(self.captures.index, known.url)[-1:] if self.settings.render and known.live else ():
            assert stored
            head, dom = self.captures.bodies.response(derived(self.captures.index, stored, last.dom, "text/html"))
            self.discovery.take_links(known, links_of(known.url, head, dom), dom)

    def _take(
        self, known: Known, entry: Entry, read: Callable[[], tuple[Head, bytes]], found: Mapping[str, Use] | None = None
    ) -> None:
        limit = self.settings.limits.page_size
        is_first = entry.kind == "added" and self.captures.is_fresh(known)
        is_plumbing, is_markup = known.notes.role == Role.PLUMBING, is_markup_or_style(entry.mime)
        if entry.kind == "deleted" or (is_plumbing and (entry.location or is_markup)):
            pass
        elif entry.location:
            if target := normalise(entry.location):
                self.discovery.take_redirect(known, target, is_first=is_first)
        elif is_markup and entry.size > limit:
            self.warn(f"{known.url} is stored, but too large to be searched for links (limits.page_size)")
        else:
            if may_name_files(entry.mime, known.url) and entry.size <= limit:
                self._take_body(known, *read(), found, is_first=is_first)
            if is_first and entry.mime and not is_markup:
                self.discovery.take_file(known)
        self.ledger.note(known, unread=False)

    def _take_body(
        self, known: Known, head: Head, body: bytes, found: Mapping[str, Use] | None, *, is_first: bool
    ) -> None:
        syntax = naming_syntax(head.mime, body, known.url)
        if known.notes.role == Role.PLUMBING and syntax != "feed":
            return
        if syntax and syntax in STREAMS:
            found = self._segments(known.url, text_of(syntax, body, head.charset).text, syntax)
        elif found is None:
            found = links_of(known.url, head, body)
        if mapped := self._import_maps.links(known.url, head, body, syntax):
            found = {**found, **mapped}
        self.discovery.take_links(known, found, body, head, is_first=is_first)

    def _segments(self, url: str, text: str, syntax: str) -> dict[str, Use]:
        most = self.settings.limits.stream_segments
        try:
            files = list(stream_files(url, text, syntax, most + 1))
        except ValueError as error:
            self.warn(Remark(f"the stream {url} is stored without its segments: {error}"))
            return {}
        if len(files) > most:
            self.warn(f"the stream {url} is cut off after {most:,} files (limits.stream_segments)")
        return dict.fromkeys(files[:most], Use.EMBED)
