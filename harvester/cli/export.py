from pathlib import Path
from typing import Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import ArchiveOption, From, Json, Overwrite, RangeEnd, open_archive, read_status
from harvester.cli.output import emit, say, warn_each
from harvester.errors import Exit, UsageError
from harvester.reports.wording import counted, size


def export(
    out: Annotated[Path, typer.Argument(help="Ends in .warc.gz, .wacz, .cdxj, .cdx or .csv; or see --format.")],
    at: Annotated[str | None, typer.Option(metavar="TIME", help="The site as of this time. Default: latest.")] = None,
    start: From = None,
    to: RangeEnd = None,
    changes_only: Annotated[
        bool, typer.Option("--changes-only", help="Leave out the state at the range's start.")
    ] = False,
    urls: Annotated[
        list[str] | None, typer.Option("--url", metavar="PATTERN", help="Only these, and what they embed.")
    ] = None,
    mimes: Annotated[
        list[str] | None, typer.Option("--mime", metavar="TYPE", help="Only this type, e.g. image/*.")
    ] = None,
    form: Annotated[
        str | None,
        typer.Option("--format", metavar="NAME", help="warc, wacz, cdxj, cdx, bagit, changes-csv or inventory-csv."),
    ] = None,
    roll: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Start a new WARC file at this size, e.g. 1GB.")
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="For the cover sheet.")] = None,
    creator: Annotated[str | None, typer.Option(metavar="TEXT", help="For the cover sheet.")] = None,
    rights: Annotated[str | None, typer.Option(metavar="TEXT", help="For the cover sheet.")] = None,
    overwrite: Overwrite = False,
    database: Annotated[bool, typer.Option("--database", help="Add the site's database, with its values.")] = False,
    sign: Annotated[bool, typer.Option("--sign", help="Sign a WACZ with the archive's key.")] = False,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Sign with the key in this file.")] = None,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Write the site as of a time, or a range of its history, as a collection that stands alone."""
    if at and (start or to):
        raise UsageError("give either --at, or --from and --to")
    opened = open_archive(archive)
    with counting_bar("exporting") as progress:
        written = opened.export(
            out,
            at or to,
            start=start or ("1970-01-01" if to else None),
            changes_only=changes_only,
            urls=urls or (),
            mimes=mimes or (),
            format=form,
            roll=roll,
            title=title,
            creator=creator,
            rights=rights,
            overwrite=overwrite,
            database=database,
            sign=sign,
            key=key,
            progress=progress,
        )
    warn_each(written.damaged, "left out")
    if json:
        emit([written], damaged=len(written.damaged))
    else:
        where = (
            written.files[0] if len(written.files) == 1 else f"{len(written.files)} files, from {written.files[0]} on"
        )
        holes = f"; it marks {counted(written.holes, 'hole')} for what is withheld, lost or pruned" * bool(
            written.holes
        )
        renderings = f" and {counted(written.renderings, 'rendering')}" * bool(written.renderings)
        say(f"Wrote {counted(written.captures, 'item')}{renderings} to {where} ({size(written.bytes)}){holes}")
        if written.signed_by:
            say(f"Signed with the key {written.signed_by}")
    return Exit.FAILED if written.damaged else read_status(opened)
