"""The inbox: each run's changes as its summary groups them, with what people have marked and signed off."""

import hashlib
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from harvester.archive.layout import Layout
from harvester.arguments import listed
from harvester.errors import HarvesterError, UnknownError, UsageError, one_line
from harvester.sites.listing import Listing
from harvester.sites.roles import CURATOR
from harvester.sites.standing import cache
from harvester.times import stamp

if TYPE_CHECKING:
    from harvester.web.screens.lines import Line, Told

VIEWS = {"new": "New", "important": "Important", "unsigned": "Not signed off", "all": "All"}
MARKS = ("seen", "important", "new")
_MOST_LINES = 100
_LONGEST_NOTE = 2000


@dataclass(frozen=True)
class Mark:
    mark: str
    note: str
    who: str
    time: datetime


@dataclass(frozen=True)
class InboxLine:
    id: str
    line: "Line"
    mark: Mark | None


@dataclass(frozen=True)
class Review:
    site: str
    title: str | None
    url: str | None
    run: str
    finished: datetime
    sentence: str
    alarms: list[str] = field(default_factory=list)
    lines: list[InboxLine] = field(default_factory=list)
    more: int = 0
    """Changes that have no line."""
    is_seen: bool = False
    signed_off: Mark | None = None
    other_marks: list[Mark] = field(default_factory=list)
    """Those of lines that an order has since withheld, or that are grouped otherwise now."""
    quality: str | None = None
    """What `qa` found, if it has been run."""


@dataclass(frozen=True)
class Inbox:
    total: int
    """Runs in this view."""
    reviews: list[Review]


class Reviewing(Listing):
    def inbox(
        self, view: str = "new", *, site: str | None = None, tag: str | None = None, skip: int = 0, most: int = 10
    ) -> Inbox:
        """The runs that changed something or raised an alarm, newest first."""
        if view not in VIEWS:
            raise UsageError(f"the view must be one of {', '.join(VIEWS)}")
        if site:
            self._site(site)
        names = {name for name in self._standings(tag) if site in (None, "", name)}
        with self._store.reading() as db:
            query = {
                "new": "SELECT site, run FROM reviews WHERE is_seen",
                "unsigned": "SELECT site, run FROM reviews WHERE who IS NOT NULL",
                "important": "SELECT site, run FROM marks WHERE mark = 'important'",
            }.get(view)
            marked = {tuple(row) for row in db.execute(query)} if query else set()
        with cache(self._layout) as db:
            rows = db.execute("SELECT site, run, finished FROM news WHERE is_news ORDER BY finished DESC")
            runs = [row for row in rows if row[0] in names and (row[:2] in marked) == (view == "important")]
        return Inbox(len(runs), [self._review_or_error(*row) for row in runs[skip : skip + most]])

    def review(self, name: str, run: str) -> Review:
        layout = self._site(name)
        record, (told, alarms, url, quality) = self.record(name), _told(layout, run)
        found = told.summary.run
        with self._store.reading() as db:
            key = name, found.run
            rows = db.execute("SELECT * FROM marks WHERE site = ? AND run = ?", key)
            marks = {row["line"]: _mark(row, row["mark"]) for row in rows}
            row = db.execute("SELECT * FROM reviews WHERE site = ? AND run = ?", key).fetchone()
        lines = [InboxLine(number := _id_of(line), line, marks.pop(number, None)) for line in told.lines]
        is_curator = not self.user or self.user.is_at_least(CURATOR)  # A note can tell what is withheld.
        return Review(
            *(name, record.title, url, found.run, found.finished, told.summary.sentence, alarms, lines),
            more=told.summary.more,
            is_seen=bool(row and row["is_seen"]),
            signed_off=_mark(row, "signed off") if row and row["who"] else None,
            other_marks=[each for each in marks.values() if each.mark == "important" or each.note] * is_curator,
            quality=quality,
        )

    def mark(self, name: str, run: str, mark: str, lines: Iterable[str] = (), note: str | None = None) -> Review:
        """Marks lines by their ids. A note that is None stays as it was.

        Without any ids it marks all that are still new; or as new, all that were merely seen.
        """
        self._site(name, CURATOR, "mark")
        if mark not in MARKS:
            raise UsageError(f"a mark is one of {', '.join(MARKS)}")
        before, chosen, text = self.review(name, run), listed(lines), _checked(note)
        held = {each.id: each.mark for each in before.lines}
        if unknown := set(chosen) - held.keys():
            raise UnknownError(f'the run has no line "{min(unknown)}"')
        was, key = "seen" if mark == "new" else "new", (name, before.run)
        ids = chosen or [number for number, each in held.items() if (each.mark if each else "new") == was]
        if not ids and (text or mark == "important"):
            raise UsageError(f"the run has no {was} line to take that; name a line, or add a remark to its sign-off")
        with self._store.writing() as db:
            for number in ids:
                kept = each.note if (each := held[number]) else ""
                row = (*key, number, mark, kept if note is None else text, self._who, stamp(datetime.now(UTC)))
                db.execute("REPLACE INTO marks VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            query = "SELECT line FROM marks WHERE site = ? AND run = ? AND mark != 'new'"
            is_all = held.keys() <= {line for (line,) in db.execute(query, key)}
            # Changes without a line are seen only when somebody says so of the whole run.
            is_seen = mark != "new" and (before.is_seen or (is_all and not (chosen and before.more)))
            db.execute("INSERT OR IGNORE INTO reviews (site, run) VALUES (?, ?)", key)
            db.execute("UPDATE reviews SET is_seen = ? WHERE site = ? AND run = ?", (is_seen, *key))
        what = f"line {', '.join(chosen)}" if chosen else "all lines"
        self._log(f"mark {mark}", name, f"{before.run}, {what}" + f": {text}" * bool(text))
        return self.review(name, run)

    def sign_off(self, name: str, run: str, note: str = "") -> Review:
        """Says that the run has been looked at, and is fit to keep. The first signature stands."""
        self._site(name, CURATOR, "sign off")
        key, text = (name, self.review(name, run).run), _checked(note)
        with self._store.writing() as db:
            if row := db.execute("SELECT who FROM reviews WHERE site = ? AND run = ? AND who NOT NULL", key).fetchone():
                raise UsageError(f"{row[0]} has already signed this run off")
            db.execute(
                "REPLACE INTO reviews VALUES (?, ?, 1, ?, ?, ?)", (*key, self._who, stamp(datetime.now(UTC)), text)
            )
        self._log("sign off", name, key[1] + f": {text}" * bool(text))
        return self.review(name, run)

    def _review_or_error(self, name: str, run: str, finished: str) -> Review:
        try:
            return self.review(name, run)
        except (HarvesterError, OSError, sqlite3.DatabaseError) as error:
            sentence = f"Its changes cannot be read: {self.without_place(one_line(error))}."
            return Review(name, None, None, run, datetime.fromisoformat(finished), sentence)


def _told(layout: Layout, run: str) -> "tuple[Told, list[str], str | None, str | None]":
    """Read anew each time, so that an order or an erasure holds here too."""
    from harvester.archive.browsing import home_of
    from harvester.archive.reader import Reader
    from harvester.reports.overview import told_alarms
    from harvester.reports.qa import headline
    from harvester.reports.qa_files import saved
    from harvester.web.screens.lines import told_of

    with closing(Reader(layout)) as reader:
        try:
            found = reader.run(run)
        except UsageError:
            raise UnknownError(f'the site has no run "{run}"') from None
        alarms = told_alarms(reader, found) + ["the log is damaged, so this may be incomplete"] * bool(
            reader.index.damage()
        )
        # All of a first harvest is new.
        told, checked = told_of(reader, found, 0 if found.run == "r000001" else _MOST_LINES), saved(reader, found.run)
        return told, alarms, home_of(reader), headline(checked) if checked else None


def _id_of(line: "Line") -> str:
    first = line.page or min(member.change.url for member in line.members)
    return hashlib.sha256(f"{line.label} {first}".encode(errors="replace")).hexdigest()[:16]


def _mark(row: sqlite3.Row, mark: str) -> Mark:
    return Mark(mark, row["note"], row["who"], datetime.fromisoformat(row["time"]))


def _checked(note: str | None) -> str:
    if len(note or "") > _LONGEST_NOTE:
        raise UsageError(f"a note has at most {_LONGEST_NOTE:,} characters")
    return (note or "").strip().encode(errors="replace").decode()
