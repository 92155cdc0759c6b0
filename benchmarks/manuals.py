"""A site of real pages: three copies of Python's manual, served by nginx on loopback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from lxml import html

from benchmarks.site import free_port, nginx

MANUAL = Path("/usr/share/doc/python3.11/html")
_COPIES = ("one", "two", "three")


@contextmanager
def serving_manuals(folder: Path) -> Iterator[tuple[str, int]]:
    """Yields the site's origin, and how many pages its links lead to."""
    if not (MANUAL / "index.html").exists():
        sys.exit(f"this benchmark needs {MANUAL}: apt-get install python3.11-doc")
    (root := folder / "www").mkdir()
    for name in _COPIES:
        (root / name).symlink_to(MANUAL)
    links = "".join(f'<p><a href="/{name}/index.html">Copy {name}</a>' for name in _COPIES)
    (root / "index.html").write_text(f"<!doctype html><title>Manuals</title>{links}")
    with nginx(folder, port := free_port()):
        yield f"http://127.0.0.1:{port}", 1 + len(_COPIES) * _linked_pages()


def _linked_pages() -> int:
    """By lxml, so that the count owes nothing to the programs that it checks."""
    found, unread = {"index.html"}, ["index.html"]
    while unread:
        page = unread.pop()
        for reference in {each.partition("#")[0] for each in html.parse(MANUAL / page).xpath("//@href")}:
            if urlsplit(reference).scheme or reference.startswith("/"):
                continue
            path = urljoin(page, reference)
            if path.endswith(".html") and path not in found and (MANUAL / path).is_file():
                found.add(path)
                unread.append(path)
    return len(found)
