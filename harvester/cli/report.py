from pathlib import Path
from typing import Annotated

import typer

from harvester.cli.options import ArchiveOption, Json, open_archive, read_status
from harvester.cli.output import emit, say


def report(
    out: Annotated[Path, typer.Argument(help="A new HTML file.")],
    run: Annotated[str, typer.Option(metavar="ID")] = "latest",
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Write a self-contained HTML report of a run."""
    opened = open_archive(archive)
    opened.report(out, run)
    if json:
        emit([{"path": str(out)}])
    else:
        say(f"Wrote {out}")
    return read_status(opened)
