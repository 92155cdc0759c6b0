"""Restrictions, erasures and legal holds, as the log keeps them."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from functools import cached_property
from typing import Any

from harvester.urls import Patterns

KEY = "orders"
KINDS = ("restriction", "erasure", "hold")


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
    addresses: Collection[str] = ()
    """Further URLs that it covers as it does its target."""
    twins: Collection[str] = ()
    """URLs of other pages, at which it covers only the `bodies`."""
    where: Mapping[str, str] = field(default_factory=dict, hash=False)
    """For rows of a database: each column, with a hash of the value that it must have."""
    unreadable: bool = False
    """The log has lost what it said, and this stands in for it."""

    @cached_property
    def _pattern(self) -> Patterns | None:
        return Patterns([self.target]) if is_pattern(self.target) else None

    @cached_property
    def _addresses(self) -> frozenset[str]:
        return frozenset(self.addresses)

    def names(self, url: str) -> bool:
        return (self._pattern.match(url) if self._pattern else url == self.target) or url in self._addresses

    def covers_twin(self, url: str, sha256: str | None) -> bool:
        return sha256 in self.bodies and url in self.twins

    def covers(self, url: str, first: datetime, until: datetime | None, sha256: str | None = None) -> bool:
        if sha256 in self.bodies:
            return self.names(url) or url in self.twins
        after_start = self.start is None or until is None or until > datetime.fromisoformat(self.start)
        return after_start and (self.end is None or first <= datetime.fromisoformat(self.end)) and self.names(url)


def is_pattern(target: str) -> bool:
    return "*" in target or target.startswith(("/", "re:"))


def all_orders(site: Mapping[str, Any]) -> list[Order]:
    known = {key.name for key in fields(Order)}
    return [Order(**{name: each[name] for name in each.keys() & known}) for each in site.get(KEY, [])]


def in_force(site: Mapping[str, Any], *kinds: str) -> list[Order]:
    return [order for order in all_orders(site) if order.kind in kinds and not order.lifted]


def to_log(orders: list[Order]) -> list[dict[str, Any]]:
    return [{name: value for name, value in asdict(order).items() if value} for order in orders]


def unread(orders: list[Order]) -> list[str]:
    """What the user has to know of each order that is in force without being known."""
    then = "restore its notes from a backup, or order it again and run `harvester {} --lift {}`"
    told = {
        "restriction": f"everything is withheld; {then.format('redact', '{0}')}",
        "hold": f"nothing can be erased; {then.format('hold', '{0}')}",
        "erasure": "harvests pass over only the URLs that it erased; if it had a pattern, exclude that",
    }
    lost = (order for order in orders if order.unreadable and not order.lifted)
    return [f"the {order.kind} {order.id} cannot be read, so {told[order.kind].format(order.id)}" for order in lost]
