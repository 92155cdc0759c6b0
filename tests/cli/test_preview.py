import re

from tests.support.driver import QUICK_FLAGS, command
from tests.support.pages import Publisher
from tests.support.server import links


def test_a_large_site_is_estimated_from_a_sample(driver, site):
    Publisher(site, [("docs", 300), ("news", 100)])
    [found] = driver.command("preview", site.home, *QUICK_FLAGS, "--json").rows
    assert (found["listed"], found["sitemaps"], found["complete"]) == (401, [site.origin + "/sitemap.xml"], False)
    assert len(site.hits) == found["sampled"] < 100
    assert [(each["pattern"], each["category"], each["count"]) for each in found["families"][:2]] == [
        ("/docs/*.html", "page", 299),
        ("/news/*.html", "page", 99),
    ]
    assert not driver.path.exists()
    assert 401 <= found["requests"] <= driver.crawl().run.requests + 5
    assert 0.9 < found["bytes"] / sum(map(len, site.values())) < 1.3


def test_the_time_is_that_of_the_pace(driver, site):
    Publisher(site, [("docs", 100)])
    found = driver.archive.preview(site.home, delay=0.1, max_time=1.5)
    assert 9 < found.seconds < 20


def test_it_uses_an_archives_settings_and_touches_nothing(driver, site, new_site, tmp_path):
    site.update({"/": links("/a", "/b"), "/a": "a", "/b": "b"})
    driver.crawl(exclude=["/b"], feed=tmp_path / "feed", limits={"redirects": 3}, noise=[{"css": ".clock"}])
    (tmp_path / "feed").unlink()
    site.asked()
    before, inbox = sorted(tmp_path.rglob("*")), new_site()
    flags = ("--notify", f"json://127.0.0.1:{inbox.port}/", "--notify-on", "always", "--database", "sqlite:///none.db")
    result = driver.command("preview", *flags)
    assert (result.status, "the sample was the whole site" in result.out) == (0, True)
    assert (sorted(set(site.asked())), inbox.hits, sorted(tmp_path.rglob("*"))) == (["/", "/a"], [], before)


def test_another_sites_credentials_are_not_sent(driver, site, new_site, tmp_path):
    other = new_site(host="127.0.0.2")
    site["/"] = other["/"] = "home"
    (tmp_path / "token").write_text("hunter2")
    driver.crawl(token_file=tmp_path / "token")
    result = driver.command("preview", other.home, *QUICK_FLAGS)
    assert (result.status, "settings are not used" in result.err) == (0, True)
    assert not any(b"hunter2" in hit.raw for hit in other.hits)


def test_it_has_the_flags_of_crawl(driver, closed_port):
    helps = (command(verb, "--help").out for verb in ("crawl", "preview"))
    crawl, preview = (re.findall(r"\n  (--[\w-]+)", text) for text in helps)
    assert crawl == preview
    assert driver.command("preview", f"http://127.0.0.1:{closed_port}/", *QUICK_FLAGS).status == 1
