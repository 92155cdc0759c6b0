"""The files that a view is made of, and those that it lacks."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from harvester.archive.answers import answer_to
from harvester.archive.bodies import Stored
from harvester.archive.categories import Category
from harvester.archive.index import Row
from harvester.archive.near_matches import hops
from harvester.archive.reader import Reader
from harvester.archive.records import How
from harvester.archive.renderings import Rendered, rendered_at
from harvester.content.links import links_of
from harvester.content.references import Use
from harvester.content.syntaxes import may_name_files
from harvester.content.text import LARGEST_PARSED
from harvester.errors import DamageError
from harvester.exhibits.subjects import View
from harvester.times import shown

NEVER_CAPTURED = "never captured"
_NOT_NEEDED = (Category.PAGE, Category.PLUMBING, Category.ALTERNATE)
"""Such as a page that is only loaded ahead."""


@dataclass
class Embeds:
    reader: Reader
    view: View
    used: dict[int, Row] = field(default_factory=dict)
    """What the browser asked for and got."""
    spare: dict[int, Row] = field(default_factory=dict)
    """What a browser may ask for on another screen."""
    missing: dict[str, str] = field(default_factory=dict)
    """What the browser asked for in vain, and why."""
    kinds: dict[str, str] = field(default_factory=dict)
    """What the browser wanted each for, such as a picture."""
    broken: set[str] = field(default_factory=set)
    """Those of them that the site did not have either."""
    damaged: set[str] = field(default_factory=set)
    respelt: dict[str, str] = field(default_factory=dict)
    """Addresses that were answered with the capture of nearly the same one."""
    answered: set[str] = field(default_factory=set)
    """Where a script's POST or the like got the answer that a rendering holds."""

    def get(self, url: str) -> Row | None:
        """For the browser."""
        rows, reason = self._way_to(url)
        if reason:
            self.missing[url] = reason
            self.broken |= {url} if self._is_broken(url) else set()
            return None
        self.used |= {row.entry.n: row for row in rows if row.entry.n != self.view.row.entry.n}
        if rows[0].entry.url != url:
            self.respelt[url] = rows[0].entry.url
        return rows[-1]

    def send(self, method: str, url: str, sent: bytes, content_type: str | None) -> Stored | None:
        index = self.reader.index
        found = None if index.damage() else answer_to(index, method, url, sent, content_type, self.view.at)
        if found and self._is_whole(found):
            self.answered.add(url)
            return found
        self.missing[url] = f"the archive has no answer to this {method} request"
        return None

    def add_spares(self) -> None:
        waiting, seen = [self.view.row, *self.used.values()], set[str]()
        while waiting:
            for url in sorted(self._named_by(waiting.pop()) - seen):
                seen.add(url)
                rows, reason = self._way_to(url)
                if not reason:
                    self.spare |= {row.entry.n: row for row in rows if row.entry.n not in self.used}
                    waiting.append(rows[-1])
        self.spare.pop(self.view.row.entry.n, None)

    def _way_to(self, url: str) -> tuple[list[Row], str | None]:
        """Through any redirects; or why there is none."""
        way = hops(self.reader.index, url, self.view.at)
        last, row = way[-1]
        if row is None:
            return [], self.reader.absence(last, self.view.at).replace("it had not been asked for", NEVER_CAPTURED)
        if row.entry.kind == "deleted":
            return [], f"the site no longer had it on {shown(row.entry.time)}"
        if row.entry.location:
            return [], "its redirects lead nowhere"
        rows = [each for _, each in way if each]
        return (rows, None) if all(map(self._is_whole, rows)) else ([], "its capture is damaged")

    def _is_broken(self, url: str) -> bool:
        index, at = self.reader.index, self.view.at
        last, row = hops(index, url, at)[-1]
        gap = None if row or index.withholder(last, at) else index.last_gap(last, at)
        return row.entry.kind == "deleted" if row else bool(gap and gap.how == How.ABSENT)

    def _is_whole(self, stored: Stored) -> bool:
        try:
            self.reader.bodies.head(stored)
            deque(self.reader.bodies.decoded(stored), maxlen=0)
        except DamageError:
            self.damaged.add(stored.entry.url)
            return False
        return True

    def _may_be_shown(self, url: str) -> bool:
        row = hops(self.reader.index, url, self.view.at)[-1][1]
        return row is not None and self.reader.category(row) not in _NOT_NEEDED

    def _named_by(self, row: Row) -> set[str]:
        entry, found = row.entry, set[str]()
        if not entry.location and entry.size <= LARGEST_PARSED and may_name_files(entry.mime, entry.url):
            with suppress(DamageError):
                links = links_of(entry.url, *self.reader.bodies.response(row))
                found = {url for url, use in links.items() if use is Use.EMBED and self._may_be_shown(url)}
        # The answers are exported with their rendering, and that only with all that it loaded.
        rendered = rendered_at(self.reader, row, self.view.at) if self.answered else row
        return found.union(rendered.rendering.loaded if isinstance(rendered, Rendered) else ())
