"""Tells what kind of export a file or a folder is, by what it holds, and has it checked."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harvester.archive.layout import Layout
from harvester.arguments import OnProgress
from harvester.errors import HarvesterError, UsageError
from harvester.exchange.checking.bag import check_bag, is_bag
from harvester.exchange.checking.contents import WARC_ENDINGS, check_warcs, noting_damage
from harvester.exchange.checking.package import Package, of_folder, of_zip
from harvester.exchange.checking.parts import HEAD
from harvester.exchange.checking.records import first_bytes, is_warc
from harvester.exchange.checking.result import FileVerification
from harvester.exchange.checking.room import Room
from harvester.exchange.checking.wacz import check_wacz, is_wacz
from harvester.exchange.checking.warcs import Warcs
from harvester.exchange.export import parts_of

_PART = re.compile(r"(.+)-\d{5}\.warc\.gz")
_NO_HASHES = re.compile(r"\.(?:cdxj?|csv)(?:\.gz)?$", re.IGNORECASE)
_ARC = re.compile(r"\.arc(?:\.gz)?$", re.IGNORECASE)


class Kind(NamedTuple):
    """Of package. `check` returns the fingerprint of a key whose signature covers all of it, if there is one."""

    format: str
    fits: Callable[[Package], bool]
    check: Callable[[Package, FileVerification, OnProgress], str | None]


def check_file(path: Path, signer: str | None, progress: OnProgress, more: Sequence[Kind] = ()) -> FileVerification:
    """`signer` is the fingerprint to expect. The kinds in `more` are tried first."""
    found = FileVerification(file=str(path))
    with noting_damage(found, str(path)):
        if warcs := _warcs_at(path):
            _check_loose(warcs, found, progress)
        else:
            with _package_at(path) as package:
                kind, package = _kind_of(package, [*more, *_KINDS])
                found.format = kind.format
                found.signed_by = kind.check(package, found, progress)
    if signer and found.signed_by != signer and not found.damage:
        how = f"is signed by another key, {found.signed_by}" if found.signed_by else "is not signed"
        found.fault(str(path), f"{how}; the one expected is {signer}")
    _conclude(found, signer)
    return found


def _warcs_at(path: Path) -> list[Path]:
    """One part of a rolled export stands for them all, and so does the name that it was exported under."""
    if not path.exists() and (parts := parts_of(path)):
        return parts
    if not (path.is_dir() or path.is_file()):
        raise UsageError(f"{path} is not a file or a folder")
    if path.is_dir():
        return []
    with path.open("rb") as file:
        start = first_bytes(file)
    if is_warc(start):
        rolled = _PART.fullmatch(path.name) if f"\r\n{HEAD}: ".encode() in start else None
        return parts_of(path.with_name(f"{rolled[1]}.warc.gz")) if rolled else [path]
    return [path] if path.name.lower().endswith(WARC_ENDINGS) and not start.startswith(b"PK") else []


def _check_loose(paths: list[Path], found: FileVerification, progress: OnProgress) -> None:
    found.format, found.files = "warc", len(paths)
    warcs = Warcs(found, Room(sum(path.stat().st_size for path in paths)), progress)
    for path in paths:
        with path.open("rb") as file:
            warcs.check(str(path), file)
    warcs.finish()
    _tell_limits(warcs, found)


def _check_folder(package: Package, found: FileVerification, progress: OnProgress) -> None:
    found.files = sum(path.lower().endswith(WARC_ENDINGS) for path in package.sizes)
    if others := len(package.sizes) - found.files:
        found.warnings.append(f"only its WARC files are checked, and not the {others:,} others")
    _tell_limits(check_warcs(package, found, progress), found)


def _tell_limits(warcs: Warcs, found: FileVerification) -> None:
    if not warcs.parts.vouches:
        found.not_shown("That each record's address and date are as they were written. No digest covers those.")
    if not warcs.parts.has_ours:
        found.not_shown("That it is complete. Nothing in it would show that whole records were taken out or added.")


def _is_only_warcs(package: Package) -> bool:
    """A package that has lost its list of files must not pass for a folder of WARC files."""
    warcs = [path for path in package.sizes if path.lower().endswith(WARC_ENDINGS)]
    return bool(warcs) and not any("/" in path for path in warcs)


_KINDS = [
    Kind("bagit", is_bag, check_bag),
    Kind("wacz", is_wacz, check_wacz),
    Kind("warc", _is_only_warcs, _check_folder),
]


@contextmanager
def _package_at(path: Path) -> Iterator[Package]:
    if path.is_dir():
        if Layout(path).exists():
            raise UsageError(f"{path} is an archive; check it with `harvester verify --archive {path}`")
        if not any(each.name.lower().endswith((".txt", ".json", *WARC_ENDINGS)) for each in path.iterdir()):
            raise _no_export(path)  # Before a whole disk is listed.
        yield of_folder(path)
        return
    if _NO_HASHES.search(path.name) or _ARC.search(path.name):
        what = "an ARC file" if _ARC.search(path.name) else "an index or a table"
        raise UsageError(f"{path} cannot be checked: {what} has no hashes of its own. A WARC, a WACZ or a bag has.")
    with path.open("rb") as file:
        if file.read(2) != b"PK" and path.suffix.lower() not in (".wacz", ".zip"):
            raise _no_export(path)
        with of_zip(str(path), file) as package:
            yield package


def _kind_of(package: Package, kinds: Sequence[Kind]) -> tuple[Kind, Package]:
    """A folder that was zipped lies in the ZIP under its own name."""
    tops = {path.partition("/")[0] for path in package.sizes}
    for each in (package, *([package.under(tops.pop())] if len(tops) == 1 and tops != {"archive"} else [])):
        if kind := next((kind for kind in kinds if kind.fits(each)), None):
            return kind, each
    raise _no_export(package.name)


def _no_export(name: object) -> HarvesterError:
    return HarvesterError(f"{name} cannot be checked: it is no WARC, WACZ, bag or exhibit")


def _conclude(found: FileVerification, signer: str | None) -> None:
    if found.damage:
        found.proves, found.does_not_prove, found.sealed_at = [], [], None
        return
    if found.signed_by:
        found.signers = list(dict.fromkeys([found.signed_by, *found.signers]))
        found.shown(f"It is as it was when the key {'that you named' if signer else 'below'} signed it.")
    if found.signed_by and not signer:
        found.not_shown("Whose key that is. Get its fingerprint from the archive's keeper, and give it to --signed-by.")
    if not (found.signed_by or found.sealed_at):
        found.not_shown("Who made it. It is not signed, so anybody could have changed it and made its hashes anew.")
    if not found.sealed_at:
        found.not_shown("When it was made. Its dates are only what its maker's clock said.")
    found.not_shown("That the site really served these pages. That rests on whoever captured them.")
