"""A short week on real applications, with default settings, as their editors would tell it."""

import time

import pytest

from tests.support.driver import Driver
from tests.support.platforms import DokuWiki, MediaWiki, WordPress

FLAGS = ("--no-external", "--delay", "0", "--max-pages", "600")


class Week:
    def __init__(self, site, folder):
        self.site, self.driver = site, Driver(folder / "archive", site)

    def night(self, status=0, *flags):
        """Returns the changes of pages, by URL."""
        self.site.night()
        time.sleep(1.1)  # The applications date their edits to the second.
        self.site.requests()
        result = self.driver.command("crawl", self.site.home, *FLAGS, *flags)
        self.said, self.run = result.out + result.err, self.driver.archive.runs()[-1]
        self.asked = [request.path for request in self.site.requests()]
        assert (result.status, self.run.outcome) == (status, "complete"), self.said
        return {each.url: each for each in self.driver.archive.changes(run="latest") if each.category == "page"}

    def idle(self, most):
        self.night()
        assert (list(self.driver.archive.changes(run="latest")), self.run.warc_bytes) == ([], 0)
        assert len(self.asked) <= most

    def holds(self, url, words):
        return words.encode() in self.driver.archive.cat(url)


@pytest.mark.parametrize(("platform", "idle"), [(WordPress, 45), (MediaWiki, 45), (DokuWiki, 60)])
def test_a_week(tmp_path, platform, idle):
    with platform(20) as site:
        week, (edited, gone, renamed, *others) = Week(site, tmp_path), site.pages
        assert week.night().keys() >= set(site.pages.values())
        assert week.driver.archive.status().platform.name == platform.__name__
        week.idle(idle)

        before = dict(site.pages)
        site.edit(edited, site.articles[edited].text + " An afterthought.")
        site.delete(gone)
        site.rename(renamed, "Another name")
        site.add("Fresh news", site.prose.text())
        changes = week.night()
        told = [before[gone], site.pages["Another name"], site.pages["Fresh news"], before[edited]]
        assert [changes[url].kind for url in told] == ["deleted", "moved", "added", "modified"]
        assert sorted(told, key=week.said.index) == told
        assert (changes[told[1]].from_, week.holds(before[edited], "afterthought")) == (before[renamed], True)
        assert not changes.keys() & {site.pages[title] for title in others}

        site.change_menu("Opening hours")
        changes = week.night()
        assert {changes[url].extent for url in site.pages.values()} == {"layout"}
        week.idle(idle)

        for title in others[:14]:
            site.delete(title)
        week.night(4)
        held = {capture.url for capture in week.driver.archive.ls()}
        assert not held & {before[title] for title in others[:14]}
        week.night()


@pytest.mark.parametrize("pretty", [True, False])
def test_wordpress_tells_of_comments_listings_and_withdrawn_twins(tmp_path, pretty):
    with WordPress(24, pretty=pretty) as site:
        week, (oldest, commented, *_) = Week(site, tmp_path), site.pages
        week.night()
        week.idle(45)
        site.comment(commented, "Well said, and about time.")
        assert site.pages[commented] in week.night()

        def quoting():
            texts = (each for each in week.driver.archive.ls() if each.category != "asset")
            return {each.url: each.category for each in texts if week.holds(each.url, oldest)}

        assert sorted(quoting().values()).count("alternate") >= 4
        site.delete(oldest)
        week.night()
        assert quoting() == {}
        week.idle(45)


def test_a_mediawiki_with_no_sitemap_and_a_forbidden_api_is_found_whole_and_outlasts_its_database(tmp_path):
    with MediaWiki(12, sitemap=False) as site:
        week = Week(site, tmp_path)
        assert week.night(0, "--exclude", "/api.php*").keys() >= set(site.pages.values())
        assert not any(path.startswith("/api.php") for path in week.asked)
        (site.folder / "data").rename(site.folder / "elsewhere")
        failures = week.driver.crawl(include=["/load.php*"]).failures
        assert week.driver.kinds() == {}
        assert sum("load.php" in url and "server's error" in reason for url, reason in failures.items()) >= 2
