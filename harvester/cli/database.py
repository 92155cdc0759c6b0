from json import dumps
from typing import Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import ArchiveOption, At, From, Json, To, open_archive, read_status
from harvester.cli.output import emit, say, table, warn
from harvester.errors import Exit
from harvester.reports.wording import counted
from harvester.times import shown

database = typer.Typer(help="Restore the site's database, or list its changes.", rich_markup_mode=None)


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
            (each.run, shown(each.time), each.table, each.kind, _told(each.values, each.rows) or each.reason)
            for each in found
        )
        table(("RUN", "SEEN", "TABLE", "CHANGE", "WHAT"), rows, "no changes")
    return read_status(opened)


def _told(values: object, rows: int) -> str:
    return dumps(values, ensure_ascii=False) if values is not None else counted(rows, "row") * bool(rows)
