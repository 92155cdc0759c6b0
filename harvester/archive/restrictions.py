"""Restrictions, erasures and legal holds, as the log keeps them."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from harvester.urls import Patterns

KEY = "orders"


@dataclass(frozen=True)
class Order:
    """`id` is the run that made it. `target` is a URL or a pattern. A span covers the versions that stood in it."""

    id: str
    kind: str
    """restriction, erasure or hold."""
    target: str
    reason: str
    start: str | None = None
    end: str | None = None
    lifted: str | None = None
    """The run that lifted it."""
    bodies: Collection[str] = ()
    """With a span, the hashes of those versions: they are covered whenever else they were captured."""

    @cached_property
    def _pattern(self) -> Patterns | None:
        return Patterns([self.target]) if is_pattern(self.target) else None

    def names(self, url: str) -> bool:
        return self._pattern.match(url) if self._pattern else url == self.target

    def covers(self, url: str, first: datetime, until: datetime | None, sha256: str | None = None) -> bool:
        if sha256 in self.bodies:
            return self.names(url)
        after_start = self.start is None or until is None or until > datetime.fromisoformat(self.start)
        return after_start and (self.end is None or first <= datetime.fromisoformat(self.end)) and self.names(url)


def is_pattern(target: str) -> bool:
    return "*" in target or target.startswith(("/", "re:"))


def all_orders(site: Mapping[str, Any]) -> list[Order]:
    return [Order(**each) for each in site.get(KEY, [])]


def in_force(site: Mapping[str, Any], *kinds: str) -> list[Order]:
    return [order for order in all_orders(site) if order.kind in kinds and not order.lifted]


def to_log(orders: list[Order]) -> list[dict[str, Any]]:
    return [asdict(order) for order in orders]
