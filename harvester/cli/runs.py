from typing import TYPE_CHECKING

from harvester.cli.options import ArchiveOption, Json, open_archive, read_status
from harvester.cli.output import emit, table
from harvester.reports.wording import counted, size
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.archive.views import Run

_COUNTS = ("requests", "added", "modified", "moved", "deleted", "unchanged", "skipped", "failed")


def runs(archive: ArchiveOption = None, json: Json = False) -> int:
    """List the committed runs, oldest first.

    The counts are of every URL, so they can be higher than those of `changes`, which leads with pages and documents.
    """
    opened = open_archive(archive)
    if json:
        emit(opened.runs())
    else:
        rows = (
            (
                run.run,
                shown(run.finished),
                *(getattr(run, name) for name in _COUNTS),
                size(run.warc_bytes),
                _outcome(run),
            )
            for run in opened.runs()
        )
        table(("RUN", "FINISHED", *(f">{name.upper()}" for name in _COUNTS), ">STORED", "OUTCOME"), rows, "no runs yet")
    return read_status(opened)


def _outcome(run: "Run") -> str:
    return f"pruned {counted(run.pruned, 'version')}" if run.kind == "prune" else run.outcome
