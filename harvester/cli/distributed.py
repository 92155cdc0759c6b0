"""`crawl --distributed`."""

from pathlib import Path
from typing import Any

from harvester.archive.views import KINDS
from harvester.cli.options import open_archive
from harvester.cli.output import emit, say, warn
from harvester.errors import Exit, UsageError, require

_WORST_FIRST = (Exit.USAGE, Exit.FAILED, Exit.BUSY, Exit.ALARM, Exit.PARTIAL, Exit.DONE)
_TOLD = (*KINDS, "failed", "deferred")


def distributed(archive: Path | None, sites: Path | None, given: dict[str, Any], *, json: bool, quiet: bool) -> int:
    require("celery", "fleet", "--distributed")
    from harvester.fleet.dispatch import distribute, sites_in

    root, seeds = open_archive(archive).path, given.pop("seeds") or []
    if sites and seeds:
        raise UsageError("give either URLs or --sites")
    statuses = []
    for outcome in distribute(sites_in(sites, root) if sites else {root: seeds}, given, warn):
        statuses.append(outcome.status)
        if quiet and not outcome.status:
            continue
        run = outcome.run or {}
        for message in filter(
            None, (*outcome.warnings, *(f"alarm: {each}" for each in run.get("alarms", ())), outcome.error)
        ):
            warn(f"{outcome.archive}: {message}")
        if json:
            emit([run], archive=str(outcome.archive), status=outcome.status, error=outcome.error)
        elif run:
            told = ", ".join(f"{run.get(name, 0):,} {name}" for name in _TOLD if run.get(name))
            told = told or ("no change" if run["unchanged"] and run["outcome"] == "complete" else "not all was checked")
            say(f"{outcome.archive}: run {run['run']}, {run['outcome']}: {told}")
    return min(statuses, key=_WORST_FIRST.index)
