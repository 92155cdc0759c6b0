"""What is said of a view, without a browser."""

from contextlib import closing
from itertools import product

from harvester.archive.layout import Layout
from harvester.archive.reader import Reader
from harvester.exhibits.caveats import caveats_of
from harvester.exhibits.changed_files import changed_files
from harvester.exhibits.embeds import Embeds
from harvester.exhibits.panels import Panel
from harvester.exhibits.provenance import provenance_of, standing_of
from harvester.exhibits.subjects import Question, subject_of
from tests.support.driver import program
from tests.support.server import Reply, links
from tests.support.warcs import URL, full

ESSAY = " ".join(f"word{number}" for number in range(150))


def told(driver, url, *asked_for, **question):
    with closing(Reader(Layout(driver.path))) as reader:
        subject = subject_of(reader, Question(url, **question))
        panels = [
            Panel(it, None, standing_of(reader, it.row, it.at), provenance_of(reader, it.row), Embeds(reader, it))
            for it in subject.views
        ]
        for each in asked_for:
            panels[0].embeds.get(each)
        return subject, " ".join(f"{each.text} {each.items}" for each in caveats_of(reader, subject, panels))


def test_an_import_rests_on_whoever_made_it(driver, tmp_path):
    (tmp_path / "other.warc").write_bytes(full(1, b"<p>Words."))
    driver.archive.import_files(tmp_path / "other.warc")
    said = told(driver, URL, at="2999-01-01")[1]
    assert "It was imported from a file" in said
    assert "The archive has no record after" in said


def test_a_failed_visit_secrets_and_files_from_another_time_are_told(driver, site):
    site["/"], site["/page"], site["/a.css"] = links("/page"), '<link rel="stylesheet" href="/a.css">', "a {}"
    driver.crawl(headers=["Authorization: Bearer swordfish"])
    site["/page"], site["/a.css"] = Reply("Oops", 500), "b {}"
    driver.crawl()
    said = told(driver, site.origin + "/page", site.origin + "/a.css", site.origin + "/b.css")[1]
    assert "asked for it and got no usable answer (HTTP 500" in said
    assert "Secrets were taken out of the request" in said
    assert "swordfish" not in said
    assert "/a.css', 'captured later" in said
    assert "/b.css', 'never captured" in said


def test_a_damaged_file_is_told_of_and_a_damaged_page_is_refused(driver, site, tmp_path):
    program("chromium")
    site["/"], site["/a.css"] = '<link rel="stylesheet" href="/a.css">', "a {}"
    driver.crawl()
    [warc] = driver.warcs()
    warc.chmod(0o644)

    def damage(path):
        with warc.open("r+b") as file:
            file.seek(int(driver.captures()[path].warc.rpartition(":")[2]) + 40)
            file.write(bytes(20))

    damage("/a.css")
    assert "/a.css', 'its capture is damaged" in told(driver, site.home, site.origin + "/a.css")[1]
    damage("/")
    done = driver.command("exhibit", site.home, "-o", tmp_path / "out.zip")
    assert (done.status, "record" in done.err, list(tmp_path.glob("*.zip"))) == (1, True, [])


def test_a_phrase_has_the_period_that_is_asked_for_and_names_the_others(driver, site):
    for text in ("Nothing.", "No fees, one.", "No fees, two.", "No fees, three.", "Fees.", "No fees again."):
        site["/"] = f"<p>{text}</p>"
        driver.crawl()
    subject, said = told(driver, site.home, phrase="no fees", at="r3")
    assert [(view.role, view.row.run) for view in subject.views] == [
        ("before", 1),
        ("first", 2),
        ("last", 4),
        ("after", 5),
    ]
    assert "1 further version" in said
    assert "The words were also seen at this address" in said
    driver.archive.restrict(site.home, "an order", start="r5", end="r5")
    subject, said = told(driver, site.home, phrase="no fees")
    assert [(view.role, view.row.run) for view in subject.views] == [("first", 6)]
    assert "Of all the page's versions, the archive could not examine or show 1." in said
    assert "it is withheld by the restriction r000007" in said


def test_a_change_around_any_occurrence_of_a_phrase_is_told(driver, site):
    for words in ("applies", "no longer applies", "applies"):
        site["/"] = f"<h1>Guarantee</h1><p>{ESSAY}</p><p>The guarantee {words}.</p>"
        driver.crawl()
    subject, said = told(driver, site.home, phrase="guarantee")
    assert [each.after for _, each in subject.passages] == [" applies.", " no longer applies.", " applies."]
    assert "may have changed their meaning" in said
    assert "1 version in between may have other words" in driver.command("search", "guarantee").out


def test_a_change_of_pictures_is_not_dated_by_one_that_changed_back(driver, site):
    site["/"] = '<img src="/a.png"><img src="/b.png">'
    for pictures in ((b"red", b"old"), (b"blue", b"old"), (b"red", b"new")):
        site["/a.png"], site["/b.png"] = pictures
        last = driver.crawl(full=True).run
    with closing(Reader(Layout(driver.path))) as reader:
        ends = [Embeds(reader, view) for view in subject_of(reader, Question(site.home, start="r1")).views]
        for embeds, path in product(ends, ("/a.png", "/b.png")):
            embeds.get(site.origin + path)
        files = changed_files(reader, *ends)
    assert (files.differing, files.first[1] > last.started) == ({site.origin + "/b.png": "replaced"}, True)


def test_a_change_follows_a_page_that_moved(driver, site):
    site["/"], site["/old"] = links("/old"), f"<p>{ESSAY}</p>"
    driver.crawl()
    site["/"], site["/new"] = links("/new"), site.pop("/old")
    driver.crawl()
    for path in ("/old", "/new"):
        views = told(driver, site.origin + path, start="r1")[0].views
        assert [(driver.short(view.row.entry.url), view.is_gone) for view in views] == [
            ("/old", False),
            ("/old", True),
            ("/new", False),
        ]
