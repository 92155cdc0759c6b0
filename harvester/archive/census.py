"""Counts by category, from the index alone."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from harvester.archive.browsing import like
from harvester.archive.categories import Category, category_of
from harvester.archive.index.rows import STANDS
from harvester.archive.reader import Reader
from harvester.archive.records import Notes
from harvester.times import to_micros

_NOTES = "LEFT JOIN notes k ON k.url = e.url"
_LISTED = "(SELECT value FROM json_each(?))"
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
    counts: Counter[str] = Counter()
    for (category, is_redirect), count in standing_by_sort(reader).items():
        counts["redirect" if is_redirect and category is not Category.PLUMBING else category] += count
    return {name: counts[name] for name in (*map(str, Category), "redirect")}


def standing_by_sort(reader: Reader, at: datetime | None = None, path: str = "") -> Counter[tuple[Category, bool]]:
    """Counts what `browsing.standing` gives, by category and by whether it redirects."""
    stands = STANDS.replace(":at", str(to_micros(at))) if at else "e.until IS NULL"
    where = rf"WHERE {stands} AND e.kind != 'deleted' AND e.url LIKE ? ESCAPE '\'"
    hidden = _hidden(reader, f"SELECT n, url FROM entries e {where}", like(path))
    rest = f"{where} AND e.pruned IS NULL AND e.n NOT IN {_LISTED}"
    counts: Counter[tuple[Category, bool]] = Counter()
    for sort, count in _count(reader, "e.location NOT NULL", "NULL", rest, False, like(path), hidden):
        counts[sort.category, bool(sort.kind)] += count
    return counts


def changes_by_sort(reader: Reader, run: int) -> Counter[Sort]:
    """Counts what `Reader.change` gives."""
    other, own = "entries m ON m.n = coalesce(e.moved_from, e.moved_to)", f"WHERE e.run = {run:d}"
    hidden = _hidden(
        reader, f"SELECT n, url FROM entries e {own} UNION SELECT m.n, m.url FROM entries e JOIN {other} {own}"
    )
    rest = (
        f"LEFT JOIN {other} AND m.n NOT IN {_LISTED} {own} AND e.n NOT IN {_LISTED}"
        " AND (m.time < e.time OR m.run IS NOT e.run AND NOT e.repeats AND e.kind != 'restored')"
    )
    counts: Counter[Sort] = Counter()
    for sort, count in _count(reader, "iif(m.time < e.time, 'moved', e.kind)", "e.extent", rest, True, hidden, hidden):
        counts[sort] += count
    return counts


def _hidden(reader: Reader, query: str, *values: object) -> str:
    """Which of those entries are withheld, as a JSON list of their numbers."""
    index = reader.logged
    rows = index.ask(query, *values) if index.orders else []
    named = (n for n, url in rows if any(order.names(url) or url in order.twins for order in index.orders))
    return json.dumps([n for n in named if not index.entry(n)])


def _count(
    reader: Reader, kind: str, extent: str, rest: str, of_change: bool, *values: object
) -> Iterator[tuple[Sort, int]]:
    notes = "json_remove(k.rest, '$.of', '$.hints')"
    was_page = f"e.n < json_extract(k.rest, '$.page_until') + {of_change:d}"
    query = (
        f"SELECT {kind}, {extent}, {notes}, {was_page}, e.plumbing, {_MIME}, count(*)"
        f" FROM entries e {_NOTES} {rest} GROUP BY 1, 2, 3, 4, 5, 6"
    )
    for its_kind, its_extent, noted, is_page, plumbing, mime, count in reader.index.ask(query, *values):
        category = category_of(noted and Notes.from_json(json.loads(noted)), mime or None)
        category = Category.PLUMBING if plumbing else Category.PAGE if is_page else category
        yield Sort(category, its_kind, its_extent, mime is None), count
