"""A page as its scripts left it. A rendering holds until the page, or anything that it loaded, changes."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Any

from harvester.archive.bodies import Stored
from harvester.archive.index import Index, Row
from harvester.archive.index.visible import VisibleIndex
from harvester.archive.reader import Reader
from harvester.archive.records import Answer, Derived, Place, Rendering
from harvester.archive.restrictions import Order
from harvester.blank import is_unfinished
from harvester.errors import DamageError
from harvester.times import TICK, from_micros, to_micros

BLANK = 'it was blank, or still said "Loading"'
_STAMP = re.compile(
    r"(?:_|_t|_ts|_dc|(?:dojo\.)?preventCache|no_?cache|cache_?bust(?:er)?)=(?:\d{10,}|0\.\d{8,})", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Rendered(Row):
    """Reads like a capture whose body is the rendered DOM."""

    capture: Row
    rendering: Rendering


def renderings_of(index: Index, url: str) -> list[Rendering]:
    """Oldest first, restricted or not."""
    return [
        Rendering.from_json(json.loads(data))
        for (data,) in index.ask("SELECT data FROM renderings WHERE url = ? ORDER BY time", url)
    ]


def unstamped(url: str) -> str:
    """Without the time or random number that a script adds to get past caches, as in jQuery's `?_=1772500000000`."""
    address, _, query = url.partition("?")
    kept = [each for each in query.split("&") if not _STAMP.fullmatch(each)]
    return address + "?" * bool(kept) + "&".join(kept) if query else url


def stamped_twin(index: Index, url: str, at: datetime) -> Row | None:
    """What stood under the same URL with another such stamp."""
    if (plain := unstamped(url)) == url:
        return None
    address = url.partition("?")[0]
    query = "SELECT url FROM entries WHERE url > ? AND url < ? AND time <= ? ORDER BY time DESC"
    found = (each for (each,) in index.ask(query, f"{address}?", f"{address}@", to_micros(at)))
    twin = next((each for each in found if each != plain == unstamped(each)), None)
    return index.at(twin, at) if twin else None


def has_renderings(index: Index) -> bool:
    return bool(index.ask("SELECT 1 FROM renderings LIMIT 1"))


def derived(index: Index, page: Stored, part: Derived, mime: str | None) -> Stored:
    found = index.ask("SELECT file, offset, length FROM derived WHERE record = ? AND file NOT NULL", part.record)
    place = Place(*found[0]) if found else None
    own: dict[str, Any] = {"record": part.record, "sha256": part.sha256, "size": part.size, "reading": "utf-8"}
    return Stored(replace(page.entry, mime=mime, original=None, **own), place, place)


def rendered_at(reader: Reader, row: Row, at: datetime) -> Row:
    """The rendering that held at that time, or else the capture itself."""
    made = [each for each in renderings_of(reader.index, row.entry.url) if each.time <= at]
    found = as_row(reader, made[-1], None) if made else None
    return found if found and (found.until is None or at < found.until) else row


def as_read(reader: Reader, versions: list[Row]) -> list[Row]:
    """A URL's versions, with renderings in place of the captures for as long as they held."""
    made = renderings_of(reader.index, versions[0].entry.url) if versions else []
    if not made:
        return versions
    held = [
        as_row(reader, one, other.time if other else None) for one, other in zip(made, [*made[1:], None], strict=True)
    ]
    rendered = [each for each in held if each]
    pieces = [piece for row in versions for piece in _unrendered(row, rendered)]
    found: list[Row] = []
    for row in sorted([*rendered, *pieces], key=lambda each: each.entry.time):
        run = reader.index.run(row.run) if isinstance(row, Rendered) else None
        # Between a capture and its rendering in the same run, the page did not lack its text.
        while run and found and _is_interim(found[-1], row, run.started):
            dropped = found.pop()
            row = replace(row, entry=replace(row.entry, since=dropped.entry.since))
            if found and found[-1].until == dropped.entry.time:
                found[-1] = replace(found[-1], until=row.entry.time)
        if found and found[-1].until == row.entry.time and Rendered in (type(row), type(found[-1])):
            row = replace(row, entry=replace(row.entry, since=found[-1].confirmed))
        found.append(row)
    return found


def _is_interim(row: Row, following: Row, run_started: datetime) -> bool:
    return not isinstance(row, Rendered) and row.until == following.entry.time and row.entry.time >= run_started


def _unrendered(row: Row, rendered: list[Rendered]) -> list[Row]:
    pieces: list[Row] = []
    start: datetime | None = row.entry.time
    for each in [*rendered, None]:
        end = row.until if each is None else min(each.entry.time, row.until or each.entry.time)
        if start and (end is None or start < end):
            confirmed = max(start, min(row.confirmed, end - TICK) if end else row.confirmed)
            pieces.append(replace(row, entry=replace(row.entry, time=start), until=end, confirmed=confirmed))
        if each and start:
            start = each.until and max(start, each.until)
    return pieces


def is_withheld(index: VisibleIndex, rendering: Rendering) -> bool:
    """Whether it is pruned; or the page is withheld, or anything whose text it may show."""
    urls = rendering.url, *rendering.loaded
    if index.rendering_pruned_at(rendering.url, rendering.time):
        return True
    is_answer_covered = any(answers_under(order, rendering) for order in index.orders)
    return is_answer_covered or any(index.withholder(url, rendering.time) for url in urls)


def answers_under(order: Order, rendering: Rendering) -> list[Answer]:
    span = rendering.time, rendering.time + TICK
    return [each for each in rendering.answers if order.covers(each.url, *span, each.part.sha256)]


def _judged(reader: Reader, rendering: Rendering, dom: Stored) -> Rendering:
    """The first edition of the renderer could take a page that had not begun for one that had finished."""
    with suppress(DamageError):  # Whoever reads it is told.
        if not (rendering.edition or rendering.cut) and is_unfinished(reader.bodies.read(dom)):
            return replace(rendering, cut=BLANK)
    return rendering


def held_until(index: Index, rendering: Rendering, next_made: datetime | None) -> datetime | None:
    time, urls = rendering.time, (rendering.url, *rendering.loaded)
    query = "SELECT min(time) FROM entries WHERE url = ? AND time > ? AND NOT repeats"
    changes = [from_micros(found) for url in urls for (found,) in index.ask(query, url, to_micros(time)) if found]
    changes += [hole.time for url in urls for hole in index.holes_of(url) if hole.time > time]
    return min([*changes, *filter(None, [next_made, rendering.superseded])], default=None)


def as_row(reader: Reader, rendering: Rendering, next_made: datetime | None) -> Rendered | None:
    """None if it is withheld."""
    index, time, urls = reader.index, rendering.time, (rendering.url, *rendering.loaded)
    page = index.at(rendering.url, time)
    if page is None or is_withheld(index, rendering):
        return None
    until = held_until(index, rendering, next_made)
    last = until - TICK if until else reader.time(None)
    looks = [index.last_checks(row, last)[0] for url in urls if (row := index.at(url, last))]
    stored = derived(index, page, rendering.dom, "text/html")
    [(run,)] = index.ask("SELECT run FROM renderings WHERE url = ? AND time = ?", rendering.url, to_micros(time))
    own: dict[str, Any] = {key.name: getattr(page, key.name) for key in fields(Row)} | {
        "entry": replace(stored.entry, time=time),
        "place": stored.place,
        "body_place": stored.place,
        "run": run,
        "until": until,
        "confirmed": time if rendering.unchecked else max(time, min(looks, default=time)),
        "repeats": False,
    }
    return Rendered(**own, capture=page, rendering=_judged(reader, rendering, stored))
