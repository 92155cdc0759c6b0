import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvester.reports.words import compare_texts
from tests.support.browser import rendered
from tests.support.driver import on_a_terminal
from tests.support.pages import Publisher, pdf
from tests.support.server import Reply, links


@pytest.fixture
def edited(driver, site):
    pages = Publisher(site, [("docs", 6)])
    terms = (
        '<p>Refunds within <b>{}</b> days. <a href="/{}">Form</a> <a href="/fees.pdf">Fees</a><img src="/i.png"></p>'
    )
    pages.texts["/docs/1.html"] = terms.format(30, "old")
    site.update({"/fees.pdf": pdf("The fee is 5 euros"), "/i.png": b"one"})
    pages.publish()
    driver.crawl()
    pages.texts["/docs/1.html"] = terms.format("&lt;script&gt;document.title=7&lt;/script&gt;\x9b", "new")
    site.update({"/fees.pdf": pdf("The fee is 9 euros"), "/i.png": b"two"})
    pages.footer = lambda path: "Large print"
    pages.publish()
    driver.crawl()
    return driver


def test_a_page_word_by_word_with_links_and_assets(edited, site):
    [row] = edited.command("diff", site.origin + "/docs/1.html", "--from", "r1", "--to", "r2", "--json").rows
    assert [span["op"] for span in row["text"][0]] == ["same", "removed", "added", "same"]
    assert row["text"][0][1]["text"] == "30"
    found = [row[name] for name in ("links_removed", "links_added", "assets_changed")]
    assert found == [[site.origin + path] for path in ("/old", "/new", "/i.png")]


def test_the_site_leads_with_content_and_folds_the_layout(edited, site):
    out = edited.command("diff").out
    assert "The fee is [-5-]{+9+} euros" in out
    content, layout = out.split(f"layout {site.home}, and the same on 5 more\n    Menu, header or footer:\n")
    assert ("Refunds" in content, layout.count("[-Small-]{+Large+} print")) == (True, 1)
    assert "\x9b" not in out
    assert "6 pages, such as" in edited.command("changes", "--run", "latest").out
    assert "\x1b[9;31m30\x1b[0m\x1b[2m → " in on_a_terminal("diff", "-a", edited.path)


def test_the_html_file_keeps_a_sites_text_as_text(edited, tmp_path):
    out = tmp_path / "diff.html"
    assert edited.command("diff", "--html", out).status == 0
    dom = rendered(out.as_uri(), tmp_path / "profile")
    assert "<title>What changed</title>" in dom
    assert "<del>30</del><span> → </span><ins>&lt;script&gt;" in dom


def test_a_revert_does_not_differ(driver, site):
    for text in ("a", "b", "a"):
        site["/"] = text
        driver.crawl()
    assert driver.archive.diff(start="r1") == []


def test_history_gives_versions_intervals_and_gaps(driver, site):
    site["/"], runs = links("/a"), []
    for answer in ("one", "one", Reply(status=500), Reply(status=500), "two", Reply(status=404)):
        site["/a"] = answer
        runs.append(driver.crawl().run)
    added, gap, modified, deleted = driver.archive.history(site.origin + "/a")
    assert [event.kind for event in (added, gap, modified, deleted)] == ["added", "gap", "modified", "deleted"]
    assert added.last == modified.since == runs[1].started
    assert (gap.time, gap.last, gap.reason) == (runs[2].started, runs[3].started, "HTTP 500 Internal Server Error")
    assert "gap: HTTP 500" in driver.command("history", site.origin + "/a").out
    assert driver.command("history", site.origin + "/never").status == 1


PARAGRAPHS = st.lists(
    st.lists(st.sampled_from(["a", "b", "c", "字"]), min_size=1, max_size=4).map(" ".join), max_size=4
)


@given(PARAGRAPHS, PARAGRAPHS)
def test_the_marked_words_account_for_the_whole_difference(old, new):
    spans = [span for passage in compare_texts(old, new) for span in passage]
    for word in "abc字":
        removed, added = (sum(text.count(word) for op, text in spans if op == side) for side in ("removed", "added"))
        assert added - removed == "".join(new).count(word) - "".join(old).count(word)


def test_a_picture_that_came_is_a_difference_and_a_withheld_one_is_not_passed_over(driver, site):
    site["/"] = '<img src="/a.png">'
    driver.crawl()
    site["/a.png"] = b"A picture"
    driver.crawl(full=True)
    assert driver.archive.diff(site.home)[0].assets_changed == [site.origin + "/a.png"]
    driver.archive.restrict(site.origin + "/a.png", "an order")
    done = driver.command("diff", site.home, "--from", "r1")
    assert "/a.png cannot be compared: it is withheld by the restriction r000003" in done.err
    assert "nothing differs" not in done.err
