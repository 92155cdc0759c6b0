from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.options import ArchiveOption, Json, open_archive
from harvester.cli.output import emit, say, table, warn
from harvester.cli.redact import is_meant
from harvester.errors import UsageError
from harvester.reports.wording import counted, size
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.retention.pruning import Pruning


def prune(
    keep_last: Annotated[int | None, typer.Option(metavar="N", help="The last N harvests.")] = None,
    keep_within: Annotated[
        str | None, typer.Option(metavar="AGE", help="Everything this close to the last harvest, e.g. 30d or 7y.")
    ] = None,
    keep_daily: Annotated[int | None, typer.Option(metavar="N", help="The last harvest of each of N days.")] = None,
    keep_weekly: Annotated[int | None, typer.Option(metavar="N", help="The same, of N weeks.")] = None,
    keep_monthly: Annotated[int | None, typer.Option(metavar="N", help="The same, of N months.")] = None,
    keep_yearly: Annotated[int | None, typer.Option(metavar="N", help="The same, of N years.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Prune without asking.")] = False,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Keep the site as some harvests found it, and remove all other old versions for good.

    A state stays whole if any rule keeps it. The current state always stays, and so does what is under a hold.
    """

    def confirm(plan: "Pruning") -> bool:
        if not json:
            _show(plan)
            say(f"To be pruned: {_what(plan)}. That frees about {size(plan.freed_bytes)}.")
            say(f"It needs {size(plan.rewritten_bytes)} of free space while it works.")
        elif not yes:
            warn(f"to be pruned: {_what(plan)}; staying whole: {', '.join(state.run for state in plan.kept)}")
        return is_meant(yes=yes)

    done = open_archive(archive).prune(
        keep_last=keep_last,
        keep_within=keep_within,
        keep_daily=keep_daily,
        keep_weekly=keep_weekly,
        keep_monthly=keep_monthly,
        keep_yearly=keep_yearly,
        confirm=confirm,
    )
    if json:
        emit([done])
    elif done.run:
        say(f"Pruned {_what(done)} in run {done.run}, and freed {size(done.freed_bytes)}.")
    elif done.is_empty:
        _show(done)
        say("There is nothing to prune.")
    if not (done.run or done.is_empty):
        raise UsageError("nothing was pruned; to go ahead, answer yes or give --yes")
    return 0


def _what(plan: "Pruning") -> str:
    return counted(plan.versions, "version") + f" and {counted(plan.renderings, 'rendering')}" * bool(plan.renderings)


def _show(plan: "Pruning") -> None:
    rows = ((state.run, state.kind, shown(state.time), ", ".join(state.reasons)) for state in plan.kept)
    table(("RUN", "KIND", "STATE OF", "KEPT BY"), rows, "no harvest has ended well yet, so everything stays")
    say(f"The rules keep {len(plan.kept):,} of {counted(len(plan.kept) + plan.dropped, 'state')}.")
    for each in plan.held:
        say(f'The hold {each.hold} on {each.target} ("{each.reason}") keeps {counted(each.versions, "more version")}.')
    for name in plan.damaged:
        say(f"{name} is damaged or missing, so nothing in it is pruned.")
