from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import ArchiveOption, Json, Quiet, open_archive
from harvester.cli.output import emit, say, warn
from harvester.cli.seal import TsaCa, print_seals
from harvester.cli.verify_file import File, SignedBy, verify_file
from harvester.errors import Exit
from harvester.reports.wording import counted
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.archive.findings import Damage

_SHOWN_URLS = 10
_UNFINISHED = " Not finished: the next crawl or `repair` removes the old files."


def verify(
    file: File = None,
    head: Annotated[str | None, typer.Option(metavar="HASH", help="A head hash that you lodged elsewhere.")] = None,
    tsa_ca: TsaCa = None,
    signed_by: SignedBy = None,
    archive: ArchiveOption = None,
    quiet: Quiet = False,
    json: Json = False,
) -> int:
    """Check every file, record, seal and link of the chain, and print the head hash."""
    if file:
        return verify_file(file, tsa_ca, signed_by, head, quiet=quiet, json=json)
    with counting_bar("verifying runs") as progress:
        found = open_archive(archive).verify(head, tsa_ca=tsa_ca, signed_by=signed_by, progress=progress)
    is_ok = not (found.unrepaired or found.untrusted)
    if json:
        emit([found], ok=is_ok)
    elif not is_ok or not quiet:
        for damage in found.damage:
            print_damage(damage)
        checked = f"{counted(found.runs, 'run')}, {counted(found.files, 'file')} and {counted(found.records, 'record')}"
        say(f"Checked {checked}" + ("." if found.unrepaired else f": no {'new ' * bool(found.damage)}damage."))
        for erasure in found.erasures:
            unfinished = "" if erasure.finished else _UNFINISHED
            what = counted(erasure.rows, "row") if erasure.rows else counted(erasure.records, "capture")
            say(f'Run {erasure.run} erased {what}: "{erasure.reason}".{unfinished}')
        for prune in found.prunes:
            unfinished = "" if prune.finished else _UNFINISHED
            say(f"Run {prune.run} pruned {counted(prune.versions, 'version')}: {prune.rules}.{unfinished}")
        if found.lodged_at:
            say(f"The lodged hash is that of run {found.lodged_at}, and vouches for the archive up to there.")
        print_seals(found)
        say(f"Head: {found.head or 'none'}")
    for message in found.unreadable_orders:
        warn(message)
    if any(damage.run for damage in found.unrepaired):
        warn("the archive is damaged; restore those files (`repair --from COPY`), or else run `harvester repair`")
    return Exit.DONE if is_ok else Exit.FAILED


def print_damage(damage: "Damage") -> None:
    state = f"Loss on record since {damage.repaired_in}" if damage.repaired_in else "DAMAGED"
    say(f"{state}: {damage.file} {damage.problem}" if damage.run else f"{state}: {damage.problem}")
    for touched in damage.touches[:_SHOWN_URLS]:
        say(f"    {shown(touched.time)}  {touched.url}")
    if len(damage.touches) > _SHOWN_URLS:
        say(f"    ... and {len(damage.touches) - _SHOWN_URLS:,} more; --json lists them")
