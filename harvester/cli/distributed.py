"""`crawl --distributed`."""

from pathlib import Path
from typing import Any

from harvester.archive.views import KINDS
from harvester.cli.options import open_archive
from harvester.cli.output import emit, say, warn
from harvester.errors import UsageError, require, worst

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
        tell_outcome(outcome.archive, outcome.run, outcome.warnings, outcome.error, json=json)
        if json:
            emit([outcome.run or {}], archive=str(outcome.archive), status=outcome.status, error=outcome.error)
    return worst(statuses)


def tell_outcome(
    site: object, run: dict[str, Any] | None, warnings: list[str], error: str | None, *, json: bool
) -> None:
    alarms = (f"alarm: {each}" for each in (run or {}).get("alarms", ()))
    for message in filter(None, (*warnings, *alarms, error)):
        warn(f"{site}: {message}")
    if run and not json:
        told = ", ".join(f"{run.get(name, 0):,} {name}" for name in _TOLD if run.get(name))
        told = told or ("no change" if run["unchanged"] and run["outcome"] == "complete" else "not all was checked")
        say(f"{site}: run {run['run']}, {run['outcome']}: {told}")
