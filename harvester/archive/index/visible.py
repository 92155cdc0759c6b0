"""The index as readers see it: without what is restricted, erased or pruned."""

from collections.abc import Iterable, Iterator
from copy import copy
from datetime import datetime
from itertools import chain
from typing import Any

from harvester.archive.index.planning import Standing
from harvester.archive.index.queries import Index
from harvester.archive.index.rows import Row
from harvester.archive.layout import run_id
from harvester.archive.records import Notes
from harvester.archive.restrictions import Order, in_force, unread
from harvester.archive.sightings import Hole, key_of
from harvester.archive.views import Gap
from harvester.times import EPOCH, to_micros


class VisibleIndex(Index):
    def __init__(self, index: Index) -> None:
        super().__init__(index._db)
        self.orders = in_force(super().site(), "restriction", "erasure")
        self.doubted: set[str] = set()
        """Why answers given so far may be wrong."""
        self.applied: dict[str, Order] = {}
        """The orders that have kept something out of a list or a comparison so far, by id."""
        self._doubts, self._unchecked = self.doubts(), self.unchecked()
        self._hides_pruned = self.is_pruned

    def with_pruned(self) -> "VisibleIndex":
        """For telling that a version was there. Whoever reads its body is told that it was pruned."""
        view = copy(self)
        view._hides_pruned = False
        return view

    def unread(self) -> list[str]:
        return unread([order for order in self.orders if order.kind == "restriction"])

    def damage(self) -> list[tuple[int, str]]:
        return super().damage() + [(0, message) for message in self.unread()]

    def site(self) -> dict[str, Any]:
        site = super().site()
        suggested = site.get("suggested_noise", {}).items()
        shown = {rule: url for rule, url in suggested if not self.withholds_from(url)}
        return site | {"suggested_noise": shown}

    def doubt_about(self, row: Row | None, at: datetime) -> str | None:
        """A lost change may lie between the last sight of that state and that time."""
        for doubt in (each for each in self._doubts if each.start <= at):
            seen = self.last_checks(row, at)[0] if row else None
            if seen < (doubt.start if doubt.start > EPOCH else min(at, doubt.finished)) if seen else doubt.lasts(at):
                return str(doubt)
        return self._overtaken(row, at) if row and row.entry.source is not None else None

    def _overtaken(self, row: Row, at: datetime) -> str | None:
        """A lost check may have confirmed an earlier state after a capture that was imported later."""
        for run, start, end in self._unchecked:
            if run < row.run and start <= at and self.last_checks(row, at)[0] < end:
                earlier = "SELECT 1 FROM entries WHERE url = ? AND run < ? AND time < ? AND sha256 != ?"
                if self.ask(earlier, row.entry.url, run, to_micros(row.entry.time), row.entry.sha256):
                    return f"the checks of run {run_id(run)} are lost, so an imported version may have ended by then"
        return None

    def at(self, url: str, at: datetime) -> Row | None:
        row = super().at(url, at)
        if (self._doubts or self._unchecked) and (doubt := self.doubt_about(row, at)):
            self.doubted.add(doubt)
        return row

    def state(self, at: datetime) -> Iterator[Row]:
        self.doubted.update(str(each) for each in self._doubts if each.start <= at and each.lasts(at))
        for row in super().state(at):
            if self._unchecked and row.entry.source is not None and (doubt := self._overtaken(row, at)):
                self.doubted.add(doubt)
            yield row

    def between(self, start: datetime, end: datetime) -> Iterator[Row]:
        self.doubted.update(str(each) for each in self._doubts if each.start <= end and each.lasts(start))
        return super().between(start, end)

    def unrestricted(self) -> Index:
        """For saying where something is withheld, never what."""
        return Index(self._db)

    def withholds_from(self, url: str) -> bool:
        """Whether an order names the URL, and so may hide some of its versions."""
        return any(order.names(url) for order in self.orders)

    def withholder(self, url: str, at: datetime) -> Order | Hole | None:
        """The order that hides what stood at the URL then, or the hole that an import or a prune left there."""
        is_named = any(order.names(url) or url in order.twins for order in self.orders)
        if not (row := Index(self._db).at(url, at) if is_named or self._hides_pruned else None):
            return self.hole_at(url, at)
        if (order := self._apply_orders(row)) or not (row.pruned and self._hides_pruned):
            return order
        return Hole(key_of(url), url, row.entry.time, row.confirmed, "pruned", row.pruned)

    def _order_for(self, row: Row) -> Order | None:
        return self.order_hiding(row.entry.url, row.entry.time, row.until, row.entry.sha256, erased=row.erased)

    def _apply_orders(self, row: Row) -> Order | None:
        if order := self._order_for(row):
            self.applied[order.id] = order
        return order

    def order_hiding(
        self, url: str, time: datetime, until: datetime | None, sha256: str, *, erased: bool
    ) -> Order | None:
        covering = (each for each in self.orders if each.covers(url, time, until, sha256))
        erasing = (each for each in self.orders if erased and each.kind == "erasure" and each.names(url))
        return next(chain(covering, erasing), None)

    def _shown(self, rows: Iterable[Row]) -> Iterator[Row]:
        return (row for row in self._held(rows) if not (self.orders and self._order_for(row)))

    def _held(self, rows: Iterable[Row]) -> Iterable[Row]:
        return (row for row in rows if not row.pruned) if self._hides_pruned else rows

    def _open(self, gaps: list[Gap]) -> list[Gap]:
        return [gap for gap in gaps if not any(order.covers(gap.url, gap.first, gap.last) for order in self.orders)]

    def _one(self, where: str, **values: object) -> Row | None:
        row = super()._one(where, **values)
        return next(self._shown([row]), None) if row else None

    def versions(self, url: str) -> list[Row]:
        return list(self._shown(super().versions(url)))

    def by_payload(self, payload: str) -> list[Row]:
        return list(self._shown(super().by_payload(payload)))

    def with_body(self, digest: str) -> list[Row]:
        return list(self._shown(super().with_body(digest)))

    def walk(self, *arguments: Any, **options: Any) -> Iterator[Row]:
        rows = super().walk(*arguments, **options)
        return iter(self._held(row for row in rows if not (self.orders and self._apply_orders(row))))

    def gaps(self, url: str) -> list[Gap]:
        return self._open(super().gaps(url))

    def gaps_of_run(self, run: int, finished: datetime, most: int = -1) -> list[Gap]:
        return self._open(super().gaps_of_run(run, finished, -1 if self.orders else most))

    def never_captured(self, at: datetime) -> list[Gap]:
        return self._open(super().never_captured(at))

    def known(self) -> Iterator[tuple[str, Notes, Standing | None]]:
        hiding = [order for order in self.orders if order.end is None]
        return (each for each in super().known() if not any(order.names(each[0]) for order in hiding))
