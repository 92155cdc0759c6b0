import pytest

from tests.support.pages import Publisher
from tests.support.server import redirect


@pytest.fixture
def pages(driver, site):
    publisher = Publisher(site, [("docs", 12)])
    driver.crawl()
    return publisher


def moves(driver):
    return {driver.short(change.from_): path for path, change in driver.changes().items() if change.kind == "moved"}


def test_a_folder_moves_under_a_new_footer_and_after_a_light_edit(driver, site, pages):
    renamed = {path: path.replace("/docs/", "/manual/") for path in pages.texts if path != "/"}
    pages.texts = {renamed.get(path, path): text for path, text in pages.texts.items()}
    pages.texts["/manual/2.html"] += "<p>One more short sentence.</p>"
    pages.footer = lambda path: "Reorganised"
    pages.publish()
    run = driver.crawl().run
    assert moves(driver) == renamed
    assert (run.moved, run.added, run.deleted, run.modified) == (12, 0, 0, 1)
    assert f"{site.origin}/docs/ -> {site.origin}/manual/ (12 pages)" in driver.command("changes", "--run", "r2").out
    driver.drop_cache()
    assert (moves(driver), driver.state()) == (renamed, site.truth())


@pytest.mark.parametrize("pointer", [redirect("/hop"), '<meta http-equiv="refresh" content="0; url=/new">'])
def test_a_lasting_redirect_is_a_move_whatever_the_text(driver, site, pages, pointer):
    del pages.texts["/docs/1.html"]
    pages.texts["/new"] = pages.prose()
    pages.publish()
    site.update({"/docs/1.html": pointer, "/hop": redirect("/new")})
    driver.crawl()
    assert moves(driver) == {"/docs/1.html": "/new"}


def test_what_is_no_move(driver, site, pages):
    twice = pages.texts.pop("/docs/1.html")
    pages.texts |= {"/copy-a": twice, "/copy-b": twice + "<p>b</p>", "/copy-c": twice, "/unrelated": pages.prose()}
    pages.texts["/landing"] = pages.prose()
    for number in (2, 3, 4, 5):
        del pages.texts[f"/docs/{number}.html"]
    pages.publish()
    site.update(
        {"/docs/3.html": redirect("/landing"), "/docs/4.html": redirect("/landing"), "/docs/5.html": redirect("/")}
    )
    run = driver.crawl().run
    assert (run.moved, run.deleted, run.added, run.modified) == (0, 2, 5, 3)


def test_shared_boilerplate_makes_no_move(driver, site):
    pages = Publisher(site, [("docs", 200), ("shop", 5)])
    terms = pages.prose(600)
    pages.texts |= {path: pages.prose(12) + terms for path in pages.texts if path.startswith("/shop/")}
    pages.publish()
    driver.crawl()
    del pages.texts["/shop/1.html"]
    pages.texts["/shop/9.html"] = pages.prose(12) + terms
    pages.publish()
    driver.crawl()
    assert driver.kinds() == {"/shop/1.html": "deleted", "/shop/9.html": "added"}


def test_history_and_diff_follow_a_move(driver, site, pages):
    pages.texts["/new"] = pages.texts.pop("/docs/1.html") + "<p>Postscript</p>"
    pages.publish()
    driver.crawl()
    for path in ("/new", "/docs/1.html"):
        events = [(driver.short(event.url), event.kind) for event in driver.archive.history(site.origin + path)]
        assert sorted(events) == [("/docs/1.html", "added"), ("/docs/1.html", "deleted"), ("/new", "added")]
        [difference] = driver.archive.diff(site.origin + path, "r1")
        before = " ".join(pages.texts["/new"].removesuffix("</p><p>Postscript</p>").split()[-12:])
        assert (difference.kind, difference.text) == ("moved", [[("same", f"… {before}\n"), ("added", "Postscript")]])
    assert [each.kind for each in driver.archive.diff()] == ["moved"]
    assert f"moved to {site.origin}/new" in driver.command("cat", site.origin + "/docs/1.html").err
