"""A file name for each URL that is safe on Windows and macOS, inside the folder, and like no other."""

import hashlib
import mimetypes
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from urllib.parse import unquote

from harvester.archive.scratch import Scratch
from harvester.urls import origin_of, target_of

OWN = "_harvester"
MANIFEST = "snapshot-manifest.json"
INDEX = "index.html"

_HOSTS = "_hosts"
_UNSAFE = re.compile(r'[<>:"/\\|?*~]|^[ .]|[ .]$')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *(?:\.|$)", re.IGNORECASE)
_LONGEST_NAME = 80
# Windows allows 260 characters, and the folder itself needs some.
_LONGEST_PATH = 170
_RENDERED = (".html", ".htm", ".xhtml", ".xht", ".shtml", ".svg")
_TYPES = mimetypes.MimeTypes()  # Without the machine's own tables, so that names are the same everywhere.
# From a file, a browser goes by the suffix. These must have one of the listed ones.
_SUFFIXES = {
    "text/html": (".html", ".htm"),
    "application/xhtml+xml": (".xhtml",),
    "text/css": (".css",),
    "image/svg+xml": (".svg",),
    "application/pdf": (".pdf",),
    "text/javascript": (".js", ".mjs"),
    "application/javascript": (".js", ".mjs"),
    "application/x-javascript": (".js",),
    "image/png": (".png",),
    "image/jpeg": (".jpg", ".jpeg"),
    "image/gif": (".gif",),
    "image/webp": (".webp",),
}


def assign(resources: Sequence[tuple[str, str | None]], home: str) -> dict[str, str]:
    """Takes (URL, media type) pairs; earlier ones get the plainer names. `home`'s origin lies at the top."""
    return dict(each_name(lambda: resources, home))


def each_name(resources: Callable[[], Iterable[tuple[str, str | None]]], home: str) -> Iterator[tuple[str, str]]:
    """As `assign`, for more than fit in memory. It goes through them several times."""
    tree = _Tree([OWN, _HOSTS, MANIFEST])
    root = origin_of(home) + "/"
    if (root, "text/html") not in resources():
        tree.reserve(INDEX)
    folder = lru_cache(maxsize=1024)(tree.folder)
    # All folders first: where /a is both a file and a folder, the folder keeps the name.
    for url, _ in resources():
        folder(_folders(url, root))
    for url, mime in resources():
        yield url, tree.file(folder(_folders(url, root)), url, mime)


def _folders(url: str, root: str) -> tuple[str, ...]:
    return (*([] if url.startswith(root) else [origin_of(url)]), *target_of(url).partition("?")[0].split("/")[1:-1])


def _key(path: str) -> str:
    """Equal for names that any of the file systems takes for the same."""
    return unicodedata.normalize("NFKC", path.upper().casefold())


def _mark(text: str, length: int = 8) -> str:
    return "~" + hashlib.sha256(text.encode()).hexdigest()[:length]


def _safe(segment: str) -> str:
    text = unicodedata.normalize("NFC", unquote(segment))
    text = "".join(each if each.isprintable() and each != "\ufffd" else "_" for each in text)
    text = _UNSAFE.sub("_", text.encode()[:_LONGEST_NAME].decode(errors="ignore"))
    return f"_{text}" if not text or _DEVICE.match(text) else text


def _stem_and_suffix(segment: str, mime: str | None) -> tuple[str, str]:
    match = re.fullmatch(r"(.+)(\.[A-Za-z0-9]{1,8})", segment, re.DOTALL)
    stem, suffix = match.groups() if match else (segment or "index", "")
    if mime in _SUFFIXES:
        wanted = None if suffix.lower() in _SUFFIXES[mime] else _SUFFIXES[mime][0]
    elif suffix.lower() in _RENDERED or not suffix:
        # Text that a site served as text must not turn into a page because of its name.
        wanted = _TYPES.guess_extension(mime or "") or (".bin" if suffix else None)
        wanted = ".xml" if mime == "application/xml" else wanted
    else:
        wanted = None
    return (_safe(stem + suffix), wanted) if wanted else (_safe(stem), suffix)


class _Tree:
    def __init__(self, reserved: Iterable[str]) -> None:
        self._scratch = Scratch(
            "CREATE TABLE taken (key PRIMARY KEY) WITHOUT ROWID;"
            "CREATE TABLE folders (segments PRIMARY KEY, path) WITHOUT ROWID"
        )
        for name in reserved:
            self.reserve(name)

    def reserve(self, name: str) -> bool:
        """False if it was taken already."""
        return bool(self._scratch.change("INSERT OR IGNORE INTO taken VALUES (?)", _key(name)))

    def folder(self, segments: tuple[str, ...]) -> str:
        path = ""
        for length, name in enumerate(segments, 1):
            key = repr(segments[:length])
            if known := self._scratch.one("SELECT path FROM folders WHERE segments = ?", key):
                path = known[0]
                continue
            if length == 1 and "://" in name:
                path, name = f"{_HOSTS}/", name.partition("://")[2]
            if len(path) + len(_safe(name)) > _LONGEST_PATH - 50:
                return f"{OWN}/long/"
            path = self._claim(path + _safe(name), "", "/".join(segments[:length])) + "/"
            self._scratch.change("INSERT INTO folders VALUES (?, ?)", key, path)
        return path

    def file(self, folder: str, url: str, mime: str | None) -> str:
        path, question, _ = target_of(url).partition("?")
        stem, suffix = _stem_and_suffix(path.rpartition("/")[2], mime)
        stem = stem[: _LONGEST_PATH - len(folder) - 30]
        return self._claim(folder + stem, suffix, url, marked=bool(question))

    def _claim(self, stem: str, suffix: str, identity: str, *, marked: bool = False) -> str:
        for length in (8, 12, 64) if marked else (0, 8, 12, 64):
            path = (stem + _mark(identity, length) if length else stem if suffix else stem.rstrip(" .")) + suffix
            if self.reserve(path):
                break
        return path
