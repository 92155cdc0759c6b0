"""How far an archive is sealed, by its newest seals' own word. Only `verify` judges that."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from harvester.archive.layout import Layout, run_id
from harvester.archive.manifest import sound_manifest
from harvester.seals.evidence import BadSealError, read_evidence
from harvester.seals.store import seal_names, sound_seals


@dataclass(frozen=True)
class SealExtent:
    sealed_through: str | None
    """The last run that is signed or timestamped."""
    stamped_through: str | None
    stamped_at: datetime | None
    authority: str | None
    runs_unstamped: int


def seal_extent(layout: Layout, last: int) -> SealExtent:
    through = None
    for seal in sound_seals(layout, seal_names(layout)[::-1]):
        said = seal.statement
        if said.run > last or (through and not seal.is_timestamped):
            continue
        if (manifest := sound_manifest(layout, said.run)) and manifest.digest == said.manifest:
            with suppress(BadSealError):
                sealed = read_evidence(seal.files).sealed
                through = through or run_id(said.run)
                if sealed.time:
                    return SealExtent(through, sealed.run, sealed.time, sealed.authority, last - said.run)
    return SealExtent(through, None, None, None, last)
