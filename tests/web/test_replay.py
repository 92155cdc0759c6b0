import re
import shutil

import pytest

from harvester.web.replay.scripts import with_archived_location
from tests.support.server import Reply, digest
from tests.support.serving import BROWSER, serving
from tests.web.conftest import FILM


def test_every_url_is_what_it_was_at_each_time(story):
    paths = {path for truth in story.truths for path in truth} - {"/shaky"}
    for stamp, truth in zip(story.stamps, story.truths, strict=True):
        answers = {path: story.get(f"/web/{stamp}id_/{story.origin}{path}") for path in paths}
        assert {path: digest(got.body) for path, got in answers.items() if got.status != 404} == {
            path: each for path, each in truth.items() if path in paths
        }


def test_a_404_gives_the_reason(story):
    early, late = (story.get(f"/web/{stamp}/{story.origin}/offer") for stamp in ("2001", story.stamps[1]))
    assert (early.status, late.status) == (404, 404)
    assert "first captured at" in early.text
    assert "found deleted (HTTP 404)" in late.text


def test_links_assets_and_redirects_keep_the_asked_time(story):
    root = f"/web/{story.stamps[1]}/{story.origin}"
    text = story.get(f"{root}/terms").text
    assert f'<a href="{root}/">' in text
    assert story.get(re.search(r'stylesheet" href="(.*?)"', text)[1]).text == "h1 { color: rgb(1, 0, 0) }"
    moved = story.get(f"{root}/old")
    assert (moved.status, moved.headers["Location"]) == (301, f"{root}/terms#top")


@pytest.mark.parametrize("form", ["{}id_/http:/{}", "{}id_/http%3A//{}", "{}id_/{}", "r1id_/http://{1}"])
def test_urls_as_proxies_and_people_write_them(story, form):
    got = story.get("/web/" + form.format(story.stamps[0], story.origin.removeprefix("http://")) + "/terms")
    assert digest(got.body) == story.truths[0]["/terms"]


@pytest.mark.parametrize(
    ("asked", "status", "part"),
    [
        ("0-", 206, slice(None)),
        ("4500000-4500009", 206, slice(4_500_000, 4_500_010)),
        ("-5", 206, slice(-5, None)),
        ("5119990-99999999", 206, slice(5_119_990, None)),
        ("99999999-", 416, slice(0)),
        ("9-3", 200, slice(None)),
        ("0-1,5-6", 200, slice(None)),
    ],
)
def test_ranges(story, asked, status, part):
    got = story.get(f"/web/latest/{story.origin}/film.webm", {"Range": f"bytes={asked}"})
    assert (got.status, got.body) == (status, FILM[part])


def test_a_small_range_and_a_stale_one(story):
    path = f"/web/latestid_/{story.origin}/style.css"
    got = story.get(path, {"Range": "bytes=0-1"})
    assert (got.body, got.headers["Content-Range"]) == (b"h1", "bytes 0-1/26")
    assert story.get(path, {"Range": "bytes=0-1", "If-Range": '"other"'}).status == 200
    assert story.get(path, {"If-None-Match": got.headers["ETag"]}).status == 304
    assert story.get(path, method="HEAD").headers["Content-Length"] == "26"


def test_the_key_opens_captures_and_nothing_else(story):
    framed = re.search(r'<iframe [^>]*src="(.*?)"', story.get(f"/web/latest/{story.origin}/", BROWSER).text)[1]
    key = framed.partition("/web/")[0]
    assert story.get(framed).headers["Access-Control-Allow-Origin"] == "*"
    assert story.get(framed, BROWSER).headers["Location"] == framed.removeprefix(key)
    assert [
        story.get(path).status for path in (f"{key}/changes", f"{key}/cdx?url=x", framed.replace(key, "/key/0"))
    ] == [403] * 3
    assert not any("Access-Control-Allow-Origin" in story.get(path).headers for path in ("/", framed.removeprefix(key)))


def test_a_sites_headers_are_told_and_never_obeyed(driver, site):
    given = {"Set-Cookie": "a=b", "Clear-Site-Data": '"*"', "Refresh": "0; url=http://127.0.0.1:9/", "X-Odd": "a\x01b"}
    site["/"] = Reply("<p>Hi", headers=given | {"Content-Type": "application/pdf, text/html"})
    driver.crawl()
    with serving("-a", driver.path) as server:
        headers = server.get(f"/web/latest/{site.home}").headers
    assert not {name.lower() for name in given} & {name.lower() for name in headers}
    assert (headers["Content-Type"], headers["X-Archive-Orig-X-Odd"]) == ("application/pdf", "a b")


def test_a_damaged_record_is_an_error(story, tmp_path):
    copy = shutil.copytree(story.driver.path, tmp_path / "copy")
    name, offset = story.driver.captures()["/terms"].warc.split(":")
    with serving("-a", copy) as server:
        (copy / "warcs" / name).chmod(0o644)
        with (copy / "warcs" / name).open("r+b") as file:
            file.seek(int(offset) + 200)
            file.write(b"\0" * 20)
        assert [server.get(path).status for path in (f"/web/latest/{story.origin}/terms", "/download/wacz")] == [
            500,
            500,
        ]


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("window.top.location.href, [...a?.location]", "@O(window.top).location.href, [...@O(a)?.location]"),
        ("location.pathname + 'location.href'", "@P(location).pathname + 'location.href'"),
        (
            "`location.href ${f({b: 1}, a.location)} x.location`",
            "`location.href ${f({b: 1}, @O(a).location)} x.location`",
        ),
        ("/['`]/.test(a.location); y = a / b.location / 2", "/['`]/.test(@O(a).location); y = a / @O(b).location / 2"),
        ("if (self !== top || window.top == self) top", "if (self !== @P(top) || @P(window.top) == self) top"),
        ("a.location.location", "@O(a).location.location"),
        ("// a.location\n/* b.location */ ({...location, location: 1, mylocation})", None),
        (
            "f().groups.location; a?.b.location; new a.location(); super.location; this.#a.location; f()\n. a.location",
            None,
        ),
    ],
)
def test_only_code_is_rewritten_in_a_script(source, wanted):
    wanted = (wanted or source).replace("@O", "harvesterOwner").replace("@P", "harvesterPlace")
    assert with_archived_location(source) == wanted
