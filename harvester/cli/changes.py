from typing import Annotated

import typer

from harvester.cli.options import (
    ArchiveOption,
    Categories,
    From,
    Json,
    To,
    Urls,
    WithTitles,
    no_change,
    open_archive,
    read_status,
)
from harvester.cli.output import emit, table, warn
from harvester.times import shown


def changes(
    start: From = None,
    to: To = "latest",
    run: Annotated[str | None, typer.Option(metavar="ID", help="Only this run's changes; `latest` works too.")] = None,
    urls: Urls = None,
    categories: Categories = None,
    kinds: Annotated[
        list[str] | None, typer.Option("--kind", metavar="NAMES", help="Of added, modified, moved and deleted.")
    ] = None,
    extents: Annotated[
        list[str] | None,
        typer.Option(
            "--extent",
            metavar="NAMES",
            help="What was modified: content (the main text), layout (what is around it) or noise.",
        ),
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="A line for every entry, in order of time, as --json has.")
    ] = False,
    titles: WithTitles = True,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Print the change log, oldest run first.

    Each run leads with its pages and documents. Listings, a change of layout, assets and the same edit on many pages
    take one line each. With a filter, nothing is folded.
    """
    opened = open_archive(archive)
    filters = {"url": urls or (), "category": categories or (), "kind": kinds or (), "extent": extents or ()}
    if json:
        emit(opened.changes(start, to, run=run, titles=titles, **filters))
    else:
        items = opened.told(start, to, run=run, every=every, **filters)
        rows = ((item.changes[0].run, shown(item.changes[0].time), item.label, item.text) for item in items)
        is_plain = not (every or any(filters.values()))
        none = "no changes" + " to tell; --all has every entry" * is_plain
        table(("RUN", "TIME", "CHANGE", "WHAT"), rows, lambda: no_change(opened, none))
        if run and is_plain and not start and to == "latest" and (reckoning := opened.summary(run).reckoning):
            warn(reckoning)
    return read_status(opened)
