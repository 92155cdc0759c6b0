import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.options import ArchiveOption, From, Json, open_archive
from harvester.cli.output import emit, say, table, warn
from harvester.errors import UsageError
from harvester.reports.wording import counted

if TYPE_CHECKING:
    from harvester.archive.restrictions import Order
    from harvester.exchange.takedown import Reach, RowReach

DECLINED = "nothing was erased; to go ahead, answer yes or give --yes"

Target = Annotated[str | None, typer.Argument(metavar="[URL|PATTERN]")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Kept in the log for good.")]
Yes = Annotated[bool, typer.Option("--yes", help="Erase without asking.")]
Lift = Annotated[str | None, typer.Option(metavar="ID", help="Lift this one.")]


def redact(
    target: Target = None,
    reason: Reason = None,
    start: From = None,
    to: Annotated[str | None, typer.Option(metavar="TIME", help="Only versions that stood by this time.")] = None,
    erase: Annotated[bool, typer.Option("--erase", help="Remove the bytes for good.")] = False,
    yes: Yes = False,
    lift: Lift = None,
    archive: ArchiveOption = None,
    json: Json = False,
    all_addresses: Annotated[
        bool, typer.Option("--all-addresses", help="Also the same page's other and former addresses.")
    ] = False,
) -> int:
    """Hide captures from every reader and export, or erase them. With no argument, list what has been."""
    opened = open_archive(archive)
    if lift:
        return show([opened.lift(lift)], json=json)
    if not (target or reason or start or to or erase or all_addresses):
        return show([order for order in opened.orders() if order.kind != "hold"], json=json)
    if not target and (erase or not (start or to)):
        raise UsageError("name a URL or a pattern; '*' means all")
    asked = target or "*", reason or "", start, to
    if erase:
        confirm = partial(_confirm, is_widened=all_addresses, yes=yes)
        made = opened.erase(*asked, confirm=confirm, all_addresses=all_addresses)
    else:
        made = opened.restrict(*asked, all_addresses=all_addresses)
        _name_others(made[1], is_widened=all_addresses, url_outcome="is still shown")
    if made is None:
        raise UsageError(DECLINED)
    order, reach = made
    if json:
        more = {"sharing": reach.sharing, "other_addresses": reach.addresses, "current": reach.current}
        emit([order], captures=sum(reach.captures.values()), **more)
    else:
        what = f"{counted(sum(reach.captures.values()), 'capture')} of {counted(len(reach.captures), 'URL')}"
        say(
            f"Erased {what} in run {order.id}." if erase else f"Hid {what}. To undo: harvester redact --lift {order.id}"
        )
    return 0


def _name_others(reach: "Reach", *, is_widened: bool, url_outcome: str) -> None:
    for url, why in reach.addresses.items():
        warn(f"another address, {'covered too' if is_widened else f'which {url_outcome}'}: {url} ({why})")
    others = [url for url in reach.sharing if url not in reach.addresses and url not in reach.captures]
    for url in others:
        warn(f"once had the same body, which {url_outcome} there: {url}")
    if (reach.addresses or others) and not is_widened:
        warn("to cover those too, give --all-addresses")


def _confirm(reach: "Reach", *, is_widened: bool, yes: bool) -> bool:
    for url, count in reach.captures.items():
        warn(f"to be erased: {counted(count, 'capture')} of {url}")
    _name_others(reach, is_widened=is_widened, url_outcome="stays")
    warn(
        f"{counted(reach.current, 'current page')} will vanish from the archive; "
        "every URL that the erasure names will never be harvested again"
    )
    return agrees(reach, yes=yes)


def agrees(reach: "Reach | RowReach", *, yes: bool) -> bool:
    for name in reach.strays:
        warn(f"{name} belongs to no run, and stays as it is; if it is a copy of a WARC file, remove it yourself")
    for name in reach.given_up:
        warn(f"{name} is damaged or missing, and cannot be restored after this; if you have a backup, use it first")
    return is_meant(yes=yes)


def is_meant(*, yes: bool) -> bool:
    sys.stdout.flush()
    if yes or not sys.stdin.isatty():
        return yes
    warn("this cannot be undone; type yes to go ahead")
    return sys.stdin.readline().strip().lower() == "yes"


def _target(order: "Order") -> str:
    return " ".join([order.target, *order.addresses, *order.twins, *(f"{column}=…" for column in order.where)])


def show(orders: "list[Order]", *, json: bool) -> int:
    if json:
        emit(orders)
    else:
        rows = (
            (o.id, o.kind, f"lifted in {o.lifted}" if o.lifted else "in force", _target(o), o.start, o.end, o.reason)
            for o in orders
        )
        table(("ID", "KIND", "STATE", "TARGET", "FROM", "TO", "REASON"), rows, "there are none")
    return 0
