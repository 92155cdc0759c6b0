"""The fixture is a shop whose page asks for its price by POST: 3, 3 again, and then 4. `/about` loads `/about.json`."""

import gzip
import json
import re

import pytest
from playwright.sync_api import expect

from harvester import HarvesterError, NotHeldError
from harvester.archive.answers import answer_to
from tests.support.browser import new_tab
from tests.support.driver import Driver, assert_warcio_check, everything_in, warc_records
from tests.support.replaywebpage import archived_page, load_wacz, replaywebpage
from tests.support.server import Reply

QUERY = b'{"query": "{price}"}'


@pytest.fixture
def shop(kept):
    shop = kept("answers")
    shop.home = min(each.url for each in shop.archive.ls())
    shop.times = [run.finished for run in shop.archive.runs()]
    return shop


def prices(shop, driver=None, sent=QUERY):
    with (driver or shop).archive._reader() as reader:
        found = [answer_to(reader.index, "POST", f"{shop.home}graphql", sent, None, at) for at in shop.times]
        return [each and json.loads(reader.bodies.read(each))["price"] for each in found]


def copy_of(tmp_path, *files):
    copy = Driver(tmp_path / "copy", None)
    return copy, copy.archive.import_files(*files)


def test_an_answer_is_that_of_its_time_and_of_that_very_request(shop):
    assert (shop.archive.verify().damage, prices(shop), prices(shop, sent=b"{}")) == ([], [3, 3, 4], [None] * 3)


@pytest.mark.parametrize(("name", "roll"), [("all.warc.gz", 1), ("all.wacz", None)])
def test_renderings_and_answers_outlast_an_export_and_an_import(shop, tmp_path, name, roll):
    written = shop.archive.export(tmp_path / name, start="1970-01-01", roll=roll)
    copy, done = copy_of(tmp_path, *reversed(written.files))
    assert (written.renderings, done.renderings, done.problems, done.passed_over) == (4, 4, [], 0)
    assert_warcio_check(*copy.warcs(), *(written.files if roll else ()))
    for at in shop.times:
        for picture in (False, True):
            assert len({each.archive.rendered(shop.home, at, screenshot=picture) for each in (shop, copy)}) == 1
    assert (prices(shop, copy), copy.archive.verify().damage) == ([3, 3, 4], [])
    assert copy.archive.import_files(*written.files).runs == []


def test_an_export_has_only_the_renderings_of_its_time_and_pages(shop, tmp_path):
    shop.archive.export(out := tmp_path / "r2.warc.gz", "r2", urls=[r"re:\d/$"])
    records = list(warc_records(out))
    [(fields, dom)] = [each for each in records if each[0].get("Harvester-Derived") == "rendered-dom"]
    assert b"Rye costs 3" in dom
    assert fields["WARC-Refers-To"] in {each["WARC-Record-ID"] for each, _ in records}


def test_a_rendering_that_was_altered_or_lacks_its_page_is_left_out_and_told_of(shop, tmp_path):
    shop.archive.export(changes := tmp_path / "changes.warc.gz", start="r2", changes_only=True)
    assert ["page is not held" in each for each in copy_of(tmp_path, changes)[1].problems] == [True]
    shop.archive.export(out := tmp_path / "out.warc.gz")
    altered = tmp_path / "altered.warc"
    altered.write_bytes(gzip.decompress(out.read_bytes()).replace(b"costs 4", b"costs 5"))
    copy, done = copy_of(tmp_path, altered)
    assert (done.renderings, ["does not match its hash" in each for each in done.problems]) == (1, [True])
    with pytest.raises(NotHeldError):
        copy.archive.rendered(shop.home)


@pytest.mark.parametrize("path", ["", "graphql"])
def test_a_takedown_reaches_renderings_and_answers(shop, tmp_path, path):
    archive, url = shop.archive, shop.home + path
    archive.export(earlier := tmp_path / "earlier.warc.gz", start="1970-01-01")
    order, _ = archive.restrict(url, "a complaint")
    (outputs := tmp_path / "outputs").mkdir()
    assert archive.export(outputs / "out.warc.gz", start="1970-01-01").renderings == 1
    archive.snapshot(outputs / "snapshot")
    assert (prices(shop), list(archive.search("Rye costs 3"))) == ([None] * 3, [])
    assert not any(words in everything_in(outputs) for words in ("costs 3", "costs 4", '"price": '))
    archive.lift(order.id)

    hold = archive.hold("a lawsuit", f"{shop.home}graphql")
    with pytest.raises(HarvesterError, match="a lawsuit"):
        archive.erase(url, "a court order", confirm=lambda reach: True)
    archive.lift(hold.id, kind="hold")
    archive.erase(url, "a court order", confirm=lambda reach: True)
    archive.import_files(earlier)
    assert not any(words in everything_in(shop.path) for words in ("costs 3", "costs 4", '"price": '))
    shop.drop_cache()
    assert (prices(shop), archive.verify().damage) == ([None] * 3, [])
    assert b"Since 1920" in archive.rendered(f"{shop.home}about")


def test_an_erasure_of_one_answer_leaves_the_others(shop):
    shop.archive.erase(f"{shop.home}graphql", "a court order", end="r1", confirm=lambda reach: True)
    assert (prices(shop), "costs 3" in everything_in(shop.path)) == ([None, None, 4], False)


def test_after_an_import_no_rendering_stands_in_for_one_that_was_withheld(shop, tmp_path):
    shop.archive.restrict(f"{shop.home}graphql", "a complaint", start=shop.times[1])
    shop.archive.export(out := tmp_path / "out.warc.gz", start="1970-01-01")
    copy, done = copy_of(tmp_path, out)
    assert (done.problems, prices(shop), prices(shop, copy)) == ([], [3, 3, None], [3, 3, None])
    assert b"Rye costs 3" in copy.archive.rendered(shop.home, shop.times[1])
    with pytest.raises(NotHeldError):
        copy.archive.rendered(shop.home, shop.times[2])


def test_a_snapshot_shows_the_rendering_or_says_what_to_do(shop, tmp_path):
    out = tmp_path / "out"
    assert shop.archive.snapshot(out, "r2").rendered == 2
    files = json.loads((out / "snapshot-manifest.json").read_text())["files"]
    assert [each["url"] for each in files if each.get("rendered")] == [shop.home, f"{shop.home}about"]
    result = shop.command("snapshot", plain := tmp_path / "plain", "--unrendered")
    assert (result.status, "--render" in result.err, "harvester serve" in result.err) == (0, True, True)
    with new_tab() as tab:
        tab.goto((out / "index.html").as_uri())
        assert tab.locator("p").all_inner_texts() == ["Rye costs 3"]
        tab.get_by_role("link").click()
        assert tab.locator("p").inner_text() == "Since 1920"
        tab.goto((plain / "index.html").as_uri())
        assert "--render" in tab.locator("body").inner_text()


ASKS_BY_POST = """<!doctype html><title>Shop</title><p>Prices</p><script>
const json = (id) => ({
  headers: {"Content-Type": "application/json"},
  body: JSON.stringify({query: "{ price ~ é* }", variables: {id, tags: ["a", "b"], sale: true, note: null}}),
});
const asks = [json(1), json(2), {body: new URLSearchParams({id: 3})}, {body: new Blob(["id 4"])}];
Promise.all(asks.map((each) => fetch("/ask", {method: "POST", ...each}).then((answer) => answer.json())))
  .then((prices) => document.querySelector("p").append(` ${prices.join(" ")}`));
</script>"""


def test_replaywebpage_gives_each_post_its_own_answer(site, driver, tmp_path):
    site["/"] = Reply(ASKS_BY_POST, headers={"Content-Type": "text/html; charset=utf-8"})
    site["/ask"] = lambda hit: Reply(
        re.search(rb"\d", hit.body)[0] + b"0", headers={"Content-Type": "application/json"}
    )
    driver.crawl(render=True, render_allow=["/ask"])
    driver.archive.export(wacz := tmp_path / "shop.wacz")
    site.hits.clear()
    with replaywebpage(wacz, tmp_path / "viewer") as address, new_tab() as tab:
        load_wacz(tab, address)
        tab.goto("about:blank")
        tab.goto(address(site.home))
        expect(archived_page(tab).locator("p")).to_have_text("Prices 10 20 30 40", timeout=60_000)
    assert site.hits == []
