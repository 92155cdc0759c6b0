"""What follows a batch of harvests: copies, the metrics file, the digest and some tidying. None can fail the batch."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from harvester.archive.layout import Layout
from harvester.config.folder import read_folder
from harvester.copies.standing import copy_states
from harvester.files import users_path
from harvester.reports.after_run import harmless, write_file
from harvester.reports.metrics import copy_figures, exposition
from harvester.sites.digest import send_digest
from harvester.sites.jobs import Jobs
from harvester.sites.layout import SitesLayout
from harvester.sites.listing import Listing
from harvester.sites.locks import is_held, locked
from harvester.sites.outputs import discard_output
from harvester.sites.own_copy import follow_batch
from harvester.sites.standing import standings
from harvester.sites.store import work_store
from harvester.times import stamp

_KEPT = timedelta(days=7)


def after_harvests(folder: SitesLayout, warn: Callable[[str], None]) -> None:
    settings = read_folder(folder.root)
    with locked(folder.locks / "digest"):
        with harmless("copying the folder's settings and databases", warn):
            follow_batch(folder, warn)
        if settings.metrics:
            with harmless("writing the metrics", warn):
                write_file(folder.root / users_path(settings.metrics), metrics(folder))
        with harmless("the digest", warn):
            send_digest(folder, settings)
        with harmless("forgetting old jobs", warn):
            _forget_old_jobs(folder)
            _forget_old_locks(folder)


def metrics(folder: SitesLayout) -> bytes:
    sites = Listing(folder.root).sites()
    found = standings(folder, (site.name for site in sites))
    copies = {
        name: copy_states(Layout(folder.root / name), of.copies, of.copy_max_age, datetime.now(UTC))
        for name, of in found.items()
        if not of.problem
    }
    return exposition(
        (
            {"archive": (folder.root / site.name).resolve(), "site": site.name},
            found[site.name].figures
            | copy_figures(copies.get(site.name, ()))
            | {"site_needs_attention": int(site.health == "bad"), "site_paused": int(site.paused)}
            | ({"next_run_timestamp_seconds": site.next_run.timestamp()} if site.next_run else {}),
        )
        for site in sites
    )


def _forget_old_jobs(folder: SitesLayout) -> None:
    """The schedule goes by each site's last harvest, so that stays."""
    jobs = Jobs(folder)
    old = jobs.where(
        "state = 'done' AND finished < ? AND (is_told OR kind != 'harvest')", stamp(datetime.now(UTC) - _KEPT)
    )
    kept = {job.id for job in jobs.last_harvests().values()} if old else set()
    if gone := [job for job in old if job.id not in kept]:
        for job in gone:
            if job.kind in ("export", "noise") and (layout := folder.archive(job.site)):
                discard_output(layout, job.id)
        with work_store(folder).writing() as db:
            db.executemany("DELETE FROM jobs WHERE id = ?", [(job.id,) for job in gone])


def _forget_old_locks(folder: SitesLayout) -> None:
    """Those of commands that were killed."""
    for path in folder.locks.glob("command-*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < (datetime.now(UTC) - _KEPT).timestamp() and not is_held(path):
                path.unlink()
