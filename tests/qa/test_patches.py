import shutil

from harvester.archive.browsing import viewing_time
from tests.qa.test_findings import causes, hidden, page
from tests.support.driver import CHECKOUT, Driver
from tests.support.server import Reply, links


def test_a_patch_takes_what_is_missing_and_later_harvests_keep_it(site, driver):
    site["/"] = links("/other") + page(f"import({hidden('/chunk.js')}); fetch({hidden('/none.json')})")
    site["/chunk.js"], site["/other"] = f"fetch({hidden('/data.json')})", "<p>Other"
    site["/data.json"] = '{"price": 3}'
    driver.crawl()
    site.asked()
    result = driver.command("qa", "--patch")
    assert (result.status, sorted(set(site.asked()))) == (0, ["/chunk.js", "/data.json", "/none.json"])
    runs = driver.archive.runs()
    assert [(run.kind, run.added, run.deferred) for run in runs[1:]] == [("patch", 1, 0)] * 2
    assert driver.captures()["/other"].check == "fetched"
    assert f"{site.origin}/other" in [row["url"] for row in driver.command("changes", "--json").rows]
    with driver.archive._reader() as reader:
        assert viewing_time(reader, reader.index.versions(site.home)[0]) == runs[-1].finished
    site["/data.json"] = '{"price": 4}'
    driver.drop_cache()
    driver.crawl()
    assert (driver.kinds(), driver.archive.verify().damage) == ({"/data.json": "modified"}, [])


def test_a_patch_keeps_to_scope_and_manners(site, driver):
    site["/robots.txt"] = "User-agent: *\nDisallow: /closed"
    asks = "".join(f"fetch({hidden(path)});" for path in ("/closed.json", "/skip.json", "/?action=delete", "/busy"))
    site["/"] = page(asks + f"fetch({hidden('/api')}, {{headers: {{Accept: 'text/csv', Authorization: 'x'}}}})")
    site["/api"], site["/busy"] = Reply("a,b", headers={"Content-Type": "text/csv"}), Reply("", 503)
    driver.crawl(exclude=["/skip*"])
    site.hits.clear()
    found = driver.archive.qa(patch=True)
    asked = {hit.path: hit.headers for hit in site.hits}
    assert (sorted(asked), len(found.patches)) == (["/api", "/busy", "/robots.txt"], 1)
    assert (asked["/api"]["accept"], "authorization" in asked["/api"]) == ("text/csv", False)
    assert {path: cause for path, cause in causes(driver, found).items() if "?" not in path} == {
        "/closed.json": "robots",
        "/skip.json": "scope",
        "/busy": "failed",
    }


def test_a_patch_reaches_every_page_that_has_needs_of_its_own(site, driver, monkeypatch):
    monkeypatch.setattr("harvester.qa.sample._FEW", 2)
    site.update({f"/item/{n}": page(f"fetch({hidden(f'/data/{n}.json')})") for n in range(5)})
    site["/"] = links(*site)
    site.update({f"/data/{n}.json": f"[{n}]" for n in range(5)})
    driver.crawl()
    assert len(driver.archive.qa().pages) == 4
    assert driver.archive.qa(patch=True).is_whole
    assert driver.state() == site.truth()


def test_a_kept_archive_with_a_patch_opens(tmp_path):
    kept = Driver(shutil.copytree(CHECKOUT / "tests/fixtures/patch", tmp_path / "kept"), None)
    (price,) = (each.url for each in kept.archive.ls() if each.url.endswith("/price.json"))
    runs = kept.archive.runs()
    assert ([run.kind for run in runs], kept.archive.verify().damage) == (["crawl", "patch", "crawl"], [])
    prices = [kept.command("cat", price, "--at", run.run).out for run in runs]
    assert prices == ["", '{"price": 3}', '{"price": 4}']


def test_imports_are_checked_but_not_patched(site, driver, tmp_path):
    site["/"] = page(f"fetch({hidden('/data.json')})")
    driver.crawl()
    copy = Driver(tmp_path / "copy", site)
    copy.archive.import_files(*driver.warcs())
    assert causes(copy, copy.archive.qa()) == {"/data.json": "unseen"}
    assert "no site of its own" in copy.command("qa", "--patch").err


def test_an_import_is_checked_whole_though_it_made_several_runs(tmp_path):
    shop = Driver(shutil.copytree(CHECKOUT / "tests/fixtures/answers", tmp_path / "shop"), None)
    shop.archive.export(out := tmp_path / "shop.warc.gz")
    copy = Driver(tmp_path / "copy", None)
    assert len(copy.archive.import_files(out).runs) > 1
    assert {each.url for each in copy.archive.qa().pages} == {
        each.url for each in shop.archive.ls() if each.mime == "text/html"
    }
