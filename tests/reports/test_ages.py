"""Relative times that give no absolute one."""

import shlex

import pytest

from tests.support.server import links

STORY = "The council met again last night and talked at length about the bridge, the ferry and the new school hall."


def publish(site, byline, story=STORY, menu="Home"):
    site["/"] = links("/a", "/b")
    for path in ("/a", "/b"):
        site[path] = f"<nav>{menu}</nav><main><h1>Story {path}</h1><p>{byline}</p><p>{story}</p></main>"


def labels(driver):
    driver.crawl()
    return [item.label for item in driver.archive.summary().items]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Posted 3&nbsp;days, 2&nbsp;hours ago", "Posted 4&nbsp;days, 2&nbsp;hours ago"),
        ('By <a href="/">Ann</a> 10 months, 4 weeks ago', 'By <a href="/">Ann</a> 11 months ago'),
        ("an hour ago", "a day ago"),
    ],
)
def test_growing_older_is_stored_but_no_news_and_the_suggested_rule_ends_it(driver, site, old, new):
    publish(site, old)
    driver.crawl()
    publish(site, new)
    assert labels(driver) == ["times"]
    summary = driver.archive.summary()
    assert (summary.run.modified, summary.is_news, summary.headline) == (2, False, "no page or document")
    assert b"grew older" not in driver.command("feed").bytes
    trial = driver.command(*shlex.split(summary.items[0].note.partition("try: harvester ")[2])).out
    assert "silenced 2 past changes" in trial
    with (driver.archive.path / "harvester.toml").open("a") as file:
        file.write("\n" + trial[trial.index("[[noise]]") :])
    publish(site, old)
    assert labels(driver) == []
    publish(site, new, story="Withdrawn")
    assert labels(driver) == ["modified"] * 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Updated 3 days ago", "Updated 2 minutes ago"),
        ("Inspected 3 years ago", "Inspected 9 years ago"),
        ("Ann, 3 days ago", "Bob, 4 days ago"),
        ("I moved here 3 years ago.", "I moved here 4 years ago."),
        (f"{STORY} That was <b>3 days ago</b>", f"{STORY} That was <b>4 days ago</b>"),
        ("Ships in 3 days", "Ships in 4 days"),
        ('<a href="/">3 days ago</a>', '<a href="/#new">4 days ago</a>'),
    ],
)
def test_anything_more_is_an_edit(driver, site, old, new):
    publish(site, old)
    driver.crawl()
    publish(site, new)
    assert labels(driver) == ["modified"] * 2
    assert driver.archive.summary().is_news


def test_a_new_menu_on_an_older_page_is_layout(driver, site):
    publish(site, "3 days ago")
    driver.crawl()
    publish(site, "4 days ago", menu="Start")
    assert labels(driver) == ["layout"] * 2


def test_a_time_outside_the_main_text(driver, site):
    publish(site, "Ann", menu="Last comment: 3 days ago")
    driver.crawl()
    publish(site, "Ann", menu="Last comment: 4 days ago")
    assert labels(driver) == ["times"]
    publish(site, "Ann", menu="Last comment: 2 hours ago")
    assert labels(driver) == ["layout"] * 2
