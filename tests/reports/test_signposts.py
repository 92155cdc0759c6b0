"""A theme that marks neither its main text nor the lists beside it."""

import pytest

from tests.support.pages import Publisher


class Theme:
    def __init__(self, site, prose):
        self.site, self.prose, self.comments = site, prose, 0
        self.posts = {name: prose() for name in "abcdefgh"}

    def publish(self):
        names = list(self.posts)
        recent = "".join(f'<li><a href="/{name}">Story {name}</a>' for name in names[-3:])
        side = f'<ul>{recent}<li><a href="/">News</a> ({len(names)})</ul>'
        for name, before in zip(names, [None, *names], strict=False):
            previous = f'<p><a href="/{before}">← Story {before}</a></p>' if before else ""
            self.site[f"/{name}"] = f"<h1>Story {name}</h1><p>{self.posts[name]}</p>{previous}{side}"
        entries = (
            f'<h2><a href="/{name}">Story {name}</a></h2><p><a href="/{name}#c">{replies} replies</a>'
            for name, replies in ((name, self.comments * (name == "b")) for name in names)
        )
        pager = "<p>Page 1 of 2</p><p>→</p>" * (len(names) > 7)
        self.site["/"] = f"<h1>News</h1>{''.join(entries)}{pager}"


@pytest.fixture
def theme(driver, site, new_site):
    theme = Theme(site, Publisher(new_site(), []).prose)
    theme.publish()
    driver.crawl()
    return theme


def articles(driver, theme):
    theme.publish()
    driver.crawl()
    return [(item.label, driver.short(item.url)) for item in driver.archive.summary().items if item.is_article]


def test_recent_posts_counts_neighbours_and_pagers_follow_from_a_deletion(driver, site, theme):
    del theme.posts["g"], site["/g"]
    assert articles(driver, theme) == [("deleted", "/g")]


@pytest.mark.parametrize("more", ["<p>Corrected.", '<p><a href="/a">Story a</a>', '<p><a href="/">Seats</a> (40)'])
def test_an_edit_beside_them_is_told(driver, theme, more):
    theme.posts["i"] = theme.prose()
    theme.posts["c"] += more
    assert articles(driver, theme) == [("added", "/i"), ("modified", "/c")]


def test_a_link_put_on_every_page_is_an_edit(driver, theme):
    theme.posts = {name: f'{text}<p><a href="/">Give now</a>' for name, text in theme.posts.items()}
    assert [label for label, _ in articles(driver, theme)] == ["modified"]


def test_a_count_of_comments_follows_only_from_a_page_that_changed(driver, theme):
    theme.comments = 1
    theme.posts["b"] += "<p>Well said.</p>"
    assert articles(driver, theme) == [("modified", "/b")]
    theme.comments = 2
    assert articles(driver, theme) == [("modified", "/")]


def test_an_entry_goes_while_the_sidebar_still_names_its_page(driver, site, theme):
    def front(*names):
        return "".join(f'<h2><a href="/{name}">Story {name}</a></h2>' for name in names) + '<a href="/a">Story a</a>'

    site["/"] = front("h", "b", "a")
    driver.crawl()
    site["/"], site["/i"] = front("i", "h", "b"), f"<h1>Story i</h1>{theme.prose()}"
    driver.crawl()
    assert [item.label for item in driver.archive.summary().items] == ["added", "listings"]
