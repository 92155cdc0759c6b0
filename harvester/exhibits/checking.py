"""Checks an exhibit by itself: its files against its list, and its captures against its proof."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from harvester.arguments import OnProgress, PathLike
from harvester.errors import HarvesterError
from harvester.exchange.checking.contents import check_hashes, check_unlisted, noting_damage
from harvester.exchange.checking.package import Package
from harvester.exchange.checking.result import FileVerification
from harvester.exchange.checking.wacz import check_wacz
from harvester.exhibits import contents
from harvester.exhibits.replayed import Capture, captures_in
from harvester.reports.wording import counted
from harvester.seals import keys
from harvester.seals.leaves import plain
from harvester.seals.proof_checking import ProofCheck, check_proof
from harvester.times import shown

_SUM = re.compile(r"([0-9a-f]{64})  (\S+)")
_ALWAYS = (contents.DOCUMENT, contents.REPLAY, contents.INDEX, contents.README, contents.INSTRUCTIONS)
_LARGEST_PROOF = 256 << 20


@dataclass(frozen=True)
class _Listed:
    capture: Capture
    file: str
    is_sealed: bool


def is_exhibit(package: Package) -> bool:
    """By any of these, so that one that has lost the others does not pass for something else."""
    return any(name in package.sizes for name in (contents.INDEX, contents.DOCUMENT, contents.INSTRUCTIONS))


def check_exhibit(
    tsa_ca: PathLike | None, package: Package, found: FileVerification, progress: OnProgress
) -> str | None:
    """Returns the fingerprint of the key that signed its list."""
    sums = _sums(package, found)
    signer = _signer(package, found) if sums else None
    if found.damage or not (listed := _listed(package, found)):
        return None
    by_file = {each.file: each.capture.sha256 for each in listed}
    for name in sorted({*by_file, *(name for name in sums if name.startswith(contents.CAPTURES))}):
        if sums.get(name) != by_file.get(name):
            found.fault(package.where(name), f"is not the capture that {contents.INDEX} lists")
    with noting_damage(found, package.where(contents.REPLAY)), package.zipped(contents.REPLAY) as wacz:
        if check_wacz(wacz, found, progress) != signer and not found.damage:
            found.fault(wacz.name, f"is not signed by the same key as {contents.SUMS}")
        if not found.damage:
            _compare(wacz, {each.capture for each in listed}, found)
    proof = _proof(package, tsa_ca, found)
    proven = {Capture(each.url, each.time, each.status, each.sha256, each.location) for each in proof.leaves}
    for capture in sorted(proven ^ {each.capture for each in listed if each.is_sealed}, key=str):
        what = (
            "lacks a capture that its proof has" if capture in proven else "has a capture that its proof does not prove"
        )
        found.fault(package.name, f"{what}: {capture}")
    if not found.damage:
        _conclude(listed, proof, signer, found)
    return signer


def _sums(package: Package, found: FileVerification) -> dict[str, str]:
    where = package.where(contents.SUMS)
    if contents.SUMS not in package.sizes:
        found.fault(where, "is missing")
        return {}
    lines = [_SUM.fullmatch(line) for line in package.read(contents.SUMS).decode(errors="replace").splitlines()]
    sums = {line[2]: line[1] for line in lines if line}
    if len(sums) < len(lines):
        found.fault(where, "is damaged")
    check_hashes(package, {name: {"sha256": value} for name, value in sums.items()}, contents.SUMS, found)
    check_unlisted(package, package.sizes.keys() - sums - {contents.SUMS, contents.SIGNATURE}, contents.SUMS, found)
    for name in (name for name in _ALWAYS if name not in sums and name not in package.sizes):
        found.fault(package.where(name), "is missing")
    for name in sorted(sums.keys() - {*_ALWAYS, contents.PUBLIC_KEY}):
        if not re.fullmatch(rf"{contents.CAPTURES}[^/]+|{contents.PROOF}seal-\d+/[\w.-]+", name):
            found.fault(package.where(name), "has been added: no exhibit has such a file")
    return sums


def _signer(package: Package, found: FileVerification) -> str | None:
    pem, signature = (
        package.read(name) if name in package.sizes else None for name in (contents.PUBLIC_KEY, contents.SIGNATURE)
    )
    if pem is None and signature is None:
        return None
    public = keys.load_public(pem or b"")
    if public and keys.is_signed(public, package.read(contents.SUMS), signature or b""):
        return keys.fingerprint(public)
    found.fault(package.where(contents.SUMS), "has been altered: its signature is missing, or does not hold")
    return None


def _listed(package: Package, found: FileVerification) -> list[_Listed]:
    try:
        index = json.loads(package.read(contents.INDEX))
        if index["exhibit"] > contents.FORMAT:
            raise HarvesterError(f"{package.name} was made by a later release; upgrade Harvester")
        listed = list(_entries(index["captures"]))
        if len({each.file for each in listed}) == len(listed) and index["url"] in {each.capture.url for each in listed}:
            return listed
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    found.fault(package.where(contents.INDEX), "is damaged, or is not of the page that it names")
    return []


def _entries(captures: list[dict[str, object]]) -> Iterator[_Listed]:
    for each in captures:
        time, location = datetime.fromisoformat(str(each["time"])), each["location"]
        if time.tzinfo is None:
            raise ValueError
        own = str(each["url"]), time, int(str(each["status"])), str(each["sha256"])
        yield _Listed(
            Capture(*own, plain(str(location)) if location else None), str(each["file"]), bool(each["sealed"])
        )


def _compare(wacz: Package, listed: set[Capture], found: FileVerification) -> None:
    held, answers = captures_in(wacz, found)
    for capture in sorted(held ^ listed, key=str):
        what = "has a capture that the exhibit does not" if capture in held else "lacks a capture of the exhibit"
        found.fault(wacz.name, f"{what}: {capture}")
    if answers:
        found.not_shown(f"That {counted(answers, 'answer')} to a script's POST in {contents.REPLAY} are as received.")


def _proof(package: Package, tsa_ca: PathLike | None, found: FileVerification) -> ProofCheck:
    names = [name for name in package.sizes if name.startswith(contents.PROOF)]
    if sum(package.sizes[name] for name in names) > _LARGEST_PROOF:
        raise HarvesterError(f"the proof in {package.name} is over the limit of {_LARGEST_PROOF:,} bytes")
    proof = check_proof({name.removeprefix(contents.PROOF): package.read(name) for name in names}, tsa_ca)
    for problem in proof.problems:
        found.fault(package.where(contents.PROOF.rstrip("/")), f"does not hold: {problem}")
    found.warnings += proof.warnings
    return proof


def _conclude(listed: list[_Listed], proof: ProofCheck, signer: str | None, found: FileVerification) -> None:
    unsealed = [each for each in listed if not each.is_sealed]
    found.sealed_at, found.proves = None if unsealed else proof.sealed_at, []
    found.shown(f"Every file matches the list, and {contents.REPLAY} holds the same captures as {contents.CAPTURES}.")
    for each in (each for each in listed if each.file.removeprefix(contents.CAPTURES)[0].isalpha()):
        found.shown(
            f"{each.file} is {'sealed' if each.is_sealed else 'NOT SEALED, and only listed'} as {each.capture}."
        )
        own = (each.capture.url, each.capture.time)
        entries = {leaf.entry for leaf in proof.leaves if (leaf.url, leaf.time) == own}
        if later := [leaf for leaf in proof.confirmations if leaf.entry in entries]:
            last = max(later, key=lambda leaf: leaf.time)
            stamp = f"timestamped at {shown(last.sealed_at)}" if last.sealed_at else "with no proven time"
            found.shown(f"The archive's note that it confirmed {each.file} at {shown(last.time)} is sealed, {stamp}.")
    if proof.leaves and not all(leaf.sealed_at for leaf in proof.leaves):
        found.not_shown("How old its seals are. Without a timestamp that you trust, a forger could have made them.")
    if found.sealed_at:
        what = (
            f"All of its {len(listed):,} captures existed, as they are"
            if listed[1:]
            else "Its capture existed, as it is"
        )
        found.shown(f"{what}, by {shown(found.sealed_at)}.")
        found.not_shown("That each capture was made at its own, earlier time. That is what the archive's clock said.")
    if unsealed:
        found.warnings.append(
            f"not sealed, and so not proven: {len(unsealed):,} of its {counted(len(listed), 'capture')}"
        )
    if (sealers := {each.seal.signer for each in proof.leaves} - {None}) and signer not in sealers:
        found.warnings.append(
            "its list is not signed by the key that signed its seals, so somebody else may have made it"
        )
    found.not_shown(
        f"That {contents.DOCUMENT} pictures the captures truly. It was made later, and no seal covers it."
        f" Compare it with {contents.REPLAY}."
    )
    found.not_shown(
        "That the headers are as received, or that the archive holds no other version. The proof is silent on those."
    )
