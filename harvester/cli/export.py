from pathlib import Path
from typing import Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import ArchiveOption, At, Json, open_archive, read_status
from harvester.cli.output import counted, emit, say, size, warn_each
from harvester.errors import Exit
from harvester.times import shown


def export(
    out: Annotated[Path, typer.Argument(help="A new file whose name ends in .warc.gz.")],
    at: At = "latest",
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Write the site as of a time to a WARC file that needs no other."""
    opened = open_archive(archive)
    with counting_bar("exporting") as progress:
        written = opened.export(out, at, progress=progress)
    warn_each(written.damaged, "left out")
    if json:
        emit([written], damaged=len(written.damaged))
    else:
        say(f"Wrote {counted(written.captures, 'capture')} as of {shown(written.at)} to {out} ({size(written.bytes)})")
    return Exit.FAILED if written.damaged else read_status(opened)
