import html
import io
import re
import shutil
import zipfile
from base64 import b64encode

import pytest
from playwright.sync_api import expect

from harvester import Archive
from harvester.web.options import Options
from tests.support.driver import command
from tests.support.server import Reply, links
from tests.support.serving import BROWSER, serving


def listed(got):
    return re.findall(r'<a href="/timeline\?url=[^"]*">([^<]*)</a>', got.text)


def test_a_visitor_walks_every_screen(story, tab):
    asked, errors = [], []
    tab.on("request", lambda request: asked.append(request.url))
    tab.on("pageerror", lambda error: errors.append(error))

    def see(text):
        expect(tab.locator("body")).to_contain_text(text)
        tab.set_viewport_size({"width": 340, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") == 340
        tab.set_viewport_size({"width": 1200, "height": 800})

    tab.goto(story.server.origin)
    see("Storage saved")
    tab.set_viewport_size({"width": 360, "height": 700})
    rows = [link.bounding_box()["y"] for link in tab.locator(".top nav a").all()]
    assert [rows.count(row) for row in sorted(set(rows))] == [4, 3]
    tab.set_viewport_size({"width": 1200, "height": 800})
    tab.get_by_role("link", name=re.compile("^r000002")).press("Enter")
    see("HTTP 500")
    tab.get_by_role("link", name="The site after this run").click()
    see("/essay")
    tab.get_by_role("button", name="Browse from the home page").click()
    frame = tab.frame_locator("iframe")
    frame.get_by_role("link", name="Terms").click()
    tab.wait_for_url(f"**/web/{story.stamps[1]}/{story.origin}/terms")
    expect(frame.locator("p")).to_have_text("We may sell your data.")
    expect(frame.locator("h1")).to_have_css("color", "rgb(1, 0, 0)")
    see("Last confirmed")
    tab.get_by_role("link", name="Previous").click()
    expect(frame.locator("p")).to_have_text("We never sell your data.")
    tab.get_by_role("link", name="Timeline").click()
    see("modified")
    tab.locator("select[name=old]").select_option(index=2)
    tab.get_by_role("button", name="Compare").click()
    see("Before")
    assert (tab.locator("del").all_inner_texts(), tab.locator("ins").all_inner_texts()) == (["never", "your"], ["all"])
    tab.get_by_role("link", name="Word by word").click()
    expect(tab.locator(".passage")).to_have_count(1)
    tab.get_by_role("link", name="As they looked").click()
    expect(tab.frame_locator("iframe[title=After]").locator("b")).to_have_text("all")
    tab.get_by_role("link", name="Changes").click()
    tab.get_by_label("Kind").select_option("deleted")
    tab.get_by_role("button", name="Filter").click()
    see("/offer")
    tab.get_by_role("link", name="What it was").click()
    see("A free bun")
    tab.get_by_label("Address or path").fill("/essay")
    tab.keyboard.press("Enter")
    see("/essay → /library/essay")
    tab.get_by_role("link", name="Site as of").click()
    tab.get_by_label("Date").fill("2001-03-03")
    tab.get_by_role("button", name="Show").click()
    see("before the first harvest")
    assert errors == []
    assert all(url.startswith(story.server.origin + "/") for url in asked)


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("kind=moved", ["/library/essay"]),
        ("kind=moved&path={port}/essay", ["/library/essay"]),
        ("extent=layout", ["/style.css"] * 2),
        ("kind=modified&path=TERM", ["/terms"] * 2),
        ("path=caf%C3%A9", ["/café?a=1"]),
        ("path=_", []),
        ("run=r2&kind=deleted", ["/offer"]),
        ("from=r2&path=terms", ["/terms"]),
        ("to=2001-01-01", []),
        ("category=asset&from=7d", ["/style.css"] * 3),
        ("run=r2", ["/offer", "/terms", "/style.css"]),
    ],
)
def test_the_change_log_filters(story, query, wanted):
    assert listed(story.get(f"/changes?{query.format(port=story.site.port)}")) == wanted


def test_paging_gives_everything_once_and_new_runs_appear(driver, site):
    site["/"] = links()
    driver.crawl()
    with serving("-a", driver.path) as server:
        assert listed(server.get("/changes")) == ["/"]
        site.update({f"/{number}": f"Page {number}" for number in range(230)})
        site["/"] = links(*site)
        driver.crawl()
        pages = [server.get("/changes?all=1")]
        while onward := re.search(r'rel="next" href="(.*?)"', pages[-1].text):
            pages.append(server.get(html.unescape(onward[1])))
        assert sorted(path for each in pages for path in listed(each)) == sorted(["/", *site])
        back = re.search(r'rel="prev" href="(.*?)"', pages[2].text)[1]
        assert listed(server.get(html.unescape(back))) == listed(pages[1])
        path, seen = "/site", []
        while path:
            text = server.get(html.unescape(path)).text
            seen += re.findall(r'<a href="/web/[^"]*">([^<]*)</a>', text)
            path = (re.findall(r'rel="next" href="(.*?)"', text) or [None])[0]
        assert seen == sorted(site)


def test_screens_lead_with_titles_and_keep_them_as_text(story):
    assert re.findall(r'class="title">(.*?)<', story.get("/run/r2").text) == ["Offer", "Terms"]
    assert "1 page deleted, 1 page modified; 1 asset changed; 1 URL not checked" in story.get("/changes").text
    for path in ("/site", "/changes", "/changes?all=1", "/run/r1"):
        assert "&lt;script&gt;alert(1)" in story.get(path).text
    assert [
        "/style.css" in story.get(path).text.partition("<main")[2] for path in ("/site", "/site?category=asset")
    ] == [False, True]


def test_the_overview_does_not_take_an_outage_for_no_change(driver, site):
    site["/"] = links()
    driver.crawl()
    site.intercept = lambda hit: Reply(status=503)
    driver.crawl()
    with serving("-a", driver.path) as server:
        for path in ("/", "/run/r2", "/changes"):
            text = server.get(path).text
            assert ("no page could be checked" in text, "no change" in text.lower()) == (True, False)


def test_downloads_hold_the_site_of_their_time(story):
    snapshot, wacz = (
        zipfile.ZipFile(io.BytesIO(story.get(f"/download/{form}?at=r1").body)) for form in ("zip", "wacz")
    )
    [terms] = [name for name in snapshot.namelist() if "terms" in name]
    assert b"never sell" in snapshot.read(terms)
    assert f"{story.origin}/offer".encode() in wacz.read("pages/pages.jsonl")
    assert story.get("/download/zip?at=2001").status == 404


def test_a_sites_text_stays_text(story):
    for path in ("/link?url=/caf%25C3%25A9%3Fa=1", "/changes?path=%22%3E%3Cimg+src=x%3E", "/site?at=%3Cimg+src=x%3E"):
        text = story.get(path).text
        assert "&lt;img src=x&gt;" in text
        assert not re.search("<img src=x|<script", text)


@pytest.mark.parametrize(
    "path",
    [
        "/site?date=x",
        "/changes?kind=x",
        "/changes?older=1",
        "/changes?from=2030&to=2020",
        "/diff",
        "/diff?new=x",
        "/web/202613/x",
    ],
)
def test_bad_input_is_a_400(story, path):
    assert story.get(path).status == 400


def test_restrictions_hold_everywhere_at_once(story, tmp_path):
    copy, terms = shutil.copytree(story.driver.path, tmp_path / "copy"), f"{story.origin}/terms"
    entries = [story.driver.captures(run.run)["/terms"].entry for run in story.runs]
    paths = [f"/web/{stamp}{raw}/{terms}" for stamp in story.stamps for raw in ("", "id_")]
    paths += [f"/{route}/{terms}" for route in ("timegate", "timemap/link", "timemap/json")]
    paths += [f"/{screen}?url={terms}" for screen in ("timeline", "link", "diff")]
    paths += ["/diff?old={}&new={}".format(*entries)]
    lists = ["/changes", "/site", "/run/r2", f"/cdx?url={story.origin}/*"]
    with serving("-a", copy) as server:
        assert all(server.get(path).status in (200, 302) for path in paths)
        assert all("/terms" in server.get(path).text for path in lists)
        Archive(copy).restrict(terms, "a complaint")
        answers = [server.get(path, headers) for path in paths for headers in ({}, BROWSER)]
        assert {(got.status, "sell" in got.text) for got in answers} == {(404, False)}
        assert not any(re.search("/terms(?!#top)", server.get(path).text) for path in lists)
        assert "terms" not in str(zipfile.ZipFile(io.BytesIO(server.get("/download/zip").body)).namelist())


def test_it_is_read_only_and_checks_host(story):
    assert (
        story.get("/", method="POST").status == story.get(f"/web/latest/{story.origin}/", method="DELETE").status == 405
    )
    hosts = {"evil.example": 421, "localhost.evil.example": 421, "a b": 421, "localhost:1": 200, "[::1]:80": 200}
    assert {host: story.get("/", {"Host": host}).status for host in hosts} == hosts


def test_a_token_is_made_for_a_server_that_others_can_reach(story):
    with serving("-a", story.driver.path, "--public-url", "http://archive.example/") as server:
        paths = ("/", "/download/zip", f"/web/latest/{story.origin}/", f"/cdx?url={story.origin}")
        assert {server.get(path, {"Authorization": "Bearer wrong"}).status for path in paths} == {401}
        for header in (f"Bearer {server.token}", f"Basic {b64encode(f'x:{server.token}'.encode()).decode()}"):
            assert server.get("/", {"Authorization": header, "Host": "archive.example"}).status == 200
        assert server.get("/login", method="POST", body="token=wrong").status == 401
        assert server.get("/login", method="POST", body=f"token={server.token}&next=//evil").headers["Location"] == "/"


def test_only_loopback_goes_without_a_token():
    assert [
        bool(Options(host).checked().token) for host in ("127.0.0.1", "::1", "localhost", "0.0.0.0", "::", "nas")
    ] == [
        *[False] * 3,
        *[True] * 3,
    ]


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        (["--memento", "3"], 2, "2.1, 2.2, 2.3 or 4"),
        (["--standby"], 2, "need --fallback-for"),
        (["--fallback-for", "http://127.0.0.1:9"], 2, "add --fallback-site"),
        (["--fallback-for", "http://127.0.0.1:9/x"], 2, "more than an origin"),
        (["--token-file", "/no/such"], 2, "cannot read"),
        ([], 1, "cannot listen"),
    ],
)
def test_a_server_that_cannot_start_says_why(story, flags, status, said):
    result = command("serve", "-a", story.driver.path, "--port", story.server.port, *flags)
    assert (result.status, said in result.err) == (status, True), result.err


def test_an_import_is_charted_and_bounded_by_its_captures(tmp_path):
    records = (
        f"WARC/1.0\r\nWARC-Type: resource\r\nWARC-Target-URI: http://example.org/\r\n"
        f"WARC-Date: {year}-03-03T00:00:00Z\r\nContent-Type: text/html\r\nContent-Length: 4\r\n\r\n{year}\r\n\r\n"
        for year in (2017, 2021)
    )
    (tmp_path / "old.warc").write_text("".join(records))
    Archive(tmp_path / "archive").import_files(tmp_path / "old.warc")
    with serving("-a", tmp_path / "archive") as server:
        assert re.findall('title="r000001, (.*?)"', server.get("/").text) == [
            "2017-03-03: 1 added",
            "2021-03-03: 1 modified",
        ]
        assert re.search("ends on <time[^>]*>3 Mar 2021", server.get("/site?at=2030").text)
