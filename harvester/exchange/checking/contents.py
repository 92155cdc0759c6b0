"""What a WACZ and a bag have in common: a list of hashes, and WARC files with their index."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from harvester.arguments import OnProgress
from harvester.errors import DamageError
from harvester.exchange.checking.index import INDEX_NAME, Index
from harvester.exchange.checking.package import Package
from harvester.exchange.checking.result import FileVerification
from harvester.exchange.checking.warcs import Warcs

ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
WARC_ENDINGS = (".warc", ".warc.gz", ".warc.zst")

Hashes = Mapping[str, Mapping[str, str]]
"""By path and then by algorithm, in hex."""


@contextmanager
def noting_damage(found: FileVerification, name: str) -> Iterator[None]:
    """Ends its block at a file that cannot be unpacked or opened. Each is told of once."""
    try:
        yield
    except DamageError as error:
        where = str(error.path or name)
        if not any((each.file, each.problem) == (where, str(error)) for each in found.damage):
            found.fault(where, str(error))


def check_hashes(package: Package, listed: Hashes, listing: str, found: FileVerification) -> None:
    for path, stated in listed.items():
        where = package.where(path)
        if path not in package.sizes:
            found.fault(where, f"is missing, though {listing} lists it")
            continue
        found.files += 1
        with noting_damage(found, where):
            if package.digests(path, stated) != stated:
                found.fault(where, f"has been altered: it does not match its hash in {listing}")


def check_unlisted(package: Package, paths: Iterable[str], listing: str, found: FileVerification) -> None:
    for path in sorted(paths):
        found.fault(package.where(path), f"has been added: {listing} does not list it")


def check_warcs(package: Package, found: FileVerification, progress: OnProgress = None) -> Warcs:
    """Every WARC file in it, and any index in its `indexes` folder."""
    warcs = Warcs(found, package.room, progress)
    index = Index(package, warcs, found)
    for path in filter(INDEX_NAME.fullmatch, package.sizes):
        with noting_damage(found, package.where(path)):
            index.read(path)
    for path in (path for path in package.sizes if path.lower().endswith(WARC_ENDINGS)):
        with noting_damage(found, where := package.where(path)), package.open(path) as file:
            if warcs.check(where, file):
                index.check(path, file)
    index.finish(package.sizes)
    warcs.finish()
    return warcs
