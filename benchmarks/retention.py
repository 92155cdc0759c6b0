"""Time and peak memory of a prune, at one size and at ten times that. Half of the pages change in each harvest."""

import argparse
import sys
import tempfile
from contextlib import closing
from datetime import datetime
from io import BytesIO
from pathlib import Path

from benchmarks.measure import HARVESTER, measure
from harvester import Archive
from harvester.archive.commit import commit_finished
from harvester.archive.index import open_index
from harvester.archive.layout import Layout
from harvester.archive.lock import writer_lock
from harvester.archive.manifest import read_head
from harvester.archive.records import Entry
from harvester.archive.run import RunWriter
from harvester.archive.warc_writing import sha1_digest
from harvester.http.exchange import Exchange
from harvester.http.head import parse_head

_HARVESTS = 5


def body_of(page: int, night: int) -> bytes:
    return b"<title>Page %d</title><p>Night %d.</p>" % (page, night) + b"<p>%d</p>" % page * 200


def store(run: RunWriter, url: str, body: bytes, time: datetime) -> None:
    head = parse_head(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n" % len(body))
    exchange = Exchange(url, time, None, b"GET / HTTP/1.1\r\n\r\n", head, BytesIO(body), len(body))
    digests, payload = exchange.digests(len(body)), sha1_digest([body])
    written = run.warcs.append(run.warcs.pack(exchange, payload, None, not_found=False))
    facts = written.record, digests.size, digests.sha256, digests.xxh3, payload
    run.log_entry(Entry(run.next_entry_number(), url, time, "modified", 200, *facts, mime="text/html"), written, None)
    run.checkpoint()


def make(layout: Layout, pages: int) -> None:
    """Written as a harvest writes, without a site: crawling would take far longer than what is measured."""
    with writer_lock(layout):
        for night in range(_HARVESTS):
            run = RunWriter(layout, read_head(layout), "crawl", {}, {})
            for page in range(0, pages, 2 if night else 1):
                store(run, f"https://example.org/{page}", body_of(page, night), run.clock.now())
            run.end("complete", {}, [])
            manifest, places = commit_finished(layout, run.folder)
            with closing(open_index(layout, hints={manifest.number: places})):
                pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=20_000)
    options = parser.parse_args()
    for pages in (options.pages, options.pages * 10):
        with tempfile.TemporaryDirectory() as name:
            make(Layout(path := Path(name, "archive")), pages)
            took = measure((*HARVESTER, "prune", "--keep-last", 2, "--yes"), Path(name))
            archive = Archive(path)
            run, kept = archive.runs()[-1], archive.cat("https://example.org/0", f"r{_HARVESTS - 1}")
            if took.status or run.pruned != (pages + 1) // 2 * (_HARVESTS - 2) or kept != body_of(0, _HARVESTS - 2):
                sys.exit("the prune failed, or removed the wrong versions")
            costs = f"{took.seconds:.1f} s ({took.cpu_seconds:.1f} s of CPU), {took.megabytes:.0f} MB"
            print(f"{pages:>9,} pages, {run.pruned:>9,} versions pruned: {costs}", flush=True)


if __name__ == "__main__":
    main()
