import sys
from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.options import ArchiveOption, From, Json, open_archive
from harvester.cli.output import emit, say, table, warn
from harvester.errors import UsageError
from harvester.reports.wording import counted

if TYPE_CHECKING:
    from harvester.archive.restrictions import Order
    from harvester.exchange.takedown import Reach

Target = Annotated[str | None, typer.Argument(metavar="[URL|PATTERN]")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Kept in the log for good.")]
Lift = Annotated[str | None, typer.Option(metavar="ID", help="Lift this one.")]


def redact(
    target: Target = None,
    reason: Reason = None,
    start: From = None,
    to: Annotated[str | None, typer.Option(metavar="TIME", help="Only versions that stood by this time.")] = None,
    erase: Annotated[bool, typer.Option("--erase", help="Remove the bytes for good.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
    lift: Lift = None,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Hide captures from every reader and export, or erase them. With no argument, list what has been."""
    opened = open_archive(archive)
    if lift:
        return show([opened.lift(lift)], json=json)
    if not (target or reason or start or to or erase):
        return show([order for order in opened.orders() if order.kind != "hold"], json=json)
    if not target and (erase or not (start or to)):
        raise UsageError("name a URL or a pattern; '*' means all")
    if erase:
        made = opened.erase(target or "*", reason or "", start, to, confirm=lambda reach: _confirm(reach, yes=yes))
    else:
        made = opened.restrict(target or "*", reason or "", start, to)
    if made is None:
        raise UsageError("nothing was erased; to go ahead, answer yes or give --yes")
    order, reach = made
    if json:
        emit([order], captures=sum(reach.captures.values()), sharing=reach.sharing)
    else:
        what = f"{counted(sum(reach.captures.values()), 'capture')} of {counted(len(reach.captures), 'URL')}"
        say(
            f"Erased {what} in run {order.id}." if erase else f"Hid {what}. To undo: harvester redact --lift {order.id}"
        )
    return 0


def _confirm(reach: "Reach", *, yes: bool) -> bool:
    for url, count in reach.captures.items():
        warn(f"to be erased: {counted(count, 'capture')} of {url}")
    for url in reach.sharing:
        warn(f"has the same body, and keeps it unless you erase it too: {url}")
    if yes or not sys.stdin.isatty():
        return yes
    warn("this cannot be undone; type yes to go ahead")
    return sys.stdin.readline().strip().lower() == "yes"


def show(orders: "list[Order]", *, json: bool) -> int:
    if json:
        emit(orders)
    else:
        rows = (
            (o.id, o.kind, f"lifted in {o.lifted}" if o.lifted else "in force", o.target, o.start, o.end, o.reason)
            for o in orders
        )
        table(("ID", "KIND", "STATE", "TARGET", "FROM", "TO", "REASON"), rows, "there are none")
    return 0
