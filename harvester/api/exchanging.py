"""What goes out of an archive, what comes in, and what is taken down."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from harvester.api.databases import Databases
from harvester.archive.layout import run_id, run_number
from harvester.archive.reader import When
from harvester.archive.restrictions import Order, all_orders
from harvester.arguments import OnProgress, PathLike, checking, listed
from harvester.errors import UsageError

if TYPE_CHECKING:
    from harvester.exchange.export import Export
    from harvester.exchange.import_log import Import
    from harvester.exchange.takedown import Reach, RowReach
    from harvester.snapshot.writer import Snapshot


class Exchanging(Databases):
    def snapshot(
        self, out: PathLike, at: When = None, *, raw: bool = False, rendered: bool = True, progress: OnProgress = None
    ) -> "Snapshot":
        """Writes a folder that browses offline. A page's rendering takes its place, unless `rendered` is false."""
        from harvester.snapshot.writer import write_snapshot

        with self._listing() as reader:
            time = reader.time_held(at)
            self._warn_of_holes(reader, time, time)
            folder = self._layout.outside(out)
            written = write_snapshot(reader, folder, time, raw=raw, rendered=rendered, progress=progress)
        for warning in written.warnings:
            self._warn(warning)
        return written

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
        database: bool = False,
        sign: bool | None = False,
        key: PathLike | None = None,
        progress: OnProgress = None,
    ) -> "Export":
        """Writes the state `at` a time, or with `start` the range up to it, as a collection that stands alone.

        `sign` signs a WACZ with the archive's key, which is made if need be; `key` does so with the one in that file.
        With `sign=None` it is signed only if the archive has a key already.
        """
        from harvester.config import values
        from harvester.exchange.cover import Credits
        from harvester.exchange.export import Options, export
        from harvester.exchange.selection import Request
        from harvester.harvest.sealing import existing_key, seal_settings, signing_key

        if changes_only and start is None:
            raise UsageError("only a range has changes; give its start with --from")
        with checking():
            options = Options(format, Credits(title, creator, rights), values.size(roll) if roll else None, overwrite)
            patterns, types = values.patterns(listed(urls)), listed(mimes)
        if sign or key:
            settings = seal_settings(self._layout, {"signing_key": key})
            options = replace(options, key=lambda: signing_key(self._layout, settings, self._warn))
        elif sign is None:
            options = replace(options, key=lambda: existing_key(self._layout, self._warn))
        with self._reader() as reader, TemporaryDirectory(prefix="harvester-") as scratch:
            first, last = (None, reader.time_held(at)) if start is None else reader.period(start, at)
            if database:
                options = replace(options, database=Path(scratch, "site.sqlite"))
                for problem in self.restore_database(Path(scratch, "site.sqlite"), last).problems:
                    self._warn(problem)
            self._warn_of(reader.told_pruned(first or last, last))
            request = Request(last, first, changes_only, patterns, types)
            return export(reader, self._layout.outside(out), request, options, progress)

    def import_files(self, *files: PathLike, progress: OnProgress = None) -> "Import":
        """Takes in WARC, ARC and WACZ files. What could not be read is in the result's `problems`."""
        from harvester.exchange.importing import import_files

        with self._sealing():
            return import_files(self._layout, list(map(Path, files)), progress)

    def restrict(
        self, target: str, reason: str, start: When = None, end: When = None, *, all_addresses: bool = False
    ) -> "tuple[Order, Reach]":
        """Hides a URL or a pattern, or only its versions that stood in a span, from every reader and export."""
        made = self._order("restriction", target, reason, start, end, lambda reach: True, all_addresses)
        assert made
        return made

    def erase(
        self,
        target: str,
        reason: str,
        start: When = None,
        end: When = None,
        *,
        confirm: "Callable[[Reach], bool]",
        all_addresses: bool = False,
    ) -> "tuple[Order, Reach] | None":
        """Removes the bytes for good, if `confirm` agrees once it has seen what that covers."""
        return self._order("erasure", target, reason, start, end, confirm, all_addresses)

    def erase_rows(
        self, table: str, where: Mapping[str, object], reason: str, *, confirm: "Callable[[RowReach], bool]"
    ) -> "tuple[Order, RowReach] | None":
        """As `erase`, for every stored row of a table whose columns have those values."""
        from harvester.exchange.takedown import erase_rows

        with self._sealing():
            return erase_rows(self._layout, table, where, reason, confirm)

    def hold(self, reason: str, target: str = "*") -> "Order":
        """Forbids erasure and pruning until it is lifted."""
        made = self._order("hold", target, reason, None, None, lambda reach: True)
        assert made
        if target != "*" and not made[1].captures:
            self._warn(f"the archive holds no capture of {made[0].target}, so this hold protects nothing yet")
        return made[0]

    def lift(self, order_id: str, *, kind: str = "restriction") -> "Order":
        from harvester.exchange.takedown import lift

        number = run_number(order_id)
        with self._sealing():
            return lift(self._layout, order_id if number is None else run_id(number), kind)

    def orders(self) -> "list[Order]":
        """Every restriction, erasure and hold, lifted or not."""
        with self._reader() as reader:
            return all_orders(reader.index.site())

    def _order(
        self,
        kind: str,
        target: str,
        reason: str,
        start: When,
        end: When,
        confirm: "Callable[[Reach], bool]",
        all_addresses: bool = False,
    ) -> "tuple[Order, Reach] | None":
        from harvester.exchange.takedown import draft_order, make_order

        with self._reader() as reader:
            draft = draft_order(reader, kind, target, reason, start, end)
        with self._sealing():
            return make_order(self._layout, draft, confirm, all_addresses=all_addresses)
