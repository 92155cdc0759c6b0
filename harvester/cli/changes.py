from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.options import ArchiveOption, From, Json, To, open_archive, read_status
from harvester.cli.output import emit, table
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.archive.views import Change


def changes(
    start: From = None,
    to: To = "latest",
    run: Annotated[str | None, typer.Option(metavar="ID", help="Only this run's changes; `latest` works too.")] = None,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Print the change log, oldest first."""
    opened = open_archive(archive)
    found = opened.changes(start, to, run=run)
    if json:
        emit(found)
    else:
        table(("RUN", "TIME", "CHANGE", "URL"), map(_row, found), "no changes")
    return read_status(opened)


def _row(change: "Change") -> tuple[str, ...]:
    return (
        change.run,
        shown(change.time),
        change.kind,
        change.url + (f" -> {change.location}" if change.location else ""),
    )
