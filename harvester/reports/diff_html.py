"""Differences as one HTML file."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from html import escape
from pathlib import Path

from harvester.reports.diff import Difference
from harvester.reports.document import items, write_document
from harvester.reports.folding import by_part, folded, reference_changes, title
from harvester.reports.words import marked
from harvester.times import shown

_TAGS = {"same": "span", "removed": "del", "became": "span", "added": "ins"}


def write_diff(
    out: Path, differences: Iterable[Difference], start: datetime, end: datetime, left_out: Sequence[str] = ()
) -> None:
    """`left_out` goes into the file, since whoever reads it has not seen the warnings."""
    sections = [part for each, others in folded(differences) for part in _section(each, others)]
    period = f'<p class="dim">From {shown(start)} to {shown(end)}</p>'
    notes = [f"<p>This is not whole: {escape(message)}.</p>" for message in left_out]
    nothing = "<p>No difference was found in the rest.</p>" if left_out else "<p>Nothing differs.</p>"
    write_document(out, "What changed", [period, *notes, *(sections or [nothing])])


def _section(difference: Difference, others: list[str]) -> Iterator[str]:
    label, _, urls = title(difference).partition(" ")
    yield f'<section><h2><span class="tag">{escape(label)}</span>{escape(urls)}</h2>'
    captured = " and ".join(shown(time) for time in (difference.old_captured, difference.new_captured) if time)
    remarks = filter(None, (captured and f"Captured {captured}", difference.note))
    yield f'<div class="dim">{escape("; ".join(remarks))}</div>'
    if others:
        yield f"<details><summary>The same on {len(others):,} more</summary>{items(others)}</details>"
    for name, passages in by_part(difference):
        yield f'<h3 class="dim">{name}</h3>' if name else ""
        for passage in passages:
            spans = (f"<{_TAGS[op]}>{escape(text)}</{_TAGS[op]}>" for op, text in marked(passage))
            yield f'<p class="text">{"".join(spans)}</p>'
    yield items(f"{label}: {url}" for label, found in reference_changes(difference) for url in found) + "</section>\n"
