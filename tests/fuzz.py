"""Runs our own parsers under atheris: `python -m tests.fuzz [SECONDS] [NAME...]`.

A parser may refuse its input with its own error. Anything else that it raises is a finding.
"""

import gzip
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["harvester", "sitemaps", "spiders"]):
    import sitemaps
    from harvester import Archive
    from harvester.archive.journal_reading import read_journal
    from harvester.archive.warc_reading import salvage
    from harvester.changes import impostors, traps
    from harvester.changes.compare import validators
    from harvester.changes.noise.learning import learn, suggest
    from harvester.changes.noise.rules import Noise
    from harvester.changes.versions import Version, extent
    from harvester.config.secrets import read_cookies
    from harvester.content.links import links_of
    from harvester.content.text import decode_text
    from harvester.errors import HarvesterError, NotHeldError
    from harvester.exchange.containers import NoRecordError, records_in
    from harvester.exchange.foreign import exchange_of, head_of
    from harvester.exchange.holes import hole_in
    from harvester.exchange.revisits import Revisit
    from harvester.exchange.segments import Segments, is_segment
    from harvester.http.codings import decode
    from harvester.http.head import MessageError, head_length, parse_head
    from harvester.research.cdx_reading import read_lines
    from harvester.research.coverage import has_capture_after
    from harvester.research.foreign_records import foreign_response
    from harvester.snapshot.names import assign
    from harvester.snapshot.rewrite import rewrite
    from harvester.times import BEGINNING, EPOCH, parse_time
    from harvester.urls import normalise, parse_url
    from spiders.fetch.pace import retry_after
    from spiders.fetch.robots import parse_rules, rule_lines

from tests.support import warcs

HOME = "https://a.test/"
HTML = parse_head(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
PAGE = (
    b'<meta charset=latin1><base href=/a/><meta http-equiv=refresh content="0;url=x">'
    b'<style>@import "a";p{b:url(\\41)}</style>'
    b'<nav><a href="?a&amp;b#c">&#64;</a></nav><main><h1>T</h1>'
    b'<img srcset="a 1x,b" style="x:url(y)"><script>n=1</script></main>'
)
SCRATCH = Path(tempfile.gettempdir())


def sitemap(data):
    with suppress(sitemaps.SitemapError):
        [str(entry.lastmod) + str(entry.lastmod and entry.lastmod.end) for entry in sitemaps.read([data], HOME)]


def response(data):
    with suppress(MessageError):
        if length := head_length(data):
            head = parse_head(data[:length])
            validators(head), retry_after(head), head.reading, head.location
            links_of(HOME, head, b"".join(decode(head, [data[length:]])))


def page(data):
    links_of(HOME, HTML, data)
    links_of(HOME, parse_head(b"HTTP/1.1 200 OK\r\nContent-Type: text/xml\r\n\r\n"), data)
    for syntax in ("html", "css", "script", "import map", "manifest", "feed", "hls", "dash"):
        rewrite(HOME, decode_text(data, None), syntax, lambda url, use: url)
    versions = [Version(HOME, HTML, data.replace(b"1", digit), Noise()) for digit in (b"1", b"2", b"3")]
    extent(*versions[:2]), impostors.signature_of(versions[0]), traps.wording(data)
    learn([each.quiet.text for each in versions]), suggest([each.quiet.text for each in versions])


def url(data):
    if found := normalise(HOME + data.decode(errors="replace")):
        assign([(found, "text/html"), (found + "/x", None)], HOME), impostors.probe_for(found, "/", "x")
        traps.family(found, False), traps.without_sessions(found, ["/", "a"]), traps.overgrown(found, 2, 9)


def typed(data):
    for parse in (parse_time, parse_url, lambda text: read_cookies(text, "file", "a.test")):
        with suppress(HarvesterError):
            parse(data.decode(errors="replace"))


def robots(data):
    rules = parse_rules(rule_lines(iter([data])))
    rules.refusal(HOME + "a?b"), rules.crawl_delay, rules.sitemaps(HOME)


def stored(data):
    (SCRATCH / "journal").write_bytes(data)
    read_journal(SCRATCH)
    (SCRATCH / "a.warc.gz").write_bytes(gzip.compress(data, 1) + data)
    list(salvage(SCRATCH / "a.warc.gz"))


def container(data):
    """Every record that is found must also be readable in place, or be refused."""
    (path := SCRATCH / "a.warc").write_bytes(data)
    offsets = {0}
    with suppress(NoRecordError):
        offsets |= {record.offset for record in records_in(path, SCRATCH, lambda problem: None)}
    for offset in sorted(offsets)[:10]:
        has_capture_after(path, offset)
        with suppress(HarvesterError, MessageError):
            list(foreign_response(path, offset, None)[1])


def arc(data):
    container(data)


def gzipped(data):
    container(data)


def zstandard(data):
    container(data)


def wacz(data):
    container(data)
    container(warcs.zipped({"a.wacz": data}))


def framed(data):
    """Gives each record its true length, since hardly any mutation would get past a wrong one."""
    parts = (each.partition(b"\r\n\r\n") for each in data.split(b"WARC/1.0\r\n")[1:])
    blocks = ((fields, block.removesuffix(b"\r\n\r\n")) for fields, _, block in parts)
    return b"".join(b"WARC/1.0\r\n%b\r\nContent-Length: %d\r\n\r\n%b\r\n\r\n" % (a, len(b), b) for a, b in blocks)


def capture(data):
    """The steps of an import that need no archive, and so are many times as fast."""
    (path := SCRATCH / "a.warc").write_bytes(framed(data))
    with suppress(NoRecordError), closing(Segments(SCRATCH)) as segments:
        for record in records_in(path, SCRATCH, lambda problem: None):
            revisit = Revisit.of(record, HOME, EPOCH, head_of(record))
            revisit.lacks_body, revisit.for_the_log(), hole_in(record)
            with suppress(MessageError):
                whole = segments.joined(segments.add(record)) if is_segment(record) else record
                exchange_of(whole, HOME, EPOCH, b"", 1 << 20)


def imported(data):
    """Whatever an import takes must verify, and come out again."""
    shutil.rmtree(root := SCRATCH / "archive", ignore_errors=True)
    (path := SCRATCH / "a.warc").write_bytes(framed(data))
    if (archive := Archive(root, warn=lambda message: None)).import_files(path).runs:
        assert archive.verify().damage == []
        list(archive.changes())
        with suppress(NotHeldError):
            assert not archive.export(SCRATCH / "out.wacz", start=BEGINNING, overwrite=True).damaged


def index(data):
    (path := SCRATCH / "a.cdx").write_bytes(data)
    with suppress(HarvesterError):
        list(read_lines(path, lambda problem: None))


RECORDS = [
    warcs.record(1, b"GET / HTTP/1.1\r\n\r\n", "request"),
    warcs.record(1, warcs.http(b"1\r\na\r\n0\r\n\r\n", "200 OK", "Transfer-Encoding: chunked")),
    warcs.record(2, warcs.http(b"ab", "206 Partial", "Content-Range: bytes 0-1/2"), Harvester_Confirmed=warcs.date(9)),
    warcs.record(3, warcs.http(b"", "301 Moved", "Location: /a"), Harvester_Since=warcs.date(2)),
    warcs.record(4, warcs.http(b""), "revisit", Refers_To_Date=warcs.date(1)),
    warcs.record(5, b"a", "resource", warcs.URL + "a", Harvester_Moved_From=warcs.URL),
    warcs.hole(6, 7),
    *warcs.segments(8, b"abc", 2),
]
TARGETS = {
    container: b"".join(RECORDS),
    arc: b"filedesc://a 0.0.0.0 20200101000000 a/b 2\n1\n\n"
    b"http://a/ 1.2.3.4 20200101000000 a/b 17\nHTTP/1.0 200\r\n\r\na\n",
    gzipped: b"".join(gzip.compress(each, 0) for each in RECORDS[:3]),
    zstandard: b"".join(warcs.zstd_warc(RECORDS[:3], "plain")),
    wacz: warcs.zipped({"a.wacz": warcs.zipped({"a.warc.gz": gzip.compress(RECORDS[1])}), "b.warc": RECORDS[2]}),
    capture: b"".join(RECORDS),
    imported: b"".join(RECORDS),
    index: b' CDX a b m s V g\nhttp://a/ 20200101 a/b 200 0 a\na)/ 2020 {"url":"http://a/","offset":"1","filename":"a"}',
    sitemap: (
        b"<?xml encoding='utf-8'?><urlset><url><loc><![CDATA[/a]]>&b;</loc>"
        b"<lastmod>2026-01-02T03:04:05.6+01:00</lastmod></url></urlset>"
    ),
    response: (
        b"HTTP/1.1 503 X\r\nContent-Type: text/html; charset=utf-8\r\nTransfer-Encoding: chunked\r\n"
        b"Retry-After: Mon, 01 Jun 2026 12:00:00 GMT\r\n\r\n1\r\na\r\n0\r\n\r\n"
    ),
    page: PAGE,
    url: b"a/a/%2e%2E/con.txt;jsessionid=1?a=0123456789abcdef",
    typed: b"2026-03-04T10:20:30.5+02:00\n.a.test\tTRUE\t/\tFALSE\t0\ta\tb",
    robots: b"User-agent: *\nDisallow: /*a$\nCrawl-delay: 1\nRequest-rate: 1/5s 0600-0845\nSitemap: /s",
    stored: b"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: http://a/\r\nContent-Length: 2\r\n\r\nab\r\n\r\n",
}


def main():
    global SCRATCH
    seconds, *names = sys.argv[1:] or ["60"]
    if len(names) != 1:
        names = names or [target.__name__ for target in TARGETS]
        sys.exit(max(subprocess.call([sys.executable, "-m", "tests.fuzz", seconds, name]) for name in names))
    target, SCRATCH = next(each for each in TARGETS if each.__name__ == names[0]), Path(tempfile.mkdtemp())
    (SCRATCH / "corpus").mkdir()
    (SCRATCH / "corpus/seed").write_bytes(TARGETS[target])
    flags = [f"-max_total_time={seconds}", "-timeout=10", f"-artifact_prefix={SCRATCH}/"]
    atheris.Setup([sys.argv[0], *flags, str(SCRATCH / "corpus")], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
