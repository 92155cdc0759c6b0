"""The Python interface. The command line is built on it."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from harvester.archive.layout import Layout, run_id, run_number
from harvester.archive.reader import Reader, When
from harvester.archive.restrictions import Order, all_orders
from harvester.archive.views import Capture, Change, Run
from harvester.errors import HarvesterError, NotHeldError, UsageError

if TYPE_CHECKING:
    from harvester.archive.verification import Verification
    from harvester.changes.noise.rules import Noise
    from harvester.exchange.export import Export
    from harvester.exchange.importing import Import
    from harvester.exchange.takedown import Reach
    from harvester.harvest.progress import Progress, Report
    from harvester.reports.diff import Difference
    from harvester.reports.history import Event
    from harvester.reports.status import Status
    from harvester.reports.trial import Effect
    from harvester.snapshot.writer import Snapshot

PathLike = str | os.PathLike[str]
OnProgress = Callable[[int, int], None] | None


class HarvesterWarning(UserWarning):
    pass


def _python_warning(message: str) -> None:
    warnings.warn(message, HarvesterWarning, stacklevel=2)


def _listed(values: Iterable[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


class Archive:
    """An archive folder. It keeps nothing open, and each call sees the runs committed by then.

    A time is a `datetime` (UTC if naive) or a string as on the command line; None means the latest.
    """

    def __init__(self, path: PathLike | None = None, *, warn: Callable[[str], None] = _python_warning) -> None:
        self.path = Path(path or os.environ.get("HARVESTER_ARCHIVE") or "archive").expanduser()
        self.damage: list[str] = []
        """What the last call found wrong with the log. Answers from the damaged run on may be incomplete."""
        self._layout = Layout(self.path)
        self._warn = warn

    def __repr__(self) -> str:
        return f"Archive({str(self.path)!r})"

    def __enter__(self) -> "Archive":
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def crawl(
        self,
        *seeds: str,
        progress: "Progress | None" = None,
        scrapy_settings: Mapping[str, object] | None = None,
        **settings: object,
    ) -> "Report":
        """One harvest. Keywords are the keys of harvester.toml. Call it outside any running event loop."""
        from harvester.harvest.progress import Progress
        from harvester.harvest.session import harvest_site
        from harvester.harvest.setup import absolute, settings_for
        from harvester.reports.telling import tell, tell_failure

        given = {name: absolute(name, value) for name, value in settings.items() if value is not None} | {
            "seeds": seeds
        }
        try:
            report = harvest_site(self._layout, given, progress or Progress(), self._warn, scrapy_settings)
        except (HarvesterError, OSError) as error:
            with suppress(UsageError, OSError):
                tell_failure(settings_for(self._layout, given), error, self._warn)
            raise
        tell(self._layout, report.settings, report, self._warn)
        return report

    def runs(self) -> list[Run]:
        """The committed runs, oldest first."""
        with self._reader() as reader:
            return reader.index.runs()

    def changes(self, start: When = None, end: When = None, *, run: str | None = None) -> Iterator[Change]:
        """The changes in (start, end], oldest first."""
        with self._reader() as reader:
            yield from reader.changes(start, end, run)

    def ls(self, at: When = None) -> Iterator[Capture]:
        """The URLs that answered 2xx or redirected at that time, in order."""
        with self._reader() as reader:
            time = reader.time_held(at)
            for row in reader.index.state(time):
                yield reader.capture(row, time)

    def find(self, key: str, at: When = None) -> Capture:
        """A key is a URL, FILE:OFFSET, sha256:HEX or sha1:BASE32. Raises NotHeldError with the reason."""
        with self._reader() as reader:
            time = reader.time_held(at)
            return reader.capture(reader.find(key, time), time)

    def stream(self, capture: Capture) -> Iterator[bytes]:
        """The decoded body in pieces. Raises DamageError before the last piece if it does not match its hash."""
        with closing(Reader(self._layout)) as reader:
            row = reader.index.entry(capture.entry)
        if row is None or row.entry.sha256 != capture.sha256:
            raise NotHeldError(f"{self.path} does not hold that capture of {capture.url}")
        return reader.bodies.decoded(row)

    def cat(self, key: str, at: When = None) -> bytes:
        """The decoded body."""
        return b"".join(self.stream(self.find(key, at)))

    def snapshot(self, out: PathLike, at: When = None, *, raw: bool = False, progress: OnProgress = None) -> "Snapshot":
        """Writes a folder that browses offline."""
        from harvester.snapshot.writer import write_snapshot

        with self._reader() as reader:
            return write_snapshot(reader, self._layout.outside(out), reader.time_held(at), raw=raw, progress=progress)

    def export(
        self,
        out: PathLike,
        at: When = None,
        *,
        start: When = None,
        changes_only: bool = False,
        urls: Iterable[str] = (),
        mimes: Iterable[str] = (),
        format: str | None = None,  # noqa: A002 - as on the command line
        roll: int | str | None = None,
        title: str | None = None,
        creator: str | None = None,
        rights: str | None = None,
        overwrite: bool = False,
        progress: OnProgress = None,
    ) -> "Export":
        """Writes the state `at` a time, or with `start` the range up to it, as a collection that stands alone."""
        from harvester.config import values
        from harvester.exchange.cover import Credits
        from harvester.exchange.export import Options, export
        from harvester.exchange.selection import Request

        if changes_only and start is None:
            raise UsageError("only a range has changes; give its start with --from")
        try:
            options = Options(format, Credits(title, creator, rights), values.size(roll) if roll else None, overwrite)
            patterns, types = values.patterns(_listed(urls)), _listed(mimes)
        except ValueError as error:
            raise UsageError(f"expected {error}") from None
        with self._reader() as reader:
            first, last = (None, reader.time_held(at)) if start is None else reader.period(start, at)
            request = Request(last, first, changes_only, patterns, types)
            return export(reader, self._layout.outside(out), request, options, progress)

    def import_files(self, *files: PathLike, progress: OnProgress = None) -> "Import":
        """Takes in WARC, ARC and WACZ files. What could not be read is in the result's `problems`."""
        from harvester.exchange.importing import import_files

        return import_files(self._layout, list(map(Path, files)), progress)

    def restrict(self, target: str, reason: str, start: When = None, end: When = None) -> "tuple[Order, Reach]":
        """Hides a URL or a pattern, or only its versions that stood in a span, from every reader and export."""
        made = self._order("restriction", target, reason, start, end, lambda reach: True)
        assert made
        return made

    def erase(
        self, target: str, reason: str, start: When = None, end: When = None, *, confirm: "Callable[[Reach], bool]"
    ) -> "tuple[Order, Reach] | None":
        """Removes the bytes for good, if `confirm` agrees once it has seen what that covers."""
        return self._order("erasure", target, reason, start, end, confirm)

    def hold(self, reason: str, target: str = "*") -> "Order":
        """Forbids erasure until it is lifted."""
        made = self._order("hold", target, reason, None, None, lambda reach: True)
        assert made
        return made[0]

    def lift(self, order_id: str, *, kind: str = "restriction") -> "Order":
        from harvester.exchange.takedown import lift

        return lift(self._layout, run_id(run_number(order_id) or 0), kind)

    def orders(self) -> "list[Order]":
        """Every restriction, erasure and hold, lifted or not."""
        with self._reader() as reader:
            return all_orders(reader.index.site())

    def _order(
        self, kind: str, target: str, reason: str, start: When, end: When, confirm: "Callable[[Reach], bool]"
    ) -> "tuple[Order, Reach] | None":
        from harvester.exchange.takedown import draft_order, make_order

        with self._reader() as reader:
            draft = draft_order(reader, kind, target, reason, start, end)
        return make_order(self._layout, draft, confirm)

    def history(self, url: str) -> "list[Event]":
        """A URL's versions and gaps, and those of its earlier and later URLs, oldest first."""
        from harvester.reports.history import history

        with self._reader() as reader:
            return history(reader, url)

    def diff(
        self, url: str | None = None, start: When = None, end: When = None, *, html: PathLike | None = None
    ) -> "list[Difference]":
        """What differs between two times, on one page or the whole site. `html` also writes it to a new file."""
        from harvester.reports.diff import Differ
        from harvester.reports.diff_html import write_diff

        with self._reader() as reader:
            period = reader.period(start, end)
            differ = Differ(reader, self._noise(reader), *period)
            differences = list(differ.page(url) if url else differ.site())
        if html:
            write_diff(self._layout.outside(html), differences, *period)
        return differences

    def status(self, max_age: str | float | None = None, *, coverage: bool = True) -> "Status":
        """`max_age` is in seconds, or as in "26h". `coverage` reads every page."""
        from harvester.config.values import duration
        from harvester.reports.status import status

        try:
            seconds = None if max_age is None else duration(max_age)
        except ValueError as error:
            raise UsageError(f"the age must be {error}") from None
        with self._reader() as reader:
            return status(reader, seconds, coverage=coverage)

    def noise_rules(self) -> list[dict[str, str]]:
        """The `source` and `rule` of the user's rules, the learned ones, and those that are only suggested."""
        with self._reader() as reader:
            noise, suggested = self._noise(reader), reader.index.site().get("suggested_noise", {})
        rules = [("yours", str(rule)) for _, rule in noise.rules] + [("learned", str(rule)) for rule in noise.learned]
        taken = {str(replace(rule, urls=())) for _, rule in noise.rules}
        rules += [("suggested", f"{rule} (seen on {url})") for rule, url in suggested.items() if rule not in taken]
        return [{"source": source, "rule": rule} for source, rule in rules]

    def try_noise(
        self, *, css: str | None = None, xpath: str | None = None, pattern: str | None = None, urls: Iterable[str] = ()
    ) -> "Iterator[Effect]":
        """What one further rule would do to the held captures."""
        from harvester.config.settings import Settings
        from harvester.harvest.setup import checked
        from harvester.reports.trial import try_rule

        given = {name: value for name, value in (("css", css), ("xpath", xpath), ("pattern", pattern)) if value}
        [rule] = checked(Settings(), {"noise": [{**given, "urls": _listed(urls)}]}).noise
        with self._reader() as reader:
            yield from try_rule(reader, self._noise(reader), rule)

    def _noise(self, reader: Reader) -> "Noise":
        from harvester.changes.noise.rules import noise_for
        from harvester.harvest.setup import saved_settings

        return noise_for(saved_settings(self._layout), reader.index.site().get("learned_noise", []))

    def verify(self, head: str | None = None, *, progress: OnProgress = None) -> "Verification":
        """Checks every file, record and link of the chain; and that `head`, a hash lodged earlier, is in the chain."""
        from harvester.archive.index.checking import index_agrees
        from harvester.archive.verification import verify

        self._layout.require()
        lodged = head.strip().lower().removeprefix("sha256:") if head is not None else None
        if lodged is not None and not re.fullmatch(r"[0-9a-f]{64}", lodged):
            raise UsageError("a head hash has 64 hex digits")
        found = verify(self._layout, lodged, progress)
        if not found.unrepaired:
            with closing(Reader(self._layout)) as reader:
                sound = index_agrees(self._layout, reader.index)
            if not sound:
                Reader(self._layout, rebuild=True).close()
                self._warn("the index did not agree with the log, and has been remade")
        return found

    def repair(self) -> "Verification":
        """Puts damage on record in a run of its own, so that harvests can go on and fetch again what was lost."""
        from harvester.archive.repair import repair

        return repair(self._layout)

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

    def rebuild(self, *, redis: str | None = None) -> list[Run]:
        """Remakes the index from the log and the WARCs, and refills the Redis server if there is one."""
        from harvester.harvest.rebuild import refill_redis

        with self._reader(rebuild=True) as reader:
            refill_redis(self._layout, reader.index, redis)
            if lost := reader.index.lost_unrecorded():
                self.damage.append(f"{lost:,} captures have lost their records; run `harvester verify`")
                self._warn(self.damage[-1])
            return reader.index.runs()

    @contextmanager
    def _reader(self, *, rebuild: bool = False) -> Iterator[Reader]:
        with closing(Reader(self._layout, rebuild=rebuild)) as reader:
            self.damage = [message for _, message in reader.index.damage()]
            for message in self.damage:
                self._warn(f"{message}; answers from that run on may be incomplete: run `harvester verify`")
            yield reader
