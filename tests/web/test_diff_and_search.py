"""One changing site, as the terminal, Python and the screens tell of it."""

from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest
from lxml import html

from tests.support.driver import Driver
from tests.support.server import Reply, Site, links, redirect
from tests.support.serving import serving

FILES = Path(__file__).parents[1] / "fixtures" / "office"
SHEET = {"Content-Type": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}
ESSAY = " ".join(f"word{number}" for number in range(100))
WATCHED = ["\u201cWE KEEP no logs\u201d", "open from 9", "fee is $5", "office hours - daily", "£1,350.00"]


def page(title, main, phone="5550100"):
    return f"<!doctype html><title>{title}</title><main>{main}</main><footer>Call {phone}</footer>"


def hours(title, time, phone):
    rows = f"<tr><td>Monday<td>Open from {time} am<tr><td>Sunday<td>Closed"
    return page(title, f"<h1>Hours</h1><table>{rows}</table><h2>Parking</h2><p>{time}</p>", phone)


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    """In the second run the hours and the prices change, and two essays move. In the third, the essays are edited."""
    with closing(Site()) as site, pytest.MonkeyPatch.context() as patch:
        patch.setattr("spiders.inspect.second_look.PAUSE_SECONDS", 0)
        driver, alarms = Driver(tmp_path_factory.mktemp("told") / "archive", site), []
        for day in range(3):
            folder, ending = "/new" if day else "/old", ("one", "two", "three")[day]
            site["/"] = links("/hours", "/prices.xlsx", "/fees", f"{folder}/plain", f"{folder}/caf%C3%A9")
            site["/hours"] = hours("Closed", 10, "5550199") if day else hours("Open", 9, "5550100")
            sheet = (FILES / ("dearer.xlsx" if day else "prices.xlsx")).read_bytes()
            site["/prices.xlsx"] = Reply(sheet[:2000] + sheet[-2000:] if day == 2 else sheet, 200, SHEET)
            fees = "The fee is $5,000. Of\ufb01ce <b>hou</b>rs \u2014 daily" if day else "The fee is $5."
            site["/fees"] = page("Fees", f"<p>{fees}</p>")
            site["/old/plain"], site["/old/caf%C3%A9"] = Reply("Gone", 404), redirect("/new/caf%C3%A9", 301)
            site[f"{folder}/plain"] = page("Plain essay", f"<p>We keep no logs. {ESSAY} {ending}</p>")
            site[f"{folder}/caf%C3%A9"] = page("Led essay", f"<p>We keep no logs. {ESSAY[::-1]} {ending}</p>")
            run = driver.crawl(watch_phrases=WATCHED).run
            alarms.append(sorted(alarm.replace(site.origin, "") for alarm in run.alarms))
        with serving("-a", driver.path) as server:
            while server.get("/search?q=x").status == 202:
                pass
            yield SimpleNamespace(driver=driver, archive=driver.archive, url=site.origin, server=server, alarms=alarms)


def screen(told, path, status=200):
    got = told.server.get(path)
    assert got.status == status
    return html.fromstring(got.text).find(".//main")


def words(element):
    return " ".join(element.text_content().split())


def edits(main):
    return [each.text for each in main.iter("del", "ins")]


def test_title_text_and_footer_are_all_told_with_their_context(told):
    out = told.driver.command("diff", told.url + "/hours", "--to", "r2").out
    assert [line.strip() for line in out.splitlines()[1:] if line] == [
        *("Title:", "[-Open-]{+Closed+}"),
        *("Main text:", "Hours", "Monday | Open from [-9-]{+10+} am", "Sunday | Closed", "Parking", "[-9-]{+10+}"),
        *("Menu, header or footer:", "Call [-5550100-]{+5550199+}"),
    ]
    [found] = told.archive.diff(told.url + "/hours", end="r2")
    assert found.parts == ["title", "main", "around"]
    shown = words(screen(told, "/diff?url=/hours&view=words"))
    assert all(each in shown for each in ("Open → Closed", "from 9 → 10 am", "5550100 → 5550199"))


def test_a_spreadsheet_is_compared_by_rows_and_a_damaged_one_is_named(told):
    assert "Wedding cake | [-£1,200.50-]{+£1,350.00+} | 2026-03-01" in told.driver.command("diff", "--to", "r2").out
    assert edits(screen(told, "/diff?url=/prices.xlsx&to=r2")) == ["£1,200.50", "£1,350.00"]
    [broken] = told.archive.diff(told.url + "/prices.xlsx")
    assert (broken.text, "the document is broken" in broken.note) == ([], True)


@pytest.mark.parametrize("name", ["plain", "caf%C3%A9"])
@pytest.mark.parametrize("folder", ["/old/", "/new/"])
@pytest.mark.parametrize(
    ("start", "end", "expected"), [(None, "r2", "one two"), ("r1", None, "one three"), (None, None, "two three")]
)
def test_a_moved_page_is_compared_forwards_from_either_address(told, folder, name, start, end, expected):
    [found] = told.archive.diff(told.url + folder + name, start, end)
    assert found.url == f"{told.url}/new/{name}"
    assert [span.text for span in found.text[0] if span.op != "same"] == expected.split()
    main = screen(told, f"/diff?url={folder}{name.replace('%', '%25')}&from={start or ''}&to={end or ''}")
    assert (edits(main), "deleted" in words(main)) == (expected.split(), False)


@pytest.mark.parametrize("path", ["/old/plain", "/new/plain", "/old/caf%25C3%25A9", "/new/caf%25C3%25A9"])
def test_any_two_versions_on_a_timeline_run_forwards(told, path):
    choices = screen(told, f"/timeline?url={path}").xpath(".//select[@name='new']/option/@value")
    pairs = ((old, new) for old in choices for new in choices if old != new)
    found = {" ".join(edits(screen(told, f"/diff?old={old}&new={new}"))) for old, new in pairs}
    assert found == {"one two", "one three", "two three"}


def test_a_phrase_follows_its_page_and_is_counted(told):
    periods = {told.driver.short(each.url): each for each in told.archive.search('"we keep no logs"')}
    for name in ("plain", "caf%C3%A9"):
        old, new = periods[f"/old/{name}"], periods[f"/new/{name}"]
        assert (old.moved_to, new.moved_from, new.standing) == (new.url, old.url, True)
    out = told.driver.command("search", "\u201cWe keep no logs\u201d").out
    assert (out.count("moved to"), "Found at 4 URLs, in 4 periods; it still stands at 2." in out) == (2, True)
    main = screen(told, "/search?q=%22we+keep+no+logs%22")
    assert all(each in words(main) for each in ("Found at 4 addresses", "Led essay", "The page went to /new/café"))
    for onward in main.xpath(".//p[contains(., 'The page went to')]/a/@href"):
        assert "it is in the newest version" in words(screen(told, onward))


def test_a_phrase_that_the_move_dropped_is_gone(told):
    [period] = told.archive.search("word99 one")
    assert (period.moved_to, period.standing, bool(period.absent_after)) == (None, False, True)


def test_watched_phrases_come_and_go_as_search_has_it(told):
    assert told.alarms[1] == [
        '"fee is $5" is gone from /fees',
        '"office hours - daily" has appeared on /fees',
        '"open from 9" is gone from /hours',
        '"£1,350.00" has appeared on /prices.xlsx',
    ]
    assert told.alarms[2] == ['"£1,350.00" may be gone from /prices.xlsx: the new version cannot be searched']
    standing = [any(each.standing for each in told.archive.search(phrase)) for phrase in WATCHED]
    assert standing == [True, False, False, True, False]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/search?q=%22%3E%3Cb%3E&from=soon&path=/fees", 400),
        ("/search?q=fee&from=2027-01-01&to=2026-01-01", 400),
        ("/diff?url=/nowhere&from=2020-01-01", 404),
        ("/diff?url=/hours&to=soon", 400),
    ],
)
def test_an_error_keeps_the_form_and_what_was_typed(told, path, status):
    [form] = screen(told, path, status).iter("form")
    assert {name: value for name, value in form.fields.items() if value} == dict(parse_qsl(path.partition("?")[2]))
