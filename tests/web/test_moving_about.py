"""The banner's page and the archived page within it, as a reader uses them in Chromium."""

import io
from contextlib import closing
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from harvester.times import stamp
from harvester.web.addresses import digits
from tests.support.browser import new_tab
from tests.support.driver import Driver
from tests.support.server import Site, links
from tests.support.serving import serving

LONG = (
    '<!doctype html><title>Long</title><a href="#end">To the end</a> <a href="/other">Other</a>'
    + "".join(f"<p>Paragraph {number}.</p>" for number in range(150))
    + '<h2 id="end">The end</h2><style media="screen">.folded { display: none }</style>'
    + "".join(f'<p class="folded">Small print {number}.</p>' for number in range(40))
)
SHOP = """<!doctype html><title>Shop</title><link rel="stylesheet" href="/shop.css"><h1></h1><p id="price"></p>
<a href="#/basket">Basket</a> <button id="route">Route</button> <button id="query">Query</button>
<button id="leave" onclick="location = '/other'">Leave</button> <button id="local">Local</button>
<button id="lack">Lack</button>
<script>
const draw = () => document.title = document.querySelector("h1").textContent =
    location.pathname + location.search + location.hash;
onpopstate = onhashchange = draw; draw();
route.onclick = () => { history.pushState(null, "", "/shop/tills"); draw() };
query.onclick = () => { history.pushState(null, "", "?sort=name"); draw() };
local.onclick = () => { let location; location = "Paris"; local.textContent = location };
lack.onclick = () => {
    fetch("/no" + "where");
    fetch("/or" + "der", { method: "POST" });
    fetch("https://www.google" + "-analytics.com/x");
};
fetch("/pri" + "ce").then((answer) => answer.text()).then((text) => price.textContent = text);
</script>"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Four runs: the price changes, then nothing, then the style sheet."""
    with closing(Site()) as site:
        driver, runs = Driver(tmp_path_factory.mktemp("shop") / "archive", site), []
        site.update({"/long": LONG, "/shop": SHOP, "/other": "<title>Other</title><h1>Other</h1>", "/price": "4.20"})
        site["/shop.css"] = "h1 { color: rgb(1, 0, 0) }"
        site["/"] = links(*site)
        for edit in ({}, {"/price": "5.90"}, {}, {"/shop.css": "h1 { color: rgb(2, 0, 0) }"}):
            site.update(edit)
            runs.append(driver.crawl(external=False).run)
    with serving("-a", driver.path) as server, new_tab() as first:
        yield SimpleNamespace(
            runs=runs,
            browser=first.context.browser,
            address=lambda path, run=0: f"{server.origin}/web/{digits(runs[run].finished)}/{site.origin}{path}",
        )


@pytest.fixture
def tab(shop):
    with closing(shop.browser.new_page()) as page:
        yield page


@pytest.fixture
def frame(tab):
    return tab.frame_locator("iframe")


def test_a_section_can_be_cited_and_back_survives_a_reload(shop, tab, frame):
    tab.goto(shop.address("/long"))
    frame.get_by_text("To the end").click()
    expect(tab).to_have_url(shop.address("/long#end"))
    expect(frame.locator("#end")).to_be_in_viewport()
    tab.reload()
    expect(frame.locator("#end:target")).to_be_in_viewport()
    tab.go_back()
    expect(tab).to_have_url(shop.address("/long"))
    expect(frame.get_by_text("To the end")).to_be_in_viewport()


def test_the_address_and_title_follow_routes_which_survive_a_reload(shop, tab, frame):
    steps = {
        "a": ("/shop#/basket", "/shop#/basket"),
        "#query": ("/shop?sort=name", "/shop?sort=name"),
        "#route": ("/shop/tills", "/shop#harvester-route=/shop/tills"),
    }
    tab.goto(shop.address("/shop"))
    for control, (seen, cited) in steps.items():
        frame.locator(control).click()
        expect(tab).to_have_url(shop.address(cited))
        expect(tab).to_have_title(f"{seen} (archived)")
    tab.reload()
    for seen in ("/shop/tills", "/shop?sort=name", "/shop#/basket"):
        expect(frame.locator("h1")).to_have_text(seen)
        tab.go_back()
    expect(frame.locator("h1")).to_have_text("/shop")
    tab.goto(shop.address(steps["#route"][1], 1))
    expect(frame.locator("h1")).to_have_text("/shop/tills")


def test_a_change_of_data_or_style_is_a_version_with_its_own_date(shop, tab, frame):
    tab.goto(shop.address("/shop"))
    frame.get_by_text("Basket").click()
    expect(tab.locator("a[rel=next]")).to_have_js_property("href", shop.address("/shop#/basket", 1))
    for run, file in ((1, "/price"), (3, "/shop.css")):
        tab.locator("a[rel=next]").click()
        expect(tab).to_have_url(shop.address("/shop#/basket", run))
        expect(tab.locator("#changed a")).to_have_text(file)
        captured = tab.locator("dt:text('Captured') + dd time").get_attribute("title")
        assert stamp(shop.runs[run].started) <= captured <= stamp(shop.runs[run].finished)
    expect(frame.locator("h1")).to_have_css("color", "rgb(2, 0, 0)")
    expect(tab.locator("a[rel=next]")).to_have_count(0)
    for price, seen in (("5.90", "/shop#/basket"), ("4.20", "/shop#/basket"), ("4.20", "/shop")):
        tab.go_back()
        expect(frame.locator("#price")).to_have_text(price)
        expect(frame.locator("h1")).to_have_text(seen)


def test_the_banner_lists_what_was_asked_for_in_vain_except_analytics(shop, tab, frame):
    tab.goto(shop.address("/shop"))
    frame.locator("#lack").click()
    tab.get_by_text("2 files not held").click()
    expect(tab.locator(".lacks li")).to_contain_text(["/nowhere", "/order"])


def test_assigning_to_location_goes_there_unless_it_is_a_variable(shop, tab, frame):
    tab.goto(shop.address("/shop"))
    frame.locator("#local").click()
    expect(frame.locator("#local")).to_have_text("Paris")
    frame.locator("#leave").click()
    expect(tab).to_have_url(shop.address("/other"))
    expect(tab).to_have_title("Other (archived)")
    tab.go_back()
    expect(frame.locator("h1")).to_have_text("/shop")


def test_keys_scroll_at_once_and_the_whole_page_is_printed(shop, tab, frame):
    tab.goto(shop.address("/long"))
    expect(tab).to_have_title("Long (archived)")
    tab.keyboard.press("End")
    expect(frame.locator("#end")).to_be_in_viewport()
    printed = " ".join(page.extract_text() for page in PdfReader(io.BytesIO(tab.pdf())).pages)
    wanted = ["Captured", *(f"Paragraph {number}." for number in range(150)), "The end", "Small print 39."]
    assert [each for each in wanted if each not in " ".join(printed.split())] == []
