from pathlib import Path
from typing import Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import IgnoredArchive, Json
from harvester.cli.output import emit, say, warn
from harvester.errors import Exit
from harvester.reports.wording import counted


def index(
    files: Annotated[list[Path], typer.Argument(help="WARC or ARC files, or their folders.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="One index for all. Default: one beside each.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an index of that name.")] = False,
    archive: IgnoredArchive = None,
    json: Json = False,
) -> int:
    """Write the CDXJ index that `extract` needs for other people's WARC files. Needs no archive."""
    from harvester.research import write_index

    with counting_bar("indexing") as progress:
        written = write_index(*files, out=output, overwrite=overwrite, progress=progress)
    for problem in written.problems:
        warn(problem)
    if json:
        emit([written])
    elif written.files:
        where = written.files[0] if len(written.files) == 1 else f"{len(written.files):,} files"
        say(f"Wrote {counted(written.captures, 'capture')} to {where}")
    else:
        say("Each file has its index already; --overwrite writes them again")
    return Exit.PARTIAL if written.problems else Exit.DONE
