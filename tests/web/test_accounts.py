"""What the screens say of pages that were deleted, moved, replaced or withheld."""

import html
import io
import re
import shutil
import zipfile
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from harvester import Archive
from harvester.web.pages import short
from tests.support.driver import Driver
from tests.support.server import Reply, Site, links, redirect
from tests.support.serving import serving
from tests.web.conftest import ESSAY, page

FILES = {
    "/Bericht%20M%C3%BCller.doc": "application/msword",
    "/sums.csv": "text/csv",
    "/plan.ps": "application/postscript",
    "/all.zip": "application/zip",
    "/budget.xls": "application/vnd.ms-excel",
}
STEADY = ["/news/item.html", "/prices.html", "/item?id=1", "/guide/", "/old"]


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """In run 2 an offer ends and an essay moves. In run 3 other pages take both addresses. The terms always change."""
    with closing(Site()) as site, pytest.MonkeyPatch.context() as patch:
        patch.setattr("spiders.inspect.second_look.PAUSE_SECONDS", 0)
        driver = Driver(tmp_path_factory.mktemp("town") / "archive", site)
        site.update({path: page(f"Of {path}", f"<p>All about {path}</p>") for path in STEADY})
        site.update({path: Reply(f"The file {path}", headers={"Content-Type": mime}) for path, mime in FILES.items()})
        site["/old"] = redirect("/terms")
        nights = [
            {"/offer": page("Spring offer", "<p>A free bun.</p>"), "/essay": page("Essay", f"<p>{ESSAY}</p>")},
            {"/library/essay": page("Essay", f"<p>{ESSAY} Finis.</p>")},
            {"/offer": page("Autumn sale", "<p>Cheap nuts.</p>"), "/essay": page("Contest", "<p>Send yours.</p>")},
            {"/essay": page("Contest", "<p>It is closed.</p>")},
        ]
        runs = []
        for night, pages in enumerate(nights):
            if night == 1:
                del site["/offer"], site["/essay"]
            site.update(pages)
            site["/terms"], site["/style.css"] = page("Terms", f"<p>Rule {night}.</p>"), f"p {{ order: {night} }}"
            linked = [path for path in site if path not in ("/", "/style.css", "/budget.xls")]
            site["/"] = page("Home", links(*linked) + '<iframe src="/budget.xls"></iframe>')
            runs.append(driver.crawl().run)
        with serving("-a", driver.path) as server:
            yield SimpleNamespace(driver=driver, runs=runs, server=server, get=server.get, origin=site.origin)


def words(got):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", got.text.partition("</header>")[2])).split())


def targets(got, label):
    return [html.unescape(href) for href in re.findall(rf'href="([^"]*)">{label}</a>', got.text)]


def compared_at_first(server, path):
    old, new = re.findall(r'value="(\d+)" selected', server.get(f"/timeline?url={path}").text)
    return server.get(f"/diff?old={old}&new={new}")


@pytest.mark.parametrize("screen", ["/run/r2", "/changes", "/changes?kind=deleted"])
def test_what_it_was_is_the_page_that_was_deleted(town, screen):
    [href] = targets(town.get(screen), "What it was")
    told, _, others = words(town.get(href)).partition("Other times")
    assert re.search("Spring offer A free bun.* deleted /offer", told)
    assert ("Autumn" in told, "still there" in told, "Autumn sale" in others) == (False, False, True)


def test_an_old_link_leads_to_each_page_that_had_the_address(town):
    latest = town.get("/link?url=/essay")
    assert "Contest It is closed." in words(latest)
    [earlier] = targets(latest, "<bdi>Essay</bdi>")
    assert targets(town.get("/run/r2"), "/essay")[0] == earlier
    assert "moved /essay → /library/essay" in words(town.get(earlier))


def test_a_moved_page_is_compared_forwards_and_with_itself(town):
    got = compared_at_first(town.server, "/library/essay")
    assert re.search(r"Before: .* /essay After: .* /library/essay", words(got))
    assert (re.findall("<ins> ?(.*?)</ins>", got.text), "<del>" in got.text) == (["Finis."], False)
    assert "deleted" not in words(got)
    assert "closed" in words(compared_at_first(town.server, "/essay"))


@pytest.mark.parametrize("path", ["/essay", "/library/essay"])
def test_a_move_is_told_once(town, path):
    assert re.findall(r"Moved .*?\.", words(town.get(f"/timeline?url={path}"))) == [
        "Moved from /essay to /library/essay."
    ]
    assert town.driver.command("history", town.origin + path).out.count("moved") == 1
    assert (
        sum(bool(row["from"] or row["to"]) for row in town.driver.command("history", town.origin + path, "--json").rows)
        == 2
    )


@pytest.mark.parametrize("middle", [[], ["/a", "/b"]], ids=["gone first", "copied first"])
def test_a_move_over_two_runs_is_told_once_and_compared_forwards(driver, site, middle):
    """The second run is cut short, in a long chain of new pages."""
    chain = {f"/{number}": links(f"/{number + 1}", text=f"Step {number}") for number in range(12)}
    for paths, more, limit in ((["/a"], {}, None), (middle, chain, 8), (["/b"], chain, None)):
        site.clear()
        site.update({path: page("Essay", f"<p>{ESSAY}</p>") for path in paths} | more)
        site["/"] = links(*paths, *["/0"] * bool(more))
        run = driver.crawl(max_pages=limit).run
    assert run.moved == 1
    with serving("-a", driver.path) as server:
        for path in ("/a", "/b"):
            timeline = server.get(f"/timeline?url={path}")
            assert re.findall(r"Moved .*?\.", words(timeline)) == ["Moved from /a to /b."]
            for got in (compared_at_first(server, path), *map(server.get, targets(timeline, "Diff"))):
                assert re.search("Before: .* /a After: .* /b The two are the same", words(got))


@pytest.mark.parametrize(
    ("typed", "meant", "is_near"),
    [
        ("news/item.html", "/news/item.html", False),
        ("prices.html", "/prices.html", False),
        ("{host}/prices.html#top", "/prices.html", False),
        ("//{host}/prices.html", "/prices.html", False),
        ("Bericht Müller.doc", "/Bericht Müller.doc", False),
        ("https://{host}/prices.html", "/prices.html", True),
        ("http://{host}/prices.html?utm_source=mail&fbclid=1", "/prices.html", True),
        ("https://{host}/item?id=1&utm_medium=x", "/item?id=1", True),
        ("guide?gclid=2", "/guide/", True),
        ("<http://{host}/prices.html>", "/prices.html", False),
        ('"prices.html"', "/prices.html", False),
        ("http://{host}/prices.html).", "/prices.html", True),
        ("prices.html\u200b", "/prices.html", True),
        ("/pr%69ces.html", "/prices.html", True),
        ("/Bericht%20M%c3%bcller.doc", "/Bericht Müller.doc", True),
    ],
)
def test_old_links_and_timelines_take_a_link_as_it_is_pasted(town, typed, meant, is_near):
    query = quote(typed.format(host=town.origin.removeprefix("http://")))
    link, timeline = (town.get(f"/{screen}?url={query}") for screen in ("link", "timeline"))
    assert words(link).startswith(f"What became of {meant} ")
    assert f"{town.origin}{meant}1 version held" in words(timeline)
    assert [(got.status, 'id="near"' in got.text) for got in (link, timeline)] == [(200, is_near)] * 2


def test_another_item_or_site_is_no_near_match(town):
    for typed in ("/item?id=2", "item?utm_source=x", "http://other.example/prices.html", "other.example/prices.html"):
        assert town.get(f"/link?url={quote(typed)}").status == 404
    refusal = town.driver.command("history", f"{town.origin}/prices.html?utm_source=x")
    assert (refusal.status, refusal.err.split()[-1]) == (1, f"{town.origin}/prices.html")


def test_the_site_lists_every_document_and_counts_what_it_leaves_out(town):
    told = words(town.get("/site?at=r1"))
    assert [
        name for name in ("Bericht Müller.doc", "sums.csv", "plan.ps", "all.zip", "budget.xls") if name not in told
    ] == []
    assert "8 pages, 5 documents. Not listed: 1 asset, 1 redirect." in told
    assert "2 pages. " in words(town.get("/site?path=essay"))


def test_the_buttons_take_a_date_that_was_only_just_changed(town, tab):
    tab.goto(f"{town.server.origin}/site?at=r1")
    with tab.expect_download() as started:
        tab.get_by_role("button", name="Download as ZIP").click()
    assert b"Rule 0" in _terms(started.value.path())
    tab.get_by_label("Date").fill("2999-03-03")
    with tab.expect_download() as started:
        tab.get_by_role("button", name="Download as ZIP").click()
    assert (b"Rule 3" in _terms(started.value.path()), "29990303" in started.value.suggested_filename) == (True, True)
    tab.get_by_role("button", name="Browse from the home page").click()
    tab.wait_for_url("**/web/29990303*/**")
    tab.go_back()
    tab.get_by_label("Date").fill("2001-03-03")
    tab.get_by_role("button", name="Download as WACZ").click()
    expect(tab.get_by_role("alert")).to_contain_text("before the first capture")
    expect(tab.get_by_label("Date")).to_have_value("2001-03-03")


def _terms(path):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as snapshot:
        return snapshot.read(next(name for name in snapshot.namelist() if "terms" in name))


def test_a_runs_counts_are_those_of_its_lists(town):
    got = town.get("/run/r2")
    reckoning = "the run has 5 changes: 4 to pages and documents; 1 to assets"
    assert reckoning in words(got)
    assert reckoning in town.driver.command("changes", "--run", "r2").err
    counts = re.findall(r'<dd><a href="(.*?)">(\d+)', got.text)
    assert [int(count) for _, count in counts] == [3, 1, 1]
    for href, count in counts:
        assert f"<strong>{count} change" in town.get(html.unescape(href)).text


def test_no_link_leads_to_a_withheld_version(town, tmp_path):
    copy = Archive(shutil.copytree(town.driver.path, tmp_path / "copy"))
    second = town.runs[1].finished
    copy.restrict(f"{town.origin}/terms", "a complaint", start=second, end=second)
    copy.restrict(f"{town.origin}/offer", "a complaint", end=town.runs[0].finished)
    with serving("-a", copy.path) as server:
        screens = ["/", "/changes", "/changes?all=1", "/run/r2", "/run/r3", "/timeline?url=/terms"]
        hrefs = {href for path in screens for href in targets(server.get(path), "(?:Diff|What it was|View)")}
        assert {server.get(href).status for href in hrefs} == {200, 301}
        for path in ("/timeline?url=/terms", "/changes?path=terms"):
            [href] = targets(server.get(path), "Diff")
            assert re.findall("<(?:del|ins)>(.*?)</", server.get(href).text) == ["2.", "3."]
        assert "1 not listed, being withheld" in words(server.get("/run/r2"))
        assert "7 pages, 5 documents" in words(server.get("/site?at=r1"))
        assert "/terms" not in words(server.get("/site?at=r2"))


@pytest.mark.parametrize(
    ("path", "typed"),
    [
        ("/site", {"date": "2026-13-45", "time": "25:61", "path": "news"}),
        ("/changes", {"from": "2030-01-01", "to": "2020-01-01", "path": '"><b>'}),
        ("/search", {"q": "free bun", "from": "03/04/2026"}),
        ("/timeline", {"url": "/no/such"}),
        ("/link", {"url": "ftp://example.org/"}),
        ("/link", {"url": "/no/such"}),
        ("/diff", {"url": "/terms", "from": "last week"}),
    ],
)
def test_an_error_keeps_the_form_and_what_was_typed(town, path, typed):
    got = town.get(f"{path}?" + "&".join(f"{name}={quote(value)}" for name, value in typed.items()))
    fields = dict(re.findall(r'<input[^>]* name="(\w+)"[^>]* value="([^"]+)"', got.text))
    assert (got.status in (400, 404), {name: html.unescape(value) for name, value in fields.items()}) == (True, typed)
    assert f'action="{path}"' in got.text
    assert not re.search('value="(2026-13-45|03/04/2026|last week)" type="date"', got.text)


def test_folded_lines_and_gaps_have_titles_and_totals(driver, site):
    for folder in ("caf%C3%A9", "bar"):
        site.clear()
        site.update(
            {f"/{folder}/{name}": page(name, f"<p>{ESSAY.replace('word', name)}</p>") for name in ("Tea", "Jam")}
        )
        site["/menu"] = page("Menu", "<p>Soup.</p>") if folder != "bar" else Reply(status=500)
        site["/"] = links(*site, *(f"/none/{number}" for number in range(60)))
        driver.crawl()
    with serving("-a", driver.path) as server:
        told = words(server.get("/run/r2"))
    assert all(
        text in told for text in ("/café/ → /bar/ (2 pages)", "“Tea” /café/Tea → /bar/Tea", "“Menu” /menu HTTP 500")
    )
    assert "The first 50 of 63 URLs" in told  # With the menu, robots.txt and the sitemap.


def test_no_screen_has_jargon(town):
    for path in ("/", "/changes", "/changes?all=1&plumbing=1", "/site?all=1", "/run/r2", "/timeline?url=/terms"):
        assert not re.search("lastmod|extent|plumbing", words(town.get(path)), re.IGNORECASE)


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/a%20b/%C3%A9%2F%3F?q=1%262", "/a b/é%2F%3F?q=1%262"),
        ("/%E2%80%AEfdp.exe", "/%E2%80%AEfdp.exe"),
        ("/%E9%20/%2541%0A", "/%E9%20/%2541%0A"),
        ("/a%20%20b%20", "/a%20 b%20"),
    ],
)
def test_an_address_is_decoded_only_where_that_hides_nothing(path, shown):
    assert short(f"http://example.org{path}", "http://example.org") == shown


def test_signing_out_asks_for_the_token_again(town, tab):
    assert "Sign out" not in town.get("/").text
    with serving("-a", town.driver.path, "--public-url", "http://archive.example/past/") as server:
        assert server.get("/past/logout", {"Sec-Fetch-Site": "cross-site"}, "POST").status == 403
        tab.goto(f"{server.origin}/past/changes")
        tab.get_by_label("Token").fill(server.token)
        tab.keyboard.press("Enter")
        tab.get_by_role("button", name="Sign out").click()
        expect(tab.get_by_label("Token")).to_be_visible()
        assert (tab.context.cookies(), tab.goto(f"{server.origin}/past/changes").status) == ([], 401)


@pytest.mark.parametrize("left", [redirect("/a", 301), Reply(status=404)], ids=["redirected", "deleted"])
def test_a_page_that_moves_back_in_place_of_its_redirect_has_moved(driver, site, left, tmp_path):
    site["/"], site["/a"] = links("/a"), page("Essay", f"<p>{ESSAY}</p>")
    driver.crawl()
    site["/b"], site["/a"] = site["/a"], redirect("/b", 301)
    driver.crawl()
    site["/a"], site["/b"] = page("Essay", f"<p>{ESSAY} Finis.</p>"), left
    run = driver.crawl().run
    assert (run.moved, run.modified, run.deleted) == (1, 0, 0)
    [change] = driver.command("changes", "--run", "r3", "--json").rows
    assert [change[key] for key in ("kind", "from", "url", "extent")] == [
        *("moved", f"{site.origin}/b", f"{site.origin}/a", None)
    ]
    assert [label for label, _ in driver.archive.summary().lines] == ["moved"]
    assert driver.command("verify").status == 0
    assert driver.command("export", tmp_path / "all.warc.gz", "--from", "2020-01-01").status == 0
    (copy := Driver(tmp_path / "copy", site)).command("import", tmp_path / "all.warc.gz")
    assert [each.kind for each in copy.archive.changes("2020-01-01") if each.from_] == ["moved"] * 2
    assert [(row["kind"], row["from"]) for row in driver.command("diff", "--json").rows] == [("moved", change["from"])]
    with serving("-a", driver.path) as server:
        for path in ("/a", "/b"):
            told = re.findall(r"Moved .*?\.", words(server.get(f"/timeline?url={path}")))
            assert told == ["Moved from /b to /a.", "Moved from /a to /b."]
            got = compared_at_first(server, path)
            assert re.search(r"moved .* Before: .* /b After: .* /a ", words(got))
            assert re.findall("<ins> ?(.*?)</ins>", got.text) == ["Finis."]
        assert "another page" not in words(server.get("/diff?url=/a&from=r1"))
        assert "moved /b → /a" in words(server.get("/link?url=/b"))


def test_a_page_is_not_said_to_have_moved_to_the_one_that_took_its_old_address(driver, site):
    site["/"], site["/a"] = links("/a", "/b"), page("Essay", f"<p>{ESSAY}</p>")
    driver.crawl()
    site["/b"] = site.pop("/a")
    driver.crawl()
    site["/a"] = page("Contest", "<p>Send yours.</p>")
    driver.crawl()
    with serving("-a", driver.path) as server:
        offered = words(compared_at_first(server, "/a"))
        assert re.search("the newer may be another page.* Send yours", offered)
        contest, essay, first = re.findall(r'<option value="(\d+)"', server.get("/timeline?url=/a").text)[:3]
        chosen = words(server.get(f"/diff?old={essay}&new={contest}"))
        assert ("moved" in chosen, "No move is known to lead from one page to the other" in chosen) == (False, True)
        assert "” moved /b" in words(server.get(f"/diff?old={first}&new={essay}"))


def test_an_old_link_is_found_in_capitals_and_its_title_cannot_read_backwards(driver, site):
    site["/"], site["/caf%c3%a9"] = links("/caf%c3%a9"), page("Menu &#x202e;unem", "<p>Buns.</p>")
    driver.crawl()
    with serving("-a", driver.path) as server:
        told = words(server.get(f"/link?url={quote('café')}"))
    assert "What stood there Menu \ufffdunem" in told


def test_a_history_and_a_search_admit_that_versions_are_withheld(driver, site):
    site["/"] = links("/a", "/b")
    for word in ("Secret", "Plain"):
        site["/a"] = page("Essay", f"<p>{ESSAY} {word}.</p>")
        driver.crawl()
    site["/b"] = site.pop("/a")
    driver.crawl()
    with serving("-a", driver.path) as server:

        def admitted():
            said = [words(server.get(path)) for path in ("/timeline?url=/b", "/search?q=secret")]
            said += [driver.command(*line).err for line in (("history", f"{site.origin}/b"), ("search", "secret"))]
            return ["are withheld" in each for each in said]

        assert driver.command("search", "secret").out.startswith(f"{site.origin}/a ")
        assert admitted() == [False] * 4
        driver.command("redact", f"{site.origin}/a", "--to", "r1", "--reason", "Asked")
        assert admitted() == [True] * 4


def test_a_changed_sitemap_takes_no_page_out_of_the_reckoning(driver, site):
    site["/"] = links("/a") + '<link rel="stylesheet" href="/style.css">'
    for night in (1, 2):
        site["/a"], site["/style.css"] = page("Terms", f"<p>Rule {night}.</p>"), f"p {{ order: {night} }}"
        site.list({"/a": f"2025-01-0{night}"})
        driver.crawl(lastmod="ignore")
    assert driver.archive.summary().reckoning == (
        "Counting every URL, the run has 2 changes: 1 to pages and documents; "
        "1 to assets, such as pictures, styles and scripts."
    )
