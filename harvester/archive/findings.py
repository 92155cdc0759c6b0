"""What `verify` found."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Touched:
    url: str
    time: datetime


@dataclass
class Damage:
    file: str
    problem: str
    run: str | None = None
    sha256: str | None = None
    """Of the file as it is now; None if it is missing."""
    touches: list[Touched] = field(default_factory=list)
    """The captures that cannot be read, or whose place in the log is in doubt."""
    repaired_in: str | None = None
    """The run that put this very loss on record."""


@dataclass(frozen=True)
class Erasure:
    run: str
    reason: str
    records: int
    finished: bool
    """False while a retired file is still there; the next writer removes it."""
    rows: int = 0
    """Of the database."""


@dataclass(frozen=True)
class Prune:
    run: str
    rules: str
    versions: int
    finished: bool
    """As for an erasure."""


@dataclass(frozen=True)
class SealedSpan:
    """Runs for which the seals prove the same."""

    first: str
    last: str
    proven_at: datetime | None = None
    """The earliest time at which a trusted authority vouches that they existed."""
    stamped_at: datetime | None = None
    """What an authority says, trusted or not."""
    authority: str | None = None
    doubt: str | None = None
    """Why no time is proven."""


@dataclass
class Verification:
    head: str | None = None
    runs: int = 0
    files: int = 0
    records: int = 0
    damage: list[Damage] = field(default_factory=list)
    erasures: list[Erasure] = field(default_factory=list)
    lodged_at: str | None = None
    """The run whose manifest has the hash that the user gave."""
    unreadable_orders: list[str] = field(default_factory=list)
    """What is in force in their place."""
    sealed_at: datetime | None = None
    """From when the run `sealed_through`, the last with a trusted timestamp, is proven."""
    sealed_through: str | None = None
    seals: list[SealedSpan] = field(default_factory=list)
    """For every run, in order."""
    signers: list[str] = field(default_factory=list)
    """The fingerprints of the keys whose signatures hold."""
    signed_through: dict[str, str] = field(default_factory=dict)
    """The last run that each of them vouches for."""
    untrusted: bool = False
    """Some run has only a timestamp that the named roots do not vouch for, or the named key did not sign the last."""
    warnings: list[str] = field(default_factory=list)
    """Of the seals, or of a copy that is unfinished."""
    prunes: list[Prune] = field(default_factory=list)

    @property
    def unrepaired(self) -> list[Damage]:
        return [each for each in self.damage if not each.repaired_in]
