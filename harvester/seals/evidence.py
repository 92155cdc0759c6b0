"""A seal's statement with what vouches for it: the part that an archive and a proof have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from cryptography import x509

from harvester.archive.layout import run_id, run_number
from harvester.errors import HarvesterError
from harvester.seals import keys
from harvester.seals.leaves import fields_of, time_of
from harvester.seals.timestamps import BadTimestampError, Timestamp, read_timestamp
from harvester.times import stamp

STATEMENT, TIMESTAMP, CERTIFICATES = "statement.txt", "timestamp.tsr", "certificates.pem"
SIGNATURE, PUBLIC_KEY = "signature.der", "public-key.pem"
TITLE = "Harvester seal 1"
_NONE = "none"


class BadSealError(HarvesterError):
    """Its message goes on from the seal's name."""


@dataclass(frozen=True)
class Statement:
    """The text that is timestamped and signed. It names no site and no page."""

    archive: str
    first: int
    """The first run under `root`."""
    run: int
    manifest: str
    root: str
    made: datetime
    """By the archive's own clock."""
    key: str | None
    """The fingerprint of the key that signs it, so that a signature cannot be swapped or taken off unnoticed."""
    previous: str | None
    """The file of the seal before it."""

    def to_bytes(self) -> bytes:
        fields = vars(self) | {"first": run_id(self.first), "run": run_id(self.run), "made": stamp(self.made)}
        return (f"{TITLE}\n" + "".join(f"{name}: {value or _NONE}\n" for name, value in fields.items())).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Statement":
        try:
            title, given = fields_of(data)
            first, run = run_number(given["first"]), run_number(given["run"])
            key, previous = (None if given[name] == _NONE else given[name] for name in ("key", "previous"))
            if title == TITLE and first and run:
                made = time_of(given["made"])
                return cls(given["archive"], first, run, given["manifest"], given["root"], made, key, previous)
        except (ValueError, KeyError):
            pass
        raise BadSealError("has a statement that cannot be read")


@dataclass(frozen=True)
class Sealed:
    """What one seal says of the things under it."""

    run: str
    """The last run that it covers."""
    time: datetime | None
    """The authority's time, or None if the seal is only signed."""
    authority: str | None
    """The name in the authority's certificate."""
    signer: str | None
    """The fingerprint of the key that signed it, or None if it is only timestamped."""


@dataclass(frozen=True)
class Evidence:
    statement: Statement
    timestamp: Timestamp | None
    certificates: list[x509.Certificate]

    @property
    def sealed(self) -> Sealed:
        time, authority = (self.timestamp.time, self.timestamp.authority) if self.timestamp else (None, None)
        return Sealed(run_id(self.statement.run), time, authority, self.statement.key)

    def distrust(self, roots: Sequence[x509.Certificate]) -> str | None:
        """Why its time proves nothing to somebody who trusts these roots, or None if it does."""
        return self.timestamp.distrust(roots, self.certificates) if self.timestamp else "it has no timestamp"


def read_evidence(files: Mapping[str, bytes]) -> Evidence:
    """Checks all that needs no trust. Raises BadSealError."""
    text = files.get(STATEMENT, b"")
    statement = Statement.from_bytes(text)
    if statement.key or SIGNATURE in files or PUBLIC_KEY in files:
        public = keys.load_public(files.get(PUBLIC_KEY, b""))
        if public is None or keys.fingerprint(public) != statement.key:
            raise BadSealError("lacks the public key that its statement names")
        if not keys.is_signed(public, text, files.get(SIGNATURE, b"")):
            raise BadSealError("has a signature that does not hold")
    if TIMESTAMP not in files:
        if not statement.key:
            raise BadSealError("has neither a timestamp nor a signature")
        return Evidence(statement, None, [])
    try:
        timestamp = read_timestamp(files[TIMESTAMP], text)
        certificates = x509.load_pem_x509_certificates(files.get(CERTIFICATES, b""))
    except BadTimestampError as error:
        raise BadSealError(f"has a timestamp that {error}") from None
    except (ValueError, x509.InvalidVersion):
        raise BadSealError("has certificates that cannot be read") from None
    if any(each not in certificates for each in timestamp.certificates):
        raise BadSealError("has other certificates in its timestamp than it came with")
    return Evidence(statement, timestamp, certificates)
