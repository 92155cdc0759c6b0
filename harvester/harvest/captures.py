"""The captures of this run and of earlier ones, and bodies under the noise rules that now hold."""

from collections.abc import Iterator

from harvester.archive.bodies import Bodies, Stored
from harvester.archive.index import Index
from harvester.archive.index.planning import Standing
from harvester.archive.layout import Layout
from harvester.archive.records import Entry, Place
from harvester.archive.restrictions import in_force
from harvester.archive.run import RunWriter
from harvester.changes.noise.rules import Noise, noise_for
from harvester.changes.versions import Version
from harvester.config.settings import Settings
from harvester.errors import DamageError
from harvester.harvest.fresh import Fresh
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Observation, Received
from harvester.times import TICK, to_micros


class Captures:
    def __init__(self, layout: Layout, settings: Settings, index: Index, run: RunWriter, ledger: Ledger) -> None:
        self._settings, self._run, self._ledger = settings, run, ledger
        self._fresh, self._last_before = Fresh(run.folder), index.last_entry()
        self._bodies = Bodies(layout.warcs, run.folder)
        self._noise: tuple[object, Noise] | None = None
        self._last: tuple[Received, Version] | None = None
        """One answer is inspected several times in a row, and parsed once."""
        self.index = index
        """Of the earlier runs."""
        self.erasures = in_force(index.site(), "erasure")
        self.lost = index.lost()
        """URLs whose standing capture has lost its record."""
        self.moves: dict[str, str] = {}
        """Each old URL's new one, once this run's moves are matched."""
        for url in self.lost:
            ledger.note(ledger[url], etag=None, last_modified=None, lastmod=None)

    def enter(self, known: Known, entry: Entry, place: Place, original: Stored | None) -> None:
        time = to_micros(entry.time)
        self._ledger.stand(known, Standing(entry.n, entry.kind != "deleted", time, time))
        self._fresh.add(Stored(entry, place, original.place if original else place))

    def fresh(self, *kinds: str) -> Iterator[Stored]:
        """This run's entries of those kinds, where they are still their URL's newest."""
        for stored in self._fresh.of_kinds(*kinds):
            if (standing := self._ledger[stored.entry.url].standing) and standing.n == stored.entry.n:
                yield stored

    def is_fresh(self, known: Known) -> bool:
        return known.standing is not None and self.is_of_this_run(known.standing.n)

    def is_of_this_run(self, entry: int) -> bool:
        return entry > self._last_before

    def stored(self, url: str | None) -> Stored | None:
        """The URL's newest entry, of this run or an earlier one."""
        known = self._ledger.get(url) if url else None
        if known is None or known.standing is None:
            return None
        return (self._fresh.get if self.is_fresh(known) else self.index.entry)(known.standing.n)

    def live(self, url: str | None) -> Stored | None:
        stored = self.stored(url)
        return stored if stored and stored.entry.kind != "deleted" else None

    def before(self, entry: Entry) -> Stored | None:
        return self.index.at(entry.url, entry.time - TICK)

    def originals(self, payload: str) -> list[Stored]:
        """Full records with these very bytes after their headers."""
        fresh = self._fresh.original(payload)
        return [fresh] if fresh else list(self.index.by_payload(payload)) if self._run.number > 1 else []

    @property
    def bodies(self) -> Bodies:
        self._run.warcs.flush()
        return self._bodies

    def held_body(self, url: str) -> Iterator[bytes]:
        if (stored := self.stored(url)) is None:
            raise DamageError(f"the index has lost {url}; run `harvester rebuild`")
        return self.bodies.decoded(stored)

    def body_of(self, observation: Observation) -> Iterator[bytes]:
        """What was received, or after a 304 what is held."""
        received = observation.received
        return received.exchange.decoded() if received and received.status != 304 else self.held_body(observation.url)

    @property
    def noise(self) -> Noise:
        """The same object until a rule or the platform is learned."""
        notes = self._ledger.site("learned_noise") or (), self._ledger.site("platform")
        if self._noise is None or self._noise[0] != notes:
            self._noise = notes, noise_for(self._settings, *notes)
        return self._noise[1]

    def version(self, stored: Stored | None) -> Version | None:
        """None if the capture is a redirect, is too large to compare, or cannot be read."""
        return self.comparable(stored) if stored and not stored.entry.location else None

    def comparable(self, stored: Stored) -> Version | None:
        if stored.entry.size > self._settings.limits.page_size:
            return None
        try:
            return Version.stored(self.bodies, stored, self.noise)
        except DamageError:
            return None

    def received(self, observation: Observation) -> Version | None:
        """The body that was received, if there is one and it is small enough to compare."""
        received = observation.received
        if received is None or not observation.has_body or received.status == 304:
            return None
        if received.digests.size > self._settings.limits.page_size:
            return None
        if self._last is None or self._last[0] is not received or self._last[1].url != observation.url:
            body = b"".join(received.exchange.decoded())
            self._last = received, Version(observation.url, received.exchange.head, body, self.noise)
        return self._last[1].under(self.noise)

    def may_be_noise(self, observation: Observation) -> bool:
        """Whether the bytes differ from the stored ones, and nothing else does."""
        held, is_judged = observation.held, not self._settings.keep_noise and not observation.location
        is_alike = held is not None and (observation.status, observation.mime) == (held.status, held.mime)
        return is_judged and is_alike and observation.differs

    def is_due_in_full(self, url: str) -> bool:
        """Seeds, robots.txt and sitemaps lead to everything else, so their 304s are believed only so long."""
        row = self.index.at(url, self._run.started)
        age = (self._run.started - self.index.last_fetch(row)).total_seconds() if row else 0
        return age > self._settings.max_age / 4

    def close(self) -> None:
        self._fresh.close()
