"""The cover sheet: what an export is, how well each part was known, and what it lacks."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import IO

from harvester.archive.index import Row
from harvester.archive.records import How
from harvester.archive.renderings import Rendered
from harvester.archive.sightings import Hole
from harvester.archive.warc_writing import SOFTWARE, Fields
from harvester.config.site import read_record
from harvester.exchange.selection import Selection
from harvester.times import shown


@dataclass(frozen=True)
class Credits:
    title: str | None = None
    creator: str | None = None
    rights: str | None = None


class Cover:
    """Is told of each capture as it is written. The list of them waits on disk."""

    def __init__(self, selection: Selection, given: Credits, progress: Callable[[int], None]) -> None:
        self._selection, self._given, self._progress = selection, given, progress
        self._site = read_record(selection.reader.layout.root)
        self._lines = tempfile.TemporaryFile()  # noqa: SIM115 - until `close`
        self._checks: Counter[str] = Counter()
        self._flaws: list[str] = []
        self._prunes: set[str] = set()
        self.captures = self.renderings = 0
        self.damaged: dict[str, str] = {}
        self.holes: Counter[str] = Counter()

    def close(self) -> None:
        self._lines.close()

    def fields(self) -> Fields:
        """The short form, for a warcinfo record or a package's own metadata."""
        index = self._selection.reader.index
        return {
            "title": self._given.title
            or self._site.title
            or f"Archive of {', '.join(index.site().get('seeds', [])) or 'a website'}",
            "description": str(self._selection.request),
            "creator": self._given.creator or self._site.owner,
            "rights": self._given.rights or self._site.rights,
            "subject": ", ".join(self._site.tags) or None,
            "archive-head": f"sha256:{index.head()}",
        }

    def add(self, row: Row) -> None:
        capture = self._selection.reader.capture(row, self._selection.request.end)
        state = "deletion" if row.entry.kind == "deleted" else capture.check
        self._checks[state] += 1
        self._lines.write(f"{shown(capture.captured)}  {shown(capture.checked)}  {state:<12}  {capture.url}\n".encode())
        self.captures += 1
        self._progress(self.captures)

    def add_rendering(self, row: Rendered) -> None:
        self.renderings += 1
        if flaw := row.rendering.flaw:
            self._flaws.append(f"  not whole: {row.entry.url} at {shown(row.entry.time)}: {' '.join(flaw.split())}")

    def leave_out_rendering(self, row: Rendered, reason: str) -> None:
        self.damaged.setdefault(row.entry.url, f"its rendering of {shown(row.entry.time)}: {reason}")

    def leave_out_certificates(self, url: str) -> None:
        self.damaged.setdefault(url, "only its certificates, which are lost; run `harvester verify`")

    def add_hole(self, hole: Hole) -> None:
        self.holes[hole.cause] += 1
        self._prunes.update(filter(None, [hole.run]))

    def leave_out(self, row: Row, reason: str) -> None:
        self.damaged[row.entry.url] = reason

    def text(self) -> IO[bytes]:
        """A temporary file, at its start."""
        sheet = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
        sheet.writelines(f"{line}\n".encode(errors="replace") for line in self._front())
        self._lines.seek(0)
        shutil.copyfileobj(self._lines, sheet)
        sheet.seek(0)
        return sheet

    def _front(self) -> Iterator[str]:
        selection, checks = self._selection, self._checks
        yield from (
            f"{name.replace('-', ' ').capitalize()}: {' '.join(value.split())}"
            for name, value in self.fields().items()
            if value
        )
        yield f"Exported: {shown(datetime.now(UTC))} by {SOFTWARE}"
        yield from selection.findings()
        yield from ("", f"Captures: {self.captures:,}")
        yield f"  confirmed by the site when last considered: {sum(checks[how] for how in How if how.confirms):,}"
        yield f"  only assumed from the sitemap's lastmod since their last confirmation: {checks['assumed']:,}"
        doubtful = sum(checks[how] for how in ("failed", "excluded", "deferred"))
        yield f"  last good versions, not confirmed since: {doubtful:,}"
        yield from [f"  evidence of a deletion: {checks['deletion']:,}"] * bool(checks["deletion"])
        if self.renderings:
            yield from ("", f"Renderings, which a browser made from the captures: {self.renderings:,}", *self._flaws)
        gaps = selection.reader.index.never_captured(selection.request.end)
        missing = (
            {gap.url: gap.reason for gap in gaps if selection.could_cover(gap.url)} | selection.absent() | self.damaged
        )
        yield from (
            "",
            f"Missing: {len(missing):,}",
            *(f"  {url}: {reason}" for url, reason in sorted(missing.items())),
        )
        yield from (f"  Versions {cause}, each marked as a hole: {count:,}" for cause, count in self.holes.items())
        yield from [f"  Pruned by {', '.join(sorted(self._prunes))}"] * bool(self._prunes)
        for order in (each for each in selection.reader.index.orders if selection.may_name(each.target)):
            yield f"  Withheld by the {order.kind} {order.id}: {order.target}" + " in part" * bool(
                order.start or order.end
            )
        yield from (f"  The archive's log is damaged: {message}" for _, message in selection.reader.index.damage())
        yield from ("", f"{'Captured':<22}{'Last confirmed':<22}{'Last run':<14}URL")
