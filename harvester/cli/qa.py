from typing import Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import ArchiveOption, Json, Quiet, Redis, open_archive, read_status
from harvester.cli.output import emit, say, warn
from harvester.errors import Exit

_SHOWN = 10


def qa(
    archive: ArchiveOption = None,
    run: Annotated[str | None, typer.Option(metavar="ID", help="Default: the last harvest or import.")] = None,
    patch: Annotated[bool, typer.Option("--patch", help="Harvest what is missing, as a new run.")] = False,
    whole_site: Annotated[bool, typer.Option("--whole-site", help="Unchanged pages too.")] = False,
    every_page: Annotated[bool, typer.Option("--every-page", help="No sample, however many there are.")] = False,
    browser: Annotated[
        str | None, typer.Option(metavar="PROGRAM", help="Default: Chromium or Chrome on the path.")
    ] = None,
    redis: Redis = None,
    quiet: Quiet = False,
    json: Json = False,
) -> int:
    """Replay a run's new and changed pages in a browser, offline, and say what they lack."""
    from harvester.process.supervisor import supervise
    from harvester.reports.qa import headline, lines, notes

    opened = open_archive(archive, quiet=quiet)
    choices = {"patch": patch, "whole_site": whole_site, "every_page": every_page}
    with counting_bar("replaying") as advance:
        found = opened.qa(run, **choices, progress=advance, supervisor=supervise, browser=browser, redis=redis)
    if json:
        emit(found.pages)
        for note in () if quiet else notes(found):
            warn(note)
    elif not (quiet and found.is_whole):
        hint = " --whole-site checks the others." * (not found.pages and not whole_site)
        say(f"Run {found.run}: {headline(found)}{hint}")
        for line in (*lines(found, _SHOWN), *notes(found)):
            say(f"  {line}")
    return read_status(opened) or (Exit.DONE if found.is_whole else Exit.PARTIAL)
