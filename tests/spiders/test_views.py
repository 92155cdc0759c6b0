"""Settings, queries and logs are tools, and pages that only look like them are not."""

import pytest

from tests.support.pages import Publisher
from tests.support.server import links

FORM = '<form method="post"><label>Your time zone</label><input name="zone"></form>'


@pytest.fixture
def prose(new_site):
    return Publisher(new_site(), []).prose


def tools(driver):
    driver.crawl()
    return {path for path, capture in driver.captures().items() if capture.category == "tool"}


def test_a_form_for_settings_is_a_tool_until_it_gives_way_to_text(driver, site, prose):
    long = prose() + prose() + prose()
    pages = {"/prefs/clock": FORM, "/contact": FORM, "/docs/settings": long + FORM, "/help/settings": "<p>Short</p>"}
    site.update(pages, **{"/": links(*pages)})
    assert tools(driver) == {"/prefs/clock"}
    site["/prefs/clock"] = long
    driver.crawl(full=True)
    assert tools(driver) == set()


def test_a_form_around_every_page_is_no_sign(driver, site):
    wrapped = '<form method="post"><input name="q"><p>{}</p></form>'.format
    site["/"], site["/settings"] = wrapped("Welcome" + links("/settings")), wrapped("Our nurseries and their fees")
    assert tools(driver) == set()


def test_a_query_is_a_tool_unless_it_has_something_to_say(driver, site, prose):
    text = prose()
    site["/"] = text + links("/query?status=new", "/query?article=2")
    site["/query?status=new"], site["/query?article=2"] = text, prose()
    assert tools(driver) == {"/query?status=new"}


def test_a_log_from_the_second_of_an_edit_is_a_tool(driver, site, prose):
    log, view = prose(), "/log?from=2026-03-01T10%3A22%3A{}Z&by=ann".format
    site["/"] = links("/log", view("07"), view("09"), view("00"))
    site["/log"], site[view("09")] = log, prose()
    site[view("07")], site[view("00")] = (
        f"{log}<p>Ann edited the front page</p>",
        f"{log}<p>Choir sings in the hall</p>",
    )
    assert tools(driver) == {view("07")}
