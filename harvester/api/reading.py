"""The questions that an archive answers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from harvester.api.folder import Folder
from harvester.archive.filters import Filter
from harvester.archive.reader import Reader, When
from harvester.archive.views import Capture, Change, Run
from harvester.arguments import PathLike, checking, listed
from harvester.errors import NotHeldError, PrunedError
from harvester.times import BEGINNING

if TYPE_CHECKING:
    from harvester.archive.connections import Connection
    from harvester.reports.diff import Difference
    from harvester.reports.history import Event
    from harvester.reports.status import Status
    from harvester.reports.summary.items import Item
    from harvester.reports.summary.runs import Summary
    from harvester.reports.trial import Effect
    from harvester.reports.why import Why
    from harvester.web.options import Options


class Reading(Folder):
    def runs(self) -> list[Run]:
        """The committed runs, oldest first."""
        with self._reader() as reader:
            return reader.index.runs()

    def changes(
        self,
        start: When = None,
        end: When = None,
        *,
        run: str | None = None,
        url: Iterable[str] = (),
        category: Iterable[str] = (),
        kind: Iterable[str] = (),
        extent: Iterable[str] = (),
        titles: bool = True,
    ) -> Iterator[Change]:
        """The changes in (start, end], oldest first. A filter takes one value or several. `titles` reads the pages."""
        from harvester.pages.titles import Titles

        chosen = Filter.of(url, category, kind, extent)
        with self._listing() as reader:
            self._warn_of(reader.told_holes(*reader.period(start or BEGINNING, end)))
            found = filter(chosen.has, reader.changes(start, end, run))
            yield from map(Titles(reader).change, found) if titles else found

    def told(
        self,
        start: When = None,
        end: When = None,
        *,
        run: str | None = None,
        every: bool = False,
        **filters: Iterable[str],
    ) -> "Iterator[Item]":
        """The changes as lines for people, run by run. With `every`, or a filter of `changes`, none is folded."""
        from harvester.reports.summary.runs import lines_of
        from harvester.reports.summary.teller import Teller

        chosen = Filter.of(**filters)
        with self._listing() as reader:
            self._warn_of(reader.told_holes(*reader.period(start or BEGINNING, end)))
            self._warn_of_failure(reader, reader.run(run).finished if run else reader.time(end))
            found = filter(chosen.has, reader.changes(start, end, run))
            yield from lines_of(Teller(reader), found, fold=not (every or any(filters.values())), by_time=every)

    def summary(self, run: str = "latest", *, most: int = 50) -> "Summary":
        """What a run found, with lines for at `most` so many pages and documents."""
        from harvester.reports.summary.runs import summary_of
        from harvester.reports.summary.teller import Teller

        with self._reader() as reader:
            return summary_of(Teller(reader), reader.run(run), most)

    def ls(
        self, at: When = None, *, url: Iterable[str] = (), category: Iterable[str] = (), titles: bool = True
    ) -> Iterator[Capture]:
        """The URLs that answered 2xx or redirected at that time, in order. Keywords are as for `changes`."""
        from harvester.pages.titles import Titles

        chosen = Filter.of(url, category)
        with self._listing() as reader:
            time, read = reader.time_held(at), Titles(reader)
            self._warn_of_holes(reader, time, time)
            for row in reader.index.state(time):
                if chosen.has_url(row.entry.url) and chosen.has_category((each := reader.capture(row, time)).category):
                    yield read.capture(row, each) if titles else each

    def find(self, key: str, at: When = None, *, titles: bool = True) -> Capture:
        """A key is a URL, FILE:OFFSET, sha256:HEX or sha1:BASE32. Raises NotHeldError with the reason."""
        with self._reader() as reader:
            time = reader.time_held(at)
            capture = reader.capture(row := reader.find(key, time), time)
            if not titles:
                return capture
            from harvester.pages.titles import Titles

            return Titles(reader).capture(row, capture)

    def stream(self, capture: Capture) -> Iterator[bytes]:
        """The decoded body in pieces. Raises DamageError before the last piece if it does not match its hash."""
        with closing(Reader(self._layout)) as reader:
            row = reader.logged.entry(capture.entry)
        if row is None or row.entry.sha256 != capture.sha256:
            raise NotHeldError(f"{self.path} does not hold that capture of {capture.url}")
        row.require_unpruned()
        return reader.bodies.decoded(row)

    def cat(self, key: str, at: When = None) -> bytes:
        """The decoded body."""
        return b"".join(self.stream(self.find(key, at, titles=False)))

    def connection(self, key: str, at: When = None) -> "Connection | None":
        """The TLS connection over which a capture was made; None if none is on record. A key is as for `find`."""
        from harvester.archive.connections import connection_of

        with self._reader() as reader:
            return connection_of(reader, reader.find(key, reader.time_held(at)))

    def rendered(self, url: str, at: When = None, *, screenshot: bool = False) -> bytes:
        """The DOM that scripts made of the page, in UTF-8; or its screenshot, as PNG."""
        from harvester.archive.renderings import Rendered, derived, rendered_at

        with self._reader() as reader:
            time = reader.time_held(at)
            row = rendered_at(reader, reader.standing(reader.held_url(url), time), time)
            if not isinstance(row, Rendered):
                if run := reader.index.rendering_pruned_at(row.entry.url, time):
                    raise PrunedError(f"the rendering of {row.entry.url} at that time was pruned by {run}")
                raise NotHeldError(f"no rendering of {row.entry.url} holds at that time; see crawl --render")
            if screenshot and not row.rendering.screenshot:
                raise NotHeldError(f"{row.entry.url} was rendered without --screenshots")
            if flaw := row.rendering.flaw:
                self._warn(f"this rendering of {row.entry.url} is not whole: {flaw}")
            picture = screenshot and row.rendering.screenshot
            return reader.bodies.read(derived(reader.index, row, picture, "image/png") if picture else row)

    def history(self, url: str) -> "list[Event]":
        """A URL's versions and gaps, and those of its earlier and later URLs, oldest first."""
        from harvester.reports.history import history

        with self._reader() as reader:
            events = history(reader, url)
            if any(map(reader.index.withholds_from, {event.url for event in events})):
                self._warn("some versions of this page are withheld, and are not listed")
            return events

    def why(self, url: str) -> "Why":
        """Why a URL is or is not held now, and which held pages link to it or embed it."""
        from harvester.reports.why import why

        with self._reader() as reader:
            return why(reader, url)

    def diff(
        self, url: str | None = None, start: When = None, end: When = None, *, html: PathLike | None = None
    ) -> "list[Difference]":
        """What differs between two times, on one page or the whole site. `html` also writes it to a new file."""
        from harvester.reports.diff import Differ, noise_of
        from harvester.reports.diff_html import write_diff
        from harvester.reports.summary.runs import with_listings

        with self._listing() as reader:
            period = reader.period(start, end)
            differ = Differ(reader, noise_of(reader), *period)
            differences = list(differ.page(url)) if url else with_listings(reader, list(differ.site()), *period)
            pruned = (message for time in dict.fromkeys(period) for message in reader.told_pruned(time, time))
            self._warn_of(differ.left_out if url else [*reader.told_holes(*period), *pruned])
            self._warn_of_failure(reader, period[1])
        if html:
            write_diff(self._layout.outside(html), differences, *period, [*self.damage, *self.left_out])
        return differences

    def status(self, max_age: str | float | None = None, *, coverage: bool = True) -> "Status":
        """`max_age` is in seconds, or as in "26h". `coverage` reads every page."""
        from harvester.config.values import duration
        from harvester.reports.status import status

        with checking("the age must be"):
            seconds = None if max_age is None else duration(max_age)
        with self._reader() as reader:
            found = status(reader, seconds, coverage=coverage)
        if found.damage:
            self.damage.append(found.damage)
            self._warn(found.damage)
        return found

    def noise_rules(self) -> list[dict[str, str]]:
        """The `source` and `rule` of the user's rules, the platform's, the learned ones and the suggested ones."""
        from harvester.reports.diff import noise_of

        with self._reader() as reader:
            noise, suggested = noise_of(reader), reader.index.site().get("suggested_noise", {})
        rules = [("platform" if rule in noise.platform else "yours", str(rule)) for _, rule in noise.rules]
        rules += [("learned", rule) for rule in dict.fromkeys(map(str, noise.learned))]
        taken = {str(replace(rule, urls=())) for _, rule in noise.rules}
        rules += [("suggested", f"{rule} (seen on {url})") for rule, url in suggested.items() if rule not in taken]
        return [{"source": source, "rule": rule} for source, rule in rules]

    def try_noise(
        self, *, css: str | None = None, xpath: str | None = None, pattern: str | None = None, urls: Iterable[str] = ()
    ) -> "Iterator[Effect]":
        """What one further rule would do to the held captures."""
        from harvester.config.settings import Settings
        from harvester.harvest.setup import checked
        from harvester.reports.diff import noise_of
        from harvester.reports.trial import try_rule

        given = {name: value for name, value in (("css", css), ("xpath", xpath), ("pattern", pattern)) if value}
        [rule] = checked(Settings(), {"noise": [{**given, "urls": listed(urls)}]}).noise
        with self._reader() as reader:
            yield from try_rule(reader, noise_of(reader), rule)

    def report(self, out: PathLike, run: str = "latest") -> None:
        """Writes a run's HTML report to a new file."""
        from harvester.reports.run_report import write_report

        with self._reader() as reader:
            write_report(reader, reader.run(run), self._layout.outside(out), replace=False)

    def feed(self) -> bytes:
        """The latest changes, in Atom."""
        from harvester.reports.feed import feed

        with self._reader() as reader:
            return feed(reader)

    def metrics(self) -> bytes:
        """In the text format of Prometheus."""
        from harvester.reports.metrics import metrics

        with self._reader() as reader:
            return metrics(reader)

    def serve(
        self,
        *,
        ready: "Callable[[str, Options], None]" = lambda url, options: None,
        allowed_hosts: Iterable[str] = (),
        fallback_timeout: str | float = 5,
        **options: Any,
    ) -> None:
        """Serves until a signal ends it. Keywords are the fields of `harvester.web.options.Options`."""
        from harvester.config.values import positive_duration
        from harvester.web.options import Options
        from harvester.web.server import serve

        with checking("the timeout must be"):
            patience = positive_duration(fallback_timeout)
        chosen = Options(allowed_hosts=tuple(listed(allowed_hosts)), fallback_timeout=patience, **options)
        serve(self._layout, chosen, ready)
