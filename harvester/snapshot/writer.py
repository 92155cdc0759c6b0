"""Writes a snapshot, which takes its name only when it is whole."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache, partial
from hashlib import sha256
from pathlib import Path
from sys import intern
from typing import IO
from urllib.parse import quote

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.renderings import Rendered, has_renderings, rendered_at
from harvester.archive.views import to_json
from harvester.arguments import OnProgress
from harvester.blank import is_blank, is_unfinished
from harvester.content.references import Use
from harvester.content.syntaxes import may_name_files, naming_syntax, text_of
from harvester.content.text import decode_text
from harvester.errors import DamageError, NotHeldError
from harvester.files import new_output
from harvester.snapshot import names, pages
from harvester.snapshot.contents import LARGEST_REWRITTEN, Contents, File
from harvester.snapshot.rewrite import rewrite
from harvester.times import shown, stamp
from harvester.urls import normalise, origin_of, site_of

_MISSING = f"{names.OWN}/missing.html"
_ADVICE = (
    "browse the archive with `harvester serve`, or harvest with `harvester crawl --render` and make the snapshot again"
)


@dataclass(frozen=True)
class Snapshot:
    path: Path
    at: datetime
    files: int
    missing: dict[str, str]
    """URL to reason, for what the site referred to and the archive does not hold at that time."""
    damaged: dict[str, str]
    """URL to reason, for what the archive should hold and cannot read."""
    rendered: int = 0
    """How many pages are written as their scripts left them."""
    needing_scripts: list[str] = field(default_factory=list)
    """Pages that are empty without their scripts, and are written without a rendering."""
    not_whole: dict[str, str] = field(default_factory=dict)
    """URL to reason, for the renderings that are not whole."""

    @property
    def warnings(self) -> list[str]:
        told = []
        if urls := self.needing_scripts:
            told.append(f"{_some(urls)} may stay empty, since few scripts run from a folder; {_ADVICE}")
        if urls := list(self.not_whole):
            told.append(f"the rendering of {_some(urls)} is not whole: {self.not_whole[urls[0]]}")
        return told


def _some(urls: list[str]) -> str:
    return urls[0] + f" and {len(urls) - 1:,} more" * (len(urls) > 1)


def write_snapshot(
    reader: Reader, out: Path, at: datetime, *, raw: bool = False, rendered: bool = True, progress: OnProgress = None
) -> Snapshot:
    contents = Contents(reader, at)
    if not (count := len(contents)):
        raise NotHeldError("; ".join([f"the archive holds nothing as of {shown(at)}", *reader.told_pruned(at, at)]))
    with new_output(out, folder=True) as folder, (folder / names.MANIFEST).open("x", encoding="utf-8") as manifest:
        writer = _Writer(reader, folder, manifest, at, contents, raw, rendered)
        for done, file in enumerate(contents, 1):
            writer.write(file)
            if progress:
                progress(done, count)
        writer.finish()
    scripted = writer.rendered, writer.needing_scripts, writer.not_whole
    return Snapshot(out, at, writer.files, writer.missing, writer.damaged, *scripted)


class _Writer:
    def __init__(
        self,
        reader: Reader,
        folder: Path,
        manifest: IO[str],
        at: datetime,
        contents: Contents,
        raw: bool,
        rendered: bool,
    ) -> None:
        self._reader, self._folder, self._at, self._contents, self._raw = reader, folder, at, contents, raw
        self._renders = rendered and not raw and has_renderings(reader.index)
        seeds = reader.index.site().get("seeds", [])
        landings = (contents.landing(seed)[2] for seed in seeds)
        self._home = next((file.url for file in landings if file and not file.plumbing), None)
        top = self._home or next((file for file in contents if not file.plumbing), next(iter(contents))).url
        self._sites = {site_of(url) for url in (top, *seeds)}
        self._root = origin_of(top) + "/"
        contents.name_files(top)
        self._manifest = manifest
        about = {"at": stamp(at), "archive_head": reader.index.head(), "raw": raw}
        manifest.write(json.dumps(about).removesuffix("}") + ',\n"files": [')
        self._last_folder = ""
        self.files = self.rendered = 0
        self.needing_scripts: list[str] = []
        self.not_whole: dict[str, str] = {}
        self.missing: dict[str, str] = {}
        self.damaged: dict[str, str] = {}

    def _href(self, source: str, url: str, use: Use) -> str:
        """A link to another site stays live. Nothing else does."""
        if use is Use.PREFIX and url.endswith("/"):
            folder = self._contents.folder_for(url)
            return url if folder is None else _relative(source.rpartition("/")[0], folder) or "./"
        landing, fragment, file = self._contents.landing(url)
        anchor = f"#{fragment}" if fragment else ""
        if file:
            return _relative(source.rpartition("/")[0], file.name) + anchor
        if use is Use.FORM or (use in (Use.LINK, Use.ACTION) and site_of(landing) not in self._sites):
            return landing + anchor
        if use is Use.BEACON:
            return "data:,"
        if landing not in self.missing:
            self.missing[landing] = intern(self._reader.absence(landing, self._at))
        return f"{_relative(source.rpartition('/')[0], _MISSING)}#{_anchor(landing)}"

    def write(self, file: File) -> None:
        if (row := self._reader.index.entry(file.entry)) is None or row.entry.url != file.url:
            self.damaged[file.url] = "its history changed while the snapshot was being written"
            return
        try:
            page, about = self._as_rendered(row, file.name)
            written = self._put(file.name, [page] if page else self._content(row, file.name))
        except DamageError as error:
            (self._folder / file.name).unlink(missing_ok=True)
            self.damaged[file.url] = str(error)
            return
        capture = to_json(self._reader.capture(row, self._at))
        del capture["title"]
        line = json.dumps({"file": file.name, **capture, **about, "file_sha256": written})
        self._manifest.write(f"{',' * bool(self.files)}\n{line}")
        self.files += 1
        os.utime(f"{self._folder}/{file.name}", (row.entry.time.timestamp(),) * 2)

    def _as_rendered(self, row: Row, name: str) -> tuple[bytes | None, dict[str, str | None]]:
        """With what the manifest says of it. Its scripts are turned off: they would draw it again, or wipe it."""
        url, bodies = row.entry.url, self._reader.bodies
        if not (self._renders and isinstance(found := rendered_at(self._reader, row, self._at), Rendered)):
            if self._renders and (run := self._reader.index.rendering_pruned_at(url, self._at)):
                self.not_whole[url] = f"it was pruned by {run}; the page is written as it was sent"
            return None, {}
        try:
            dom = bodies.read(found)
        except DamageError as error:
            self.not_whole[url] = f"{error}; the page is written as it was sent"
            return None, {}
        if is_blank(dom):
            return None, {}
        text, made = decode_text(dom, "utf-8"), found.rendering
        page = rewrite(url, text, "html", partial(self._href, name), head=bodies.head(row), scripts=False)
        self.rendered += 1
        if made.flaw:
            self.not_whole[url] = made.flaw
            page += pages.note(f"Text may be missing from this page. When its scripts were run, {made.flaw}.")
        return page, {"rendered": stamp(made.time), "rendering_cut": made.cut}

    def _content(self, row: Row, name: str) -> Iterable[bytes]:
        entry, bodies = row.entry, self._reader.bodies
        if entry.location:
            return self._redirect(name, entry.url, entry.location)
        if self._raw or not may_name_files(entry.mime, entry.url) or entry.size > LARGEST_REWRITTEN:
            return bodies.decoded(row)
        head, body = bodies.response(row)
        if not (syntax := naming_syntax(entry.mime, body, entry.url)):
            return [body]
        page = rewrite(entry.url, text_of(syntax, body, head.charset), syntax, partial(self._href, name), head=head)
        if syntax == "html" and is_unfinished(body):
            self.needing_scripts.append(entry.url)
            page += pages.note(f"Scripts draw this page, and few run from a folder. If it stays empty, {_ADVICE}.")
        return [page]

    def _redirect(self, name: str, url: str, location: str) -> Iterable[bytes]:
        if normalise(location) is None:
            return pages.redirect("#", location, automatic=False)
        href, last = self._href(name, url, Use.LINK), self._contents.landing(url)[2]
        endless = last and last.location
        # Nobody is sent round a loop, or off to the live web, without a click.
        return pages.redirect(href, location, automatic=not endless and not href.startswith(("http://", "https://")))

    def _put(self, name: str, chunks: Iterable[bytes]) -> str:
        if (folder := name.rpartition("/")[0]) != self._last_folder:
            (self._folder / folder).mkdir(parents=True, exist_ok=True)
            self._last_folder = folder
        digest = sha256()
        with open(f"{self._folder}/{name}", "xb") as file:  # noqa: PTH123 - a Path interns each name
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
        return digest.hexdigest()

    def finish(self) -> None:
        for gap in self._reader.index.never_captured(self._at):
            self.missing.setdefault(gap.url, intern(gap.reason))
        for row in self._reader.logged.state(self._at) if self._reader.index.is_pruned else ():
            if row.pruned:
                self.missing.setdefault(row.entry.url, self._reader.absence(row.entry.url, self._at))
        if not (self._folder / names.INDEX).exists():
            self._put(names.INDEX, self._index())
        absent = sorted((self.missing | self.damaged).items())
        self._put(_MISSING, pages.missing(self._at, ((_anchor(url), url, reason) for url, reason in absent)))
        self._manifest.write('\n],\n"missing": [')
        for number, (url, reason) in enumerate(absent):
            self._manifest.write(f"{',' * bool(number)}\n{json.dumps({'url': url, 'reason': reason})}")
        self._manifest.write("\n]}\n")

    def _index(self) -> Iterable[bytes]:
        home = self._contents.get(self._home) if self._home else self._contents.landing(self._root)[2]
        if home and home.url not in self.damaged and home.name != names.INDEX:
            return pages.redirect(_relative("", home.name), home.url)
        written = (file for file in self._contents if file.url not in self.damaged)
        return pages.contents(self._at, ((_relative("", file.name), file.url) for file in written))


def _anchor(url: str) -> str:
    return "u" + sha256(url.encode()).hexdigest()[:10]


@lru_cache(maxsize=50_000)
def _relative(folder: str, name: str) -> str:
    here, there = folder.split("/") if folder else [], name.split("/")
    shared = len(os.path.commonprefix([here, there[:-1]]))  # noqa: RUF071 - of lists, not of strings
    return "../" * (len(here) - shared) + quote("/".join(there[shared:]))
