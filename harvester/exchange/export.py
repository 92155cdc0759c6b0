"""Chooses an export's format, and gives its files their names only once they have been read back."""

import glob
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path

from harvester.archive.reader import Reader
from harvester.arguments import OnProgress
from harvester.errors import DamageError, NotHeldError, UsageError
from harvester.exchange import cdx, packages, tables
from harvester.exchange.cover import Cover, Credits
from harvester.exchange.renderings import renderings_in
from harvester.exchange.selection import Request, Selection
from harvester.exchange.warcs import write_warcs
from harvester.files import new_output
from harvester.seals.keys import Key, fingerprint

_SUFFIXES = {".warc.gz": "warc", ".wacz": "wacz", ".cdxj": "cdxj", ".cdx": "cdx"}
FORMATS = (*_SUFFIXES.values(), "bagit", "changes-csv", "inventory-csv")
_WITH_WARCS = ("warc", "wacz", "bagit")


@dataclass(frozen=True)
class Export:
    path: Path
    at: datetime
    captures: int
    """For a table, its rows."""
    bytes: int
    damaged: dict[str, str]
    """URL to reason, for what the archive should hold and cannot read."""
    files: list[Path]
    holes: int = 0
    """Versions that are withheld, erased, lost or pruned, and are marked as such."""
    renderings: int = 0
    signed_by: str | None = None
    """The fingerprint of the key."""


@dataclass(frozen=True)
class Options:
    format: str | None = None
    credits: Credits = Credits()  # noqa: RUF009 - frozen
    roll_at: int | None = None
    overwrite: bool = False
    database: Path | None = None
    """A restored database, to go into a package."""
    key: Callable[[], Key | None] | None = None
    """Gives the key that signs a WACZ. It is asked only once there is something to sign."""


def export(reader: Reader, out: Path, request: Request, options: Options, progress: OnProgress = None) -> Export:
    _format(out, request, options)  # Refused before a selection is worked out for it.
    return export_selection(Selection(reader, request), out, options, progress)


def export_selection(selection: Selection, out: Path, options: Options, progress: OnProgress = None) -> Export:
    request = selection.request
    form = _format(out, request, options)
    total = sum(1 for _ in selection)
    has_any = total or (
        request.start and form in _WITH_WARCS and any(chain(selection.holes(), renderings_in(selection)))
    )
    if not has_any and form != "changes-csv":
        pruned = selection.reader.told_pruned(request.start or request.end, request.end)
        raise NotHeldError("; ".join([f"the archive holds nothing for this export: {request}", *pruned]))
    files, count, key = [out], None, options.key() if options.key else None
    cover = Cover(selection, options.credits, lambda done: progress(done, total) if progress else None)
    with closing(cover), ExitStack() as outputs:

        def draft(path: Path) -> Path:
            return outputs.enter_context(
                new_output(path, folder=form == "bagit", replace=options.overwrite and form != "bagit")
            )

        if form == "warc":
            files = _write_warcs(out, selection, cover, options.roll_at, options.overwrite, draft)
        elif form == "wacz":
            packages.write_wacz(draft(out), selection, cover, options.roll_at, options.database, key)
        elif form == "bagit":
            packages.write_bag(draft(out), selection, cover, options.roll_at, options.database)
        elif form in ("cdxj", "cdx"):
            _write_index(draft(out), selection, cover, classic=form == "cdx")
        else:
            count = (tables.write_changes if form == "changes-csv" else tables.write_inventory)(draft(out), selection)
    for stale in set(parts_of(out)) - set(files) if form == "warc" and options.roll_at else ():
        stale.unlink()
    size = sum(path.stat().st_size for each in files for path in (each, *each.glob("**/*")) if path.is_file())
    count = cover.captures if count is None else count
    signer = fingerprint(key.public_key()) if key else None
    return Export(out, request.end, count, size, cover.damaged, files, cover.holes.total(), cover.renderings, signer)


def _format(out: Path, request: Request, options: Options) -> str:
    by_name = _SUFFIXES | {".csv": "changes-csv" if request.start else "inventory-csv"}
    form = options.format or next((form for suffix, form in by_name.items() if out.name.lower().endswith(suffix)), None)
    if form not in FORMATS:
        raise UsageError(f"name an output that ends in {', '.join(by_name)}, or give --format: {', '.join(FORMATS)}")
    if options.roll_at and form not in _WITH_WARCS:
        raise UsageError("only WARC files can be rolled at a size")
    if options.credits != Credits() and form not in _WITH_WARCS:
        raise UsageError("an index or a table has no cover sheet for a title, creator or rights")
    if options.database and form not in ("wacz", "bagit"):
        raise UsageError("only a WACZ or a bag can hold the database")
    if options.key and form != "wacz":
        raise UsageError("only a WACZ can be signed")
    if request.changes_only and form in ("cdxj", "cdx"):
        raise UsageError("an index cannot say that it holds only changes; export a WARC or a WACZ")
    return str(form)


def parts_of(out: Path) -> list[Path]:
    """Left by an earlier rolled export of that name, they would pass for parts of this one."""
    return sorted(out.parent.glob(f"{glob.escape(out.name.removesuffix('.warc.gz'))}-{'[0-9]' * 5}.warc.gz"))


def _write_warcs(
    out: Path, selection: Selection, cover: Cover, roll_at: int | None, overwrite: bool, draft: Callable[[Path], Path]
) -> list[Path]:
    files: list[Path] = []
    for part in parts_of(out) if roll_at and not overwrite else ():
        raise UsageError(f"{part} already exists; name another output, or give --overwrite")

    def next_file(number: int) -> tuple[str, Path]:
        files.append(out.with_name(f"{out.name.removesuffix('.warc.gz')}-{number:05}.warc.gz") if roll_at else out)
        return files[-1].name, draft(files[-1])

    for _ in write_warcs(selection, cover, next_file, roll_at):
        pass
    return files


def _write_index(out: Path, selection: Selection, cover: Cover, *, classic: bool) -> None:
    """Indexes the archive's own WARC files. A revisit's line points at the record that holds its body."""

    def lines() -> Iterator[str]:
        for row in selection:
            try:
                for _ in selection.reader.bodies.decoded(row):
                    pass
            except DamageError as error:
                cover.leave_out(row, str(error))
                continue
            # A line has no way to say that its 200 is a not-found page.
            if row.body_place and (row.entry.kind != "deleted" or row.entry.status >= 400):
                cover.add(row)
                yield (cdx.cdx_line if classic else cdx.cdxj_line)(row.entry, row.body_place)

    with out.open("xb") as file:
        file.write(f"{cdx.CDX_HEADING}\n".encode() * classic)
        file.writelines(cdx.in_order(lines()))
    with out.open("rb") as written:
        if sum(1 for _ in written) != cover.captures + classic:
            raise DamageError("the index did not read back as it was written")
