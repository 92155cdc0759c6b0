"""Writes a snapshot, which takes its name only when it is whole."""

import json
import os
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache, partial
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.views import to_json
from harvester.arguments import OnProgress
from harvester.content.references import Use
from harvester.content.syntaxes import may_name_files, naming_syntax, text_of
from harvester.content.text import syntax_of
from harvester.errors import DamageError, NotHeldError
from harvester.files import new_output
from harvester.snapshot import names, pages
from harvester.snapshot.rewrite import rewrite
from harvester.times import shown, stamp
from harvester.urls import normalise, origin_of, site_of

_MISSING = f"{names.OWN}/missing.html"
_LARGEST_REWRITTEN = 200_000_000


@dataclass(frozen=True)
class Snapshot:
    path: Path
    at: datetime
    files: int
    missing: dict[str, str]
    """URL to reason, for what the site referred to and the archive does not hold at that time."""
    damaged: dict[str, str]
    """URL to reason, for what the archive should hold and cannot read."""


def write_snapshot(
    reader: Reader, out: Path, at: datetime, *, raw: bool = False, progress: OnProgress = None
) -> Snapshot:
    rows = {row.entry.url: row for row in reader.index.state(at)}
    if not rows:
        raise NotHeldError(f"the archive holds nothing as of {shown(at)}")
    with new_output(out, folder=True) as folder:
        writer = _Writer(reader, folder, at, rows, raw)
        for done, row in enumerate(rows.values(), 1):
            writer.write(row)
            if progress:
                progress(done, len(rows))
        writer.finish()
    return Snapshot(out, at, len(rows) - len(writer.damaged), writer.missing, writer.damaged)


class _Writer:
    def __init__(self, reader: Reader, folder: Path, at: datetime, rows: dict[str, Row], raw: bool) -> None:
        self._reader, self._folder, self._at, self._rows, self._raw = reader, folder, at, rows, raw
        seeds = reader.index.site().get("seeds", [])
        landings = [self._landing(seed)[0] for seed in seeds]
        self._home = next((url for url in landings if url in rows and not rows[url].entry.plumbing), None)
        top = self._home or next((url for url, row in rows.items() if not row.entry.plumbing), next(iter(rows)))
        self._sites = {site_of(url) for url in (top, *seeds)}
        self._root = origin_of(top) + "/"
        ordered = sorted(rows.values(), key=lambda row: bool(row.entry.location))
        self._names = names.assign([(row.entry.url, self._type(row)) for row in ordered], top)
        self._listed: list[str] = []
        """Each file's line of the manifest."""
        self.missing: dict[str, str] = {}
        self.damaged: dict[str, str] = {}

    def _type(self, row: Row) -> str | None:
        if row.entry.location:
            return "text/html"
        if row.entry.mime is None and row.entry.size < _LARGEST_REWRITTEN:
            try:
                return "text/html" if syntax_of(None, self._reader.bodies.read(row)) else None
            except DamageError:
                return None
        return row.entry.mime

    def _landing(self, url: str) -> tuple[str, str]:
        """Where the redirects that stood at the time lead, and with which fragment."""
        url, _, fragment = url.partition("#")
        seen = {url}
        while (row := self._rows.get(url)) and (target := normalise(row.entry.location or "")) and target not in seen:
            fragment = (row.entry.location or "").partition("#")[2] or fragment
            seen.add(url := target)
        return url, fragment

    def _href(self, source: str, url: str, use: Use) -> str:
        """A link to another site stays live. Nothing else does."""
        if use is Use.PREFIX and url.endswith("/"):
            folder = self._folder_for(url)
            return url if folder is None else _relative(source.rpartition("/")[0], folder) or "./"
        landing, fragment = self._landing(url)
        anchor = f"#{fragment}" if fragment else ""
        if landing in self._rows:
            return _relative(source.rpartition("/")[0], self._names[landing]) + anchor
        if use is Use.FORM or (use in (Use.LINK, Use.ACTION) and site_of(landing) not in self._sites):
            return landing + anchor
        if use is Use.BEACON:
            return "data:,"
        if landing not in self.missing:
            self.missing[landing] = self._reader.absence(landing, self._at)
        return f"{_relative(source.rpartition('/')[0], _MISSING)}#{_anchor(landing)}"

    @cached_property
    def _urls(self) -> list[str]:
        return sorted(self._rows)

    def _folder_for(self, prefix: str) -> str | None:
        """Where the files lie whose URLs start so."""
        at = bisect_left(self._urls, prefix)
        if at == len(self._urls) or not (url := self._urls[at]).startswith(prefix):
            return None
        below = url[len(prefix) :].partition("?")[0].count("/")
        return "".join(f"{part}/" for part in self._names[url].split("/")[: -1 - below])

    def write(self, row: Row) -> None:
        entry, name = row.entry, self._names[row.entry.url]
        try:
            written = self._put(name, self._content(row, name))
        except DamageError as error:
            (self._folder / name).unlink(missing_ok=True)
            self.damaged[entry.url] = str(error)
            return
        capture = to_json(self._reader.capture(row, self._at))
        del capture["title"]
        self._listed.append(json.dumps({"file": name, **capture, "file_sha256": written}))
        os.utime(self._folder / name, (entry.time.timestamp(),) * 2)

    def _content(self, row: Row, name: str) -> Iterable[bytes]:
        entry, bodies = row.entry, self._reader.bodies
        if entry.location:
            return [self._redirect(name, entry.url, entry.location)]
        if self._raw or not may_name_files(entry.mime, entry.url) or entry.size > _LARGEST_REWRITTEN:
            return bodies.decoded(row)
        head, body = bodies.response(row)
        if syntax := naming_syntax(entry.mime, body, entry.url):
            body = rewrite(entry.url, text_of(syntax, body, head.charset), syntax, partial(self._href, name), head=head)
        return [body]

    def _redirect(self, name: str, url: str, location: str) -> bytes:
        if normalise(location) is None:
            return pages.redirect("#", location, automatic=False)
        href, landing = self._href(name, url, Use.LINK), self._landing(url)[0]
        endless = landing in self._rows and self._rows[landing].entry.location
        # Nobody is sent round a loop, or off to the live web, without a click.
        return pages.redirect(href, location, automatic=not endless and not href.startswith(("http://", "https://")))

    def _put(self, name: str, chunks: Iterable[bytes]) -> str:
        path, digest = self._folder / name, sha256()
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
        return digest.hexdigest()

    def finish(self) -> None:
        for gap in self._reader.index.never_captured(self._at):
            self.missing.setdefault(gap.url, gap.reason)
        if not (self._folder / names.INDEX).exists():
            self._put(names.INDEX, [self._index()])
        absent = sorted((self.missing | self.damaged).items())
        self._put(_MISSING, [pages.missing(self._at, ((_anchor(url), url, reason) for url, reason in absent))])
        about = {"at": stamp(self._at), "archive_head": self._reader.index.head(), "raw": self._raw}
        missing = json.dumps([{"url": url, "reason": reason} for url, reason in absent], indent=1)
        with (self._folder / names.MANIFEST).open("x", encoding="utf-8") as file:
            file.write(json.dumps(about).removesuffix("}") + ',\n"files": [')
            file.writelines(f"{',' * bool(number)}\n{line}" for number, line in enumerate(self._listed))
            file.write(f'\n],\n"missing": {missing}}}\n')

    def _index(self) -> bytes:
        home = self._home or self._landing(self._root)[0]
        if home in self._rows and home not in self.damaged and self._names[home] != names.INDEX:
            return pages.redirect(_relative("", self._names[home]), home)
        return pages.contents(
            self._at, ((_relative("", self._names[url]), url) for url in self._rows if url not in self.damaged)
        )


def _anchor(url: str) -> str:
    return "u" + sha256(url.encode()).hexdigest()[:10]


@lru_cache(maxsize=50_000)
def _relative(folder: str, name: str) -> str:
    here, there = folder.split("/") if folder else [], name.split("/")
    shared = len(os.path.commonprefix([here, there[:-1]]))  # noqa: RUF071 - of lists, not of strings
    return "../" * (len(here) - shared) + quote("/".join(there[shared:]))
