"""Making a seal over the runs that no like seal covers yet."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from cryptography import x509

from harvester.archive.layout import Layout, run_id
from harvester.archive.manifest import Manifest, read_head, sound_manifest
from harvester.errors import DamageError, NotHeldError
from harvester.seals import authority, evidence, keys, trust
from harvester.seals.evidence import Statement, read_evidence
from harvester.seals.leaves import PARTS, SealedRun, leaves_of, root_of
from harvester.seals.merkle import Tree
from harvester.seals.pem import to_pem
from harvester.seals.store import Seal, numbers_of, seal_names, sound_seals, write_seal
from harvester.times import CLOCK_SLACK, shown

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Sealing:
    run: str
    """The last run of the archive."""
    file: str | None = None
    """The seal that covers it. None if the authority failed and nothing was to be signed."""
    new: bool = False
    """False if the archive was sealed in this way already."""
    first: str | None = None
    """The first run under this seal's root."""
    stamped_at: datetime | None = None
    authority: str | None = None
    signer: str | None = None
    problem: str | None = None
    """Why there is no timestamp, though one was asked for."""


def seal(
    layout: Layout,
    tsa: str | None,
    roots: Sequence[x509.Certificate],
    key: keys.Key | None,
    warn: Warn,
    *,
    renew: bool = False,
) -> Sealing:
    """Takes no lock: it reads only committed runs, and two seals made at once both hold."""
    names = seal_names(layout)  # Before the head, so that none is of a later run.
    if (head := read_head(layout)) is None:
        raise NotHeldError(f"{layout.root} has no committed run yet")
    signer = keys.fingerprint(key.public_key()) if key else None
    address = tsa and tsa.partition("?")[0]  # The rest may be a token.
    past = _Past(layout, head, names, address, signer, warn, renew)
    if past.current:
        return _told(past.current, new=False)
    runs = _runs(layout, past.first, head, past.known)
    root, previous = Tree(run.root for run in runs).root(), names[-1] if names else None
    made = datetime.now(UTC)
    text = Statement(head.archive, runs[0].number, head.number, head.digest, root, made, signer, previous).to_bytes()
    files = {evidence.STATEMENT: text}
    if tsa:
        try:
            files |= _timestamp(tsa, text, roots, warn)
        except authority.AuthorityError as error:
            signed = seal(layout, None, (), key, lambda _: None, renew=renew) if key else Sealing(head.run)
            return replace(signed, problem=f"the timestamp authority {address} {error}")
    if key:
        files |= {evidence.SIGNATURE: keys.sign(key, text), evidence.PUBLIC_KEY: keys.public_pem(key.public_key())}
    return _told(write_seal(layout, numbers_of(previous)[0] + 1 if previous else 1, files, runs, address), new=True)


def _told(made: Seal, *, new: bool) -> Sealing:
    sealed, first = read_evidence(made.files).sealed, run_id(made.statement.first)
    return Sealing(sealed.run, f"seals/{made.name}", new, first, sealed.time, sealed.authority, sealed.signer)


def _timestamp(tsa: str, text: bytes, roots: Sequence[x509.Certificate], warn: Warn) -> dict[str, bytes]:
    reply, stamp = authority.ask(tsa, text)
    try:
        chain = trust.chain(stamp.signer, stamp.certificates, roots, stamp.time) if roots else []
    except trust.UntrustedError as error:
        raise authority.AuthorityError(f"gave a timestamp that is not trusted: {error}") from None
    # The user's own links are kept too, since an authority need not send them, nor still publish them years later.
    for link in chain:
        chain += [each for each in roots if each.subject == link.issuer and each not in chain]
    if abs(stamp.time - datetime.now(UTC)) > CLOCK_SLACK:
        warn(f"the timestamp authority says that it is {shown(stamp.time)}, so its clock or this machine's is wrong")
    return {evidence.TIMESTAMP: reply, evidence.CERTIFICATES: to_pem(list(dict.fromkeys(stamp.certificates + chain)))}


class _Past:
    """What earlier seals leave to do. They are read from the newest back, and only as far as needed."""

    def __init__(
        self,
        layout: Layout,
        head: Manifest,
        names: list[str],
        tsa: str | None,
        signer: str | None,
        warn: Warn,
        renew: bool,
    ) -> None:
        self.first = 1
        self.current: Seal | None = None
        """A like seal of the last run."""
        self.known: dict[tuple[int, str], SealedRun] = {}
        """Branches of unlike seals, which need not be worked out again."""
        for seal in sound_seals(layout, [] if renew else names[::-1]):
            said = seal.statement
            manifest = sound_manifest(layout, said.run)
            if seal.name == names[-1] and (said.run > head.number or (manifest and manifest.digest != said.manifest)):
                warn(f"the log is not the one that seals/{seal.name} vouches for; run `harvester verify`")
            if seal.name == names[-1] and signer and said.key not in (None, signer):
                warn(
                    f"the last seal was signed with another key, {said.key}; name its file with --key to go on with it"
                )
            if not manifest or manifest.digest != said.manifest:
                continue
            if tsa in (None, seal.tsa) and signer in (None, said.key):
                self.current = seal if said.run == head.number else None
                self.first = said.run + 1
                break
            self.known |= {(run.number, run.manifest): run for run in seal.runs}
        # Seals may be among what was lost, and their runs then need a new one.
        if any((each := sound_manifest(layout, n)) and each.losses for n in range(self.first, head.number + 1)):
            self.first = 1


def _runs(layout: Layout, first: int, head: Manifest, known: dict[tuple[int, str], SealedRun]) -> list[SealedRun]:
    """From the last back, since a loss is put on record after the run that suffers it."""
    runs, lost, expected = [], set[str](), None
    for number in range(head.number, first - 1, -1):
        manifest, path = sound_manifest(layout, number), layout.manifest(number)
        if (manifest is None or expected not in (None, manifest.digest)) and layout.name_of(path) not in lost:
            raise _refusal(f"{path} is damaged or missing")
        if manifest:
            lost.update(loss["file"] for loss in manifest.losses)
            runs.append(known.get((number, manifest.digest)) or _branch(layout, manifest, lost))
        expected = manifest.previous if manifest else None
    return runs[::-1]


def _branch(layout: Layout, manifest: Manifest, lost: set[str]) -> SealedRun:
    salt, roots = secrets.token_hex(16), []
    for part in PARTS:
        try:
            roots.append(root_of(leaves_of(layout, manifest, part), salt))
        except DamageError as error:
            if not error.path or layout.name_of(error.path) not in lost:
                raise _refusal(str(error)) from None
            roots.append(root_of((), salt))
    return SealedRun(manifest.number, manifest.digest, salt, *roots)


def _refusal(problem: str) -> DamageError:
    return DamageError(f"{problem}, and damage is not sealed; run `harvester verify`")
