"""Runs whose log has come back from a copy too late.

A run that loses both its log and some of its records has its other entries numbered anew, and the runs after the repair
name them by those numbers. Read with the whole log, their checks would confirm the wrong pages. So that loss stands.
"""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from harvester.archive import log
from harvester.archive.erasures import Erasures
from harvester.archive.manifest import Manifest, sound_manifest
from harvester.errors import DamageError

_SPARE = re.compile(r"r(\d+)-.*\.changes-of-r(\d+)\.jsonl\.gz", re.ASCII)


class Renumbering(NamedTuple):
    repair: int
    lost: str
    """The run's manifest or its changes, which is to be taken for damaged still."""


def renumberings(erasures: Erasures) -> dict[int, Renumbering]:
    layout, found = erasures.layout, {}
    names = os.listdir(layout.log) if layout.log.is_dir() else []  # noqa: PTH208 - a Path for each is slow
    for spare in filter(None, (_SPARE.fullmatch(name) for name in names if ".changes-of-" in name)):
        by, number = int(spare[1]), int(spare[2])
        if by > erasures.last or by in erasures.by_run:
            continue
        repair, manifest = sound_manifest(layout, by), sound_manifest(layout, number)
        if not (repair and manifest):
            continue
        lost = {loss["file"] for loss in repair.losses}
        for name in (layout.name_of(layout.manifest(number)), manifest.file(log.CHANGES)):
            if name and name in lost and _differs(erasures, manifest, repair, spare[0]):
                found[number] = Renumbering(by, name)
                break
    return found


def _differs(erasures: Erasures, manifest: Manifest, repair: Manifest, spare: str) -> bool:
    with suppress(DamageError):
        lines = log.read_lines(erasures.layout, manifest, log.CHANGES)
        whole = {line["record"]: line["n"] for line in lines if "move" not in line}
        kept = (line for line in log.read_unlisted(erasures.layout.log / spare) if "move" not in line)
        # The numbers of entries that were lost from the very end have been given out again.
        return repair.last_entry < manifest.last_entry or any(whole.get(line["record"]) != line["n"] for line in kept)
    return False
