"""Copies after a run. The run is committed, so whatever goes wrong here is only told."""

from harvester.archive.layout import Layout
from harvester.config.settings import Settings
from harvester.copies.replicating import Warn, replicate_each
from harvester.copies.standing import targets_of
from harvester.harvest.progress import Progress


def follow(layout: Layout, settings: Settings, warn: Warn, progress: Progress) -> list[str]:
    """Returns the trouble, which `warn` has heard of too."""

    def show(megabytes: int, _: int) -> None:
        progress.phase, progress.done, progress.planned = "copying, in MB", megabytes, 0

    trouble = []
    targets = targets_of(layout, settings.copies)
    for done in replicate_each(layout, targets, settings.copy_sample, warn, show, unasked=True):
        trouble += [f"the copy in {done.target} had a bad {name}, which was sent again" for name in done.mended]
        trouble += [f"erased bytes remain in {done.target}: {kept}" for kept in done.kept[:1] if done.removed]
        trouble += [f"the copy to {done.target} failed: {done.error}"] * bool(done.error)
    for message in trouble:
        warn(message)
    return trouble
