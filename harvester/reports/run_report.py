"""One run as a self-contained HTML file."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

from harvester.archive.layout import run_number
from harvester.archive.reader import Reader
from harvester.archive.views import Run
from harvester.changes.summary import summarise_site
from harvester.reports.document import items, write_document
from harvester.times import shown

_MOST_LISTED = 1000
COUNTS = {
    "added": "Added",
    "modified": "Modified",
    "moved": "Moved",
    "deleted": "Deleted",
    "unchanged": "Confirmed unchanged",
    "skipped": "Assumed from lastmod",
    "failed": "Failed",
    "failed_external": "Failed on other hosts",
    "broken": "Not found",
    "excluded": "Ruled out",
    "deferred": "Left for the next run",
    "rendered": "Rendered",
    "rows_inserted": "Rows inserted",
    "rows_deleted": "Rows deleted",
    "requests": "Requests",
    "warc_bytes": "Bytes stored",
}


def write_report(reader: Reader, run: Run, out: Path, *, replace: bool) -> None:
    seeds = reader.index.site().get("seeds", [])
    write_document(out, f"Run {run.run} of {', '.join(seeds) or 'the site'}", _parts(reader, run), replace=replace)


def _parts(reader: Reader, run: Run) -> Iterator[str]:
    yield f'<p class="dim">{run.outcome.capitalize()}; from {shown(run.started)} to {shown(run.finished)}</p>'
    yield from (f'<p class="alarm"><b>Alarm:</b> {escape(alarm)}</p>' for alarm in run.alarms)
    counts = ((label, getattr(run, name)) for name, label in COUNTS.items())
    yield "<table>" + "".join(f"<tr><th>{label}<td>{count:,}" for label, count in counts if count) + "</table>"
    changes = summarise_site(reader.changes(None, None, run.run))
    rows = (f'<tr><td><span class="tag">{item.label}</span><td>{escape(item.text)}' for item in changes[:_MOST_LISTED])
    yield f"<section><h2>Changes</h2><table>{''.join(rows)}</table>{_more(len(changes))}</section>"
    gaps = [f"{gap.url}: {gap.reason}" for gap in reader.index.gaps_of_run(run_number(run.run) or 0, run.finished)]
    yield f"<section><h2>Gaps</h2>{items(gaps[:_MOST_LISTED])}{_more(len(gaps))}</section>"
    yield f'<section class="dim">The SHA-256 of this run\'s manifest is {run.manifest}.</section>'


def _more(count: int) -> str:
    return f"<p>And {count - _MOST_LISTED:,} more.</p>" if count > _MOST_LISTED else "" if count else "<p>None.</p>"
