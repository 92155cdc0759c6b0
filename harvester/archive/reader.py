"""The archive as of a time: what every reader is built on. It needs neither Scrapy nor Redis, and takes no lock."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import PurePath

from harvester.archive.bodies import Bodies
from harvester.archive.categories import Category, category_of
from harvester.archive.erasures import Erasures
from harvester.archive.index import Row, open_index
from harvester.archive.index.visible import VisibleIndex
from harvester.archive.layout import Layout, run_id, run_number
from harvester.archive.records import How
from harvester.archive.sightings import Hole
from harvester.archive.views import Capture, Change, Run
from harvester.errors import DamageError, NotHeldError, PrunedError, UsageError
from harvester.times import EPOCH, TICK, asked_time, shown
from harvester.urls import has_scheme, normalise, parse_url

When = str | datetime | None

_PLACE = re.compile(r"(.+\.warc\.gz):(\d{1,18})", re.ASCII)
_SHA256 = re.compile(r"sha256:([0-9a-f]{64})", re.IGNORECASE)
_SHA1 = re.compile(r"sha1:([a-z2-7]{32})", re.IGNORECASE | re.ASCII)


class Reader:
    """Sees the runs that were committed when it was opened."""

    def __init__(self, layout: Layout, *, rebuild: bool = False) -> None:
        layout.require()
        self.layout = layout
        self.index = VisibleIndex(open_index(layout, rebuild=rebuild))
        self.logged = self.index.with_pruned()
        """What the log says stood, whether or not a prune has removed it since."""
        self.bodies = Bodies(layout.warcs)
        self.span = self.index.span()

    def close(self) -> None:
        self.index.close()

    def run(self, name: str) -> Run:
        number = run_number(name)
        if name == "latest" and (run := self.index.latest_run()):
            return run
        if number is None or (run := self.index.run(number)) is None:
            raise UsageError(f'{self.layout.root} has no run "{name}"; `harvester runs` lists them')
        return run

    def time(self, when: When, *, start: bool = False) -> datetime:
        """A time after the last run is that run's end, so that a run committed meanwhile never shows."""
        return min(self.span[1] if self.span else EPOCH, self.asked(when, start=start))

    def asked(self, when: When, *, start: bool = False) -> datetime:
        """The time that was named, even if it is after the last run."""
        if isinstance(when, datetime):
            return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
        if when is None or when.strip() == "latest":
            return self.span[1] if self.span else EPOCH
        return self.run(when).finished if run_number(when) is not None else asked_time(when, start=start)

    def time_held(self, when: When) -> datetime:
        """As `time`, but refuses one at which nothing had been observed yet."""
        at = self.time(when)
        if self.span is None:
            raise NotHeldError(f"{self.layout.root} has no committed run yet")
        if at < self.span[0]:
            raise NotHeldError(f"{shown(at)} is before the first capture, at {shown(self.span[0])}")
        return at

    def capture(self, row: Row, at: datetime) -> Capture:
        entry = row.entry
        checked, how = self.index.last_checks(row, at)
        gap = self.index.last_gap(entry.url, at) if how in (How.FAILED, How.EXCLUDED) else None
        return Capture(
            url=entry.url,
            status=entry.status,
            mime=entry.mime,
            captured=entry.time,
            checked=checked,
            check=how.value,
            problem=gap.reason if gap else None,
            sha256=entry.sha256,
            size=entry.size,
            location=entry.location,
            digest=entry.payload,
            warc=str(row.place) if row.place else None,
            entry=entry.n,
            category=self.category(row).value,
        )

    def category(self, row: Row, *, of_change: bool = False) -> Category:
        """As the URL is known now. The change that made a page into a copy of another is still a page's."""
        entry, notes = row.entry, self.index.notes(row.entry.url)
        if entry.plumbing:
            return Category.PLUMBING
        if notes and notes.page_until and entry.n < notes.page_until + of_change:
            return Category.PAGE
        if entry.kind != "deleted" and not entry.location:
            return category_of(notes, entry.mime)
        # The media type of a not-found page or a redirect says nothing of what had stood there.
        before = self.logged.at(entry.url, entry.time - TICK)
        stood = before and before.entry.kind != "deleted" and not before.entry.location
        return category_of(notes, before.entry.mime if before and stood else None)

    def period(self, start: When, end: When) -> tuple[datetime, datetime]:
        """Without a start, it begins after the run before the one that `end` falls in. A patch is part of its run."""
        until = self.time(end)
        if start is None:
            begun = [run for run in self.index.runs() if run.started <= until and run.kind not in ("patch", "prune")]
            return begun[-2].finished if len(begun) > 1 else min(until, EPOCH), until
        first, last = self.asked(start, start=True), self.asked(end)
        if first > last and end not in (None, "latest"):
            raise UsageError(f"the range starts at {shown(first)}, after its end at {shown(last)}")
        return min(first, until), until

    def changes(self, start: When, end: When, run: str | None) -> Iterator[Change]:
        after, until = self.period(datetime.min.replace(tzinfo=UTC) if start is None else start, end)
        if run is None:
            return filter(None, map(self.change, self.logged.between(after, until)))
        chosen = self.run(run)
        if chosen.kind != "import":
            after, until = max(after, chosen.started - TICK), min(until, chosen.finished)
        rows = (row for row in self.logged.between(after, until) if run_id(row.run) == chosen.run)
        return filter(None, map(self.change, rows))

    def change(self, row: Row) -> Change | None:
        """A move is told once, at whichever half was seen last. Its other half, if of the same run, gives None."""
        entry, old, time, since, pruned = row.entry, None, row.entry.time, row.entry.since, row.pruned
        other = self.logged.entry(row.moved_from or row.moved_to or 0) if row.moved_from or row.moved_to else None
        if other and other.entry.time < time:
            old, entry = (other.entry, entry) if row.moved_from else (entry, other.entry)
            since, pruned = old.since, pruned if row.moved_from else other.pruned
        elif (other and other.run == row.run) or row.repeats or entry.kind == "restored":
            return None
        gone = entry.kind == "deleted"
        # A page that has moved into the place of a redirect is no edit of it.
        extent = entry.extent if entry.kind != "modified" else None if old else entry.extent or "content"
        return Change(
            run=run_id(row.run),
            time=time,
            since=since,
            url=entry.url,
            kind="moved" if old else entry.kind,
            status=entry.status,
            mime=None if gone else entry.mime,
            sha256=None if gone else entry.sha256,
            location=entry.location,
            from_=old.url if old else None,
            extent=extent,
            plumbing=entry.plumbing,
            category=self.category(row, of_change=True).value,
            pruned=pruned,
        )

    def after(self, change: Change) -> Row | None:
        """The body that a change brought, if it brought one and that is neither withheld nor pruned."""
        if change.kind == "deleted" or change.location or change.pruned:
            return None
        row = self.index.at(change.url, change.time)
        if row and row.entry.sha256 == change.sha256:
            return row
        # An import can have two captures in one second, and a move's new page can change before the move is seen.
        rows = reversed(self.index.versions(change.url))
        return next((row for row in rows if row.entry.sha256 == change.sha256 and row.entry.time <= change.time), None)

    def before(self, change: Change) -> Row | None:
        """The body that a change replaced, if there was one and it is not withheld."""
        time = change.time
        if change.from_:
            halves = (row.entry.time for row in self.logged.versions(change.from_) if row.moved_to)
            time = max((each for each in halves if each <= time), default=time)
        row = self.index.at(change.from_ or change.url, time - TICK)
        return row if row and row.entry.kind != "deleted" and not row.entry.location else None

    def find(self, key: str, at: datetime) -> Row:
        """By URL, what stood there at that time. By place or hash, any capture made by then."""
        key = key.strip()
        if (place := _PLACE.fullmatch(key)) and not key.startswith(("http://", "https://")):
            if erasure := self.index.site().get("retired", {}).get(PurePath(place[1]).name):
                raise NotHeldError(f"{place[1]} was retired by the erasure {erasure}; find the capture by URL or hash")
            row = self.index.by_place(PurePath(place[1]).name, int(place[2]))
            if row is None and self.index.is_pruned:
                self._refuse_replaced(PurePath(place[1]).name, int(place[2]))
        elif digest := _SHA256.fullmatch(key):
            row = self._with_body(f"sha256:{digest[1].lower()}", at)
        elif digest := _SHA1.fullmatch(key):
            row = self._with_body(f"sha1:{digest[1].upper()}", at)
        elif key.lower().startswith(("sha256:", "sha1:")):
            raise UsageError(f'"{key}" is not a hash: sha256: takes 64 hex digits, and sha1: takes 32 of Base32')
        else:
            return self.standing(self.held_url(key), at)
        if row is None:
            raise NotHeldError(f"the archive holds no capture {key}" + ", or withholds it" * bool(self.index.orders))
        if row.entry.time > at:
            raise NotHeldError(f"{key} was first captured at {shown(row.entry.time)}, after {shown(at)}")
        row.require_unpruned()
        return row

    def _refuse_replaced(self, file: str, offset: int) -> None:
        erasures, place = Erasures(self.layout), f"{file}:{offset}"
        for number in (number for number in erasures.prunes if file in erasures.by_run[number]["retired"]):
            if any(line.get("warc") == place for line in erasures.pruned_by(number)):
                raise PrunedError(f"the capture at {place} was pruned by {run_id(number)}")
            raise NotHeldError(f"{file} was replaced by the prune {run_id(number)}; find the capture by URL or hash")

    def _with_body(self, digest: str, at: datetime) -> Row | None:
        """The first that can be read, of those made by then."""
        return min(
            self.logged.with_body(digest), key=lambda row: (row.entry.time > at, not row.body_place), default=None
        )

    def held_url(self, text: str) -> str:
        """A URL typed without its scheme means whichever form is held."""
        url = parse_url(text)
        forms = [] if has_scheme(text) else [normalise(f"{scheme}://{text.strip()}") for scheme in ("https", "http")]
        return next((form for form in forms if form and self.logged.versions(form)), url)

    def standing(self, url: str, at: datetime) -> Row:
        row = self.index.at(url, at)
        if row and (doubt := self.index.doubt_about(row, at)):
            raise DamageError(f"{url} cannot be given as of {shown(at)}: {doubt}")
        if row is None or row.entry.kind == "deleted":
            later = [] if row else self.index.versions(url)
            is_partial = self.index.holes_of(url) or self.index.withholds_from(url) or self.index.prunes_of(url)
            how = "is shown from" if is_partial else "was first captured at"
            later = [each for each in later if each.entry.time > at and each.entry.kind != "deleted"]
            first = f"; it {how} {shown(later[0].entry.time)}" if later else ""
            raise NotHeldError(f"{url} is not held as of {shown(at)}: {self.absence(url, at)}{first}")
        return row

    def told_holes(self, start: datetime, end: datetime) -> list[str]:
        """A warning for any list of what stood in that span, if it has to leave something out."""
        if count := len({hole.key for hole in self.index.holes(start, end)}):
            urls = "1 URL" if count == 1 else f"{count:,} URLs"
            return [f"an import lacked a withheld, lost or pruned version of {urls}, so that is left out"]
        return []

    def told_pruned(self, start: datetime, end: datetime) -> list[str]:
        """As `told_holes`, for what a prune has removed."""
        count, runs = self.index.pruned_in(start, end)
        urls = "1 URL" if count == 1 else f"{count:,} URLs"
        when = f"as of {shown(end)}" if start == end else "in that period"
        return [f"what stood at {urls} {when} was pruned by {', '.join(runs)}, and is left out"] * bool(count)

    def absence(self, url: str, at: datetime) -> str:
        """Why nothing stands at a URL, using nothing that was learnt later."""
        if order := self.index.withholder(url, at):
            return order.reason if isinstance(order, Hole) else f"it is withheld by the {order.kind} {order.id}"
        if row := self.index.at(url, at):
            sign = "the site's not-found page" if row.entry.status < 400 else f"HTTP {row.entry.status}"
            new = self.logged.entry(row.moved_to) if row.moved_to else None
            moved = f", and moved to {new.entry.url}" if new and new.entry.time <= at else ""
            failed = self.index.last_gap(url, at) if self.index.last_checks(row, at)[1] is How.FAILED else None
            doubt = f"; it may be back, since the last try failed: {failed.reason}" if failed else ""
            return f"found deleted ({sign}) at {shown(row.entry.time)}{moved}{doubt}"
        gap = self.index.last_gap(url, at)
        return gap.reason if gap else "it had not been asked for"
