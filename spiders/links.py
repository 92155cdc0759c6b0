"""Takes the links of stored captures. A capture is marked unread until that is done, so a kill hides no link."""

from collections.abc import Callable, Mapping
from functools import partial

from harvester.archive.bodies import Stored
from harvester.archive.records import Entry, Notes, Role
from harvester.archive.renderings import derived, renderings_of
from harvester.content.links import links_of
from harvester.content.references import Use
from harvester.content.text import may_have_links
from harvester.errors import DamageError
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation
from harvester.http.head import Head
from harvester.urls import normalise
from spiders.discovery import Discovery


class Links:
    def __init__(self, harvest: Harvest, discovery: Discovery) -> None:
        self._harvest, self._discovery = harvest, discovery

    def take_received(self, known: Known, before: Notes, observation: Observation) -> None:
        if observation.entry and observation.received:
            exchange = observation.received.exchange
            found = exchange.elsewhere.links if exchange.elsewhere else None
            self._take(known, observation.entry, lambda: (exchange.head, b"".join(exchange.decoded())), found)

    def take_unread(self) -> bool:
        """Reads what is still marked, from the WARCs. Returns whether there was any."""
        harvest = self._harvest
        unread = [
            known for known in harvest.ledger if known.notes.unread and harvest.scope.tracks(known.url, known.notes)
        ]
        for known in unread:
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
        if entry.kind == "deleted" or known.notes.role == Role.PLUMBING:
            pass
        elif entry.location:
            if target := normalise(entry.location):
                self._discovery.take_redirect(known, target, is_first=is_first)
        elif may_have_links(entry.mime) and entry.size <= limit:
            head, body = read()
            links = links_of(known.url, head, body) if found is None else found
            self._discovery.take_links(known, links, body, head, is_first=is_first)
        elif may_have_links(entry.mime) and entry.mime:
            self._harvest.warn(f"{known.url} is stored, but too large to be searched for links (limits.page_size)")
        elif is_first:
            self._discovery.take_file(known)
        self._harvest.ledger.note(known, unread=False)
