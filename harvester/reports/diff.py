"""What differs between two times, page by page."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.records import How
from harvester.archive.renderings import Rendered, rendered_at
from harvester.changes.noise.rules import Noise, noise_for
from harvester.changes.versions import CONTENT, Version, extent, extent_by_type
from harvester.content.documents import MAY_BE_DOCUMENT
from harvester.content.links import find_links
from harvester.content.references import Use
from harvester.content.text import LARGEST_PARSED, decode_text, is_markup_or_style, is_text, syntax_of
from harvester.errors import DamageError, HarvesterError, NotHeldError
from harvester.harvest.setup import saved_settings
from harvester.pages.titles import Titles
from harvester.reports.moves import arrival, departure, earlier_address, is_one_page, later_address
from harvester.reports.parts import PART_NAMES, Part, parts_of
from harvester.reports.words import Passage, compare_texts
from harvester.times import TICK, shown, to_micros


@dataclass(frozen=True)
class Difference:
    url: str
    kind: str
    """added, modified, deleted or moved; or unrelated, if two versions were chosen that no move links."""
    from_: str | None = None
    extent: str | None = None
    old_captured: datetime | None = None
    new_captured: datetime | None = None
    old_sha256: str | None = None
    new_sha256: str | None = None
    text: list[Passage] = field(default_factory=list)
    """In the title, the main text and the text around it, in that order."""
    links_added: list[str] = field(default_factory=list)
    links_removed: list[str] = field(default_factory=list)
    assets_added: list[str] = field(default_factory=list)
    assets_removed: list[str] = field(default_factory=list)
    assets_changed: list[str] = field(default_factory=list)
    """Given for a single page: what it embeds at both times, and is not the same."""
    note: str | None = None
    rendered: bool = False
    """The times, hashes and text are those of renderings."""
    category: str = "page"
    title: str | None = None
    """As summaries give it."""
    listing: bool = False
    """Given for the whole site: it only quotes other pages that changed."""
    parts: list[Part] = field(default_factory=list)
    """For each passage of `text`, where it stands."""


def noise_of(reader: Reader) -> Noise:
    """The rules as they are now."""
    site = reader.index.site()
    return noise_for(saved_settings(reader.layout), site.get("learned_noise", []), site.get("platform"))


class Differ:
    def __init__(self, reader: Reader, noise: Noise, start: datetime, end: datetime) -> None:
        self._reader, self._noise, self._start, self._end = reader, noise, start, end
        self._titles = Titles(reader)
        self.left_out: list[str] = []
        """The files of a single page that could not be compared."""

    def site(self) -> Iterator[Difference]:
        rows = list(self._reader.logged.between(self._start, self._end))
        times = to_micros(self._start), to_micros(self._end)
        rendered = self._reader.index.ask("SELECT url FROM renderings WHERE time > ? AND time <= ?", *times)
        urls = {row.entry.url for row in rows if not row.entry.plumbing} | {url for (url,) in rendered}
        left = {row.entry.url for row in rows if row.moved_to}
        sources = {new: url for url in sorted(left) if (new := self._destination(url)) != url}
        moved = set(sources.values())
        for url in sorted({*urls, *sources}):
            if url not in moved and (found := self._between(sources.get(url, url), url)):
                yield found

    def page(self, url: str) -> Iterator[Difference]:
        url = self._reader.held_url(url)
        self._require_shown(url, url)
        if not self._reader.logged.versions(url):
            raise NotHeldError(f"the archive holds no capture of {url}")
        old_url, url = self._addresses(url)
        self._require_shown(old_url, url)
        found = self._between(old_url, url)
        new = self._standing(url, self._end)
        changed = [asset for asset in self._references(new, Use.EMBED) if self._is_replaced(asset)]
        if found or (changed and new):
            yield replace(
                found or Difference(url, "modified", note="the page itself is the same"), assets_changed=changed
            )

    def _require_shown(self, old_url: str, new_url: str) -> None:
        for url, at in ((old_url, self._start), (new_url, self._end)):
            if self._reader.index.withholder(url, at):
                raise NotHeldError(f"{url} cannot be compared: {self._reader.absence(url, at)}")

    def _standing(self, url: str, at: datetime) -> Row | None:
        row = self._reader.logged.at(url, at)
        return row if row and row.entry.kind != "deleted" else None

    def _is_replaced(self, url: str) -> bool:
        index = self._reader.logged
        if at := next((at for at in (self._start, self._end) if index.withholder(url, at)), None):
            self.left_out.append(f"{url} cannot be compared: {self._reader.absence(url, at)}")
            return False
        gap = index.last_gap(url, self._start)
        was_known = index.at(url, self._start) or (gap and gap.how == How.ABSENT)
        return bool(was_known) and _state(self._standing(url, self._start)) != _state(self._standing(url, self._end))

    def _addresses(self, url: str) -> tuple[str, str]:
        """At the start and at the end, of the page that had this URL at either, or had moved away from it before."""
        was, now = (self._reader.logged.at(url, at) for at in (self._start, self._end))
        if was and was == now and (moved := arrival(self._reader, was)) and moved.entry.time <= self._start:
            url = later_address(self._reader, moved.entry.url, moved.entry.time, self._start)
        if (later := self._destination(url)) != url:
            return url, later
        earlier = earlier_address(self._reader, url, self._start, self._end)
        return earlier if self._destination(earlier) == url else url, url

    def _destination(self, url: str) -> str:
        """Where this URL's page is at the end. Either address that had another page is compared by itself."""
        last = self._reader.index.at(url, self._end)
        if not (self._standing(url, self._start) and last and last.moved_to):
            return url
        later = later_address(self._reader, url, self._start, self._end)
        is_free = not (self._standing(later, self._start) and departure(self._reader, later, self._start, self._end))
        is_ours = earlier_address(self._reader, later, self._start, self._end) == url
        return later if is_free and is_ours and self._standing(later, self._end) else url

    def _interruption(self, old: Row, new: Row) -> str | None:
        gone = departure(self._reader, old.entry.url, old.entry.time, new.entry.time - TICK)
        if not gone or (gone.moved_to and (old.entry.url != new.entry.url or is_one_page(self._reader, old, new))):
            return None
        how = "moved away" if gone.moved_to else "deleted"
        return f"the older page was found {how} at {shown(gone.entry.time)}, so the newer may be another page"

    def _between(self, old_url: str, url: str) -> Difference | None:
        if self._reader.index.withholder(old_url, self._start) or self._reader.index.withholder(url, self._end):
            return None
        old, new, caveat = self._as_read(self._standing(old_url, self._start), self._standing(url, self._end))
        if old_url == url and _state(old) == _state(new):
            return None
        return _with_note(self._compared(old_url, url, old, new), caveat)

    def versions(self, old: Row, new: Row) -> Difference:
        """Any two versions, of one URL or of two. Either may be a deletion."""
        for row in (old, new):
            row.require_unpruned()
        standing = (None if row.entry.kind == "deleted" else row for row in (old, new))
        before, after, caveat = self._as_read(*standing)
        found = _with_note(self._compared(old.entry.url, new.entry.url, before, after), caveat)
        if found.from_ and not is_one_page(self._reader, old, new):
            return _with_note(replace(found, kind="unrelated"), "no move is known to lead from one page to the other")
        return found

    def _as_read(self, old: Row | None, new: Row | None) -> tuple[Row | None, Row | None, str | None]:
        """Rendered only if both are, or all that scripts add would pass for a change."""
        before, after = (
            rendered_at(self._reader, row, at) if row else None for row, at in ((old, self._start), (new, self._end))
        )
        for row, at in ((old, self._start), (new, self._end)):
            if row and (run := self._reader.index.rendering_pruned_at(row.entry.url, at)):
                return old, new, f"what scripts show is not compared: a rendering was pruned by {run}"
        rendered = [row.rendering for row in (before, after) if isinstance(row, Rendered)]
        if len(rendered) < bool(old) + bool(new):
            return old, new, "what scripts show is not compared: only one end has a rendering" if rendered else None
        cut = next((each.cut for each in rendered if each.cut), None)
        return before, after, cut and f"a rendering is not whole, so text may only seem to come or go ({cut})"

    def _compared(self, old_url: str, url: str, old: Row | None, new: Row | None) -> Difference:
        found = Difference(
            url=url,
            kind="moved" if old_url != url else "modified" if old and new else "added" if new else "deleted",
            from_=old_url if old_url != url else None,
            old_captured=old.entry.time if old else None,
            new_captured=new.entry.time if new else None,
            old_sha256=old.entry.sha256 if old else None,
            new_sha256=new.entry.sha256 if new else None,
            rendered=isinstance(old or new, Rendered),
        )
        if subject := new if new and not (new.entry.location and old) else old:
            category = self._reader.category(subject, of_change=True).value
            found = replace(found, category=category, title=self._titles.shown(subject))
        if _state(old) == _state(new):
            return found
        try:
            found = self._with_text(found, self._version(old), self._version(new), old, new)
        except DamageError:
            raise
        except HarvesterError as error:
            found = replace(found, note=str(error))
        if old and new:
            found = _with_note(found, self._interruption(old, new))
            links, assets = ([self._references(row, use) for row in (old, new)] for use in (Use.LINK, Use.EMBED))
            found = replace(found, extent=found.extent or extent_by_type(new.entry.mime))
            found = replace(found, links_added=_only(*links[::-1]), links_removed=_only(*links))
            found = replace(found, assets_added=_only(*assets[::-1]), assets_removed=_only(*assets))
        return found

    def _with_text(
        self, found: Difference, before: Version | None, after: Version | None, old: Row | None, new: Row | None
    ) -> Difference:
        was, now = parts_of(before), parts_of(after)
        kind = extent(before, after) if before and after else None
        if (old and not before) or (new and not after) or was is None or now is None:
            return replace(found, extent=kind, note=" -> ".join(_describe(row) for row in (old, new) if row))
        # All pages have the menu, so it says nothing of one that came or went.
        parts: Iterable[Part] = PART_NAMES if before and after else ["main"]
        passages = [(part, each) for part in parts for each in compare_texts(was.get(part, []), now.get(part, []))]
        found = replace(found, extent=kind, text=[each for _, each in passages], parts=[part for part, _ in passages])
        if passages or kind != CONTENT or not after:
            return found
        rest = "markup, scripts or links" if after.page else "spacing" if after.quiet else "formatting or pictures"
        return replace(found, note=f"the text is the same; the difference is elsewhere, such as in {rest}")

    def _version(self, row: Row | None) -> Version | None:
        if row is None or row.entry.location or row.entry.size > LARGEST_PARSED:
            return None
        readable = is_text(row.entry.mime) or row.entry.mime in (None, *MAY_BE_DOCUMENT)
        return Version.stored(self._reader.bodies, row, self._noise) if readable else None

    def _references(self, row: Row | None, use: Use) -> list[str]:
        version = self._version(row) if row and (is_markup_or_style(row.entry.mime) or not row.entry.mime) else None
        syntax = version and syntax_of(version.head.mime, version.body)
        if version is None or not syntax:
            return []
        links = find_links(version.url, decode_text(version.body, version.head.charset), syntax)
        return [url for url, how in links.items() if how is use and url != version.url]


def _with_note(found: Difference, note: str | None) -> Difference:
    return replace(found, note="; ".join(filter(None, (found.note, note))) or None)


def _state(row: Row | None) -> tuple[object, ...] | None:
    return (
        (row.entry.status, row.entry.location or (row.entry.mime, row.entry.reading, row.entry.sha256)) if row else None
    )


def _only(these: list[str], those: list[str]) -> list[str]:
    return sorted(set(these) - set(those))


def _describe(row: Row) -> str:
    entry = row.entry
    return f"a redirect to {entry.location}" if entry.location else f"{entry.size:,} bytes of {entry.mime or 'data'}"
