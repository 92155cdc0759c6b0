"""Puts damage on record, in a run of its own. It rewrites nothing, and removes only what an erasure has retired."""

from contextlib import closing, suppress
from dataclasses import replace

from harvester.archive import log
from harvester.archive.commit import commit_finished, give_up_incoming, recover
from harvester.archive.erasures import Erasures
from harvester.archive.findings import Verification
from harvester.archive.index import Index, open_index
from harvester.archive.index.building import changes_lost_by
from harvester.archive.layout import Layout
from harvester.archive.lock import writer_lock
from harvester.archive.manifest import Manifest, read_head, read_manifest, sound_manifest
from harvester.archive.prunes import inflates
from harvester.archive.restrictions import KEY, to_log
from harvester.archive.run import RunWriter
from harvester.archive.sightings import Sighting, read_sightings
from harvester.archive.spares import has_spare, read_spare, write_spare
from harvester.archive.verification import FurtherCheck, verify
from harvester.errors import DamageError
from harvester.times import EPOCH, stamp


def repair(layout: Layout, further: FurtherCheck = None) -> Verification:
    """Returns what was found, with `repaired_in` filled in."""
    layout.require()
    with suppress(DamageError):
        read_head(layout)  # Refuses a newer format before anything is written.
    with writer_lock(layout):
        give_up_incoming(layout)
        with suppress(DamageError):
            recover(layout)
        (erasures := Erasures(layout)).remove_retired()
        found = verify(layout, None, None, further)
        head = sound_manifest(layout, erasures.last)
        is_exposed = bool(head and head.orders is None and erasures.orders)  # The first release stored them once.
        if not (found.unrepaired or is_exposed):
            if erasures.by_run:  # An index from a backup has erased words until it is brought up to date.
                open_index(layout).close()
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
            _keep_spares(run, index, erasures, found)
        run.log_site(KEY, to_log(erasures.orders))
        run.end("complete", {}, [], losses)
        manifest = commit_finished(layout, run.folder)[0]
    for each in found.unrepaired:
        each.repaired_in = manifest.run
    return replace(found, head=manifest.digest)


def _keep_spares(run: RunWriter, index: Index, erasures: Erasures, found: Verification) -> None:
    """So that the next damage again finds two sources for every fact."""
    hit = {each.file for each in found.damage}
    for number in range(1, run.number):
        manifest = sound_manifest(erasures.layout, number)
        names = set(manifest.files if manifest else ())
        if erasure := erasures.by_run.get(number):
            if manifest is None or read_spare(erasures.layout, "erasure", number) is None:
                write_spare(run, "erasure", number, [erasure])
            if sum(map(inflates, erasures.prunes.get(number, ()))) == 1:
                write_spare(run, "pruned", number, erasures.pruned_by(number))
        elif not manifest or any(name in hit or name in erasures.replaced for name in names):
            keep_changes(run, index, erasures, number)
            with suppress(DamageError):
                sightings = read_sightings(erasures.layout.files_of(number))
                if sightings and read_spare(erasures.layout, "sightings", number) is None:
                    write_spare(run, "sightings", number, map(Sighting.to_json, sightings))


def keep_changes(run: RunWriter, index: Index, erasures: Erasures, number: int) -> None:
    """Makes sure of a spare of the changes of a run whose WARC files can no longer stand in for them."""
    layout, manifest = erasures.layout, sound_manifest(erasures.layout, number)
    name = manifest and manifest.file(log.CHANGES)
    if (manifest and not name) or has_spare(layout, "changes", number, erasures.last):
        return
    if manifest and name and erasures.is_whole(name):
        write_spare(run, "changes", number, log.read_file(layout, manifest, name))
    else:
        write_spare(run, "changes", number, changes_lost_by(index, erasures, number))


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
