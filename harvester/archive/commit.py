"""Turning a folder under work/ into a committed run.

Invariant: a run exists if and only if its manifest does, and then all its files are on disk. So the order is WARC
files, log files, manifest; each is synced before the next, and the manifest is created by a link, which never replaces.
"""

import os
import re
import shutil
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from harvester.archive import log
from harvester.archive.erasures import Erasures
from harvester.archive.journal_reading import Journal, read_journal
from harvester.archive.layout import INCOMING, Layout, run_number
from harvester.archive.lock import TAKEN_OVER
from harvester.archive.manifest import Manifest, read_head, read_manifest, sound_manifest
from harvester.archive.order_log import read_orders
from harvester.archive.prunes import prune_lists
from harvester.archive.records import Place
from harvester.archive.restrictions import KEY, to_log
from harvester.archive.warc_reading import scan
from harvester.errors import BusyError, DamageError, HarvesterError
from harvester.files import link_exclusively, sha256_of, sync
from harvester.times import TICK


def commit(layout: Layout, folder: Path, journal: Journal) -> Manifest:
    warcs = [_trimmed(folder / name, end, journal.closed) for name, end in journal.warc_ends.items()]
    logs = _write_log(folder, journal)
    targets = {path: layout.warcs / path.name for path in warcs} | {path: layout.log / path.name for path in logs}
    files = {
        layout.name_of(target): {"bytes": path.stat().st_size, "sha256": sha256_of(path)}
        for path, target in targets.items()
    }
    orders = journal.site.get(KEY) or to_log(read_orders(layout, journal.header["number"] - 1))
    manifest = _manifest(journal, files, orders)
    if manifest.kind == "prune" or prune_lists(layout, manifest.number - 1):
        manifest = replace(manifest, format=2)
    draft = folder / "manifest.json"
    draft.write_bytes(manifest.to_bytes())
    layout.warcs.mkdir(exist_ok=True)
    layout.log.mkdir(exist_ok=True)
    for path, target in targets.items():
        sync(path)
        link_exclusively(path, target)
    for path in (layout.warcs, layout.log, layout.root, draft):
        sync(path)
    try:
        link_exclusively(draft, layout.manifest(manifest.number))
    except FileExistsError:
        # The other may have recovered this very run.
        if folder.name.encode() not in layout.manifest(manifest.number).read_bytes():
            _withdraw(layout, folder)
        shutil.rmtree(folder, ignore_errors=True)
        raise BusyError(f"another writer committed to {layout.root} first; this run was dropped") from None
    sync(layout.log)
    shutil.rmtree(folder, ignore_errors=True)
    return read_manifest(layout, manifest.number)


def commit_finished(layout: Layout, folder: Path) -> tuple[Manifest, Mapping[str, Place]]:
    """Commits a run that has just ended. Also gives its records' places, to spare the index a scan."""
    journal = read_journal(folder)
    if not folder.is_dir():
        raise BusyError(f"another writer took over {layout.root} while this one stalled; the rest of this run is lost")
    if journal is None or not journal.ending:
        raise DamageError(f"the journal in {folder} is not what was written to it")
    return commit(layout, folder, journal), journal.places


def recover(layout: Layout) -> list[Manifest]:
    """Commits the whole, logged records of a run that did not end. The caller holds the lock."""
    if layout.incoming():
        raise HarvesterError(
            f"{layout.root} is a copy or a restore that was cut off; run that command again, "
            "or else `harvester repair` to go on from its last whole run"
        )
    recovered = []
    for folder in sorted(path for path in layout.work.iterdir() if path.is_dir()):
        number = run_number(folder.name.partition("-")[0])
        if number is None:
            continue
        head = read_head(layout)
        if head and number <= head.number and _is_committed(layout, folder, number):
            shutil.rmtree(folder)
            continue
        _withdraw(layout, folder)
        journal = read_journal(folder, {path.name: _sound_length(path) for path in folder.glob("*.warc.gz")})
        # Any other kind of run counts only whole, and is simply made again.
        journal = journal if journal and journal.header["kind"] == "crawl" else None
        if journal and journal.header["previous"] == (head and head.digest) and not journal.is_empty:
            recovered.append(commit(layout, folder, journal))
        else:
            shutil.rmtree(folder)
    read_head(layout)
    Erasures(layout).remove_retired()
    return recovered


def give_up_incoming(layout: Layout) -> None:
    """Removes the runs that a copy had not finished bringing, and then its marks."""
    if first := layout.incoming():
        for path in (*layout.warcs.glob("r*"), *layout.log.glob("r*")):
            if (run_number(re.split(r"[.-]", path.name)[0]) or 0) >= first and path.suffix != INCOMING:
                path.unlink()
        for path in sorted(layout.log.glob(f"r*{INCOMING}"), reverse=True):
            sync(layout.log)
            path.unlink()


def _is_committed(layout: Layout, folder: Path, number: int) -> bool:
    manifest = sound_manifest(layout, number)
    return not manifest or any(Path(name).name.startswith(folder.name) for name in manifest.files)


def _withdraw(layout: Layout, folder: Path) -> None:
    """Removes the names that a commit had given out before it was cut off. The folder still has the files."""
    for path in chain(layout.warcs.glob(f"{folder.name}*"), layout.log.glob(f"{folder.name}*")):
        path.unlink()


def _sound_length(path: Path) -> int:
    end = 0
    with suppress(DamageError):
        for record, length in scan(path):
            end = record.offset + length
    return end


def _trimmed(path: Path, end: int, closed: Set[int]) -> Path:
    size = path.stat().st_size
    if size < end:
        raise DamageError(f"{path} is shorter than what was written to it")
    worker = re.search(r"-w(\d+)-\d+\.warc\.gz$", path.name)
    if (int(worker[1]) not in closed) if worker else path.with_name(TAKEN_OVER).exists():
        # A writer that was given up may only be slow. Whatever it still writes must go to a file that nobody keeps.
        shutil.copyfile(path, copy := path.with_name("copy"))
        os.truncate(copy, end)
        sync(copy)
        copy.replace(path)
    elif size > end:
        os.truncate(path, end)
    return path


def _write_log(folder: Path, journal: Journal) -> list[Path]:
    wanted = {
        log.CHECKS: True,
        log.CHANGES: journal.has_changes,
        log.NOTES: journal.site or journal.has_notes,
        log.RENDERINGS: journal.has_renderings,
        log.CERTIFICATES: journal.has_chains,
    }
    paths = {suffix: folder / f"{folder.name}{suffix}" for suffix in wanted}
    log.write_lines(paths[log.CHECKS], log.pack_checks(journal.checks()))
    log.write_lines(paths[log.RENDERINGS], journal.renderings())
    if journal.has_chains:
        log.write_lines(paths[log.CERTIFICATES], journal.chains())
    with log.writing(paths[log.CHANGES]) as write_change, log.writing(paths[log.NOTES]) as write_note:
        for is_change, line in journal.lines():
            (write_change if is_change else write_note)(line)
    return [path for suffix, path in paths.items() if wanted[suffix]] + [folder / name for name in journal.logs]


def _manifest(journal: Journal, files: dict[str, dict[str, Any]], orders: list[dict[str, Any]]) -> Manifest:
    header, ending = journal.header, journal.ending
    counts = dict(journal.counts())
    # Without its last line, a journal shows only the requests that led to an entry or a confirmation.
    counts["requests"] = len(journal.places) + journal.confirmations()
    counts["warc_bytes"] = sum(journal.warc_ends.values())
    return Manifest(
        archive=header["archive"],
        number=header["number"],
        previous=header["previous"],
        software=header["software"],
        started=datetime.fromisoformat(header["started"]),
        finished=datetime.fromisoformat(ending["finished"]) if ending else journal.latest + TICK,
        kind=header["kind"],
        outcome=ending.get("outcome", "interrupted"),
        settings=header["settings"],
        counts=counts | ending.get("counts", {}),
        alarms=ending.get("alarms", []),
        losses=ending.get("losses", []),
        erasure=ending.get("erasure"),
        last_entry=journal.last_entry,
        files=files,
        orders=orders,
    )
