from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import ArchiveOption, Json, is_folder_of_sites, open_archive, open_sites
from harvester.cli.output import emit, say, warn
from harvester.cli.verify import print_damage
from harvester.errors import Exit
from harvester.reports.wording import counted, size
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.api.copying import Mended
    from harvester.copies.mending import Fetched

_AFTER_A_RESTORE = (
    "a copy has no keys, passwords or tokens; put back those that harvester.toml names",
    "if the original is still in use, do not harvest or replicate this one: both would write to the same copies",
)


def restore(
    source: Annotated[str, typer.Argument(metavar="TARGET", help="The copy: a folder or s3://BUCKET/PREFIX.")],
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Get a lost archive, or a folder of sites, back from a copy."""
    from harvester.copies.store import address_of, open_store
    from harvester.sites.copying import is_folder_copy

    if not (is_folder_of_sites(archive) or is_folder_copy(open_store(address_of(source)))):
        with counting_bar("restoring, in MB") as progress:
            one = open_archive(archive).restore(source, progress=progress)
        return _tell(one, None, json=json)
    with counting_bar("restoring, in MB") as progress:
        done = open_sites(archive).restore(source, progress=progress)
    for name in () if json else done.files:
        say(f"Restored {name}")
    statuses = [_tell(each, site, json=json) for site, each in done.sites.items()]
    for site, error in done.errors.items():
        emit([{"site": site, "ok": False, "error": error}] * json)
        warn(f"{site}: {error}")
    for advice in _AFTER_A_RESTORE if any(each.fetched.is_restore for each in done.sites.values()) else ():
        warn(advice)
    return Exit.FAILED if any(statuses) or done.errors else Exit.DONE


def _tell(done: "Mended", site: str | None, *, json: bool) -> int:
    from harvester.archive.views import to_json

    got, found, lead = done.fetched, done.verification, f"{site}: " * bool(site)
    if json:
        emit(
            [to_json(found) | to_json(got) | {"runs": found.runs, "fetched_runs": got.runs}],
            ok=not found.unrepaired,
            site=site,
        )
    else:
        for name in got.mended:
            say(f"{lead}Mended: {name}")
        end = f"up to {got.run}" + (f", which ended at {shown(got.time)}" if got.time else "")
        if got.runs:
            say(f"{lead}Restored {counted(got.runs, 'run')}, {size(got.bytes)}, {end}.")
        elif got.is_restore:
            say(f"{lead}Restored its settings. The copy has no run.")
        elif not (got.mended or found.damage):
            say(f"{lead}Nothing to repair.")
        for damage in found.damage:
            print_damage(damage)
    _warn_of_what_is_left_out(got, site)
    for message in found.unreadable_orders:
        warn(message)
    if found.unrepaired:
        warn(
            f"{lead}the copy could not mend {counted(len(found.unrepaired), 'file')}; "
            "try another copy, or else put the loss on record with `harvester repair`"
        )
    return Exit.FAILED if found.unrepaired else Exit.DONE


def _warn_of_what_is_left_out(got: "Fetched", site: str | None) -> None:
    lead = f"{site}: " * bool(site)
    if got.runs:
        warn(
            f"{lead}any harvest, restriction, erasure or hold after {shown(got.time) if got.time else got.run} is not "
            "in this copy; make such orders again before you serve or export anything"
        )
    for advice in _AFTER_A_RESTORE if got.is_restore and not site else ():
        warn(advice)
    if got.diverged:
        warn(f"{lead}the copy's history differs from {got.diverged} on; none of those runs or their orders was taken")
    if got.prune:
        warn(
            f"{lead}the copy's run {got.prune} pruned versions that are still here, so none of its later runs or their "
            "orders was taken; to have the pruned archive, restore the copy into a new folder"
        )
