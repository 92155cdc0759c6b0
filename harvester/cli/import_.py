from pathlib import Path
from typing import Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import ArchiveOption, Json, open_archive
from harvester.cli.output import emit, say, warn
from harvester.errors import Exit
from harvester.reports.wording import counted

_SHOWN_PROBLEMS = 20


def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")], archive: ArchiveOption = None, json: Json = False
) -> int:
    """Take in WARC, ARC and WACZ files, or folders of them, in any order. It creates the archive if need be."""
    with counting_bar("importing files") as progress:
        done = open_archive(archive).import_files(*files, progress=progress)
    for problem in done.problems[:_SHOWN_PROBLEMS]:
        warn(problem)
    if len(done.problems) > _SHOWN_PROBLEMS:
        warn(f"... and {len(done.problems) - _SHOWN_PROBLEMS:,} more; --json lists them")
    if done.waiting:
        warn(f"{counted(done.waiting, 'revisit')} will count once an import brings the original")
    if json:
        emit([done])
    else:
        rest = f"{done.already_held:,} already held, {done.passed_over:,} passed over"
        holes = f" The files mark {counted(done.holes, 'hole')} for what was withheld, lost or pruned." * bool(
            done.holes
        )
        renderings = f" and {counted(done.renderings, 'rendering')}" * bool(done.renderings)
        say(f"Imported {counted(done.imported, 'capture')}{renderings}; {rest}.{holes}")
    if len(done.unreadable) == done.files:
        return Exit.FAILED
    return Exit.PARTIAL if done.problems or done.waiting else Exit.DONE
