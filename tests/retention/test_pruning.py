import io
import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from harvester import DamageError, NotHeldError
from harvester.archive.answers import answer_to
from tests.retention.conftest import cat, prune, publish
from tests.support.driver import Driver, assert_warcio_check, everything_in
from tests.support.lifetime import Killed, _killed_at
from tests.support.server import Reply, digest
from tests.support.warcs import full

FIXTURES = Path(__file__).parents[1] / "fixtures"


def files(driver, *folders):
    return {path: path.read_bytes() for folder in folders for path in (driver.path / folder).iterdir()}


def assert_is_pruned(driver, days):
    assert [driver.state(days.times[day]) for day in (0, 3)] == [days.truths[0], days.truths[3]]
    for day in (1, 2):
        assert driver.state(days.times[day]).items() < days.truths[day].items()
        with pytest.raises(NotHeldError, match="pruned by r000005"):
            cat(driver, "/terms", days.times[day])


def test_it_shows_the_plan_first_and_removes_nothing_unless_told_to(whole, monkeypatch):
    before = files(whole, "warcs", "log")
    asked = whole.command("prune", "--keep-last", 2)
    assert (asked.status, "give --yes" in asked.err, files(whole, "warcs", "log")) == (2, True, before)
    assert [line.split()[0] for line in asked.out.splitlines()[1:3]] == ["r000003", "r000004"]
    assert "keep 2 of 4 states.\nTo be pruned: 10 versions." in asked.out
    assert whole.command("prune", "--yes").status == 2
    assert "nothing to prune" in whole.command("prune", "--keep-within", "1h").out

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stdin", Terminal("no\nyes\n"))
    assert whole.command("prune", "--keep-last", 2).status == 2
    [done] = whole.command("prune", "--keep-last", 2, "--json").rows
    stored = sum(path.stat().st_size for path in whole.warcs())
    assert done["freed_bytes"] == sum(len(data) for path, data in before.items() if "warc" in path.name) - stored
    assert (done["run"], done["versions"], whole.archive.status().warc_bytes) == ("r000005", 10, stored)


def test_kept_states_stay_whole_and_the_rest_is_gone_from_every_file(whole, days):
    log = files(whole, "log")
    assert whole.archive.search("Clause number1").periods
    prune(whole, keep_yearly=3)
    assert_is_pruned(whole, days)
    assert log.items() < files(whole, "log").items()
    assert not list(whole.path.glob("cache/research-r000000"))
    assert "number1" not in everything_in(whole.path)
    assert_warcio_check(*whole.warcs())
    assert "Run r000005 pruned 9 versions: --keep-yearly 3." in whole.command("verify").out
    whole.archive.rebuild()
    assert (whole.archive.damage, whole.archive.verify().damage) == ([], [])
    assert_is_pruned(whole, days)
    assert prune(whole, keep_yearly=3).run is None


def test_a_revisit_keeps_its_original_and_a_deletion_its_evidence(whole):
    prune(whole, keep_last=1)
    assert cat(whole, "/news") == cat(whole, "/news", "r1") == "<p>Story number0.</p>"
    with pytest.raises(NotHeldError, match="found deleted"):
        cat(whole, "/offer")
    assert "/offer" in whole.records("response")


def test_harvests_go_on_and_a_body_that_comes_back_is_stored_in_full(pruned):
    assert pruned.crawl().run.has_changes is False
    publish(pruned.site, 1)
    pruned.crawl(learn_noise=False)
    assert pruned.kinds()["/terms"] == "modified"
    assert "/terms" not in pruned.records("revisit")
    assert pruned.state() == pruned.site.truth()
    assert pruned.archive.cat(f"sha256:{digest(pruned.site['/terms'])}").decode() == pruned.site["/terms"]
    with pytest.raises(NotHeldError, match="pruned by r000005"):
        cat(pruned, "/terms", "r2")
    manifests = [json.loads(path.read_text()) for path in sorted(pruned.path.glob("log/*.manifest.json"))]
    assert [each["format"] for each in manifests] == [1, 1, 1, 1, 2, 2, 2]
    assert (manifests[-1]["orders"], manifests[-1]["erasure"]) == ([], None)
    # What the first prune cut into no longer counts as a state.
    assert [state.run for state in prune(pruned, keep_last=4).kept] == ["r000001", "r000004", "r000006", "r000007"]


def test_a_failed_harvest_uses_up_no_count_and_a_patch_belongs_to_its_harvest(whole):
    whole.site["/terms"] = "<p>Saved by hand.</p>"
    whole.archive.save(whole.site.origin + "/terms", delay=0)
    publish(whole.site, 1)
    whole.crawl(learn_noise=False)
    whole.site.intercept = lambda hit: Reply("Down", 500)
    try:
        whole.crawl()
    finally:
        whole.site.intercept = lambda hit: None
    assert [state.run for state in prune(whole, keep_last=2).kept] == ["r000004", "r000006"]
    assert ("number3" in cat(whole, "/terms", "r4"), cat(whole, "/terms", "r5")) == (True, "<p>Saved by hand.</p>")


def test_imported_days_are_states_of_their_own(whole, tmp_path):
    url, dates = whole.site.origin + "/terms", ["2019-03-01", "2019-11-01", "2020-05-01"]
    records = (full(f"{date}T12:00:00Z", f"<p>{date}</p>".encode(), url=url) for date in dates)
    (tmp_path / "old.warc").write_bytes(b"".join(records))
    whole.archive.import_files(tmp_path / "old.warc")
    kept = [(state.kind, state.time.year) for state in prune(whole, keep_yearly=2).kept]
    assert kept == [("import", 2019), ("import", 2020), *[("harvest", datetime.now(UTC).year)] * 2]
    assert [cat(whole, "/terms", date) for date in dates[1:]] == [f"<p>{date}</p>" for date in dates[1:]]
    with pytest.raises(NotHeldError, match="pruned by"):
        cat(whole, "/terms", dates[0])


def test_a_hold_keeps_its_pages_with_what_they_embed(whole, days):
    everything = whole.archive.hold("Audit")
    said = whole.command("prune", "--keep-last", 1, "--yes").out
    assert 'The hold r000005 on * ("Audit") keeps 14 more versions.\nThere is nothing to prune.' in said
    whole.archive.lift(everything.id, kind="hold")
    whole.archive.hold("Lawsuit", whole.site.origin + "/terms")
    assert [(each.hold, each.versions) for each in prune(whole, keep_last=1).held] == [("r000007", 6)]
    for time, truth in zip(days.times[:3], days.truths, strict=False):
        state = whole.state(time)
        assert (state["/terms"], state["/seal.png"], "/style.css" in state) == (
            truth["/terms"],
            truth["/seal.png"],
            False,
        )


def test_a_kill_at_any_step_leaves_all_of_a_prune_or_none(days, tmp_path):
    outcomes = set()
    for step in range(0, 200, 3):
        driver = Driver(shutil.copytree(days.path, tmp_path / str(step)), days.site)
        try:
            with _killed_at(step):
                prune(driver, keep_yearly=3)
            break
        except Killed:
            outcomes.add(is_done := bool(driver.archive.verify().prunes))
            assert driver.archive.verify().damage == []
            assert (driver.state("r2") == days.truths[1]) != is_done
            prune(driver, keep_yearly=3)
            assert "number1" not in everything_in(driver.path)
            assert driver.state() == days.truths[3]
    assert outcomes == {False, True}


def test_the_loss_of_any_one_of_its_log_files_changes_no_answer(pruned, days, tmp_path):
    for number, path in enumerate([*pruned.path.glob("log/r000005*"), *pruned.path.glob("log/r000002*changes*")]):
        driver = Driver(shutil.copytree(pruned.path, tmp_path / str(number)), days.site)
        (driver.path / "log" / path.name).write_bytes(b"")
        driver.drop_cache()
        assert [each.file for each in driver.archive.repair().damage] == [f"log/{path.name}"]
        driver.drop_cache()
        assert_is_pruned(driver, days)
        assert driver.archive.verify().unrepaired == []


def test_a_damaged_file_is_left_for_a_backup_to_mend(whole):
    path = whole.warcs()[1]
    path.write_bytes(damaged := path.read_bytes()[:-20])
    with pytest.raises(DamageError, match="nothing was removed"):
        prune(whole, keep_last=1)
    whole.archive.repair()
    assert (prune(whole, keep_last=1).damaged, path.read_bytes()) == ([f"warcs/{path.name}"], damaged)
    assert whole.archive.verify().unrepaired == []


def test_an_old_file_is_not_removed_while_its_replacement_is_missing(pruned, days):
    [old] = days.path.glob("warcs/r000002*")
    back = Path(shutil.copy(old, pruned.path / "warcs"))
    [new] = pruned.path.glob("warcs/r000005*-001.warc.gz")
    away = new.rename(pruned.path / "away")
    pruned.archive.hold("Audit")
    assert (back.exists(), pruned.archive.verify().prunes[0].finished) == (True, False)
    away.rename(new)
    assert (pruned.archive.repair().damage, back.exists()) == ([], False)


def test_an_erasure_works_on_a_pruned_archive(pruned):
    pruned.archive.erase(pruned.site.origin + "/terms", "Request", confirm=lambda reach: True)
    pruned.drop_cache()
    assert ("Clause" in everything_in(pruned.path), pruned.archive.verify().damage) == (False, [])
    with pytest.raises(NotHeldError, match="withheld by the erasure"):
        cat(pruned, "/terms", "r2")
    assert "/terms" not in pruned.changes("r2")


def test_renderings_and_their_answers_go_with_their_states(tmp_path):
    """In the fixture a page that never changes is told by POST that rye costs 3, 3 again, and then 4."""
    shop = Driver(shutil.copytree(FIXTURES / "answers", tmp_path / "shop"), None)
    home, times = min(each.url for each in shop.archive.ls()), [run.finished for run in shop.archive.runs()]
    before = shop.archive.rendered(home), shop.archive.rendered(home, screenshot=True)
    assert prune(shop, keep_last=1).renderings == 2
    shop.drop_cache()
    assert (shop.archive.rendered(home), shop.archive.rendered(home, screenshot=True)) == before
    assert (shop.archive.verify().damage, "Rye costs 3" in everything_in(shop.path)) == ([], False)
    with pytest.raises(NotHeldError, match="pruned by r000004"):
        shop.archive.rendered(home, times[1])
    with shop.archive._reader() as reader:
        found = [answer_to(reader.index, "POST", f"{home}graphql", b'{"query": "{price}"}', None, at) for at in times]
        assert [each and json.loads(reader.bodies.read(each))["price"] for each in found] == [None, None, 4]
    assert [each.pruned for each in shop.archive.history(home) if each.kind == "rendered"] == [*["r000004"] * 2, None]
    assert shop.archive.search("Rye costs 3").periods == []
    assert "pruned by r000004" in shop.warnings[-1]


def test_the_fixture_with_a_prune_opens_whole(tmp_path):
    driver = Driver(shutil.copytree(FIXTURES / "pruned", tmp_path / "archive"), None)
    found, url = driver.archive.verify(), driver.archive.find(next(driver.archive.ls()).url).url + "terms"
    assert (found.damage, [(each.run, each.versions) for each in found.prunes]) == ([], [("r000003", 1)])
    assert [driver.archive.cat(url, at) for at in ("r2", "r4")] == [b"<p>two</p>", b"<p>one</p>"]
    with pytest.raises(NotHeldError, match="pruned by r000003"):
        driver.archive.cat(url, "r1")
