from typing import Annotated

import typer

from harvester.cli.options import ArchiveOption, Json, open_archive
from harvester.cli.output import emit, say, warn
from harvester.cli.restore import restore
from harvester.cli.verify import print_damage


def repair(
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="TARGET", help="Mend it from this copy: a folder or s3://BUCKET/PREFIX."),
    ] = None,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Mend damage from a copy, or put it on record so that the next harvest fetches again what still exists."""
    if source is not None:
        return restore(source, archive, json)
    found = open_archive(archive).repair()
    for message in found.unreadable_orders:
        warn(message)
    if json:
        emit([found])
        return 0
    for damage in found.damage:
        print_damage(damage)
    say("The next crawl fetches again what was lost and still exists." if found.damage else "Nothing to repair.")
    return 0
