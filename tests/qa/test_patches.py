import shutil

from harvester.archive.browsing import viewing_time
from harvester.reports.qa import findings
from harvester.web.addresses import digits
from tests.qa.test_findings import causes, hidden, page
from tests.support.browser import new_tab
from tests.support.driver import CHECKOUT, Driver
from tests.support.generators import publish
from tests.support.server import Reply, Wire, links
from tests.support.serving import serving
from tests.web.test_real_sites import search_material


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


def test_a_cache_stamp_is_no_lack_once_its_file_is_rendered_or_patched(site, driver):
    site["/"] = page(f"fetch({hidden('/a.json?_=')} + Date.now())")
    site.intercept = lambda hit: (
        Reply("{}", headers={"Content-Type": "application/json"}) if ".json" in hit.path else None
    )
    driver.crawl(render=True)
    site["/"] += page(f"fetch({hidden('/b.json?_=')} + Date.now())")
    driver.crawl(render=False)
    site.asked()
    assert (driver.archive.qa(patch=True).is_whole, site.asked()) == (True, ["/b.json"])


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


def test_a_near_match_does_not_pass_for_the_data_that_was_asked_for(site, driver):
    asks = "".join(
        f"fetch({hidden(path)});" for path in ("/words.json?set=fr", "/words.json?utm_source=a", "/api/event")
    )
    site["/"] = links("/words.json", "/menu.json") + page(f"{asks} fetch({hidden('/menu.json?v=')} + Date.now())")
    site.update({"/words.json": '"bread"', "/words.json?set=fr": '"pain"', "/api/event": '"Open day"'})
    site["/menu.json"] = "[]"
    driver.crawl()
    found = driver.archive.qa(whole_site=True)
    assert causes(driver, found) == {"/words.json?set=fr": "unseen", "/api/event": "unseen"}
    assert findings(found)[0].advice == "`harvester qa --patch --whole-site` fetches these."
    assert driver.archive.qa(patch=True).is_whole
    assert driver.state() == site.truth()


def test_a_failure_is_the_sites_own_only_if_it_lasts_and_visitors_get_it_too(site, driver):
    site["/"] = page("") + '<img src="/busy.png"><img src="/cut.png"><img src="/keyed.png">'
    site["/busy.png"], site["/keyed.png"] = Reply("", 503), Reply("", 400)
    site["/cut.png"] = Wire([b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nx"])
    harvest = driver.crawl().run
    ours = {"/cut.png": "failed", "/keyed.png": "failed"}
    assert causes(driver, driver.archive.qa(patch=True, retries=0)) == ours | {"/busy.png": "failed"}
    assert driver.archive.status().last_run == harvest
    with driver.archive._reader() as reader:
        assert len(reader.index.run_starts()) == 1
    driver.crawl()
    assert causes(driver, driver.archive.qa(whole_site=True)) == ours


def test_where_a_script_sends_its_visitor_is_a_page_and_has_to_be_in_scope(site, driver):
    site["/docs/"] = links("/docs/in", "/docs/out")
    site["/docs/in"], site["/docs/out"] = (page(f"location = {hidden(to)}") for to in ("/docs/new", "/shop"))
    site["/docs/new"], site["/shop"] = links("/docs/deep", text="New") + '<img src="/a.png">', "<p>Shop"
    site["/a.png"] = b"a"
    driver.crawl(f"{site.origin}/docs/")
    site.asked()
    assert causes(driver, driver.archive.qa(patch=True)) == {"/shop": "scope"}
    assert (sorted(site.asked()), driver.captures()["/docs/new"].category) == (["/a.png", "/docs/new"], "page")


def test_a_missing_frame_brings_no_files_of_our_own_error_page(site, driver):
    site["/"] = page(f"document.body.appendChild(document.createElement('iframe')).src = {hidden('/inner')}")
    driver.crawl()
    assert causes(driver, driver.archive.qa()) == {"/inner": "unseen"}


def test_a_patch_gives_material_its_search_though_an_order_came_between(site, driver):
    publish(site, "mkdocs")
    driver.crawl()
    assert driver.command("redact", f"{site.origin}/reference/", "--reason", "a request").status == 0
    found = driver.archive.qa(patch=True)
    with driver.archive._reader() as reader:
        at = viewing_time(reader, reader.index.versions(site.home)[0])
    assert (found.is_whole, at) == (True, found.patches[-1].finished)
    with serving("-a", driver.path) as server, new_tab() as tab:
        tab.goto(f"{server.origin}/web/{digits(at)}/{site.home}")
        search_material(tab.frame_locator("iframe"))


def test_an_address_with_the_time_in_seconds_is_patched_only_once(site, driver):
    site["/"] = page(f"fetch({hidden('/now?t=')} + Math.floor(Date.now() / 1000))")
    site.intercept = lambda hit: Reply("[]") if hit.path.startswith("/now?") else None
    driver.crawl()
    found = driver.archive.qa(patch=True)
    assert (len(found.patches), list(causes(driver, found).values())) == (1, ["made up"])
