"""Reads the orders from the log. One that is known to exist and cannot be read is taken at its widest.

Every manifest lists all orders, and so do the notes of each run that made or lifted one. The first release kept them
in the notes alone.
"""

from contextlib import suppress
from dataclasses import replace

from harvester.archive import log
from harvester.archive.layout import Layout, run_id, run_number
from harvester.archive.manifest import Manifest, sound_manifest
from harvester.archive.restrictions import KEY, KINDS, Order, all_orders
from harvester.errors import DamageError
from harvester.times import EPOCH, stamp

_UNKNOWN = "(it cannot be read)"


def read_orders(layout: Layout, last: int) -> list[Order]:
    """As they stood after that run."""
    orders: dict[tuple[str, str], Order] = {}
    made: list[tuple[int, str]] = []
    for number in range(last, 0, -1):
        manifest = sound_manifest(layout, number)
        if manifest and manifest.orders is not None:
            orders = _by_key(all_orders({KEY: manifest.orders})) | orders
            break
        if not (manifest.kind in (*KINDS, "lift") if manifest else _may_be_an_order(layout, number)):
            continue
        noted = _noted(layout, number, manifest)
        if manifest:
            made += [(number, manifest.kind)] * (manifest.kind in KINDS)
        elif noted is None and not orders:
            made += [(number, "restriction"), (number, "hold")]
        orders = _by_key(noted or []) | orders
    for number, kind in made:
        if (run_id(number), kind) not in orders:
            orders[run_id(number), kind] = _stand_in(layout, number, kind)
    return [_read_again(layout, order) if order.unreadable else order for _, order in sorted(orders.items())]


def _by_key(orders: list[Order]) -> dict[tuple[str, str], Order]:
    return {(order.id, order.kind): order for order in orders}


def _may_be_an_order(layout: Layout, number: int) -> bool:
    """Of a run without a manifest. An order logs neither changes nor checks."""
    files = layout.files_of(number)
    with suppress(DamageError):
        checks = (path for path in files if path.name.endswith(log.CHECKS))
        if any(log.read_unlisted(path) for path in checks):
            return False
    return not any(path.name.endswith(log.CHANGES) for path in files)


def _noted(layout: Layout, number: int, manifest: Manifest | None) -> list[Order] | None:
    notes = log.site_notes(layout, number, manifest)
    return None if notes is None else all_orders(notes)


def _read_again(layout: Layout, order: Order) -> Order:
    """Its file may have come back from a backup."""
    number = run_number(order.id) or 0
    found = _by_key(_noted(layout, number, sound_manifest(layout, number)) or []).get((order.id, order.kind))
    return replace(found, lifted=order.lifted) if found else order


def _stand_in(layout: Layout, number: int, kind: str) -> Order:
    manifest = sound_manifest(layout, number)
    if not (manifest and manifest.erasure):
        return Order(run_id(number), kind, "*", _UNKNOWN, unreadable=True)
    # Its bytes are gone, so nothing more needs hiding. The records that it erased tell which URLs to pass over.
    erased, entries = set(manifest.erasure["records"]), list(log.entry_lines(layout, number))
    urls = {line["url"] for line in entries if line["record"] in erased}
    is_partial = any(line["url"] in urls and line["record"] not in erased for line in entries)
    first, *others = sorted(urls) or [_UNKNOWN]
    end = stamp(EPOCH) if is_partial else None
    return Order(run_id(number), kind, first, manifest.erasure["reason"], end=end, addresses=others, unreadable=True)
