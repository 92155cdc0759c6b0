"""Checks a WACZ: its signature, the hashes in its datapackage.json, and what it holds."""

import json
import re
from typing import Any

from harvester.arguments import OnProgress
from harvester.errors import DamageError
from harvester.exchange.checking.contents import check_hashes, check_unlisted, check_warcs, noting_damage
from harvester.exchange.checking.package import Package, composed
from harvester.exchange.checking.result import FileVerification
from harvester.exchange.foreign import plain_digest
from harvester.exchange.signing import SIGNER, VERSION, signer_of

LISTING = "datapackage.json"
DIGEST = "datapackage-digest.json"
_MISSHAPEN = ValueError, KeyError, TypeError, AttributeError, RecursionError


def is_wacz(package: Package) -> bool:
    return LISTING in package.sizes or DIGEST in package.sizes or "pages/pages.jsonl" in package.sizes


def check_wacz(package: Package, found: FileVerification, progress: OnProgress = None) -> str | None:
    """Returns the fingerprint of the key that signed it, if one did."""
    signer = None
    with noting_damage(found, package.where(LISTING)):
        about, listed = _listing(package)
        found.files += 1
        check_hashes(package, listed, LISTING, found)
        check_unlisted(package, package.sizes.keys() - listed.keys() - {LISTING, DIGEST}, LISTING, found)
        found.shown("Every file matches its hash in the package's list, and none is missing or added.")
        with noting_damage(found, package.where(DIGEST)):
            signer = _check_digest(package, about, found)
    check_inner_waczs(package, found, progress)
    check_warcs(package, found, progress)
    return signer


def check_inner_waczs(package: Package, found: FileVerification, progress: OnProgress) -> None:
    """Browsertrix gives a collection as a WACZ of WACZs, and a bag may hold some too."""
    for path in (path for path in package.sizes if path.lower().endswith(".wacz")):
        with noting_damage(found, package.where(path)), package.zipped(path) as inner:
            check_wacz(inner, found, progress)


def _listing(package: Package) -> tuple[dict[str, Any], dict[str, dict[str, str]]]:
    if LISTING not in package.sizes:
        raise DamageError("is missing")
    try:
        about = json.loads(package.read(LISTING))
        return about, dict(map(_resource, about["resources"]))
    except _MISSHAPEN:
        raise DamageError("is damaged: it does not list the files with their hashes") from None


def _resource(resource: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """Before version 1.1 the hash lay in `stats`. One without a label is an MD5."""
    stated = resource.get("hash") or resource["stats"]["hash"]
    stated = stated if ":" in stated else f"{resource.get('hashing', 'md5')}:{stated}"
    label, value = (plain_digest(stated) or "").split(":")
    # A collection of WACZs may give the addresses that they came from.
    path = resource["name"] if re.match("https?://", resource["path"]) else resource["path"]
    return composed(path), {label: value}


def _check_digest(package: Package, about: dict[str, Any], found: FileVerification) -> str | None:
    if DIGEST not in package.sizes:
        if str(about.get("software")).startswith("Harvester/"):
            raise DamageError("is missing")
        found.warnings.append(f"{package.name} has no hash of its {LISTING}, so a change to that would not show")
        return None
    found.files += 1
    try:
        digest = json.loads(package.read(DIGEST))
        label, value = (plain_digest(digest["hash"]) or "").split(":")
        signed = dict(digest.get("signedData") or {})
        if digest["path"] != LISTING:
            raise ValueError
    except _MISSHAPEN:
        raise DamageError(f"is damaged: it does not give the hash of {LISTING}") from None
    if package.digests(LISTING, [label])[label] != value:
        found.fault(package.where(LISTING), f"has been altered: it does not match its hash in {DIGEST}")
    signer = signer_of(signed, digest["hash"]) if signed else None
    if signed and (signer is None or signed.get("created") != about.get("created")):
        raise DamageError("has a signature that does not hold")
    if about.get(SIGNER, signer) != signer:
        raise DamageError(f"has been altered: it lacks the signature of the key that {LISTING} names")
    if SIGNER in about and (signed.get("software"), signed.get("version")) != (about.get("software"), VERSION):
        raise DamageError("has been altered beside its signature")
    if "domainCert" in signed:
        found.warnings.append("its signature comes with a domain's certificate and a timestamp, which are not checked")
    return signer
