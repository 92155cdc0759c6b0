"""Restrictions and holds. Erasure is left to the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from harvester.archive.restrictions import Order, is_pattern
from harvester.errors import BusyError, UnknownError
from harvester.harvest.setup import saved_settings
from harvester.sites.acting import Acting
from harvester.sites.roles import ADMIN, CURATOR
from harvester.urls import join

if TYPE_CHECKING:
    from harvester.exchange.takedown import Reach


class Ordering(Acting):
    def orders(self, name: str) -> list[Order]:
        """Their targets and reasons can tell what is withheld, so a viewer does not get them."""
        has_runs = self._site(name, CURATOR, "read orders").last_number()
        return self.archive(name).orders() if has_runs else []

    def restrict(self, name: str, target: str, reason: str, *, all_addresses: bool = False) -> "tuple[Order, Reach]":
        whole = self._target(name, target, "restrict")
        with _between_harvests():
            order, reach = self.archive(name).restrict(whole, reason, all_addresses=all_addresses)
        self._log("restrict", name, f"{order.id}: {order.target}: {order.reason}")
        return order, reach

    def hold(self, name: str, reason: str, target: str = "*") -> Order:
        whole = self._target(name, target or "*", "hold")
        with _between_harvests():
            order = self.archive(name).hold(reason, whole)
        self._log("hold", name, f"{order.id}: {order.target}: {order.reason}")
        return order

    def lift(self, name: str, order_id: str) -> Order:
        self._site(name, ADMIN, "lift")
        kinds = {order.id: order.kind for order in self.orders(name) if order.kind != "erasure"}
        if order_id not in kinds:
            raise UnknownError(f'the site has no restriction or hold "{order_id}"')
        with _between_harvests():
            order = self.archive(name).lift(order_id, kind=kinds[order_id])
        self._log("lift", name, f"the {order.kind} {order.id}: {order.target}")
        return order

    def _target(self, name: str, target: str, action: str) -> str:
        """A plain path means one page of the site. As a pattern, one that ends in a slash would take all below it."""
        seeds, target = saved_settings(self._site(name, CURATOR, action)).seeds, target.strip()
        is_path = target.startswith("/") and not is_pattern(target.lstrip("/"))
        return (join(seeds[0], target) or target).partition("#")[0] if seeds and is_path else target


@contextmanager
def _between_harvests() -> Iterator[None]:
    try:
        yield
    except BusyError:
        raise BusyError("the site is being harvested; stop that harvest or wait for it, and then try again") from None
