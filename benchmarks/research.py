"""ArchiveSpark's five scenarios beside a plain warcio scan that gives the same rows, and a phrase search."""

import argparse
import gzip
import os
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from lxml import etree
from warcio.archiveiterator import ArchiveIterator

from harvester import Archive
from harvester.research import Corpus, from_warcs, scripts, title, write_index

_FILES = 10
_ONE_URL = "http://www.site3.example/page/3"
_MONTH = datetime(2025, 4, 1, tzinfo=UTC), datetime(2025, 5, 1, tzinfo=UTC)

Rows = list[tuple[str, Any]]


def write_collection(folder: Path, records: int) -> None:
    """Ten domains over ten months. Pages of 12 kB, no two alike; a third have scripts, and a seventh redirect."""
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(2, 9))) for _ in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    sentences = [" ".join(rng.choices(words, weights, k=12)) for _ in range(20_000)]
    parts = [
        f'<div class="part"><p>{a}. <a href="/page/{n}">{b}</a>, <em>{c}</em>.</p></div>\n'
        for n in range(20_000)
        for a, b, c in [rng.sample(sentences, 3)]
    ]
    for month in range(_FILES):
        with (folder / f"crawl-{month}.warc.gz").open("wb") as file:
            for number in range(records // _FILES):
                url = f"http://www.site{number % 10}.example/page/{number}"
                script = f'<script src="/js/{number % 50}.js"></script>' * (number % 3 == 0)
                page = f"<!doctype html><html><head><title>Page {number} in {month}</title>{script}</head><body><main>"
                body = f"{page}{''.join(rng.sample(parts, 42))}</main></body></html>"
                status = f"302 Found\r\nLocation: /page/{month}" if number % 7 == 6 else "200 OK"
                response = f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n{body}"
                request = f"GET /page/{number} HTTP/1.1\r\nHost: {urlsplit(url).netloc}\r\n\r\n"
                for kind, block in (("response", response), ("request", request)):
                    head = (
                        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:x:{kind}-{month}-{number}>\r\n"
                        f"WARC-Target-URI: {url}\r\nWARC-Date: 2025-{month + 1:02}-15T00:00:00Z\r\n"
                        f"Content-Type: application/http; msgtype={kind}\r\nContent-Length: {len(block)}\r\n\r\n"
                    )
                    file.write(gzip.compress(f"{head}{block}\r\n\r\n".encode(), 3))


def scan(folder: Path, wanted: Callable[[str, str, str], bool], *, for_scripts: bool) -> Iterator[tuple[str, Any]]:
    """What a researcher writes without us: every record is read, and only the wanted ones are parsed."""
    for path in sorted(folder.glob("*.warc.gz")):
        with path.open("rb") as file:
            for record in ArchiveIterator(file):
                url, date = record.rec_headers["WARC-Target-URI"], record.rec_headers["WARC-Date"]
                if record.rec_type == "response" and wanted(url, date, record.http_headers.get_statuscode()):
                    root = etree.HTML(record.content_stream().read())
                    if not for_scripts:
                        yield url, root.findtext(".//title")
                    elif found := [{"src": urljoin(url, tag.get("src")), "code": None} for tag in root.iter("script")]:
                        yield url, found


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def scenarios(corpus: Corpus) -> dict[str, tuple[Corpus, Callable[[str, str, str], bool]]]:
    ever = corpus.between()
    domain = ever.select(domain="site3.example")
    return {
        "one URL": (ever.select(url=_ONE_URL), lambda url, date, status: url == _ONE_URL),
        "one domain": (domain, lambda url, date, status: ".site3.example/" in url),
        "one month": (corpus.between(*_MONTH, changes_only=True), lambda url, date, status: date.startswith("2025-04")),
        "one domain's 200s": (
            domain.select(status=200),
            lambda url, date, status: ".site3.example/" in url and status == "200",
        ),
        "pages with scripts": (ever, lambda url, date, status: True),
    }


def compare(folder: Path) -> None:
    sources = {"archive": Archive(folder / "archive").corpus(), "in place": from_warcs(folder / "crawl")}
    print(f"opening the archive's index, once: {timed(sources['archive'].select(url=_ONE_URL).count)[1]:.1f} s")
    print(f"sorting the CDXJ, once: {timed(sources['in place'].select(url=_ONE_URL).count)[1]:.1f} s")
    for name, (_, wanted) in scenarios(sources["archive"]).items():
        for_scripts = name == "pages with scripts"
        truth, plain = timed(lambda: list(scan(folder / "crawl", wanted, for_scripts=for_scripts)))  # noqa: B023
        print(f"{name}: {len(truth):,} rows, scanned in {plain:.1f} s")
        for source, corpus in sources.items():
            for cache in [
                *folder.glob("archive/cache/*/enrichments.sqlite"),
                *folder.glob("cache/*/*/enrichments.sqlite"),
            ]:
                cache.unlink()
            chosen = scenarios(corpus)[name][0]
            plan = chosen.where(scripts) if for_scripts else chosen.enrich(title)
            seconds = []
            for _ in range(2):
                rows, taken = timed(lambda: [(row.url, row[scripts if for_scripts else title]) for row in plan])  # noqa: B023
                if sorted(map(repr, rows)) != sorted(map(repr, truth)):
                    sys.exit(f"{source} gives other rows")
                seconds.append(taken)
            first, again = seconds
            gain = f"{first:8.3f} s, {plain / first:8.1f} times the scan's speed"
            print(f"  {source:<9}{gain}; again {again:.3f} s, {first / again:.1f} times that")


def search(folder: Path) -> None:
    archive = Archive(folder / "archive")
    shutil.rmtree(folder / "archive/cache/research-r000000", ignore_errors=True)
    print(f"building the text index: {timed(lambda: archive.search('nowhere at all'))[1]:.0f} s")
    sentence = etree.HTML(archive.cat(_ONE_URL)).findtext(".//em")
    for phrase in ("nowhere at all", "Page 3 in 4", sentence):
        found, seconds = timed(partial(archive.search, phrase))
        print(f"search for {len(phrase.split())} words: {len(found):,} periods in {seconds * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=200_000)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the collection for the next time")
    parser.add_argument("--only", choices=["prepare", "compare", "search"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = options.keep or Path(name)
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        if not (folder / "archive").exists():
            (folder / "crawl").mkdir(parents=True)
            write_collection(folder / "crawl", options.records)
            print(f"writing the CDXJ: {timed(lambda: write_index(folder / 'crawl'))[1]:.0f} s")
            Archive(folder / "archive").import_files(*sorted(folder.glob("crawl/*.gz")))
        for step in (compare, search):
            if options.only in (None, step.__name__):
                step(folder)


if __name__ == "__main__":
    main()
