"""Checking an archive's seals against its log, and telling from when each run is proven."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from cryptography import x509

from harvester.archive.erasures import Erasures
from harvester.archive.findings import Damage, SealedSpan, Verification
from harvester.archive.layout import Layout, run_id, run_number
from harvester.archive.manifest import sound_manifest
from harvester.errors import DamageError
from harvester.files import sha256_of
from harvester.seals.evidence import BadSealError, Sealed, read_evidence
from harvester.seals.leaves import PARTS, SealedRun, leaves_of, root_of
from harvester.seals.merkle import Tree
from harvester.seals.store import Seal, is_name, numbers_of, read_seal, seal_names
from harvester.times import CLOCK_SLACK, shown

_TRUSTED, _STAMPED, _SIGNED = range(3)


class _Link(NamedTuple):
    digest: str
    previous: str | None
    archive: str
    finished: datetime


class _Claim(NamedTuple):
    """The best that a seal does for a run. The lower `rank` is the better."""

    rank: tuple[int, datetime]
    sealed: Sealed
    distrust: str | None


class SealCheck:
    """Made before the runs are checked, so that it knows no seal of a later run; and called with what was found."""

    def __init__(self, layout: Layout, roots: Sequence[x509.Certificate] = (), signer: str | None = None) -> None:
        self._signer = signer
        self._layout, self._roots, self._names = layout, roots, seal_names(layout)
        self._links: dict[int, _Link] = {}
        self._claims: dict[int, _Claim] = {}
        self._fitting: set[SealedRun] = set()
        self._with_leaves: set[int] = set()

    def __call__(self, found: Verification) -> None:
        if self._names:
            self._check_all(found)
        elif self._roots:
            found.warnings.append("the archive has no seal, so no time is proven")
        damaged = self._damaged_runs(found)
        for number in range(1, found.runs + 1):
            span, last = self._span(number, run_id(number) in damaged), found.seals[-1] if found.seals else None
            if last and (last.proven_at, last.authority, last.doubt) == (span.proven_at, span.authority, span.doubt):
                found.seals[-1] = replace(span, first=last.first)
            else:
                found.seals.append(span)
            if span.proven_at:
                found.sealed_at, found.sealed_through = span.proven_at, span.last
        found.signers = list(found.signed_through)
        self._tell(found)

    def _damaged_runs(self, found: Verification) -> set[str | None]:
        """A run's log may be proven while what it names is altered, even in a file that an erasure has rewritten."""
        hit = {each.file: each.run for each in found.unrepaired if not each.file.startswith("seals/")}
        if not hit:
            return set()
        home, manifests = Erasures(self._layout).home, (sound_manifest(self._layout, n) for n in self._links)
        return {*hit.values(), *(each.run for each in manifests if each and hit.keys() & map(home, each.files))}

    def _check_all(self, found: Verification) -> None:
        for number in range(1, found.runs + 1):
            if each := sound_manifest(self._layout, number):
                self._links[number] = _Link(each.digest, each.previous, each.archive, each.finished)
        hit = {run_number(each.run or "") for each in found.damage if each.file.startswith("log/")}
        known = set(self._names)
        for name in self._names:
            try:
                seal = read_seal(self._layout, name)
                if (previous := seal.statement.previous) and is_name(previous) and previous not in known:
                    known.add(previous)
                    found.damage.append(Damage(f"seals/{previous}", "is missing", run_id(numbers_of(previous)[1])))
                self._check(seal, found, hit)
            except BadSealError as error:
                digest = sha256_of(self._layout.seals / name)
                found.damage.append(Damage(f"seals/{name}", str(error), run_id(numbers_of(name)[1]), digest))

    def _check(self, seal: Seal, found: Verification, hit: set[int | None]) -> None:
        """A seal still proves the runs before the one at which the log departs from it."""
        evidence, said, runs = read_evidence(seal.files), seal.statement, seal.runs
        ends = runs and (runs[0].number, runs[-1].number, runs[-1].manifest) == (said.first, said.run, said.manifest)
        if not ends or Tree(run.root for run in runs).root() != said.root:
            raise BadSealError("lists other runs than its statement vouches for")
        same = [run for run in runs if (link := self._links.get(run.number)) and link.digest == run.manifest]
        if unfit := next((run for run in same if run.number not in hit and not self._fits(run)), None):
            raise BadSealError(f"vouches for other captures than the log of {run_id(unfit.number)} has")
        if same and same[-1].number == said.run and self._links[said.run].archive != said.archive:
            raise BadSealError("names another archive")
        sealed, distrust = evidence.sealed, evidence.distrust(self._roots)
        level = _SIGNED if not sealed.time else _STAMPED if distrust else _TRUSTED
        for run in same:
            self._cover(run.number, _Claim((level, sealed.time or said.made), sealed, distrust))
        if same and sealed.signer:
            last = max(same[-1].number, run_number(found.signed_through.get(sealed.signer, "")) or 0)
            found.signed_through[sealed.signer] = run_id(last)
        if said.run > found.runs:
            raise BadSealError(f"vouches for {run_id(said.run)}, which is not there: the log has lost its end")
        for run in runs:
            if (link := self._links.get(run.number)) and link.digest != run.manifest:
                raise BadSealError(f"vouches for another {run_id(run.number)}: the log was rewritten")

    def _fits(self, run: SealedRun) -> bool:
        """A part that was lost when it was sealed has no leaves, though it may have been restored since."""
        if run not in self._fitting and (manifest := sound_manifest(self._layout, run.number)):
            unfit = set()
            for part in PARTS:
                with suppress(DamageError):
                    if root_of(leaves_of(self._layout, manifest, part), run.salt) != getattr(run, part):
                        unfit.add(getattr(run, part))
            if unfit - {root_of((), run.salt)}:
                return False
            self._fitting.add(run)
            self._with_leaves |= set() if unfit else {run.number}
        return True

    def _cover(self, number: int, claim: _Claim) -> None:
        """A manifest vouches for those before it, as far back as the chain is whole."""
        while number not in self._claims or claim.rank < self._claims[number].rank:
            self._claims[number] = claim
            if not (before := self._links.get(number - 1)) or before.digest != self._links[number].previous:
                break
            number -= 1

    def _span(self, number: int, is_damaged: bool) -> SealedSpan:
        run, claim = run_id(number), self._claims.get(number)
        if claim is None:
            return SealedSpan(run, run, doubt="not sealed")
        sealed, level = claim.sealed, claim.rank[0]
        if is_damaged:
            return SealedSpan(run, run, doubt="damaged")
        if level == _SIGNED:
            return SealedSpan(run, run, doubt="signed, but not timestamped")
        if level == _STAMPED:
            doubt = f"timestamped by {sealed.authority}, but {claim.distrust}"
            return SealedSpan(run, run, None, sealed.time, sealed.authority, doubt)
        return SealedSpan(run, run, sealed.time, sealed.time, sealed.authority)

    def _tell(self, found: Verification) -> None:
        if untrusted := [span for span in found.seals if span.stamped_at and not span.proven_at]:
            runs = dict.fromkeys((untrusted[0].first, untrusted[-1].last))
            doubt = (
                "is not trusted, and proves nothing; no root in --tsa-ca vouches for the authority"
                if self._roots
                else "proves nothing until you name the authority's root certificate: `harvester verify --tsa-ca FILE`"
            )
            found.warnings.append(f"the timestamp of {' to '.join(runs)} {doubt}")
            found.untrusted = bool(self._roots)
        for number, claim in sorted(self._claims.items()):
            if (time := claim.sealed.time) and self._links[number].finished > time + CLOCK_SLACK:
                found.warnings.append(
                    f"{run_id(number)} is dated after its timestamp, {shown(time)}: a clock was wrong"
                )
                break
        if bare := {run.number for run in self._fitting} - self._with_leaves:
            found.warnings.append(
                f"{run_id(min(bare))} was damaged when it was sealed, so no exhibit can prove its captures; "
                "run `harvester seal --renew`"
            )
        if self._signer and (signed := found.signed_through.get(self._signer)) != run_id(found.runs):
            found.warnings.append(
                f"the key {self._signer} has signed {f'nothing after {signed}' if signed else 'no seal'}"
            )
            found.untrusted = True
        if len(found.signers) > 1:
            found.warnings.append(f"the seals are signed with {len(found.signers)} different keys")
