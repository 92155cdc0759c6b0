"""Checking a proof by itself, with no archive."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from cryptography import x509

from harvester.arguments import PathLike
from harvester.seals.evidence import BadSealError, Sealed, read_evidence
from harvester.seals.leaves import CAPTURE, CONFIRMATION, DELETION, fields_of, time_of
from harvester.seals.merkle import follow
from harvester.seals.pem import read_roots
from harvester.times import CLOCK_SLACK, shown

STAMPED_AT = "stamped-at.txt"
"""The stamp's time in seconds, for `openssl ts -verify -attime`, since a POSIX shell cannot work it out."""

_FILE = re.compile(r"(seal-\d{1,12})/([\w.-]{1,100})", re.ASCII)
_PATH = re.compile(rb"(?:(?:left|right) [0-9a-f]{64}\n){1,200}")
_KINDS = {CAPTURE: "capture", DELETION: "deletion", CONFIRMATION: "confirmation"}


@dataclass(frozen=True)
class ProvenLeaf:
    """A confirmation has the `url`, `status` and `sha256` of the entry that it confirms, and a `time` of its own."""

    kind: str
    """`capture`, `deletion` or `confirmation`."""
    entry: int
    url: str
    time: datetime
    status: int
    sha256: str
    location: str | None
    imported: bool
    seal: Sealed
    sealed_at: datetime | None
    """The seal's time, if a root in `tsa_ca` vouches for its authority."""


@dataclass
class ProofCheck:
    leaves: list[ProvenLeaf] = field(default_factory=list)
    """The captures and deletions that lead to a sound seal."""
    confirmations: list[ProvenLeaf] = field(default_factory=list)
    sealed_at: datetime | None = None
    """By when all of `leaves` existed. None unless each has a trusted timestamp, and there is no problem."""
    archive: str | None = None
    """The id that the statements give."""
    problems: list[str] = field(default_factory=list)
    """Any one makes the proof fail."""
    warnings: list[str] = field(default_factory=list)
    """These must be shown: what a sound proof does not prove, such as a time when no root was named."""


def check_proof(files: Mapping[str, bytes], tsa_ca: PathLike | None = None) -> ProofCheck:
    """`files` is as `Proof.files`; any outside a seal's folder are passed over. `tsa_ca` is a file of trusted roots.

    The caller must still compare the leaves with its own captures. One that has no leaf is not proven.
    """
    check, roots = ProofCheck(), read_roots(tsa_ca)
    folders: dict[str, dict[str, bytes]] = defaultdict(dict)
    for name, data in sorted(files.items()):
        if match := _FILE.fullmatch(name):
            folders[match[1]][match[2]] = data
    found = [leaf for folder, own in folders.items() for leaf in _check_seal(check, folder, own, roots)]
    entries = {leaf.fields.get("entry"): leaf.fields for leaf in found if leaf.title != CONFIRMATION}
    for leaf in found:
        try:
            proven = leaf.proven(entries[leaf.fields["entry"]] if leaf.title == CONFIRMATION else leaf.fields)
        except (KeyError, ValueError):
            check.problems.append(f"{leaf.name} is no leaf, or confirms an entry that is not proven")
            continue
        (check.confirmations if leaf.title == CONFIRMATION else check.leaves).append(proven)
        if leaf.seal.time and proven.time > leaf.seal.time + CLOCK_SLACK:
            check.warnings.append(f"{leaf.name} is dated after its own timestamp, so the archive's clock was wrong")
    if len(entries) < len(check.leaves):
        check.problems.append("two leaves have one entry number")
    times = [leaf.sealed_at for leaf in check.leaves if leaf.sealed_at]
    if not check.problems and len(times) == len(check.leaves):
        check.sealed_at = max(times, default=None)
    return check


@dataclass(frozen=True)
class _Leaf:
    name: str
    title: str
    fields: dict[str, str]
    seal: Sealed
    sealed_at: datetime | None

    def proven(self, entry: dict[str, str]) -> ProvenLeaf:
        own = (_KINDS[self.title], int(entry["entry"]), entry["url"], time_of(self.fields["time"]))
        rest = (int(entry["status"]), entry["sha256"], entry.get("location"), "imported" in entry)
        return ProvenLeaf(*own, *rest, self.seal, self.sealed_at)


def _check_seal(
    check: ProofCheck, folder: str, files: dict[str, bytes], roots: Sequence[x509.Certificate]
) -> list[_Leaf]:
    try:
        evidence = read_evidence(files)
    except BadSealError as error:
        check.problems.append(f"{folder} {error}")
        return []
    sealed, distrust = evidence.sealed, evidence.distrust(roots)
    check.archive = check.archive or evidence.statement.archive
    if check.archive != evidence.statement.archive:
        check.problems.append(f"{folder} is of another archive than the seals before it")
    if files.get(STAMPED_AT) != (b"%d\n" % sealed.time.timestamp() if sealed.time else None):
        check.problems.append(f"{folder}/{STAMPED_AT} is not the time of a timestamp beside it")
    if not sealed.time:
        check.warnings.append(f"{folder} is signed but not timestamped, so it proves no time")
    elif distrust:
        said = f'the time of {folder}, {shown(sealed.time)} from "{sealed.authority}", is not proven: {distrust}'
        (check.problems if roots else check.warnings).append(said)
    leaves = []
    for stem in sorted({name[:-5] for name in files if name.endswith((".leaf", ".path"))}):
        text, path = files.get(f"{stem}.leaf", b""), files.get(f"{stem}.path", b"")
        words = path.decode().split() if _PATH.fullmatch(path) else []
        top = follow(hashlib.sha256(text).hexdigest(), list(zip(words[::2], words[1::2], strict=True)))
        try:
            if top != evidence.statement.root:
                raise ValueError
            leaves.append(_Leaf(f"{folder}/{stem}.leaf", *fields_of(text), sealed, None if distrust else sealed.time))
        except ValueError:
            check.problems.append(f"{folder}/{stem}.leaf does not lead to the root in its seal's statement")
    return leaves
