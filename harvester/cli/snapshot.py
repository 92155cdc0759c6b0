from pathlib import Path
from typing import Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import ArchiveOption, At, Json, open_archive, read_status
from harvester.cli.output import emit, say, warn_each
from harvester.errors import Exit
from harvester.reports.wording import counted
from harvester.times import shown


def snapshot(
    out: Annotated[Path, typer.Argument(help="A folder that does not exist yet, or is empty.")],
    at: At = "latest",
    raw: Annotated[bool, typer.Option("--raw", help="Leave bodies as they were, links included.")] = False,
    unrendered: Annotated[bool, typer.Option("--unrendered", help="Pages as sent, not their renderings.")] = False,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Write the site as of a time to a folder that browses offline."""
    opened = open_archive(archive)
    with counting_bar("writing") as progress:
        written = opened.snapshot(out, at, raw=raw, rendered=not unrendered, progress=progress)
    warn_each(written.damaged, "left out")
    if json:
        scripted = {"needing_scripts": len(written.needing_scripts), "not_whole": len(written.not_whole)}
        emit([written], missing=len(written.missing), damaged=len(written.damaged), **scripted)
    else:
        say(f"Wrote {counted(written.files, 'file')} as of {shown(written.at)}. Open {out / 'index.html'}")
        if written.rendered:
            say(f"{counted(written.rendered, 'page')} written as rendered, with scripts turned off")
        if written.missing:
            say(f"{counted(len(written.missing), 'URL')} not held then: see {out / '_harvester' / 'missing.html'}")
    return Exit.FAILED if written.damaged else read_status(opened)
