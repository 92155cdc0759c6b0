import gzip
import random
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemaps import DamagedSitemapError, NotASitemapError, SitemapError, parse_lastmod, read

NS = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
TWO = f"<urlset {NS}><url><loc>https://a.test/1</loc></url><url><loc>https://a.test/é</loc></url></urlset>"
BOTH = ["https://a.test/1", "https://a.test/é"]


def urls(document, piece=None, **options):
    data = document.encode() if isinstance(document, str) else document
    chunks = [data[at : at + piece] for at in range(0, len(data), piece)] if piece else [data]
    return [entry.url for entry in read(chunks, "https://a.test/maps/sitemap.xml", **options)]


@pytest.mark.parametrize("piece", [None, 1, 7])
@pytest.mark.parametrize(
    "document",
    [
        TWO,
        "\ufeff\n\n  <?xml version='1.0'?><!-- <html> -- -->" + TWO,
        "<br /><b>Warning</b>: headers already sent<br />" + TWO,
        TWO + "\n<!-- cached -->\nserved in 3 ms",
        TWO.replace(NS, ""),
        TWO.replace(NS, 'xmlns="http://www.google.com/schemas/sitemap/0.84"'),
        TWO.replace("<loc>", "<loc>\r\n  <![CDATA[").replace("</loc>", "]]>\t</loc>"),
        TWO.replace("</url>", "<image:image><image:loc>https://a.test/i.png</image:loc></image:image></url>"),
        TWO.replace("<url>", '<url><i:loc xmlns:i="urn:image">https://a.test/i.png</i:loc>'),
        TWO.replace("é", "&eacute;"),
        TWO.replace("https://a.test/1", "/1"),
        TWO.replace("<", "<s:").replace("<s:/", "</s:").replace("xmlns", "xmlns:s"),
        TWO.encode("utf-16"),
        TWO.encode("utf-16-le"),
        TWO.encode("cp1252"),
        b"<?xml version='1.0' encoding='utf-16'?>" + TWO.encode(),
        gzip.compress(TWO.encode()),
        b"<?xml version='1.0' encoding='idna'?>" + TWO.encode(),
        TWO.replace("<url>", "").replace("</url>", ""),
        "https://a.test/1\t2026-01-01 https://a.test/é",
        gzip.compress(gzip.compress(TWO.encode())),
        "\ufeffhttps://a.test/1\r\n\r\n# note\r  https://a.test/é ",
        (
            "<rss><channel><link>https://a.test/</link><item><link>https://a.test/1</link></item>"
            "<item><guid>https://a.test/é</guid></item></channel></rss>"
        ),
        (
            '<feed xmlns="http://www.w3.org/2005/Atom"><link href="/"/><entry><link rel="edit" href="/e"/>'
            '<link href="/1"/></entry><entry><link rel="alternate" href="https://a.test/é"/></entry></feed>'
        ),
    ],
)
def test_forms_read_alike(document, piece):
    assert urls(document, piece) == BOTH


@pytest.mark.parametrize("piece", [None, 1, 3])
def test_bare_ampersands_stay_literal(piece):
    document = "<urlset><url><loc>https://a.test/?a=1&copy=2&amp;b<![CDATA[&amp;]]></loc></url></urlset>"
    assert urls(document, piece) == ["https://a.test/?a=1&copy=2&b&amp;"]


def test_index_entries_are_sitemaps_and_keep_their_dates():
    index = b"<sitemapindex><sitemap><loc>a.xml</loc><lastmod>2026-03</lastmod></sitemap></sitemapindex>"
    [entry] = read([index], "https://a.test/maps/")
    assert (entry.url, entry.kind, str(entry.lastmod)) == ("https://a.test/maps/a.xml", "sitemap", "2026-03")


@pytest.mark.parametrize("whole", [TWO.encode(), gzip.compress(TWO.encode())])
def test_a_file_cut_anywhere_is_reported_and_yields_no_wrong_url(whole):
    for length in range(len(whole)):
        found = []
        with pytest.raises(SitemapError):
            found.extend(entry.url for entry in read([whole[:length]]))
        assert found == BOTH[: len(found)]


@pytest.mark.parametrize(
    "document",
    [
        TWO.replace("</loc>", "", 1),
        TWO + TWO,
        TWO.replace("</url><url>", ""),
        TWO.replace("loc>", "location>"),
        "https://a.test/1\nFatal error",
    ],
)
def test_damage_that_may_hide_entries_is_reported(document):
    with pytest.raises(DamagedSitemapError):
        urls(document)


@pytest.mark.parametrize(
    "document", ["", " \n", "<!doctype html><p>Oops <urlset>", "Not found", "<svg/>", b"\x89PNG\0\1"]
)
def test_other_documents_are_no_sitemaps(document):
    with pytest.raises(NotASitemapError):
        urls(document)


def test_entities_are_never_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    document = f'<!DOCTYPE urlset [<!ENTITY x SYSTEM "{secret.as_uri()}">]><urlset><url><loc>/&x;</loc></url></urlset>'
    assert urls(document) == ["https://a.test/&x;"]


def test_inflation_is_bounded():
    with pytest.raises(DamagedSitemapError, match="larger than the limit"):
        urls(gzip.compress(b"<urlset>" + b" " * 5_000_000), max_bytes=100_000)


def test_entries_come_before_the_input_ends():
    def endless():
        yield b"<urlset>"
        while True:
            yield b"<url><loc>https://a.test/</loc></url>"

    assert next(read(endless())).url == "https://a.test/"


@pytest.mark.parametrize(
    ("text", "start", "precision"),
    [
        ("2026", "2026-01-01T00:00", "year"),
        (" 2026-03-04 ", "2026-03-04T00:00", "day"),
        ("2026-03-04T10:30+02:00", "2026-03-04T08:30", "minute"),
        ("2026-03-04 10:30:05.5-0100", "2026-03-04T11:30:05.5", "second"),
        ("Wed, 04 Mar 26 10:30:05 EST", "2026-03-04T15:30:05", "second"),
    ],
)
def test_lastmod_keeps_its_precision(text, start, precision):
    lastmod = parse_lastmod(text)
    assert (lastmod.start, lastmod.precision) == (datetime.fromisoformat(start + "Z"), precision)
    assert parse_lastmod(str(lastmod)) == lastmod


@pytest.mark.parametrize(
    "text", ["", "0000-00-00", "2026-02-30", "yesterday", "04 Mar 2026 10:30", "9999-12-31T23:59-12"]
)
def test_bad_dates_are_no_hint(text):
    assert parse_lastmod(text) is None


def test_a_bare_date_ends_in_the_last_time_zone():
    assert parse_lastmod("2026-03-04").end == datetime(2026, 3, 5, 12, tzinfo=UTC)


PARTS = [
    "<urlset>",
    "</urlset>",
    "<url>",
    "</url>",
    "<loc>",
    "</loc>",
    "<![CDATA[",
    "]]>",
    "<!--",
    "-->",
    "&",
    "&#",
    ";",
    "x",
]


@given(st.lists(st.sampled_from(PARTS) | st.text(max_size=3), max_size=20), st.integers(1, 9))
def test_any_input_gives_entries_or_a_sitemap_error_however_it_is_split(parts, piece):
    def outcome(size):
        try:
            return urls("<urlset>" + "".join(parts), size)
        except SitemapError:
            return None

    assert outcome(piece) == outcome(None)


PLAIN = [
    "<url><loc>https://a.test/1</loc></url>",
    "\r\n <url>\n<loc>\n https://a.test/é?a&amp;amp;b\xa0\n</loc><lastmod> 2026-03-04 </lastmod></url>",
    "<url><loc>http://a.test/</loc><priority>0.5</priority><lastmod>2026</lastmod><changefreq>daily</changefreq></url>",
]
ODDITIES = [*PARTS, "\0", "\r", "\n", ">", "</lastmod>", "<lastmod>2020</lastmod>", "<loc>https://a.test/2</loc>"]


def test_plain_entries_are_read_as_the_parser_reads_them():
    def outcome(document, size):
        data, entries = document.encode(), []
        try:
            entries.extend(read(data[at : at + size] for at in range(0, len(data), size)))
        except SitemapError as error:
            return str(error)
        return entries

    rng = random.Random(1)
    for _ in range(1000):
        text, size = "".join(rng.choices(PLAIN, k=8)) + "</urlset>", rng.choice((7, 100, 10_000))
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(ODDITIES) + text[at:]
        # Single quotes leave the whole document to the parser.
        assert outcome(f'<urlset a="">{text}', size) == outcome(f"<urlset a=''>{text}", size), text
