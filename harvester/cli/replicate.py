from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import ArchiveOption, Json, Quiet, is_folder_of_sites, open_archive, open_sites
from harvester.cli.output import emit, say, warn
from harvester.errors import UsageError, worst
from harvester.reports.wording import counted, size
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.copies.replicating import Copied

_SHOWN = 10


def replicate(
    target: Annotated[
        str | None,
        typer.Argument(metavar="[TARGET]", help="A folder or s3://BUCKET/PREFIX. Default: every known copy."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Read all of the copy, and send again what is bad.")] = False,
    sample: Annotated[
        str | None, typer.Option(metavar="PERCENT", help="Check this much, from where the last sample ended.")
    ] = None,
    forget: Annotated[bool, typer.Option("--forget", help="Stop watching this copy. It stays where it is.")] = False,
    archive: ArchiveOption = None,
    quiet: Quiet = False,
    json: Json = False,
) -> int:
    """Keep a copy of an archive, or of a folder of sites. Only what is new is sent."""
    opened = open_sites(archive) if is_folder_of_sites(archive) else open_archive(archive)
    if forget:
        if target is None:
            raise UsageError("--forget needs the copy's folder or address")
        opened.forget_copy(target)
        if not (json or quiet):
            say(f"The copy in {target} is no longer watched. Later erasures will not reach it.")
        return 0
    with counting_bar("copying, in MB") as progress:
        copies = opened.replicate(target, check=check, sample=sample, progress=progress)
    if json:
        emit(copies)
    for done in copies:
        if not json and (done.status or done.mended or not quiet):
            _print(done)
        for kept in done.kept[:_SHOWN]:
            warn(f"erased bytes remain in {done.target}: {kept}")
        if len(done.kept) > _SHOWN:
            warn(f"... and {len(done.kept) - _SHOWN:,} more; --json lists them")
        if done.error:
            warn(f"{done.site}: " * bool(done.site) + done.error)
    return worst(done.status for done in copies)


def _print(done: "Copied") -> None:
    if done.error and not done.run:
        return
    sent = f"sent {counted(done.files, 'file')}, {size(done.bytes)}" if done.files else "nothing new"
    ended = f", which ended at {shown(done.time)}" if done.time else ""
    say(f"{done.target}: {sent}." + f" It has the runs up to {done.run}{ended}." * bool(done.run))
    if done.removed:
        say(f"  Removed {counted(done.removed, 'file')} that an erasure or a prune had replaced.")
    if done.checked_files:
        say(f"  Checked {counted(done.checked_files, 'file')}, {size(done.checked_bytes)}.")
    for name in done.mended:
        say(f"  Was bad there, and sent again: {name}")
