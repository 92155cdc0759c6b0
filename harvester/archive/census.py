"""Counts by category, from the index alone."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from harvester.archive.categories import Category, category_of
from harvester.archive.reader import Reader
from harvester.archive.records import Notes

_NOTES = "LEFT JOIN notes k ON k.url = e.url"
_IS_BODY = "{0}.kind != 'deleted' AND {0}.location IS NULL"
_MIME = (
    f"iif({_IS_BODY.format('e')}, ifnull(e.mime, ''), (SELECT iif({_IS_BODY.format('b')}, ifnull(b.mime, ''), NULL)"
    " FROM entries b WHERE b.url = e.url AND b.time < e.time ORDER BY b.time DESC LIMIT 1))"
)
"""As `Reader.category` takes it. It is null for a mere redirect."""


class Sort(NamedTuple):
    category: Category
    kind: str
    extent: str | None
    is_redirect: bool
    """It has no body, and had none."""


def held_by_category(reader: Reader) -> dict[str, int]:
    """What stands now. Redirects are counted apart, since they are no pages."""
    where = "e.until IS NULL AND e.kind != 'deleted'"
    counts: Counter[str] = Counter()
    for sort, count in _count(reader, "iif(e.location IS NULL, '', 'redirect')", "NULL", f"WHERE {where}", False):
        counts[sort.kind if sort.kind and sort.category is not Category.PLUMBING else sort.category] += count
    return {name: counts[name] for name in (*map(str, Category), "redirect")}


def changes_by_sort(reader: Reader, run: int) -> Counter[Sort]:
    """Counts what `Reader.change` gives."""
    rest = (
        f"LEFT JOIN entries m ON m.n = coalesce(e.moved_from, e.moved_to) WHERE e.run = {run:d}"
        " AND (m.time < e.time OR m.run IS NOT e.run AND NOT e.repeats AND e.kind != 'restored')"
    )
    counts: Counter[Sort] = Counter()
    for sort, count in _count(reader, "iif(m.time < e.time, 'moved', e.kind)", "e.extent", rest, True):
        counts[sort] += count
    return counts


def _count(reader: Reader, kind: str, extent: str, rest: str, of_change: bool) -> Iterator[tuple[Sort, int]]:
    hiding = [order for order in reader.index.orders if order.end is None]
    notes = "json_remove(k.rest, '$.of', '$.hints')"
    was_page = f"e.n < json_extract(k.rest, '$.page_until') + {of_change:d}"
    query = (
        f"SELECT {'e.url' if hiding else 'NULL'}, {kind}, {extent}, {notes}, {was_page}, e.plumbing, {_MIME}, count(*)"
        f" FROM entries e {_NOTES} {rest} GROUP BY 1, 2, 3, 4, 5, 6, 7"
    )
    for url, its_kind, its_extent, noted, is_page, plumbing, mime, count in reader.index.ask(query):
        if not any(order.names(url) for order in hiding):
            category = category_of(noted and Notes.from_json(json.loads(noted)), mime or None)
            category = Category.PLUMBING if plumbing else Category.PAGE if is_page else category
            yield Sort(category, its_kind, its_extent, mime is None), count
