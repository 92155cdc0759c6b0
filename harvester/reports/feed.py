"""The latest changes as an Atom feed."""

import re
from collections.abc import Iterator
from itertools import islice

from lxml import etree

from harvester.archive.reader import Reader
from harvester.archive.views import Run
from harvester.reports.summary.items import TIMES, Item
from harvester.reports.summary.runs import summary_of
from harvester.reports.summary.teller import Teller
from harvester.times import EPOCH, shown

_ATOM = "http://www.w3.org/2005/Atom"
_MOST_ENTRIES = 200
_MOST_OF_A_RUN = 50


def feed(reader: Reader) -> bytes:
    runs, seeds = reader.index.runs(), reader.index.site().get("seeds", [])
    # The first manifest's hash names this archive and no other, wherever it is moved.
    identity = f"urn:harvester:{runs[0].manifest[:32] if runs else 'empty'}"
    root = etree.Element(f"{{{_ATOM}}}feed", nsmap={None: _ATOM})
    _add(root, "title", f"Changes of {', '.join(seeds) or 'the site'}")
    _add(root, "id", identity)
    _add(root, "updated", shown(runs[-1].finished if runs else EPOCH))
    _add(_add(root, "author"), "name", "Harvester")
    for run, key, title, text, url in islice(_entries(reader, runs), _MOST_ENTRIES):
        entry = _add(root, "entry")
        for name, value in (("title", title), ("id", f"{identity}:{run.run}:{key}"), ("content", text)):
            _add(entry, name, value)
        _add(entry, "updated", shown(run.finished))
        if url:
            _add(entry, "link").set("href", url)
    return etree.tostring(root, xml_declaration=True, encoding="utf-8", pretty_print=True)


def _entries(reader: Reader, runs: list[Run]) -> Iterator[tuple[Run, str, str, str, str | None]]:
    teller = Teller(reader)
    for run in reversed(runs):
        for number, alarm in enumerate(run.alarms):
            yield run, f"alarm-{number}", f"Alarm: {alarm}", f"In run {run.run}.", None
        if run is runs[0]:
            yield run, "first", f"First harvest: {summary_of(teller, run, 0).headline}", f"Run {run.run}.", None
        elif run.has_changes:
            if teller.is_spent:
                yield run, "earlier", "Earlier changes are left out", "`harvester changes` has them all.", None
                return
            summary = summary_of(teller, run, _MOST_OF_A_RUN)
            for number, item in enumerate(summary.items):
                if item.label != TIMES:
                    yield run, str(number), f"{item.label.capitalize()}: {item.text}", _when(item), item.url
            if summary.more:
                yield run, "more", f"{summary.more:,} more changes", f"See run {run.run}.", None


def _when(item: Item) -> str:
    change = item.changes[0]
    return f"Seen at {shown(change.time)}." + (f" It was as before at {shown(change.since)}." if change.since else "")


def _add(parent: etree._Element, name: str, text: str | None = None) -> etree._Element:
    element = etree.SubElement(parent, f"{{{_ATOM}}}{name}")
    element.text = text and re.sub("[\0-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)
    return element
