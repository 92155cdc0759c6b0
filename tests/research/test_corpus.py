import base64
import csv
import gzip
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import duckdb
import pytest

from harvester import Archive, UsageError
from harvester.research import Enrichment, from_warcs, links, text, title, write_index
from tests.research.conftest import RECORDS, record
from tests.support.driver import CHECKOUT, command, everything_in, program

EVERYTHING = ("text,title,content,links,scripts,metadata,jsonld,language,headers", "--css", "price=.price")


@pytest.fixture(params=["archive", "warc", "warc.gz"])
def corpus(request, archive, tmp_path):
    if request.param == "archive":
        return archive.corpus()
    path = tmp_path / f"crawl.{request.param}"
    path.write_bytes(b"".join(map(gzip.compress if request.param == "warc.gz" else bytes, RECORDS)))
    assert write_index(path).captures == len(RECORDS)
    return from_warcs(path)


def names(corpus):
    return [f"{row.url.rpartition('/')[2]} {row.captured:%m-%d}" for row in corpus]


def test_selection(corpus):
    news = corpus.select(url="/news/*")
    assert names(news) == ["a 03-20", "de 03-05", "late 04-02"]
    assert names(news.at("2026-02-10")) == ["a 02-01", "gone 01-05"]
    assert names(news.between("2026-03-01", "2026-03-31")) == ["a 02-01", "a 03-20", "de 03-05"]
    assert names(news.between("2026-03-01", "2026-03-31", changes_only=True)) == ["a 03-20", "de 03-05"]
    assert names(news.between().select(status=404)) == ["gone 02-20"]
    assert names(corpus.select(url="http://EXAMPLE.org")) == [" 02-01"]
    assert names(corpus.select(url=["http://example.org/news/l*", "http://example.org/*te"])) == ["late 04-02"]
    assert corpus.select(domain="example.org").count() == 5
    assert names(corpus.select(domain="example.org").select(url="https://*")) == ["copy 03-15"]
    assert names(corpus.select(mime=["image/*", "text/css"])) == ["logo.png 03-15"]


def test_enrichments(corpus):
    every = corpus.at("2026-03-16").enrich(*EVERYTHING[0].split(","))
    rows = {row.url.rpartition("/")[2]: row for row in every}
    article = rows["a"]
    assert article[text].splitlines()[:2] == ["Privacy", "We never sell"]
    assert "Menu item" not in article[text]
    assert (article[title], article["language"], article.error) == ("Bread & more", "en", None)
    assert article["metadata"] == {"author": ["The bakery"], "article:tag": ["a", "b"]}
    assert article["jsonld"] == [{"@type": "NewsArticle"}, "{oops"]
    assert article["scripts"] == [
        {"src": "http://example.org/news/app.js", "code": None},
        {"src": None, "code": "go()"},
    ]
    assert article[links] == ["http://example.org/", "http://example.org/news/more"]
    assert (rows["copy"][links][1], rows["copy"]["headers"]["x-own"]) == ("https://blog.example.org/x/more", "1")
    assert (rows["de"][title], rows["de"]["language"]) == ("Größe", "de")
    assert (rows["fees.pdf"][text], rows["logo.png"][text], rows["logo.png"].error) == ("No hidden fees", None, None)
    assert rows["broken.pdf"].error.startswith("text: the PDF cannot be read")
    assert [row.to_dict() for row in every] == [row.to_dict() for row in rows.values()]


def test_a_body_is_parsed_once_and_only_if_it_is_needed(corpus):
    calls = []

    def spy(document):
        calls.append(document.body[:9])
        return len(document.body)

    pages = corpus.between().select(mime="text/html").using(workers=1)
    promising = pages.where(text, lambda found: "never sell" in found)
    for _ in range(2):
        assert names(promising.enrich(Enrichment("size", spy, version=1))) == ["a 02-01", "copy 03-15"]
    assert calls == [b"<!doctype"]
    list(promising.enrich(Enrichment("size", spy, version=2)))
    list(promising.enrich(spy))
    assert len(calls) == 4
    [row, *_] = pages.enrich(Enrichment("host", lambda document: document.url, version=1))
    assert 'needs uses=["url"]' in row.error


def test_no_warc_is_read_for_a_selection_or_a_cached_result(archive):
    titled = archive.corpus().enrich(title).select(mime="text/html")
    before = [row.to_dict() for row in titled]
    shutil.rmtree(archive.path / "warcs")
    assert [row.to_dict() for row in titled] == before
    assert all("is missing" in row.error for row in titled.using(cache=False).filter(lambda row: False))
    assert titled.using(cache=False).count() == len(before)


def test_each_row_leads_to_its_capture_by_all_three_keys(archive):
    for row in archive.corpus().between():
        keys = (row.warc, f"sha256:{row.sha256}", row.digest)
        assert {archive.cat(key) for key in keys} == {archive.cat(row.url, row.captured)}


def test_many_processes_give_the_rows_of_one(archive, monkeypatch):
    monkeypatch.setattr("harvester.research.engines._ALONE_SECONDS", 0)
    monkeypatch.setattr("harvester.research.engines.Local.batch", 2)
    plan = archive.corpus().between().enrich(text, links, Enrichment("pid", lambda document: os.getpid()))
    many, one = ([row.to_dict() for row in plan.using(workers=count, cache=False)] for count in (2, 1))
    assert os.getpid() not in {row.pop("pid") for row in many}
    assert {row.pop("pid") for row in one} == {os.getpid()}
    assert many == one


def test_spark_gives_the_same_rows(archive, monkeypatch):
    program("java", "default-jre-headless")
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")  # Too short a job to optimise.
    line = ["extract", "-a", archive.path, "--to", "latest", "--no-cache", "--enrich", *EVERYTHING]
    spark = subprocess.run([sys.executable, "-m", "harvester", *line, "--engine", "spark"], capture_output=True)
    assert (spark.returncode, spark.stdout) == (3, command(*line).bytes), spark.stderr


def test_the_three_formats_agree(archive, tmp_path):
    for form in ("jsonl", "csv", "parquet"):
        flags = (
            "--at",
            "2026-03-16",
            "--enrich",
            *EVERYTHING,
            "--xpath",
            "n=count(//a)",
            "-o",
            tmp_path / f"out.{form}",
        )
        result = command("extract", "-a", archive.path, *flags)
        assert (result.status, "broken.pdf" in result.err, "Wrote 7 rows" in result.out) == (3, True, True)
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert (rows[1]["price"], rows[1]["n"]) == (["=3.20 EUR"], ["2"])
    table = list(csv.DictReader((tmp_path / "out.csv").open(encoding="utf-8-sig", newline="")))
    assert [(each["url"], each["text"]) for each in table] == [(row["url"], row["text"] or "") for row in rows]
    typed = ("url", "status", "text", "links", "scripts", "metadata", "price", "error")
    found = duckdb.sql(f"SELECT {', '.join(typed)} FROM '{tmp_path}/out.parquet'").fetchall()
    assert found == [tuple(row[name] for name in typed) for row in rows]
    corpus = archive.corpus().enrich(title)
    assert duckdb.sql("SELECT count(title) FROM corpus").fetchall() == [(corpus.to_pandas().title.count(),)] == [(2,)]


def test_csv_holds_no_formula_and_parquet_no_cut_number(archive, tmp_path):
    def half(document) -> int:
        return 1.5

    plan = archive.corpus().select(url="http://example.org/").enrich(half, Enrichment("evil", lambda document: "=1+1"))
    plan.write(tmp_path / "a.csv")
    assert ",'=1+1," in (tmp_path / "a.csv").read_text()
    assert plan.write(tmp_path / "a.parquet").errors == 1


def test_restriction_and_erasure_reach_the_rows_and_the_caches(archive):
    german = "http://example.org/news/de"
    plan = archive.corpus().between().enrich(text)
    assert (plan.select(url=german).count(), len(archive.search("schmeckt allen"))) == (1, 1)
    order, _ = archive.restrict(german, "a complaint")
    assert (plan.select(url=german).count(), len(archive.search("schmeckt allen"))) == (0, 0)
    archive.lift(order.id)
    assert (len(archive.search("schmeckt allen")), "schmeckt" in everything_in(archive.path / "cache")) == (1, True)
    archive.erase(german, "a court order", confirm=lambda reach: True)
    assert "schmeckt" not in everything_in(archive.path)
    assert (german in [row.url for row in plan], len(archive.search("schmeckt allen"))) == (False, 0)


def test_a_spoilt_cache_is_replaced(archive):
    before = ([row.to_dict() for row in archive.corpus().enrich(title)], archive.search("never sell").periods)
    for path in archive.path.glob("cache/research-*/*"):
        path.write_bytes(b"rubbish" * 1000)
    assert ([row.to_dict() for row in archive.corpus().enrich(title)], archive.search("never sell").periods) == before


def test_wgets_files_with_its_own_cdx_and_revisits(site, tmp_path):
    site.update({"/": '<title>Home</title><a href="/a">A</a>', "/a": "<title>A</title>"})
    for name, more in (("one", []), ("two", ["--warc-dedup=one.cdx"])):
        line = [program("wget"), "-q", "-r", "--no-proxy", "--delete-after", "--warc-cdx", f"--warc-file={name}", *more]
        subprocess.run([*line, site.home], cwd=tmp_path, check=True)
    assert [row[title] for row in from_warcs(tmp_path / "one.warc.gz").enrich(title)] == ["Home", "A"]
    write_index(tmp_path, out=tmp_path / "all.cdxj")
    assert "warc/revisit" in (tmp_path / "all.cdxj").read_text()
    rows = list(from_warcs(indexes=tmp_path / "all.cdxj").enrich(title))
    assert [(row[title], row.mime, row.error) for row in rows] == [
        ("Home", "text/html", None),
        ("A", "text/html", None),
    ]


def test_wgets_own_cdx_hides_a_revert_and_that_is_said(site, tmp_path):
    for number, words in enumerate("ABA"):
        site.update({"/": f'<title>{words}</title><a href="/a">A</a>', "/a": f"<title>{number}</title>"})
        line = [program("wget"), "-q", "-r", "--no-proxy", "--delete-after", "--warc-cdx", f"--warc-file={number}"]
        subprocess.run([*line, *["--warc-dedup=0.cdx"] * (number == 2), site.home], cwd=tmp_path, check=True)
    result = command("extract", tmp_path)
    assert (result.status, "lacks the revisits of 2.warc.gz" in result.err) == (3, True)
    write_index(tmp_path)
    result = command("extract", tmp_path, "--enrich", "title")
    assert (result.status, [row["title"] for row in result.rows]) == (0, ["A", "2"])


def test_files_in_place_give_the_versions_of_their_import(tmp_path):
    def capture(name, day, words, fraction="", kind="response", **options):
        body = f"<title>{words}</title>".encode()
        made = record(f"http://example.org/{name}", day, body * (kind == "response"), **options)
        digest = hashlib.sha256(body).digest()
        spelled = f"sha256:{digest.hex()}" if kind == "response" else f"SHA-256:{base64.b32encode(digest).decode()}"
        fields = f"{kind}\r\nWARC-Payload-Digest: {spelled}"
        return made.replace(b"response", fields.encode()).replace(b":00Z", f":00{fraction}Z".encode())

    captures = [
        *(capture("revert", f"01-0{day}", words, more=f"X: {day}\r\n") for day, words in ((1, "A"), (2, "B"))),
        capture("revert", "01-03", "A", kind="revisit", more="X: 3\r\n"),
        *(capture("moved", f"01-0{n}", "", status=301, more=f"Location: /{to}\r\n") for n, to in enumerate("aab", 1)),
        *(capture("typed", f"01-0{n}", "T", mime=mime) for n, mime in enumerate(("text/plain", "text/html"), 1)),
        *(capture("quick", "01-01", words, fraction) for words, fraction in (("C", ".9"), ("D", ".1"))),
    ]
    (warc := tmp_path / "a.warc").write_bytes(b"".join(captures))
    write_index(warc)
    (archive := Archive(tmp_path / "archive")).import_files(warc)
    imported, in_place = (
        [(row.url, row.captured, row.mime, row[title], row["headers"].get("x")) for row in every]
        for corpus in (archive.corpus(), from_warcs(warc))
        for every in [corpus.between().enrich(title, "headers")]
    )
    assert (in_place, len(imported), imported[6][3:]) == (imported, 9, ("A", "3"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_has_outgrown_its_index_is_named(tmp_path, pack):
    (warc := tmp_path / "a.warc").write_bytes(pack(RECORDS[0]) + pack(record("dns:example.org", "01-01", "")))
    write_index(warc)
    assert command("extract", warc).status == 0
    warc.write_bytes(warc.read_bytes() + pack(RECORDS[1]))
    result = command("extract", warc)
    assert (result.status, "beyond the end of its index" in result.err) == (3, True)


def test_a_function_that_prunes_the_page_spoils_no_other_result(archive):
    def prune(document):
        document.page.root.clear()

    [row] = archive.corpus().select(url="/x/copy").enrich(prune, links, text)
    assert (len(row[links]), row[text][:7]) == (2, "Privacy")


def test_a_deletion_that_answers_200_is_no_page_and_an_icon_gives_no_title(tmp_path):
    gone = record("http://example.org/gone", "01-01", "Sorry").replace(
        b"WARC-T", b"Harvester-Not-Found: 1\r\nWARC-T", 1
    )
    (tmp_path / "a.warc").write_bytes(gone + record("http://example.org/", "01-01", "<svg><title>Icon</title></svg>"))
    (archive := Archive(tmp_path / "archive")).import_files(tmp_path / "a.warc")
    rows = archive.corpus().select(status=200).enrich(title)
    assert [(row.url, row[title]) for row in rows] == [("http://example.org/", None)]


def test_an_index_that_does_not_fit_is_never_believed(tmp_path):
    warc, index = tmp_path / "a.warc", tmp_path / "a.cdxj"
    pages = [record(f"http://example.org/{name}", "01-01", f"<title>{name}</title>") for name in "ab"]
    warc.write_bytes(b"".join(pages))
    assert "harvester index" in command("extract", warc).err
    assert command("index", warc).status == 0
    assert command("index", warc, "--archive", "unused").status == 0
    index.write_text("\ufeff" + index.read_text().replace("\n", "\r\n") + "cut 2026 {\n", encoding="utf-8")
    result = command("extract", warc, "--enrich", "title")
    assert (result.status, [row["title"] for row in result.rows], "cannot be read: 3" in result.err) == (
        3,
        ["a", "b"],
        True,
    )
    warc.write_bytes(b"".join(reversed(pages)) + b"\r\n")
    assert ["does not fit" in row["error"] for row in command("extract", warc, "--enrich", "title").rows] == [True] * 2
    (whole := tmp_path / "b.warc.gz").write_bytes(gzip.compress(warc.read_bytes()))
    with pytest.raises(UsageError, match="gzipped as a whole"):
        write_index(whole)


@pytest.mark.parametrize(
    "flags",
    [
        *("--enrich txet", "--css .price", "--css a=>>", "--xpath a=//[", "--css url=a", "--enrich nowhere:f"),
        *("--mime html", "--url example.org", "--url re:(", "--status 7", "--engine dask", "--master local"),
        *("-o x.txt", "--format parquet", "--at r1 --to r1", "--changes-only", "--from 2027-01-01 --to 2026-01-01"),
    ],
)
def test_wrong_usage(archive, flags):
    result = command("extract", "-a", archive.path, *flags.split())
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)


def test_the_manuals_examples(archive, monkeypatch, capsys):
    monkeypatch.chdir(archive.path.parent)
    manual = (CHECKOUT / "docs/reference/research.md").read_text().partition("## Extraction")[0]
    for language, code in re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL):
        if language == "sh":
            assert command(*shlex.split(code)[1:]).status == 0
        else:
            exec(code, {"__name__": "example"})
    linked = {"https://blog.example.org/": 1, "https://blog.example.org/x/more": 1}
    assert capsys.readouterr().out.splitlines() == ["[('de', 1), ('en', 2)]", str(linked)]
    assert (archive.path.parent / "promise.wacz").exists()
