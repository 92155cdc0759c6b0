"""What the legal holds keep from a prune: every version of what they name, and what those versions embed."""

from collections.abc import Iterator
from contextlib import suppress

from harvester.archive.bodies import Bodies
from harvester.archive.index import Index, Row
from harvester.archive.restrictions import Order
from harvester.archive.scratch import Scratch
from harvester.content.links import links_of
from harvester.content.references import Use
from harvester.content.syntaxes import may_name_files
from harvester.content.text import LARGEST_PARSED
from harvester.errors import DamageError
from harvester.times import to_micros
from harvester.urls import normalise

_STOOD = "SELECT n FROM entries WHERE url = ? AND time < ifnull(?, time + 1) AND ifnull(until > ?, 1)"


def held_records(index: Index, bodies: Bodies, hold: Order) -> Iterator[str]:
    """Their ids."""
    named = ((n, record) for n, url, record in index.each("SELECT n, url, record FROM entries") if hold.names(url))
    if hold.target == "*":
        yield from (record for _, record in named)
        return
    queue, done = Scratch("CREATE TABLE queue (n UNIQUE)"), 0
    queue.change_each("INSERT INTO queue VALUES (?)", ((n,) for n, _ in named))
    while waiting := queue.one("SELECT rowid, n FROM queue WHERE rowid > ? ORDER BY rowid LIMIT 1", done):
        done, row = waiting[0], index.entry(waiting[1])
        assert row
        yield row.entry.record
        span = row.until and to_micros(row.until), to_micros(row.entry.time)
        for url in _embeds(bodies, row):
            queue.change_each("INSERT OR IGNORE INTO queue VALUES (?)", index.ask(_STOOD, url, *span))


def _embeds(bodies: Bodies, row: Row) -> list[str]:
    entry = row.entry
    if entry.location:
        return list(filter(None, [normalise(entry.location)]))
    if entry.kind != "deleted" and may_name_files(entry.mime, entry.url) and entry.size <= LARGEST_PARSED:
        with suppress(DamageError):
            links = links_of(entry.url, *bodies.response(row))
            return [url for url, use in links.items() if use in (Use.EMBED, Use.MENTION)]
    return []
