import pytest
from playwright.sync_api import expect

from harvester.content.analytics import is_analytics
from harvester.qa.sample import pages_of, template_of
from harvester.reports.qa import findings
from tests.support.browser import new_tab
from tests.support.driver import QUICK_FLAGS, everything_in
from tests.support.generators import publish
from tests.support.server import Reply, links
from tests.support.serving import serving

IN_REPLAY = "performance.getEntriesByType('navigation')[0].name.includes('/web/')"


def hidden(path):
    """A URL that only running the script can give."""
    return f"[...{path[::-1]!r}].reverse().join('')"


def page(script, text="Welcome"):
    return f"<!doctype html><title>A page</title><body><p>{text}</p><script>{script}</script>"


def causes(driver, found):
    return {driver.short(lack.url): lack.cause for each in found.pages for lack in each.causes}


def test_each_lack_has_its_cause_and_the_site_is_not_asked(site, driver):
    asks = "".join(
        f"fetch({hidden(path)});" for path in ("/data.json", "/private/x.json", "/skip/x.json", "/x?action=delete")
    )
    site["/robots.txt"] = "User-agent: *\nDisallow: /closed"
    site["/"] = (
        page(asks + f"fetch({hidden('/ask')}, {{method: 'POST'}}); fetch('/beat/' + Math.floor(Math.random() * 1e9))")
        + '<img src="/closed.png"><img src="/busy.png"><link rel="stylesheet" href="/skip/main.css">'
    )
    site["/busy.png"], site["/private/x.json"] = Reply("", 503), "{}"
    driver.crawl(exclude=["/skip/*"])
    site.hits.clear()
    found = driver.archive.qa()
    told = causes(driver, found)
    assert [told.pop(path) for path in list(told) if path[-1].isdigit()] == ["made up"]
    assert {path: cause for path, cause in told.items() if path != "/beat/"} == {
        "/data.json": "unseen",
        "/private/x.json": "unseen",
        "/skip/x.json": "scope",
        "/skip/main.css": "scope",
        "/x?action=delete": "excluded",
        "/ask": "post",
        "/closed.png": "robots",
        "/busy.png": "failed",
    }
    assert (findings(found)[0].items[0].what, site.hits) == (f"{site.origin}/skip/main.css", [])


def test_what_was_wrong_on_the_site_itself_is_left_out(site, driver):
    site["/"] = links("/sends-on", "/dead-app", "/plain")
    site["/"] += page(
        f"new Image().src = {hidden('https://www.google-analytics.com/g/collect?v=2')};"
        f"navigator.sendBeacon({hidden('/count')}); document.body.style.background = `url(${{{hidden('/a.svg')}}})`;"
        "nothing.here"
    )
    site["/"] += '<img src="/gone.png"><img src="/a.svg"><img src="/faulty.png">'
    site["/a.svg"], site["/faulty.png"] = '<svg xmlns="http://www.w3.org/2000/svg"/>', Reply("", 500)
    site["/sends-on"] = '<script>location.replace("/plain")</script>'
    site["/dead-app"], site["/plain"] = '<div id="root"></div><script src="/gone.js"></script>', "<p>Plain</p>"
    driver.crawl()
    driver.crawl()
    result = driver.command("qa", "--whole-site")
    assert "4 pages replayed, and nothing is missing" in result.out, result.out
    assert "3 URLs that the site did not have either, 1 script error of the site's own" in result.out
    assert ("for analytics" in result.out, result.status) == (True, 0)


def test_blank_hung_and_failing_pages_are_told(site, driver):
    site["/"] = links("/app", "/hung", "/only-in-replay")
    site["/app"] = page(f"fetch({hidden('/prices.json')}).then(r => r.json()).then(() => p.remove())", "Loading…")
    site["/hung"] = page("for (;;);")
    site["/only-in-replay"] = page(f"if ({IN_REPLAY}) throw new Error('no origin')")
    driver.crawl()
    found = driver.archive.qa(limits={"render_time": 4})
    pages = {driver.short(each.url): each for each in found.pages}
    assert (pages["/app"].blank, pages["/app"].missing) == (True, [f"{site.origin}/prices.json"])
    assert ("hung" in pages["/hung"].failure, pages["/only-in-replay"].errors) == (True, ["Error: no origin"])
    assert [each.cause for each in findings(found)] == ["blank", "failure", "unseen", "error"]


def test_a_damaged_capture_is_told(site, driver):
    site["/main.css"], site["/"] = "p { color: red }", '<link rel="stylesheet" href="/main.css"><p>One'
    driver.crawl()
    site["/"] += " and two"
    driver.crawl()
    driver.warcs()[0].write_bytes(b"")
    assert causes(driver, driver.archive.qa()) == {"/main.css": "replay"}


def test_only_the_runs_pages_are_checked_and_those_of_its_changed_files(site, driver):
    site.update({"/": links("/a", "/b"), "/a": "<p>A", "/b": '<p>B<script src="/b.js"></script>', "/b.js": ""})
    driver.crawl()
    site["/a"], site["/b.js"] = "<p>Another", f"fetch({hidden('/new.json')})"
    driver.crawl()
    driver.crawl()
    assert "no new or changed page" in driver.command("qa").out
    result = driver.command("qa", "--run", "r000002", "--json")
    assert {driver.short(row["url"]): row["missing"] for row in result.rows} == {
        "/a": [],
        "/b": [f"{site.origin}/new.json"],
    }
    assert (result.status, driver.command("qa", "--run", "r000002", "--patch").status) == (3, 2)


def test_of_many_pages_each_template_is_sampled(site, driver):
    site.update({f"/news/{n}": page(f"console.log({n}, 'item {n}')") for n in range(60)})
    site["/news/7"] = page(f"fetch({hidden('/poll.json')})")
    site["/"] = links(*site)
    driver.crawl()
    found = driver.archive.qa()
    assert (found.candidates, found.templates, len(found.pages)) == (61, 3, 5)
    assert causes(driver, found) == {"/poll.json": "unseen"}


@pytest.mark.parametrize(
    ("markup", "is_same"),
    [
        (b'<script src="../../app.js?v=2"></script><script>show("Other (new)", 2)</script><p>More', True),
        (b'<script src="../app.js"></script><script>show("A", 1)</script><iframe src=x></iframe>', False),
        (b'<script src="../map.js"></script><script>show("A", 1)</script>', False),
    ],
)
def test_a_template_is_told_by_what_runs_in_it(markup, is_same):
    first = template_of("http://a.test/n/1", b'<script src="../app.js?v=1"></script><script>show("A", 1)</script>')
    assert (template_of("http://a.test/n/2", markup) == first) is is_same


def test_the_setting_checks_after_a_harvest_and_tells_of_trouble(site, new_site, driver):
    hook = new_site()
    hook["/"], site["/"] = "", page(f"fetch({hidden('/data.json')})")
    target = hook.home.replace("http:", "json:")
    result = driver.command("crawl", site.home, "--qa", "--notify", target, *QUICK_FLAGS)
    assert (result.status, f"{site.origin}/data.json (data)" in result.out) == (3, True)
    assert b"1 is not whole" in hook.hits[0].body
    site["/"] = page(f"fetch({hidden('/skip.json')})")
    report = driver.crawl(exclude=["/skip*"])
    assert (report.status, causes(driver, report.quality)) == (0, {"/skip.json": "scope"})


def test_the_screen_shows_the_last_check_until_an_order_is_made(site, driver):
    site["/"] = links("/secret")
    site["/secret"] = page(f"fetch({hidden('/of-jane.json')}); if ({IN_REPLAY}) throw new Error('<b>x</b>')")
    driver.crawl()
    with serving("-a", driver.path) as client:
        assert "No check of it" in client.get("/qa").text
        driver.archive.qa()
        with new_tab() as tab:
            tab.goto(f"{client.origin}/run/r000001")
            tab.get_by_role("main").get_by_role("link", name="Quality").click()
            tab.get_by_text("/of-jane.json").click()
            assert "Error: <b>x</b>" in tab.inner_text("main")
            tab.get_by_role("link", name="/secret").first.click()
            expect(tab.frame_locator("iframe").locator("p")).to_have_text("Welcome", timeout=60_000)
        driver.command("redact", f"{site.origin}/secret", "--reason", "a request")
        assert "of-jane" not in client.get("/qa").text
        assert client.get("/qa/r000009").status == 404
    assert driver.command("redact", f"{site.origin}/secret", "--reason", "a request", "--erase", "--yes").status == 0
    assert "of-jane" not in everything_in(driver.path)


@pytest.mark.parametrize(
    ("url", "asker", "is_sent", "expected"),
    [
        ("https://plausible.io/js/app.js", "https://a.test/", False, True),
        ("https://plausible.io/js/app.js", "https://www.plausible.io/docs", False, False),
        ("https://a.test/api/event", "https://a.test/", True, True),
        ("https://a.test/api/event", "https://a.test/", False, False),
    ],
)
def test_a_sites_own_files_are_not_taken_for_analytics(url, asker, is_sent, expected):
    assert is_analytics(url, asker, is_sent=is_sent) is expected


def test_the_routes_of_an_app_are_missing_until_it_is_rendered(site, driver):
    publish(site, "app")
    driver.crawl()
    assert causes(driver, driver.archive.qa(patch=True)) == {"/prices": "unfollowed", "/about": "unfollowed"}
    driver.crawl(render=True)
    assert driver.archive.qa(whole_site=True).is_whole


@pytest.mark.parametrize("fate", [Reply("", 410), Reply("", 301, {"Location": "/"})])
@pytest.mark.parametrize(("user", "expected"), [('<script src="/app.js"></script>', {"/b"}), ("", {"/", "/b"})])
def test_a_changed_script_whose_first_page_is_gone_brings_in_others(site, driver, fate, user, expected):
    site.update({"/": links("/a"), "/a": '<p>A<script src="/app.js"></script>'})
    site["/app.js"] = Reply("one()", headers={"Content-Type": "text/javascript"})
    driver.crawl()
    site["/"], site["/b"] = links("/a", "/b"), f"<p>B{user}"
    driver.crawl()
    site["/a"], site["/app.js"] = fate, Reply("two()", headers={"Content-Type": "text/javascript"})
    driver.crawl()
    assert driver.kinds()["/app.js"] == "modified"
    with driver.archive._reader() as reader:
        assert {driver.short(row.entry.url) for row in pages_of(reader, 3, reader.time(None))} == expected
