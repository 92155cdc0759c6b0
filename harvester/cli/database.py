from json import dumps
from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import ArchiveOption, At, From, Json, To, no_change, open_archive, read_status
from harvester.cli.output import emit, say, table, warn
from harvester.cli.redact import DECLINED, Reason, Yes, agrees
from harvester.errors import Exit, UsageError
from harvester.reports.wording import counted
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.exchange.takedown import RowReach

database = typer.Typer(help="Restore the site's database, list its changes, or erase rows.", rich_markup_mode=None)


@database.command()
def restore(
    out: Annotated[str, typer.Argument(help="A new SQLite file, or the URL of an empty database.")],
    at: At = "latest",
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Write the database as it was at a time, with its keys and indexes."""
    opened = open_archive(archive)
    with counting_bar("restoring") as progress:
        done = opened.restore_database(out, at, progress=progress)
    for message in (*done.remarks, *done.problems):
        warn(message)
    if json:
        emit([done])
    else:
        say(f"Restored {counted(done.rows, 'row')} in {counted(done.tables, 'table')}, as read at {shown(done.read)}")
    return read_status(opened) or (Exit.PARTIAL if done.problems else Exit.DONE)


@database.command()
def changes(
    start: From = None,
    to: To = "latest",
    run: Annotated[str | None, typer.Option(metavar="ID", help="Only this run's, or the latest's.")] = None,
    only: Annotated[str | None, typer.Option("--table", metavar="NAME", help="Only this table's.")] = None,
    values: Annotated[bool, typer.Option("--values", help="Give each row with its values.")] = False,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """List the insertions and deletions of rows, and the changes of tables. A modified row is one of each."""
    opened = open_archive(archive)
    found = opened.database_changes(start, to, run=run, table=only, by_row=json, values=values)
    if json:
        emit(found)
    else:
        rows = (
            (each.run, shown(each.time), each.table, each.kind, each.reason or _told(each.values, each.rows))
            for each in found
        )
        table(("RUN", "SEEN", "TABLE", "CHANGE", "WHAT"), rows, lambda: no_change(opened, "no changes"))
    return read_status(opened)


@database.command()
def erase(
    name: Annotated[str, typer.Argument(metavar="TABLE")],
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="Only rows with this value. Repeatable: all must hold."),
    ] = None,
    all_rows: Annotated[bool, typer.Option("--all-rows", help="Every row of the table.")] = False,
    reason: Reason = None,
    yes: Yes = False,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Remove rows from every reading for good, and keep them out of later ones."""
    from harvester.archive.views import to_json

    if bool(where) == all_rows:
        raise UsageError("give either --where COLUMN=VALUE or --all-rows")
    values = {column: value for column, sign, value in (each.partition("=") for each in where or ()) if sign}
    if len(values) < len(where or ()):
        raise UsageError("--where takes COLUMN=VALUE, and each column only once")

    def confirm(reach: "RowReach") -> bool:
        warn(f"to be erased: {counted(reach.rows, 'row')} of {name}; such rows will never be stored again")
        if reach.other_versions:
            warn(f"{counted(reach.other_versions, 'other version')} of them will stay; to reach all, erase by the key")
        return agrees(reach, yes=yes)

    made = open_archive(archive).erase_rows(name, values, reason or "", confirm=confirm)
    if made is None:
        raise UsageError(DECLINED)
    order, reach = made
    if json:
        emit([to_json(order) | to_json(reach)])
    else:
        say(f"Erased {counted(reach.rows, 'row')} of {name} in run {order.id}.")
    return 0


def _told(values: object, rows: int) -> str:
    return dumps(values, ensure_ascii=False) if values is not None else counted(rows, "row") * bool(rows)
