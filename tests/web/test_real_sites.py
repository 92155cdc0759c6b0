"""Real builds of Sphinx, MkDocs Material and a bundled app, used in Chromium after their site has failed."""

import re
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import Expect

from harvester.web.addresses import digits
from tests.support.driver import Driver, program
from tests.support.generators import publish
from tests.support.replaywebpage import archived_page, interface, load_wacz, replaywebpage
from tests.support.server import Reply, Site
from tests.support.serving import serving

# On a busy machine a search worker takes longer than the default.
expect = Expect()
expect.set_options(timeout=30_000)
NOTICE = "archived copy"


@contextmanager
def harvested(name, folder, edits=(), **settings):
    """One run, and another after each edit. The site then answers only 503."""
    with closing(Site()) as site:
        publish(site, name)
        driver = Driver(folder / "archive", site)
        runs = [driver.crawl(**settings).run]
        for edit in edits:
            site.update(edit)
            runs.append(driver.crawl().run)
        site.intercept = lambda hit: Reply("Down", 503)
        with serving("-a", driver.path) as server:
            yield SimpleNamespace(
                site=site,
                driver=driver,
                stamps=[digits(run.finished) for run in runs],
                replay=lambda path, at="latest": f"{server.origin}/web/{at}/{site.origin}{path}",
                fallback=lambda: serving("-a", driver.path, "--fallback-for", site.origin),
            )


@pytest.fixture(scope="module")
def sphinx(tmp_path_factory):
    with harvested("sphinx", tmp_path_factory.mktemp("sphinx")) as made:
        yield made


@pytest.fixture(scope="module")
def material(tmp_path_factory):
    program("chromium")
    # Only a browser finds the search index. Every page loads it, so one rendering will do.
    with harvested("mkdocs", tmp_path_factory.mktemp("material"), render=True, render_urls=["/reference/"]) as made:
        yield made


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    program("chromium")
    dearer = {"/data/prices.json": '[{"name": "Rye loaf", "price": "5.90"}]'}
    with harvested("app", tmp_path_factory.mktemp("app"), [dearer], render=True) as made:
        yield made


@contextmanager
def faultless(tab):
    """No script may throw, and no request go unanswered."""
    faults = []
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("response", lambda response: response.status >= 400 and faults.append(response.url))
    tab.on("requestfailed", lambda request: request.failure != "net::ERR_ABORTED" and faults.append(request.url))
    yield
    assert [fault for fault in faults if not fault.endswith("/favicon.ico")] == []


def search_sphinx(page):
    page.locator("input[name=q]").fill("lambda")
    page.locator("input[name=q]").press("Enter")
    result = page.locator("ul.search li")
    expect(result).to_contain_text("puts the wettest recipe last")  # The script fetches the page for this.
    result.get_by_role("link").click()
    expect(page.locator("h1", has_text="Reference")).to_be_visible()
    expect(page.locator("#sorting-recipes")).to_contain_text("A lambda puts")


def search_material(page):
    page.locator("input[name=query]").click()
    page.locator("input[name=query]").press_sequentially("sourdough")
    page.locator(".md-search-result__link", has_text="Feed the").click()
    expect(page.locator(".md-content mark")).to_have_text("sourdough")  # The script reads ?h= for this.


def test_sphinx_searches_in_replay(sphinx, tab):
    sphinx.site.hits.clear()
    with faultless(tab):
        tab.goto(sphinx.replay("/"))
        search_sphinx(tab.frame_locator("iframe"))
        tab.go_back()
        expect(tab.frame_locator("iframe").locator("ul.search li")).to_contain_text("wettest")
    expect(tab).to_have_url(re.compile(r"/search\.html\?q=lambda$"))
    assert sphinx.site.hits == []


def test_sphinx_searches_through_the_fallback(sphinx, tab):
    with sphinx.fallback() as front, faultless(tab):
        tab.goto(f"{front.origin}/?utm_source=letter")
        search_sphinx(tab)
        expect(tab.get_by_text(NOTICE)).to_be_visible()


def test_material_searches_in_replay_and_the_result_can_be_cited(material, tab):
    material.site.hits.clear()
    with faultless(tab):
        tab.goto(material.replay("/"))
        search_material(tab.frame_locator("iframe"))
        expect(tab).to_have_url(re.compile(r"/guide/\?h=sourdough#starter$"))
        tab.reload()
        expect(tab.frame_locator("iframe").locator(".md-content mark")).to_have_text("sourdough")
    assert material.site.hits == []


def test_material_searches_through_the_fallback(material, tab):
    with material.fallback() as front, faultless(tab):
        tab.goto(front.origin)
        search_material(tab)
        expect(tab.get_by_text(NOTICE)).to_be_visible()


def test_a_bundled_app_routes_in_replay_and_steps_between_its_prices(app, tab):
    app.site.hits.clear()
    page = tab.frame_locator("iframe")
    with faultless(tab):
        tab.goto(app.replay("/", app.stamps[0]))
        expect(page.get_by_alt_text("A loaf")).not_to_have_js_property("naturalWidth", 0)
        page.get_by_role("link", name="Prices").click()
        expect(page.locator(".prices")).to_contain_text("Rye loaf: 4.20")
        expect(tab).to_have_url(app.replay("/prices", app.stamps[0]))
        tab.locator("a[rel=next]").click()
        expect(page.locator(".prices")).to_contain_text("Rye loaf: 5.90")
        tab.go_back()
        expect(page.locator(".prices")).to_contain_text("Rye loaf: 4.20")
    assert app.site.hits == []


def test_replaywebpage_lists_and_replays_our_wacz(app, tab, tmp_path):
    app.driver.archive.export(wacz := tmp_path / "app.wacz", at="r000001")
    app.site.hits.clear()
    with replaywebpage(wacz, tmp_path / "viewer") as address:
        load_wacz(tab, address)
        expect(interface(tab).locator("wr-page-entry", has_text="/prices").first).to_be_visible()
        tab.goto("about:blank")
        tab.goto(address(app.site.home))
        archived_page(tab).get_by_role("link", name="Prices").click()
        expect(archived_page(tab).locator(".prices")).to_contain_text("Rye loaf: 4.20")
    assert app.site.hits == []
