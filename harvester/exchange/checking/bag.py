"""Checks a BagIt bag (RFC 8493): its manifests, and the WARC and WACZ files in it."""

import io
import re
from collections import defaultdict
from urllib.parse import unquote

from harvester.arguments import OnProgress
from harvester.errors import DamageError
from harvester.exchange.checking.contents import ALGORITHMS, check_hashes, check_unlisted, check_warcs, noting_damage
from harvester.exchange.checking.package import Package, composed
from harvester.exchange.checking.result import FileVerification
from harvester.exchange.checking.wacz import check_inner_waczs
from harvester.files import as_text

_MANIFEST = re.compile(rf"(tag)?manifest-({'|'.join(ALGORITHMS)})\.txt")
_LINE = re.compile(r"([0-9a-fA-F]+)[ \t]+\*?(?:\./)?(.+)")
_ESCAPE = re.compile("%(?:0[AD]|25)", re.IGNORECASE)
_OXUM = re.compile(r"^Payload-Oxum:\s*(\S+)", re.MULTILINE | re.IGNORECASE)
_LARGEST_MANIFEST = 64 << 20


def is_bag(package: Package) -> bool:
    return "bagit.txt" in package.sizes or any(map(_MANIFEST.fullmatch, package.sizes))


def check_bag(package: Package, found: FileVerification, progress: OnProgress = None) -> None:
    payload = {path for path in package.sizes if path.startswith("data/")}
    manifests = [each for each in map(_MANIFEST.fullmatch, package.sizes) if each]
    listed, tags = defaultdict[str, dict[str, str]](dict), defaultdict[str, dict[str, str]](dict)
    for manifest in manifests:
        with noting_damage(found, package.where(manifest[0])):
            hashes = _hashes(package, manifest[0])
            for path, value in hashes.items():
                (tags if manifest[1] else listed)[path][manifest[2]] = value
            check_unlisted(package, () if manifest[1] else payload - hashes.keys(), manifest[0], found)
    check_hashes(package, listed, "the manifest", found)
    check_hashes(package, tags, "the tag manifest", found)
    if "bagit.txt" not in package.sizes and "bagit.txt" not in tags:
        found.fault(package.where("bagit.txt"), "is missing")
    if all(each[1] for each in manifests):
        found.fault(package.name, "has no manifest of its files")
    with noting_damage(found, package.where("bag-info.txt")):
        stated = _OXUM.search(_text(package, "bag-info.txt")) if "bag-info.txt" in package.sizes else None
        own = f"{sum(package.sizes[path] for path in payload)}.{len(payload)}"
        if stated and stated[1] != own and not found.damage:
            raise DamageError(f"counts {stated[1][:50]} bytes and files, but there are {own}")
    found.shown("Every file matches its hash in the bag's manifest, and none is missing or added.")
    check_inner_waczs(package.under("data"), found, progress)
    is_ours = check_warcs(package.under("data"), found, progress).parts.has_ours
    others = package.sizes.keys() - payload - tags.keys() - {each[0] for each in manifests if each[1]}
    # The standard allows tag files without a hash. A bag that Harvester made has none.
    if is_ours and "data/docs/cover-sheet.txt" in listed:
        check_unlisted(package, others if tags else (), "the tag manifest", found)
        if not tags:
            found.fault(package.where("tagmanifest-sha256.txt"), "is missing")
    elif others:
        found.warnings.append(f"no hash covers these files beside the bag's data: {', '.join(sorted(others)[:10])}")


def _text(package: Package, path: str) -> str:
    return as_text(io.BytesIO(package.read(path, _LARGEST_MANIFEST))).read()


def _hashes(package: Package, manifest: str) -> dict[str, str]:
    hashes: dict[str, str] = {}
    for number, line in enumerate(_text(package, manifest).split("\n"), 1):
        if found := _LINE.fullmatch(line):
            # Before version 1.0 a percent sign stood for itself.
            path, value = composed(found[2]), found[1].lower()
            path = path if path in package.sizes else _ESCAPE.sub(lambda each: unquote(each[0]), path)
            if hashes.setdefault(path, value) == value:
                continue
        if line.strip():
            raise DamageError(f"is damaged at line {number}")
    return hashes
