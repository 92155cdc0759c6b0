"""Puts damage on record, in a run of its own. It removes and rewrites nothing."""

from contextlib import closing, suppress
from dataclasses import replace

from harvester.archive.commit import commit_finished, recover
from harvester.archive.index import Index, open_index
from harvester.archive.layout import Layout
from harvester.archive.lock import writer_lock
from harvester.archive.manifest import Manifest, read_head, read_manifest
from harvester.archive.run import RunWriter
from harvester.archive.verification import Verification, verify
from harvester.errors import DamageError
from harvester.times import EPOCH, stamp


def repair(layout: Layout) -> Verification:
    """Returns what was found, with `repaired_in` filled in."""
    layout.require()
    with suppress(DamageError):
        read_head(layout)  # Refuses a newer format before anything is written.
    with writer_lock(layout):
        with suppress(DamageError):
            recover(layout)
        found = verify(layout, None)
        if not found.unrepaired:
            return found
        losses = [
            {
                "file": each.file,
                "problem": each.problem,
                "sha256": each.sha256,
                "touches": [{"url": touched.url, "time": stamp(touched.time)} for touched in each.touches],
            }
            for each in found.unrepaired
        ]
        with closing(open_index(layout, rebuild=True)) as index:
            run = RunWriter(layout, _head(layout, index), "repair", {}, {})
            if any(each.file.startswith("log/") for each in found.unrepaired):
                _forget_hints(run, index)
        run.end("complete", {}, [], losses)
        manifest = commit_finished(layout, run.folder)[0]
    for each in found.unrepaired:
        each.repaired_in = manifest.run
    return replace(found, head=manifest.digest)


def _head(layout: Layout, index: Index) -> Manifest | None:
    """The last manifest, or if that is what was lost, as much of it as the next one needs."""
    last, span = layout.last_number(), index.span()
    for number in range(last, 0, -1):
        with suppress(DamageError):
            manifest = read_manifest(layout, number)
            break
    else:
        manifest = Manifest("", 0, None, "", EPOCH, EPOCH)
    return replace(
        manifest,
        number=last,
        digest=index.head() or "",
        finished=max(manifest.finished, span[1] if span else EPOCH),
        last_entry=max(manifest.last_entry, index.last_entry()),
    )


def _forget_hints(run: RunWriter, index: Index) -> None:
    """With part of the log lost, a validator may be that of another version, and links may be missing."""
    for url, notes, standing in index.known():
        run.log_notes(
            url, notes._replace(etag=None, last_modified=None, lastmod=None, unread=bool(standing and standing.live))
        )
        run.checkpoint()
