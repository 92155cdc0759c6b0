import pytest

from harvester.errors import Exit, UsageError
from tests.support.driver import QUICK, program
from tests.support.pages import Publisher
from tests.support.server import Reply, digest, links, redirect

PAGE = '<link rel="stylesheet" href="/s.css"><img src="/a.png">' + links("/other", "/big.png", text="The page")


@pytest.fixture
def save(driver, site):
    site.update({"/": links("/page", "/other"), "/page": PAGE, "/other": '<img src="/big.png">', "/big.png": b"big"})
    site.update({"/s.css": "p{background:url(/b.png)}", "/a.png": b"a", "/b.png": b"b"})

    def save(path, **settings):
        site.hits.clear()
        return driver.archive.save(site.origin + path, **QUICK | settings)

    return save


def configure(driver, text=""):
    driver.path.mkdir()
    (driver.path / "harvester.toml").write_text(f'seeds = ["{driver.site.home}"]\n{text}')


def test_a_held_page_is_saved_with_what_it_embeds(driver, site, save):
    site.list({"/page": "2020-01-01"})
    harvest = driver.crawl(lastmod="trust").run
    site["/b.png"] = b"changed"
    report = save("/page#top")
    assert (report.status, report.error, report.run.kind) == (Exit.DONE, None, "patch")
    assert set(site.asked()) == {"/a.png", "/b.png", "/page", "/s.css"}
    assert driver.kinds(report.run.run) == {"/b.png": "modified"}
    assert driver.archive.status().last_run.run == harvest.run


def test_the_next_harvest_follows_its_links(driver, site, save):
    driver.crawl()
    site.update({"/page": PAGE + links("/new") + '<img src="/c.png">', "/new": links("/newer"), "/c.png": b"c"})
    site["/newer"] = "Deep"
    assert driver.kinds(save("/page").run.run) == {"/page": "modified", "/c.png": "added"}
    assert driver.kinds(save("/page").run.run) == {}
    report = driver.crawl()
    assert (report.status, driver.kinds()) == (Exit.DONE, {"/new": "added", "/newer": "added"})


def test_before_any_harvest(driver, site, save):
    configure(driver, 'watch_urls = ["/*"]')
    assert "404" in save("/nothing").error
    assert save("/page").status == Exit.DONE
    assert sorted(driver.state()) == ["/a.png", "/b.png", "/page", "/s.css"]
    assert driver.archive.status().last_run is None
    site["/"] = "No links"
    report = driver.crawl()
    assert (report.status, list(report.run.alarms), driver.state()) == (Exit.DONE, [], site.truth())
    assert driver.archive.verify().damage == []


def test_it_does_not_deepen_a_harvest(driver, site, save):
    driver.crawl(depth=0)
    assert save("/page").status == Exit.DONE
    driver.crawl()
    assert "/other" not in driver.state()


def test_redirects_are_followed_within_the_scope(driver, site, save, new_site):
    away = new_site()
    site.update({"/old": redirect("/page"), "/away": redirect(away.home), "/loop": redirect("/loop2")})
    site["/loop2"] = redirect("/loop")
    driver.crawl()
    for _ in ("new", "held"):
        assert save("/old").status == Exit.DONE
        assert sorted(site.asked()) == ["/a.png", "/b.png", "/old", "/page", "/s.css"]
    assert f"redirects to {away.home}: it lies beyond" in save("/away").error
    assert "loop" in save("/loop").error.rpartition(": ")[2]
    assert away.hits == []


def test_what_does_not_belong_makes_no_run(driver, site, save):
    driver.crawl(exclude=["/private*"])
    assert driver.command("redact", f"{site.origin}/other", "--erase", "--reason", "test", "--yes").status == 0
    runs = len(driver.archive.runs())
    for path, why in (("/private", "excluded"), ("/other", "erased"), ("/page?do=delete", "may change the site")):
        with pytest.raises(UsageError, match=why):
            save(path)
    with pytest.raises(UsageError, match="outside this archive"):
        driver.archive.save("http://127.0.0.2:1/")
    assert (len(driver.archive.runs()), site.hits) == (runs, [])


def test_a_page_that_cannot_be_had(driver, site, save):
    driver.crawl()
    site["/a.png"] = Reply(status=503)
    report = save("/page")
    assert (report.status, f"without {site.origin}/a.png" in report.error) == (Exit.PARTIAL, True)
    for answer, why, kinds in ((Reply(status=503), "503", {}), (Reply("No", 404), "404", {"/page": "deleted"})):
        site["/page"] = answer
        report = save("/page")
        assert (report.status, why in report.error, driver.kinds(report.run.run)) == (Exit.FAILED, True, kinds)
        assert not report.run.alarms
    assert site.asked() == ["/page", "/page"]
    site["/robots.txt"] = "User-agent: *\nDisallow: /other"
    assert save("/other").error == f"cannot save {site.origin}/other: robots.txt forbids it"
    assert site.asked() == []


def test_a_lapsed_login_is_no_deletion(driver, site, save):
    login = {"headers": ["Authorization: Bearer abc123abc123abc"]}
    driver.crawl(**login)
    del site["/page"]
    report = save("/page", **login)
    assert (report.status, report.run.deleted, "login" in report.error) == (Exit.FAILED, 0, True)
    assert site.hits[-1].headers["authorization"] == "Bearer abc123abc123abc"


@pytest.mark.parametrize("text", ["<h1>Page not found</h1>", "<h1>Parked</h1><p>This domain is for sale</p>"])
def test_a_notice_on_the_whole_site_is_no_deletion(driver, site, save, text):
    Publisher(site, [("docs", 3)])
    driver.crawl()
    site.intercept = lambda hit: None if hit.path == "/robots.txt" else text
    report = save("/docs/1.html")
    assert (report.status, driver.kinds(report.run.run)) == (Exit.FAILED, {})


def test_the_sites_own_not_found_page_is_a_deletion(driver, site, save):
    Publisher(site, [("docs", 3)])
    site.fallback = "<h1>Page not found</h1>"
    driver.crawl()
    del site["/docs/1.html"]
    report = save("/docs/1.html")
    assert ("not-found page" in report.error, driver.kinds(report.run.run)) == (True, {"/docs/1.html": "deleted"})


def test_only_that_page_is_rendered(driver, site, save):
    site["/page"] = PAGE + "<script>fetch('/da' + 'ta').then(r => r.text()).then(t => document.body.append(t))</script>"
    site["/data"] = Reply("Loaded", headers={"Content-Type": "text/plain"})
    driver.crawl()
    assert save("/page", render=True, browser=program("chromium"), browser_sandbox=False).status == Exit.DONE
    assert sorted(site.asked()) == ["/a.png", "/b.png", "/data", "/page", "/s.css"]
    assert driver.state()["/data"] == digest("Loaded")
    assert b"Loaded" in driver.command("cat", "--rendered", f"{site.origin}/page").bytes
    assert driver.command("cat", "--rendered", f"{site.origin}/other").status != 0
