from pathlib import Path
from typing import Annotated

import typer

from harvester.cli.options import ArchiveOption, From, Json, Overwrite, RangeEnd, open_archive, read_status
from harvester.cli.output import emit, say, warn, warn_each
from harvester.errors import Exit, worst
from harvester.reports.wording import counted, size
from harvester.times import shown


def exhibit(
    url: Annotated[str, typer.Argument(help="The page.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.zip", help="The file to write.")],
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="The page as of then, or the phrase's period. Default: latest.")
    ] = None,
    start: From = None,
    to: RangeEnd = None,
    phrase: Annotated[str | None, typer.Option(metavar="TEXT", help="Show when these words stood there.")] = None,
    paper: Annotated[str, typer.Option(metavar="SIZE", help="a4 or letter.")] = "a4",
    browser: Annotated[str | None, typer.Option(metavar="PROGRAM", help="Default: Chromium or Chrome.")] = None,
    tsa_ca: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Prefer timestamps under these roots. Default: the setting.")
    ] = None,
    overwrite: Overwrite = False,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Write a ZIP with a PDF, a WACZ and a proof: for a page at a time, a change, or a phrase's period."""
    opened = open_archive(archive)
    written = opened.exhibit(
        url,
        output,
        at,
        start=start,
        end=to,
        phrase=phrase,
        paper=paper,
        browser=browser,
        tsa_ca=tsa_ca,
        overwrite=overwrite,
    )
    warn_each(dict.fromkeys(written.damaged, "its capture is damaged; run `harvester verify`"), "left out")
    if not written.sealed_at:
        count = f"{written.unsealed:,} of {counted(written.captures, 'capture')}"
        what = f"the exhibit has no seal for {count}" if written.unsealed else "the exhibit lacks a timestamp"
        warn(f"{what}, so it proves no time; run `harvester seal --tsa URL` and make it again")
    if json:
        emit([written])
    else:
        say(f"Wrote {written.path} ({size(written.bytes)}), with {counted(written.captures, 'capture')}.")
        say(f"It shows {written.url} as captured at {', '.join(map(shown, dict.fromkeys(written.captured)))}.")
        if written.sealed_at:
            say(f"Every capture was timestamped by {shown(written.sealed_at)} ({' and '.join(written.authorities)}).")
        for note in written.notes:
            say(f"Note: {note}")
    return worst([Exit.PARTIAL if written.damaged else Exit.DONE, read_status(opened)])
