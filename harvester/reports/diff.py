"""What differs between two times, page by page."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.renderings import Rendered, rendered_at
from harvester.changes.noise.builtin import MASK
from harvester.changes.noise.rules import Noise, noise_for
from harvester.changes.versions import CONTENT, NOISE, Version, extent, extent_by_type
from harvester.content.links import find_links
from harvester.content.pdf import pdf_lines
from harvester.content.references import Use
from harvester.content.text import LARGEST_PARSED, decode_text, is_text, syntax_of
from harvester.errors import DamageError, HarvesterError, NotHeldError
from harvester.harvest.setup import saved_settings
from harvester.pages.titles import Titles
from harvester.reports.words import Passage, compare_texts
from harvester.times import to_micros


@dataclass(frozen=True)
class Difference:
    url: str
    kind: str
    """added, modified, deleted or moved."""
    from_: str | None = None
    extent: str | None = None
    old_captured: datetime | None = None
    new_captured: datetime | None = None
    old_sha256: str | None = None
    new_sha256: str | None = None
    text: list[Passage] = field(default_factory=list)
    """In the main text; or, where that is the same, in the text around it."""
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


def noise_of(reader: Reader) -> Noise:
    """The rules as they are now."""
    site = reader.index.site()
    return noise_for(saved_settings(reader.layout), site.get("learned_noise", []), site.get("platform"))


class Differ:
    def __init__(self, reader: Reader, noise: Noise, start: datetime, end: datetime) -> None:
        self._reader, self._noise, self._start, self._end = reader, noise, start, end
        self._titles = Titles(reader)

    def site(self) -> Iterator[Difference]:
        rows = self._reader.index.between(self._start, self._end)
        times = to_micros(self._start), to_micros(self._end)
        rendered = self._reader.index.ask("SELECT url FROM renderings WHERE time > ? AND time <= ?", *times)
        urls = sorted({row.entry.url for row in rows if not row.entry.plumbing} | {url for (url,) in rendered})
        sources = {url: source for url in urls if (source := self._source(url))}
        moved = set(sources.values())
        for url in urls:
            if url not in moved and (found := self._between(sources.get(url, url), url)):
                yield found

    def page(self, url: str) -> Iterator[Difference]:
        url = self._reader.held_url(url)
        for at in (self._start, self._end):
            if self._reader.index.withholder(url, at):
                raise NotHeldError(f"{url} cannot be compared: {self._reader.absence(url, at)}")
        if not self._reader.index.versions(url):
            raise NotHeldError(f"the archive holds no capture of {url}")
        url = self._destination(url)
        found = self._between(self._source(url) or url, url)
        new = self._standing(url, self._end)
        changed = [asset for asset in self._references(new, Use.EMBED) if self._is_replaced(asset)]
        if found or (changed and new):
            yield replace(
                found or Difference(url, "modified", note="the page itself is the same"), assets_changed=changed
            )

    def _standing(self, url: str, at: datetime) -> Row | None:
        row = self._reader.index.at(url, at)
        return row if row and row.entry.kind != "deleted" else None

    def _is_replaced(self, url: str) -> bool:
        old, new = self._standing(url, self._start), self._standing(url, self._end)
        return old is not None and _state(old) != _state(new)

    def _moves(self, url: str, *, back: bool) -> str:
        """Follows the moves within the range to their first or last URL."""
        index, seen = self._reader.index, set()
        while url not in seen:
            seen.add(url)
            rows = [row for row in index.versions(url) if self._start < row.entry.time <= self._end]
            links = [n for row in rows if (n := row.moved_from if back else row.moved_to)]
            other = index.entry(links[0 if back else -1]) if links else None
            if other and self._start < other.entry.time <= self._end:
                url = other.entry.url
        return url

    def _source(self, url: str) -> str | None:
        """The URL that this one's page had at the start, if that is another, and has no page of its own now."""
        if self._standing(url, self._start) or not self._standing(url, self._end):
            return None
        source = self._moves(url, back=True)
        last = self._reader.index.at(source, self._end)
        return source if source != url and self._standing(source, self._start) and last and last.moved_to else None

    def _destination(self, url: str) -> str:
        last = self._moves(url, back=False)
        return last if self._source(last) == url else url

    def _between(self, old_url: str, url: str) -> Difference | None:
        if self._reader.index.withholder(old_url, self._start) or self._reader.index.withholder(url, self._end):
            return None
        old, new, caveat = self._as_read(self._standing(old_url, self._start), self._standing(url, self._end))
        if old_url == url and _state(old) == _state(new):
            return None
        return _with_note(self._compared(old_url, url, old, new), caveat)

    def versions(self, old: Row, new: Row) -> Difference:
        """Any two versions, of one URL or of two. Either may be a deletion."""
        standing = (None if row.entry.kind == "deleted" else row for row in (old, new))
        before, after, caveat = self._as_read(*standing)
        return _with_note(self._compared(old.entry.url, new.entry.url, before, after), caveat)

    def _as_read(self, old: Row | None, new: Row | None) -> tuple[Row | None, Row | None, str | None]:
        """Rendered only if both are, or all that scripts add would pass for a change."""
        before, after = (
            rendered_at(self._reader, row, at) if row else None for row, at in ((old, self._start), (new, self._end))
        )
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
            links, assets = ([self._references(row, use) for row in (old, new)] for use in (Use.LINK, Use.EMBED))
            found = replace(found, extent=found.extent or extent_by_type(new.entry.mime))
            found = replace(found, links_added=_only(*links[::-1]), links_removed=_only(*links))
            found = replace(found, assets_added=_only(*assets[::-1]), assets_removed=_only(*assets))
        return found

    def _with_text(
        self, found: Difference, before: Version | None, after: Version | None, old: Row | None, new: Row | None
    ) -> Difference:
        if (old and not before) or (new and not after):
            return replace(found, note=" -> ".join(_describe(row) for row in (old, new) if row))
        kind = extent(before, after) if before and after else None
        text = compare_texts(_paragraphs(before), _paragraphs(after))
        if not text and kind != NOISE and before and before.page and after and after.page:
            text = compare_texts(
                [before.page.title, *before.page.all_blocks], [after.page.title, *after.page.all_blocks]
            )
        note = "the text is the same; markup, scripts or targets differ" if not text and kind == CONTENT else None
        return replace(found, extent=kind, text=text, note=note)

    def _version(self, row: Row | None) -> Version | None:
        if row is None or row.entry.location or row.entry.size > LARGEST_PARSED:
            return None
        readable = is_text(row.entry.mime) or row.entry.mime in ("application/pdf", None)
        return Version.stored(self._reader.bodies, row, self._noise) if readable else None

    def _references(self, row: Row | None, use: Use) -> list[str]:
        version = self._version(row)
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


def _paragraphs(version: Version | None) -> list[str]:
    if version is None:
        return []
    if version.head.mime == "application/pdf":
        return pdf_lines(version.body)
    lines = version.page.blocks if version.page else version.quiet.text.splitlines() if version.quiet else []
    return [line.replace(MASK, "…").encode("utf-8", "replace").decode() for line in lines]
