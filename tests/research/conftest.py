import shutil

import pytest

from harvester import Archive
from tests.support.pages import pdf

ARTICLE = """<!doctype html><html lang="en"><title>Bread &amp; more</title><meta name="Author" content="The bakery">
<meta property="article:tag" content="a"><meta property="article:tag" content="b">
<script type="application/ld+json">{"@type": "NewsArticle"}</script><script type="application/ld+json">{oops</script>
<script src="app.js"></script><script>go()</script><nav><a href="/">Menu item</a></nav>
<main><h1>Privacy</h1><p>We <b>ne</b>ver sell<br>your data, and we are proud of what we bake every morning.</p>
<p class="price">=3.20 <i>EUR</i></p>after <a href="more#x">More</a></main>"""
GERMAN = "<title>Größe</title><p>Das Brot ist heute größer als gestern, und es schmeckt allen Kunden sehr gut.</p>"


def record(url, day, body, status=200, mime="text/html", more=""):
    body = body.encode() if isinstance(body, str) else body
    block = f"HTTP/1.1 {status} X\r\nContent-Type: {mime}\r\nContent-Length: {len(body)}\r\n{more}\r\n".encode() + body
    head = f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2026-{day}T12:00:00Z\r\n"
    return (
        f"{head}Content-Type: application/http\r\nContent-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"
    )


RECORDS = [
    record("http://example.org/", "02-01", "<p>Home"),
    record("http://example.org/news/a", "02-01", ARTICLE),
    record("http://example.org/news/a", "03-10", ARTICLE),
    record("http://example.org/news/a", "03-20", "<p>We have changed our minds about all of this, and say so."),
    record("http://example.org/news/a", "03-25", "Oops", 503),
    record("http://example.org/news/gone", "01-05", "<p>Soon gone"),
    record("http://example.org/news/gone", "02-20", "Not here", 404),
    record("http://example.org/news/de", "03-05", GERMAN.encode("latin-1"), mime="text/html; charset=iso-8859-1"),
    record("http://example.org/news/late", "04-02", "<p>Too late"),
    record("https://blog.example.org/x/copy", "03-15", ARTICLE, more="X-Own: 1\r\n"),
    record("http://notexample.org/fees.pdf", "03-15", pdf("No hidden fees"), mime="application/pdf"),
    record("http://notexample.org/broken.pdf", "03-15", "%PDF-1.4", mime="application/pdf"),
    record("http://notexample.org/logo.png", "03-15", b"\x89PNG", mime="image/png"),
]


@pytest.fixture(scope="session")
def _imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("research")
    (folder / "crawl.warc").write_bytes(b"".join(RECORDS))
    Archive(folder / "archive").import_files(folder / "crawl.warc")
    return folder / "archive"


@pytest.fixture
def archive(_imported, tmp_path):
    return Archive(shutil.copytree(_imported, tmp_path / "archive"))
