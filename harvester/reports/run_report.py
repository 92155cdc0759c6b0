"""One run as a self-contained HTML file."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

from harvester.archive.reader import Reader
from harvester.archive.views import Run
from harvester.reports.document import items, write_document
from harvester.reports.gaps import Missed, gaps_of
from harvester.reports.summary.items import Item
from harvester.reports.summary.runs import summary_of
from harvester.reports.summary.teller import Teller
from harvester.times import shown

_MOST_LISTED = 1000
COUNTS = {
    "added": "Added",
    "modified": "Modified",
    "moved": "Moved",
    "deleted": "Deleted",
    "unchanged": "Confirmed unchanged",
    "skipped": "Assumed unchanged",
    "failed": "Failed",
    "failed_external": "Failed on other hosts",
    "refused": "Still refused",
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
    summary = summary_of(Teller(reader), run, _MOST_LISTED)
    rows = (
        f'<tr><td><span class="tag">{item.label}</span><td>{escape(item.text)}{_members(item)}'
        for item in summary.items
    )
    yield f"<section><h2>Changes</h2><p>{escape(summary.sentence)}</p><table>{''.join(rows)}</table>"
    yield (
        "".join(f"<p>{escape(remark)}</p>" for remark in (*summary.remarks, summary.reckoning) if remark) + "</section>"
    )
    gaps = gaps_of(reader, run, _MOST_LISTED)
    lines = items(f"{each.url}: {each.reason}{_linked(each, gaps.is_traced)}" for each in gaps.listed) or "<p>None.</p>"
    yield f"<section><h2>Gaps</h2>{lines}{f'<p>These are the first {_MOST_LISTED:,}.</p>' * gaps.has_more}</section>"
    counts = ((label, getattr(run, name)) for name, label in COUNTS.items())
    table = "".join(f"<tr><th>{label}<td>{count:,}" for label, count in counts if count)
    yield f"<section><h2>All URLs</h2><table>{table}</table></section>"
    yield f'<section class="dim">The SHA-256 of this run\'s manifest is {run.manifest}.</section>'


def _members(item: Item) -> str:
    if not item.about or len(item.changes) == 1:
        return ""
    label = "All of them" if len(item.changes) <= _MOST_LISTED else f"The first {_MOST_LISTED:,}"
    return f"<details><summary>{label}</summary>{items(each.url for each in item.changes[:_MOST_LISTED])}</details>"


def _linked(gap: Missed, is_traced: bool) -> str:
    names = [f"“{title}” {url}" if title else url for url, title in gap.linked_from]
    names += [f"{gap.more:,} more"] * bool(gap.more) + ["perhaps others"] * bool(names and not is_traced)
    return f"; linked from {', '.join(names)}" if names else ""
