"""Real pages that look like tools or copies, and traps that look like pages."""

import pytest

from tests.spiders.test_categories import categories, query
from tests.support.pages import Publisher
from tests.support.server import links

NOTICE = "<p>These figures are published under the act and are kept up to date by the clerk of the council</p>" * 2
LOGIN = '<form method="post"><label>Name <input></label><label>Password <input type="password"></label></form>'


@pytest.fixture
def prose(new_site):
    return Publisher(new_site(), []).prose


def assert_all_are_pages(driver, site):
    driver.crawl()
    assert driver.state() == site.truth()
    assert set(categories(driver).values()) <= {"page", "asset"}


@pytest.mark.parametrize(
    "form", ["/register/{}", "/history/{}.html", "/?q=node/{}", "/download?version={}", "/n?name=Oak+{}"]
)
def test_a_word_in_the_address_does_not_make_tools_of_short_pages(driver, site, form):
    pages = {form.format(n): f"{NOTICE}<p>Total</p><p>{n * 7919}</p>" for n in range(30)}
    site.update(pages, **{"/": links("/download", *pages), "/download": NOTICE + links(*pages)})
    assert_all_are_pages(driver, site)


def test_a_page_with_a_picture_of_its_own_is_a_page(driver, site):
    pages = {f"/?sort=date&photo=a{n}": f'{NOTICE}<img src="/{n}.jpg">' for n in range(30)}
    site.update(pages, **{f"/{n}.jpg": f"pixels {n}" for n in range(30)}, **{"/": NOTICE + links(*pages)})
    assert_all_are_pages(driver, site)


def test_a_sorted_list_of_figures_is_followed_whatever_it_calls_a_page(driver, site):
    for n in range(1, 31):
        rows = "".join(f"<tr><td>{n * 100 + row}</td><td>{n * row * 31}.50</td></tr>" for row in range(5))
        site[f"/rates?sort=date&sivu={n}"] = f"{NOTICE}<table>{rows}</table>" + links(
            f"?sort=date&sivu={min(n + 1, 30)}"
        )
    site["/"] = links("/rates?sort=date&sivu=1")
    assert_all_are_pages(driver, site)


def test_the_tools_of_one_section_hide_no_page_of_another(driver, site, prose):
    for n in range(12):
        site[f"/shop/{n}"] = prose() + NOTICE + links(f"/shop/{n}/history")
        site[f"/shop/{n}/history"] = NOTICE
    site.update({"/": links(*(f"/shop/{n}" for n in range(12))), "/about/history": prose()})
    assert driver.crawl().run.excluded
    assert any("seems to be a tool page" in each for each in driver.warnings)
    assert "/shop/*/*" in driver.command("status").out
    site["/"] += links("/about/history")
    driver.crawl()
    assert categories(driver)["/about/history"] == "page"


def test_a_parameter_called_return_needs_an_address_to_be_a_way_back(driver, site, prose):
    pages = {f"/tax?return={year}": prose() for year in range(2010, 2020)}
    site.update(pages, **{"/": links(*pages)})
    assert_all_are_pages(driver, site)


def test_a_short_page_with_a_login_box_is_a_page_from_when_it_has_a_text(driver, site, prose):
    site.update({"/": links("/a", "/b"), "/a": prose(30) + LOGIN, "/b": LOGIN})
    driver.crawl()
    assert (categories(driver)["/a"], categories(driver)["/b"]) == ("page", "tool")
    site["/b"] = prose(30) + LOGIN
    driver.crawl(max_age=0.001)
    assert categories(driver)["/b"] == "page"


def test_a_spreadsheet_that_is_named_as_an_alternate_is_a_document(driver, site):
    tags = (
        '<link rel="alternate" type="text/csv" href="/a.csv"><link rel="alternate" type="text/calendar" href="/a.ics">'
    )
    site.update({"/": tags + links("/a.csv", "/a.ics"), "/a.csv": "1,2", "/a.ics": "BEGIN"})
    driver.crawl()
    assert categories(driver) == {"/": "page", "/a.csv": "document", "/a.ics": "alternate"}


@pytest.mark.parametrize(
    ("original", "other"),
    [
        ("{text}<video src='/a.mp4'>", "{text}<video src='/b.mp4'>"),
        ("{text}<a href='/a.zip'>Get it</a>", "{text}<a href='/b.zip'>Get it</a>"),
        ("{text}<img src='/1/big.jpg'>", "{text}<img src='/2/big.jpg'>"),
        ("{text}<p>Price 20</p>", "{text}<p>Price 45</p>"),
        ("<html lang='en'>{text}", "<html lang='de'>{text}"),
        ("<p>It opens on Monday at nine, as it always has</p>", "<p>It opens on Friday at nine, as it always has</p>"),
        ("<title>One</title><p>Loading the page now</p>", "<title>Two</title><p>Loading the page now</p>"),
    ],
)
def test_a_page_that_differs_from_its_canonical_one_is_no_copy(driver, site, prose, original, other):
    text, canonical = prose(), '<link rel="canonical" href="/a">'
    site.update({"/": links("/a", "/b"), "/a": original.format(text=text), "/b": other.format(text=text) + canonical})
    driver.crawl()
    assert categories(driver)["/b"] == "page"


def test_an_apps_routes_are_no_copies_of_its_home_page(driver, site):
    shell = '<link rel="canonical" href="/"><p>You need JavaScript to run this app</p>' + links("/a", "/index.html")
    site.update(dict.fromkeys(("/", "/a", "/index.html"), shell))
    driver.crawl()
    assert categories(driver) == {"/": "page", "/a": "page", "/index.html": "alternate"}


def test_a_list_that_has_run_out_is_left_soon(driver, site):
    site["/"] = links("/list?page=1")

    def onward(hit):
        return "<p>No results</p>" + links("/", f"/list?page={int(query(hit)['page']) + 1}")

    site.intercept = lambda hit: hit.path.startswith("/list?page") and onward(hit)
    driver.crawl()
    assert len(site.asked()) < 60


def test_a_book_whose_pages_differ_only_in_their_scans_is_followed_to_its_end(driver, site):
    for n in range(1, 81):
        site[f"/book?page={n}"] = f'<img src="/{n}.png">' + links(f"/book?page={min(n + 1, 80)}")
        site[f"/{n}.png"] = f"scan {n}"
    site["/"] = links("/book?page=1")
    assert_all_are_pages(driver, site)


def test_old_revisions_that_repeat_their_page_are_tools(driver, site, prose):
    views = [f"/a?rev={n}" for n in range(30)]
    site.update(dict.fromkeys(["/a", *views], prose()), **{"/": links("/a")})
    site["/a"] += f"<nav>{links(*views)}</nav>"
    driver.crawl()
    assert [category for path, category in categories(driver).items() if "?" in path] == ["tool"] * 6
