"""Takes the links of stored captures. A capture is marked unread until that is done, so a kill hides no link."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

from harvester.archive.bodies import Stored
from harvester.archive.records import Entry, Notes, Role
from harvester.archive.renderings import derived, renderings_of
from harvester.content.links import links_of, stream_files
from harvester.content.references import Use
from harvester.content.syntaxes import STREAMS, may_name_files, naming_syntax, text_of
from harvester.content.text import is_markup_or_style
from harvester.errors import DamageError, Remark
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation
from harvester.http.head import Head
from harvester.urls import normalise
from spiders.discovery import Discovery
from spiders.import_maps import ImportMaps
from spiders.listings import Listings

_BETWEEN_PAUSES = 50
_EDITION = 2
"""Raise it when more kinds of links are found, so that what archives already hold is read again."""


class Links:
    def __init__(self, harvest: Harvest, discovery: Discovery) -> None:
        self._harvest, self._discovery = harvest, discovery
        self._import_maps = ImportMaps(harvest.ledger)

    def begin(self, listings: Listings) -> None:
        """Call once the sitemaps are read and the scope is known."""
        ledger, signature = self._harvest.ledger, [_EDITION, self._harvest.settings.limits.stream_segments]
        if ledger.site("links") != signature:
            for known in ledger:
                stored = ledger.stored(known) if known.live and not known.notes.unread else None
                if stored and may_name_files(stored.entry.mime, known.url):
                    ledger.note(known, unread=True)
            ledger.note_site("links", signature)
        self._discovery.take_listed(listings.media, listings.translations)
        listings.media.clear()
        listings.translations.clear()

    def take_received(self, known: Known, before: Notes, observation: Observation) -> None:
        if observation.entry and observation.received:
            exchange = observation.received.exchange
            found = exchange.elsewhere.links if exchange.elsewhere else None
            self._take(known, observation.entry, lambda: (exchange.head, b"".join(exchange.decoded())), found)

    async def take_unread(self, *, is_resumable: bool = True) -> bool:
        """Reads what is still marked, from the WARCs. Returns whether there was any.

        That can be a whole archive. Where the next run would have to start again, only a signal ends it early.
        """
        harvest = self._harvest
        unread = [
            known for known in harvest.ledger if known.notes.unread and harvest.scope.tracks(known.url, known.notes)
        ]
        for number, known in enumerate(unread, 1):
            if number % _BETWEEN_PAUSES == 0:
                harvest.run.checkpoint()
                await asyncio.sleep(0)
                if is_resumable or harvest.stop.by_signal:
                    harvest.stop.check()
            stored = harvest.ledger.stored(known)
            try:
                if stored and stored.body_place:
                    self._take(known, stored.entry, partial(harvest.bodies.response, stored))
                self._take_rendered(known, stored)
            except DamageError as error:
                harvest.warn(f"the links of {known.url} cannot be read: {error}")
            harvest.ledger.note(known, unread=False)
        return bool(unread)

    def _take_rendered(self, known: Known, stored: Stored | None) -> None:
        harvest = self._harvest
        for last in renderings_of(harvest.index, known.url)[-1:] if harvest.settings.render and known.live else ():
            assert stored
            head, dom = harvest.bodies.response(derived(harvest.index, stored, last.dom, "text/html"))
            self._discovery.take_links(known, links_of(known.url, head, dom), dom)

    def _take(
        self, known: Known, entry: Entry, read: Callable[[], tuple[Head, bytes]], found: Mapping[str, Use] | None = None
    ) -> None:
        limit = self._harvest.settings.limits.page_size
        is_first = entry.kind == "added" and self._harvest.ledger.is_fresh(known)
        is_plumbing, is_markup = known.notes.role == Role.PLUMBING, is_markup_or_style(entry.mime)
        if entry.kind == "deleted" or (is_plumbing and (entry.location or is_markup)):
            pass
        elif entry.location:
            if target := normalise(entry.location):
                self._discovery.take_redirect(known, target, is_first=is_first)
        elif is_markup and entry.size > limit:
            self._harvest.warn(f"{known.url} is stored, but too large to be searched for links (limits.page_size)")
        else:
            if may_name_files(entry.mime, known.url) and entry.size <= limit:
                self._take_body(known, *read(), found, is_first=is_first)
            if is_first and entry.mime and not is_markup:
                self._discovery.take_file(known)
        self._harvest.ledger.note(known, unread=False)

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
        self._discovery.take_links(known, found, body, head, is_first=is_first)

    def _segments(self, url: str, text: str, syntax: str) -> dict[str, Use]:
        most = self._harvest.settings.limits.stream_segments
        try:
            files = list(stream_files(url, text, syntax, most + 1))
        except ValueError as error:
            self._harvest.warn(Remark(f"the stream {url} is stored without its segments: {error}"))
            return {}
        if len(files) > most:
            self._harvest.warn(f"the stream {url} is cut off after {most:,} files (limits.stream_segments)")
        return dict.fromkeys(files[:most], Use.EMBED)
