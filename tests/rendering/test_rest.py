import pytest

from harvester.blank import is_blank, is_unfinished
from harvester.browser.rest import Rest
from harvester.research import text
from spiders.rendering import renderer, tab
from tests.support.driver import program
from tests.support.generators import publish
from tests.support.server import links

SHELL = "<title>App</title><div id=root>%s</div><script>%s</script>"


def texts(driver):
    rows = driver.archive.corpus().enrich(text)
    return {driver.short(row.url): (row[text], row.rendering_cut) for row in rows if row.rendered}


def test_a_bundled_app_is_whole_on_a_slow_machine(driver, site, monkeypatch):
    program("chromium")
    watch = Rest.watch

    async def throttled(page):
        session = await page.context.new_cdp_session(page)
        await session.send("Emulation.setCPUThrottlingRate", {"rate": 20})
        return await watch(page)

    monkeypatch.setattr(Rest, "watch", throttled)
    publish(site, "app")
    report = driver.crawl(f"{site.origin}/prices", render=True, render_urls=["/prices"], limits={"render_time": 300})
    assert (report.status, texts(driver)) == (0, {"/prices": ("Prices\nRye loaf: 4.20\nBun: 1.10", None)})


def test_work_that_is_pending_is_waited_for_and_routine_work_is_not(driver, site):
    program("chromium")
    done = "root.append('Done')"
    scripts = {
        "/tasks": f"""const {{port1, port2}} = new MessageChannel(), end = performance.now() + 1200;
            port1.onmessage = () => performance.now() < end ? port2.postMessage(0) : {done}; port2.postMessage(0)""",
        "/worker": f"new Worker('/slow.js').onmessage = () => {done}",
        "/clock": f"{done}; setInterval(() => (document.title = Date.now(), fetch('/slow.js')), 400)",
    }
    site.update({path: SHELL % ("<h1>Shop</h1>", script) for path, script in scripts.items()})
    site["/slow.js"] = "for (const end = Date.now() + 1200; Date.now() < end; ); postMessage(0)"
    site["/moved"] = SHELL % ("", "location.replace('/clock')")
    site["/"] = links(*scripts, "/moved")
    assert driver.crawl(render=True, render_urls=[*scripts, "/moved"]).status == 0
    assert texts(driver) == dict.fromkeys(scripts, ("Shop\nDone", None)) | {"/moved": ("", None)}


def test_a_rendering_that_still_says_loading_is_told_of_and_made_again(driver, site, monkeypatch):
    program("chromium")
    site["/"] = SHELL % ("Loading…", "if (!self.isStuck) root.textContent = 'Open on Sundays'")
    site["/"] = "<meta charset=utf-8>" + site["/"]
    with monkeypatch.context() as stuck:
        stuck.setattr(tab, "_SCRIPTS", [*tab._SCRIPTS, "self.isStuck = true"])
        report = driver.crawl(render=True)
    assert (report.status, report.run.rendered_in_part, "not whole" in report.failures[site.home]) == (3, 1, True)
    assert "not whole" in driver.command("cat", site.home, "--rendered").err
    with monkeypatch.context() as older:
        older.setattr(renderer, "_EDITION", 0)
        assert (driver.crawl(render=True).status, texts(driver)) == (0, {"/": ("Open on Sundays", None)})
    assert [driver.crawl(render=True).run.rendered for _ in range(2)] == [1, 0]


def test_a_blank_rendering_of_the_first_release_is_not_taken_for_whole(kept):
    old = kept("blank-rendering")
    found = {row.url.rpartition("/")[2]: row.rendering_cut for row in old.archive.corpus() if row.rendered}
    assert found == {"": None, "app": 'it was blank, or still said "Loading"'}
    assert old.archive.verify().damage == []


def test_a_plain_harvest_says_once_that_pages_are_empty_without_scripts(driver, site):
    site.update({"/": links("/a", "/b", text="Welcome"), "/a": "<p>Hi<script></script>", "/b": "<img src=b.png>"})
    driver.crawl()
    told = [list(driver.warnings)]
    for version in "12":
        site.update({path: SHELL % ("", f"draw('{path}', {version})") for path in (f"/c{version}", f"/d{version}")})
        site["/"] = links(*site, text="Welcome")
        driver.crawl()
        told.append([each for each in driver.warnings if "--render" in each])
    assert list(map(len, told)) == [0, 1, 1]


@pytest.mark.parametrize(
    ("page", "blank", "unfinished"),
    [
        (SHELL % ("", "a < b") + "<noscript>Turn on JavaScript</noscript>", True, True),
        (SHELL % ("<img class=spinner src=a.gif>Loading prices...", ""), True, True),
        (SHELL % ("<h1>Shop</h1><p>Loading", ""), False, True),
        (SHELL % ("<h1>Loading data</h1>", ""), False, False),
        (SHELL % ("<canvas></canvas>", ""), False, False),
        (SHELL % ("<meta http-equiv=refresh content='0; url=/new'>", ""), False, False),
        ("<script type=application/ld+json>{}</script>", False, False),
        ("<" * 200_000, False, False),
    ],
    ids=range(8),
)
def test_what_counts_as_blank(page, blank, unfinished):
    assert (is_blank(page.encode()), is_unfinished(page.encode())) == (blank, unfinished)
