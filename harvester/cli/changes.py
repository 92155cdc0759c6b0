from collections.abc import Iterable, Iterator
from itertools import groupby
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
    every: Annotated[
        bool, typer.Option("--all", help="A line for every entry, in order of time, as --json has.")
    ] = False,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Print the change log, oldest run first.

    Within a run, content comes first; a moved folder and a site-wide change of layout each take one line.
    """
    opened = open_archive(archive)
    found = opened.changes(start, to, run=run)
    if json:
        emit(found)
    else:
        table(("RUN", "TIME", "CHANGE", "URL"), _rows(found, every), "no changes")
    return read_status(opened)


def _rows(found: Iterable["Change"], every: bool) -> Iterator[tuple[str, ...]]:
    from harvester.changes.summary import single, summarise

    for run, group in groupby(found, key=lambda change: change.run):
        for item in map(single, group) if every else summarise(group):
            yield run, shown(item.changes[0].time), item.label, item.text
