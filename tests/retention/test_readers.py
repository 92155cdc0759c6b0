"""A pruned version says so wherever it is asked for. r000002 and r000003 are pruned, by r000005."""

import json
import shutil
from urllib.parse import quote

import pytest

from harvester import NotHeldError, Sites
from harvester.archive.warc_writing import sha1_digest
from harvester.exhibits.subjects import Question, subject_of
from harvester.web.addresses import digits
from tests.retention.conftest import cat, prune
from tests.support.driver import Driver, warc_records
from tests.support.serving import serving
from tests.support.warcs import URL, full, http, record

SAID = "pruned by r000005"


def test_cat_says_so_by_url_hash_and_offset(whole):
    url = whole.site.origin + "/terms"
    gone, moved = whole.archive.find(url, "r2"), whole.archive.find(whole.site.origin + "/library/essay", "r3")
    prune(whole, keep_yearly=3)
    for key in (url, f"sha256:{gone.sha256}", gone.digest, gone.warc):
        result = whole.command("cat", key, "--at", "r2")
        assert (result.status, result.out, SAID in result.err) == (1, "", True), key
    assert "replaced by the prune r000005" in whole.command("cat", moved.warc).err
    with pytest.raises(NotHeldError, match=SAID):
        whole.archive.stream(gone)


def test_the_log_still_has_every_change(whole):
    def facts():
        return [(each.url, each.kind, each.time, each.sha256, each.from_) for each in whole.archive.changes()]

    before, url = facts(), whole.site.origin + "/terms"
    prune(whole, keep_yearly=3)
    assert facts() == before
    told = [(each.title, each.pruned) for each in whole.archive.changes(url=url)]
    assert told == [("Terms 0", None), (None, "r000005"), (None, "r000005"), ("Terms 3", None)]
    assert [each.pruned for each in whole.archive.history(url)] == [pruned for _, pruned in told]
    assert f"{url} ({SAID})" in whole.command("changes", "--run", "r2").out
    assert whole.command("history", url).out.count(SAID) == 2
    assert "1 page moved" in whole.archive.summary("r2").sentence


@pytest.mark.parametrize(
    "line", ["ls --at r2", "diff --from r2", "search Clause", "qa --run r2", "why URL", "diff URL --from r2"]
)
def test_no_list_passes_for_whole(pruned, line):
    result = pruned.command(*line.replace("URL", pruned.site.origin + "/terms").split())
    assert SAID in result.err + result.out


def test_kept_states_are_listed_and_compared_as_before(whole):
    before = whole.archive.diff(None, "r1", "r4")
    prune(whole, keep_yearly=3)
    whole.warnings.clear()
    assert (whole.archive.diff(None, "r1", "r4"), bool(whole.state("r1")), whole.warnings) == (before, True, [])
    assert "Pruned      9 versions, last by r000005" in whole.command("status").out


def test_search_bounds_no_period_by_a_pruned_version(pruned):
    first, last = pruned.archive.search("Clause").periods
    assert (first.absent_after, first.standing, last.absent_before, last.standing) == (None, False, None, True)


def test_a_corpus_and_a_snapshot_leave_it_out_and_say_so(pruned, days, tmp_path):
    result = pruned.command("extract", "--from", "r1", "--url", "/terms", "--json")
    assert [row["sha256"] for row in result.rows] == [days.truths[day]["/terms"] for day in (0, 3)]
    assert (SAID in result.err, result.status) == (True, 0)
    missing = pruned.archive.snapshot(tmp_path / "site", "r2").missing
    assert SAID in missing[pruned.site.origin + "/seal.png"]
    assert SAID in (tmp_path / "site" / "_harvester" / "missing.html").read_text()


def test_an_export_marks_holes_and_an_import_keeps_them(pruned, days, tmp_path):
    written = pruned.archive.export(out := tmp_path / "all.warc.gz", start="1970-01-01")
    causes = [fields["Harvester-Hole"] for fields, _ in warc_records(out) if "Harvester-Hole" in fields]
    assert (causes, written.damaged, SAID in pruned.warnings[-1]) == (["pruned"] * 9, {}, True)
    copy = Driver(tmp_path / "copy", pruned.site)
    assert copy.archive.import_files(out).problems == []
    assert [copy.state(time) for time in days.times] == [pruned.state(time) for time in days.times]
    with pytest.raises(NotHeldError, match="pruned before it could be imported"):
        cat(copy, "/terms", days.times[1])
    assert pruned.archive.import_files(out).imported == 0
    assert pruned.state() == days.truths[3]


def test_the_server_gives_no_other_version_in_its_place(pruned, days):
    origin, then = pruned.site.origin, digits(days.times[1])
    url = f"{origin}/terms"
    with serving("-a", pruned.path) as server:
        for path in ("/terms", "/terms?utm_source=mail", "/terms/", "/seal.png", "/style.css"):
            answer = server.get(f"/web/{then}/{origin}{path}")
            assert (answer.status, SAID in answer.text) == (404, True), path
        assert server.get(f"/web/{then}id_/{url}").status == 404
        for path in (f"/timemap/json/{url}", f"/cdx?url={quote(url)}"):
            answer = server.get(path)
            assert answer.headers["Harvester-Pruned"] == "r000005"
        assert len(answer.text.splitlines()) == 2
        for screen in ("site?at=r2", "changes", "changes?all=1", "run/r000002", f"timeline?url={quote(url)}"):
            answer = server.get(f"/{screen}")
            assert (answer.status, SAID in answer.text) == (200, True), screen
        for screen in (f"diff?url={quote(url)}", f"diff?url={quote(url)}&from=r2", f"link?url={quote(url)}&at=r2"):
            answer = server.get(f"/{screen}")
            assert (answer.status, SAID in answer.text) == (404, True), screen
        assert [server.get(screen).status for screen in ("/", "/run/r000005")] == [200, 200]
        assert "/library/essay" in server.get(f"/link?url={quote(origin)}/essay").text


def test_an_old_page_that_stays_is_shown_in_a_state_that_has_its_assets(whole, days):
    prune(whole, keep_last=1)
    with serving("-a", whole.path) as server:
        [memento] = json.loads(server.get(f"/timemap/json/{whole.site.origin}/about").text)["mementos"]["list"]
        assert digits(days.times[3]) in memento["uri"]
        early = {"Accept-Datetime": "Tue, 03 Mar 2020 12:00:00 GMT"}
        answer = server.get(f"/timegate/{whole.site.origin}/terms", early)
        assert (answer.status, SAID in answer.text) == (404, True)


def test_an_exhibit_is_of_the_time_asked_for_or_is_refused(pruned, days, tmp_path):
    result = pruned.command("exhibit", pruned.site.origin + "/terms", "--at", "r2", "--output", tmp_path / "a.zip")
    assert (result.status, SAID in result.err) == (1, True)
    pruned.archive.prune(keep_last=1, confirm=lambda plan: True)
    with pruned.archive._reader() as reader:
        [view] = subject_of(reader, Question(pruned.site.origin + "/about", at="r2")).views
    assert view.at == days.times[1]


def test_the_inbox_still_has_the_run_and_a_search_of_all_sites_says_that_it_is_partial(whole, tmp_path):
    sites = Sites(tmp_path / "sites", warn=whole.warnings.append)
    sites.add(whole.site.home, name="shop")
    shutil.copytree(whole.path, tmp_path / "sites" / "shop", dirs_exist_ok=True)
    prune(shop := Driver(tmp_path / "sites" / "shop", whole.site), keep_yearly=3)
    assert SAID in {each.line.pruned for each in sites.review("shop", "r000002").lines}
    assert sites.site("shop").size == sum(path.stat().st_size for path in shop.warcs())
    assert [each.is_partial for each in sites.search("Clause")] == [True]


def test_neither_the_nearest_capture_nor_a_late_revisit_fills_a_pruned_time(tmp_path):
    driver = Driver(tmp_path / "archive", None)
    (tmp_path / "a.warc").write_bytes(b"".join(full(day, b"<p>Day %d</p>" % day) for day in (1, 10, 20)))
    driver.archive.import_files(tmp_path / "a.warc")
    assert prune(driver, keep_yearly=2).versions == 1
    with serving("-a", driver.path) as server:
        closest = [server.get(f"/cdx?url={URL}&closest=202001{day}000000&limit=1&fl=timestamp") for day in (12, 20)]
        assert [each.text.count("202001") for each in closest] == [0, 1]
        gate = server.get(f"/timegate/{URL}", {"Accept-Datetime": "Sun, 12 Jan 2020 00:00:00 GMT"})
        assert (gate.status, "pruned by r000002" in gate.text) == (404, True)
    again = record(25, http(b""), "revisit", Payload_Digest=sha1_digest([b"<p>Day 10</p>"]))
    (tmp_path / "b.warc").write_bytes(again)
    assert driver.archive.import_files(tmp_path / "b.warc").waiting == 0
    assert driver.archive.cat(URL, "2020-01-24") == b"<p>Day 20</p>"
    with pytest.raises(NotHeldError, match="pruned"):
        driver.archive.cat(URL, "2020-01-26")


def test_a_diff_in_a_file_says_what_was_pruned(pruned, tmp_path):
    pruned.archive.diff(None, "r3", "r4", html=(out := tmp_path / "diff.html"))
    assert "was pruned by r000005, and is left out" in out.read_text()
    assert "Nothing differs." not in out.read_text()


def test_no_reader_says_that_nothing_changed_where_something_is_left_out(pruned, tmp_path):
    def said(*words):
        done = pruned.command(*words)
        return done.out + done.err

    assert "nothing differs" in said("diff", "--from", "r4", "--to", "r4")
    assert "there may have been some" in said("diff", "--from", "r3", "--to", "r3")
    pruned.archive.restrict(pruned.site.origin + "/*", reason="a request")
    assert "there may have been some" in said("diff", "--from", "r1", "--to", "r4")
    assert "there may have been some" in said("changes", "--run", "r1", "--all")
    pruned.archive.diff(None, "r1", "r4", html=(out := tmp_path / "diff.html"))
    assert "This is not whole: what is withheld by the restriction r000006" in out.read_text()


def test_a_pruned_page_is_not_said_to_be_shown_from_its_deletion(driver, site):
    site["/"], site["/offer"] = '<a href="/offer">Offer</a>', "<p>A free bun.</p>"
    driver.crawl()
    del site["/offer"]
    driver.crawl()
    prune(driver, keep_last=1)
    assert driver.command("cat", site.origin + "/offer", "--at", "r1").err.endswith("was pruned by r000003\n")
