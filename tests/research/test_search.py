import json
import shutil
import zipfile
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvester import Archive, UsageError
from harvester.research.phrases import snippet, tokens
from tests.research.conftest import record
from tests.support.driver import command
from tests.support.pages import pdf
from tests.support.server import Reply, links
from tests.support.serving import serving

PAGES = {
    "markup": "<p>We <b>NE</b>VER\n sell<br>your <a href=x>data</a>.</p><script>secret words</script>",
    "quotes": "<p>It\u2019s \u201cfree\u201d \u2014 costs $5.00, of\ufb01ce hyphen&shy;ation, Stra\u00dfe</p>",
    "chinese": "<p>我们<b>从不</b>出售您的数据。</p>",
    "japanese": "<title>お知らせ</title><p>個人<ruby>情報<rt>じょうほう</rt></ruby>を\n販売しません。ﾃﾞｰﾀ</p>",
    "footer": "<main>Other</main><footer>All rights OR NEAR(reserved) *</footer>",
    "marks": "<p>Try Acme\u2122 on 10\u00b2 m, in secrecy<sup>1</sup> since 1999.<sup>2</sup> The 1<sup>st</sup>",
    "glued": "<span>Free returns</span><span>More</span><center>Open daily</center><center>Call</center>",
    "numbers": "<p>Notable: the fee is $7,000 or 2.5%, or 8.25 or 8 flat. We can\u2019t. No table. 2020\uff0c6月",
}


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    records = [record(f"http://example.org/{name}", "01-01", page) for name, page in PAGES.items()]
    document = pdf("Long-", "term infor-", "mation here")
    records.append(record("http://example.org/pdf", "01-01", document, mime="application/pdf"))
    records += [
        record("http://example.org/bucket", "01-01", pdf("From a bucket"), mime="binary/octet-stream"),
        record("http://example.org/csv", "01-01", "item,list price", mime="text/csv"),
        record("http://example.org/word", "01-01", "<p>Once a page"),
        record("http://example.org/word", "01-02", "?", mime="application/msword"),
        record("http://example.org/vague", "01-01", b"\xd0\xcf\x11\xe0", mime="application/octet-stream"),
    ]
    (folder / "a.warc").write_bytes(b"".join(records))
    (archive := Archive(folder / "archive")).import_files(folder / "a.warc")
    return archive


@pytest.mark.parametrize(
    ("phrase", "found"),
    [
        ("never sell your data", "markup: NEVER sell your data"),
        ('IT\'S "free" - costs $5.00', "quotes: It\u2019s \u201cfree\u201d \u2014 costs $5.00"),
        ("office hyphenation, STRASSE", "quotes: of\ufb01ce hyphen\u00adation, Stra\u00dfe"),
        ("从不出售", "chinese: 从不出售"),
        ("売", "japanese: 売"),
        ("個人情報を販売", "japanese: 個人情報を 販売"),
        ("データ", "japanese: ﾃﾞｰﾀ"),
        ("お知らせ", "japanese: お知らせ"),
        ("OR NEAR(reserved) *", "footer: OR NEAR(reserved) *"),
        ("information here", "pdf: information here"),
        ("long-term", "pdf: Long- term"),
        ("from a bucket", "bucket: From a bucket"),
        ("list price", "csv: list price"),
        ("try acme", "marks: Try Acme"),
        ("acme\u2122 on 10\u00b2", "marks: Acme\u2122 on 10\u00b2"),
        ("in secrecy", "marks: in secrecy"),
        ("since 1999", "marks: since 1999"),
        ("the 1st", "marks: The 1st"),
        ("free returns", "glued: Free returns"),
        ("open daily", "glued: Open daily"),
        ("fee is $7,000", "numbers: fee is $7,000"),
        ("or 8", "numbers: or 8"),
        ("we can't", "numbers: We can\u2019t"),
        ("no table", "numbers: No table"),
        ("6月", "numbers: 6月"),
        *[(phrase, None) for phrase in ("102", "fee is $7", "5%", "or 2.", "we can", "ver sell")],
        *[(phrase, None) for phrase in ("ever sell", "sell data", "5 00", "secret words", "nev*", "データ お知らせ")],
    ],
)
def test_what_matches(texts, phrase, found):
    periods = texts.search(phrase)
    assert [f"{each.url.rpartition('/')[2]}: {each.snippet.match}" for each in periods] == [found] * bool(found)


def test_an_office_document_is_named_and_proves_no_absence(texts):
    found = texts.search("once a page")
    assert (list(found.unread), found.is_partial) == (["http://example.org/vague", "http://example.org/word"], False)
    assert [(period.absent_after, period.standing) for period in found] == [(None, False)]


def test_the_cover_sheet_says_what_was_not_looked_at(archive, tmp_path):
    def sheet(*times, **options):
        archive.search("never sell", *times, evidence=tmp_path / "a.wacz", overwrite=True, **options)
        with zipfile.ZipFile(tmp_path / "a.wacz") as wacz:
            return wacz.read("docs/cover-sheet.txt").decode()

    assert "LIMITED" not in sheet()
    assert "LIMITED to URLs that match /news/*;" in sheet(urls=["/news/*"])
    assert "LIMITED to periods that may reach into the time up to 2026-03-01T23" in sheet(None, "2026-03-01")


@given(st.text(st.characters(), max_size=12) | st.text('"*^:()-+{}\\ \0aND', max_size=8))
def test_any_query_is_safe(texts, phrase):
    try:
        periods = texts.search(phrase)
    except UsageError:
        assert not "".join(tokens(phrase)).strip("\ue000")
    else:
        assert all(period.snippet.match for period in periods)


@given(st.text("ab \u00df\u00ad\ufb01\u4e00.\u0130", min_size=1, max_size=12).filter(tokens))
def test_a_snippet_marks_the_phrase(phrase):
    assert tokens(snippet(f"xx\u2122 {phrase} yy", tokens(phrase)).match) == tokens(phrase)


def test_a_ligature_and_a_loose_accent_do_not_shift_the_mark():
    assert snippet("\ufb01ne and good cafe\u0301", ["and"]).match == "and"


def within(time, run):
    return run.started - timedelta(seconds=1) < time <= run.finished


def test_periods_evidence_and_the_screen(driver, site, tmp_path):
    runs = []
    for day, words in enumerate(("No", "A promise", "A promise, again", None, "No", "A promise", "A promise")):
        site["/"], site["/a.css"] = links("/terms"), f"/* {day} */"
        site["/terms"] = f'<link rel=stylesheet href="/a.css"><p>{words}' if words else Reply(status=503)
        runs.append(driver.crawl().run)
        assert len(driver.archive.search("a promise")) == (day > 0) + (day > 4)
    first, second = driver.archive.search("a promise", evidence=tmp_path / "proof.wacz")
    bounds = [(each.absent_before, each.first_seen, each.last_seen, each.absent_after) for each in (first, second)]
    assert all(within(time, runs[day]) for time, day in zip(sum(bounds, ()), (0, 1, 2, 4, 4, 5, 6), strict=False))
    assert (first.standing, second.standing, second.absent_after) == (False, True, None)
    assert driver.archive.search("a promise", runs[5].run).periods == [second]
    with zipfile.ZipFile(tmp_path / "proof.wacz") as wacz:
        urls = [
            json.loads(line.split(" ", 2)[2])["url"] for line in wacz.read("indexes/index.cdxj").decode().splitlines()
        ]
        sheet = wacz.read("docs/cover-sheet.txt").decode()
    assert sorted(map(driver.short, urls)) == ["/a.css"] * 5 + ["/terms"] * 5
    assert (sheet.count("First seen:"), 'when "a promise" stood' in sheet) == (2, True)
    with serving("-a", driver.path) as server:
        while (got := server.get("/search?q=A+PROMISE")).status == 202:
            pass
        assert (got.text.count("<mark>A promise</mark>"), "in the newest version" in got.text) == (3, True)
        assert got.text.count("<mark>A promise</mark>, again") == 1
        assert "&lt;b&gt;" in server.get("/search?q=%3Cb%3E").text
        assert server.get("/search?q=promise&from=2027-01-01&to=2026-01-01").status == 400
        assert "within those limits" in server.get("/search?q=promise&path=elsewhere").text
    driver.archive.restrict(f"{site.origin}/terms", "a complaint", runs[0].run, runs[0].run)
    assert [(each.absent_before, each.absent_after) for each in driver.archive.search("a promise")] == [
        (None, None)
    ] * 2


def test_an_assumed_check_moves_no_bound_and_is_told(driver, site):
    site.update({"/": "Home", "/terms": "No"})
    runs = []
    for date, words in (("01", "No"), ("01", "Unseen"), ("02", "A promise"), ("02", "Gone in silence")):
        site["/terms"] = words
        site.list({"/terms": f"2025-01-{date}"})
        runs.append(driver.crawl(lastmod="trust").run)
    [period] = driver.archive.search("a promise")
    assert (period.absent_before <= runs[0].finished, period.last_seen) == (True, period.first_seen)
    assert (period.assumed_absent_until >= runs[1].started, period.assumed_present_until >= runs[3].started) == (
        True,
        True,
    )
    assert driver.command("search", "a promise").out.count("only assumed") == 2


def test_what_cannot_be_read_is_named_and_tried_again(archive, tmp_path):
    shutil.move(archive.path / "warcs", tmp_path / "away")
    result = command("search", "hidden fees", "-a", archive.path, "--json")
    assert (result.status, result.rows, "could not search" in result.err) == (3, [], True)
    shutil.move(tmp_path / "away", archive.path / "warcs")
    result = command("search", "hidden fees", "-a", archive.path, "--json")
    assert (result.status, len(result.rows), result.err.count("could not search")) == (0, 1, 1)


def test_a_period_shows_the_text_around_the_phrase_again_if_that_changed(driver, site):
    for words in ("a refundable", "a non-refundable"):
        site["/"] = (
            f"<p>Open daily. Get a refundable deposit.</p><p>{'Welcome. ' * 20}</p><p>We take {words} deposit.</p>"
        )
        driver.crawl()
    [changed], [same] = driver.archive.search("refundable deposit"), driver.archive.search("open daily")
    assert (changed.snippet.before[-3:], changed.last_snippet.before[-4:], same.last_snippet) == (" a ", "non-", None)
    assert "a non-[refundable deposit]" in driver.command("search", "refundable deposit").out
    with serving("-a", driver.path) as server:
        assert "a non-<mark>refundable deposit</mark>" in server.get("/search?q=refundable+deposit").text


def test_a_period_quotes_what_is_left_when_the_first_passage_went(driver, site):
    for promise in ("We never sell your data.", ""):
        site["/"] = f"<p>{promise}</p><p>{'Welcome. ' * 20}</p><p>Partners may sell your data.</p>"
        driver.crawl()
    [period] = driver.archive.search("sell your data")
    assert (period.snippet.before[-9:], period.last_snippet.before[-13:]) == ("We never ", "Partners may ")
