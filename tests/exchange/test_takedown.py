import pytest

from harvester import Archive, NotHeldError
from tests.support.driver import assert_warcio_check, command, everything_in
from tests.support.server import links, redirect
from tests.support.warcs import URL, full, http, record

WORD = "zebrawood"


@pytest.fixture
def held(driver, site):
    site.update({"/": links("/person", "/copy", "/other"), "/person": f"<p>{WORD} one", "/other": "other"})
    driver.crawl()
    site["/person"] = "<p>A body that is shared"
    driver.crawl()
    site.update({"/copy": site["/person"], "/person": f"<p>{WORD} two"})
    driver.crawl()
    return driver


def test_a_restriction_hides_from_every_reader_and_can_be_lifted(held, site, tmp_path):
    before, old = held.state(), held.captures("r1")["/person"]
    [order] = held.command("redact", old.url, "--reason", "Request", "--json").rows
    (out := tmp_path / "out").mkdir()
    for arguments in (
        ["snapshot", out / "s"],
        ["export", out / "a.warc.gz", "--to", "latest"],
        ["report", out / "r.html"],
    ):
        assert held.command(*arguments).status == 0
    verbs = (["ls"], ["changes", "--all"], ["diff", "--from", "r1"], ["feed"], ["noise", "--css", "p"], ["status"])
    shown = "".join(held.command(*verb).out for verb in verbs)
    assert "/person" not in shown
    assert WORD not in shown + everything_in(out)
    assert f"Withheld by the restriction {order['id']}" in everything_in(out)
    for key in (old.url, old.warc, old.digest, f"sha256:{old.sha256}"):
        with pytest.raises(NotHeldError, match="withh"):
            held.archive.cat(key)
    assert held.command("redact", "--lift", order["id"]).status == 0
    assert held.state() == before


@pytest.mark.parametrize("act", [[], ["--erase", "--yes"]], ids=["restriction", "erasure"])
def test_a_list_says_that_it_leaves_something_out_but_not_what(held, site, tmp_path, act):
    held.command("redact", site.origin + "/person", "--reason", "Request", *act)
    warning = f"what is withheld by the {'erasure' if act else 'restriction'} r000004 is left out"
    for verb in (["ls"], ["changes"], ["changes", "--json"], ["diff", "--from", "r1"], ["snapshot", tmp_path / "s"]):
        result = held.command(*verb)
        assert (result.status, result.err.count(warning), "/person" in result.err) == (0, 1, False), verb
    assert "withheld" not in held.command("diff", site.origin + "/other", "--from", "r1").err


def test_a_list_of_a_time_with_nothing_withheld_has_no_warning(held):
    held.archive.restrict("/pers*", "Request", end="r1")
    asked = (["ls", "--at", "r2"], ["diff", "--from", "r2", "--to", "r3"], ["diff", "--from", "r1", "--to", "r2"])
    assert ["withheld" in held.command(*verb).err for verb in asked] == [False, False, True]


def test_a_span_hides_the_versions_that_stood_in_it(held):
    held.archive.restrict("/pers*", "Request", end="r1")
    assert ["/person" in held.state(run) for run in ("r1", "r2", "r3")] == [False, True, True]


def assert_erased(driver, site):
    assert WORD not in everything_in(driver.path)
    for _ in range(2):
        result = driver.command("verify")
        assert (result.status, result.err, 'erased 3 captures: "Request".\n' in result.out) == (0, "", True)
        assert [driver.archive.cat(site.origin + path).decode() for path in ("/copy", "/other")] == [
            site["/copy"],
            "other",
        ]
        assert driver.command("rebuild").status == 0
    assert_warcio_check(*driver.warcs())


def test_erasure_shows_its_reach_removes_the_bytes_and_keeps_them_out(held, site, tmp_path):
    held.archive.export(earlier := tmp_path / "earlier.warc.gz", start="2000-01-01")
    url, place, head = site.origin + "/person", held.captures()["/other"].warc, held.archive.runs()[-1].manifest
    asked = held.command("redact", url, "--reason", "Request", "--erase")
    assert (asked.status, "3 captures" in asked.err, "/copy" in asked.err, WORD in everything_in(held.path)) == (
        2,
        True,
        True,
        True,
    )
    assert held.command("redact", url, "--reason", "Request", "--erase", "--yes").status == 0
    site.asked()
    assert (held.crawl(full=True).status, held.command("import", earlier).status, held.warnings) == (0, 0, [])
    assert "/person" not in site.asked()
    assert_erased(held, site)
    assert "retired" in held.command("cat", place).err
    assert held.archive.verify(head).lodged_at == "r000003"

    held.archive.erase(site.origin + "/copy", "Second", confirm=lambda reach: True)
    assert "that is shared" not in everything_in(held.path)
    held.drop_cache()
    assert (held.archive.verify().damage, held.archive.cat(site.origin + "/other")) == ([], b"other")


@pytest.mark.parametrize("step", ["commit_finished", "remove_retired"])
def test_an_erasure_survives_a_kill(held, site, monkeypatch, step):
    def erase():
        held.archive.erase(site.origin + "/person", "Request", confirm=lambda reach: True)

    def kill(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(f"harvester.exchange.takedown.{step}", kill)
        with pytest.raises(KeyboardInterrupt):
            erase()
    found = held.archive.verify()
    assert (found.damage, [each.finished for each in found.erasures]) == ([], [False] * (step == "remove_retired"))
    held.crawl() if found.erasures else erase()
    assert_erased(held, site)


def test_a_hold_forbids_erasure_until_it_is_lifted(held):
    erase = ("redact", "/person", "--reason", "Request", "--erase", "--yes")
    [hold] = held.command("hold", "--reason", "Case 17", "--json").rows
    refused = held.command(*erase)
    assert (refused.status, "Case 17" in refused.err, WORD in everything_in(held.path)) == (1, True, True)
    assert 'no hold "typo" is in force' in held.command("hold", "--lift", "typo").err
    assert held.command("hold", "--lift", hold["id"]).status == 0
    assert held.command(*erase).status == 0
    assert held.command("redact", "/other").status == 2
    said = [held.command("hold", target, "--reason", "Case 18").err for target in ("/other", "/otter")]
    assert (said[0], "protects nothing" in said[1]) == ("", True)


def test_a_hash_finds_a_visible_twin(held, site):
    held.archive.restrict(site.origin + "/person", "Request")
    twin = held.captures()["/copy"]
    assert {held.archive.find(key).url for key in (f"sha256:{twin.sha256}", twin.digest)} == {twin.url}


def test_a_takedown_names_and_reaches_the_other_and_former_addresses(driver, site):
    def page(token, more=""):
        words = " ".join(f"{WORD}{n}" for n in range(60))
        return f'<html><head><title>Jane</title><meta name="x" content="{token}"></head><body><p>{words}{more}</p>'

    same = ["/jane", "/jane/?from=home", "/jane/index.html", "/mirror", "/old"]
    site.update(
        {"/": links("/old", "/removed", "/reused"), "/old": page(1), "/removed": "gone soon", "/reused": "soon"}
    )
    driver.crawl()
    site["/"] = links("/jane/", "/jane/?page=2", "/removed", "/reused", *same)
    site.update({"/old": redirect("/jane/"), "/jane": redirect("/jane/"), "/removed": redirect("/jane/")})
    site.update(dict.fromkeys(("/jane/", "/jane/index.html", "/mirror", "/reused"), page(1)))
    site.update({"/jane/?from=home": page(2), "/jane/?page=2": "<p>Another list"})
    driver.crawl()
    site["/reused"] = "<p>Something else"
    driver.crawl()
    url, asked = site.origin + "/jane/", ("--reason", "Request")
    said = driver.command("redact", url, *asked, "--json")
    assert sorted(map(driver.short, said.rows[0]["other_addresses"])) == same
    assert ("/mirror" in said.err, "--all-addresses" in said.err, "/mirror" in driver.state()) == (True, True, True)

    declined = driver.command("redact", url, *asked, "--erase", "--all-addresses")
    assert (declined.status, "4 current pages will vanish" in declined.err) == (2, True)
    assert "never be harvested again" in declined.err
    assert driver.command("redact", url, *asked, "--erase", "--all-addresses", "--yes").status == 0
    site["/reused"] = "<p>And again"
    site.asked()
    assert (driver.crawl(full=True).status, set(site.asked()) & {"/jane/", *same}) == (0, set())
    assert WORD not in everything_in(driver.path)
    assert set(driver.state()) == {"/", "/jane/?page=2", "/reused"}
    assert (driver.archive.cat(site.origin + "/reused", "r1"), driver.archive.verify().damage) == (b"soon", [])


def test_addresses_are_found_by_their_text_and_through_any_redirect(take, tmp_path):
    def page(path, token, word=WORD, count=60, day=1):
        words = " ".join(f"{word}{n}" for n in range(count))
        return full(day, f"<title>Jane</title><meta name=x content={token}><p>{words}".encode(), url=URL + path)

    def moved(path, target):
        return record(2, http(b"", "301 Moved", f"Location: /{target}"), url=URL + path)

    def others(path):
        reaches = []
        archive.erase(URL + path, "Request", confirm=reaches.append)
        return {url.removeprefix(URL) for url in reaches[0].addresses}

    same = [page("jane", 1, day=2), page("node/17", 2), page("old", 3, count=55), moved("old", "hop")]
    unrelated = [page("removed", 4, "other"), moved("removed", "jane"), page("a", 5, count=5), page("b", 6, count=5)]
    reused = [page("reused", 7), full(3, b"Another page", url=URL + "reused")]
    take(b"".join([*same, moved("hop", "jane#cv"), *unrelated, *reused]))
    archive, addresses = Archive(tmp_path / "archive"), {"jane", "node/17", "old", "hop"}
    assert [others(path) | {path} for path in addresses] == [addresses] * 4
    assert (others("removed"), others("a")) == (set(), set())


def test_a_covered_twin_is_said_to_be_withheld(take, tmp_path):
    take(full(1, b"secret") + full(1, b"secret", url=URL + "twin") + full(2, b"else", url=URL + "twin"))
    (archive := Archive(tmp_path / "archive")).restrict(URL, "Request", all_addresses=True)
    with pytest.raises(NotHeldError, match="withheld by the restriction"):
        archive.cat(URL + "twin", "2020-01-01")


def test_an_erasure_names_the_copies_that_it_leaves(take, tmp_path):
    take(full(1, b"secret"))
    own = next((tmp_path / "archive").glob("warcs/*"))
    for name in (names := [f"{own.name}.bak", "saved.warc.gz"]):
        own.with_name(name).write_bytes(own.read_bytes())
    said = command("redact", URL, "--reason", "Request", "--erase", "--yes", "-a", tmp_path / "archive").err
    assert [line.split()[1] for line in said.splitlines() if "no run" in line] == [f"warcs/{name}" for name in names]


def test_a_twin_that_goes_back_to_an_erased_body_fails(driver, site):
    site.update({"/": links("/person", "/twin"), "/person": f"<p>{WORD}", "/twin": f"<p>{WORD}"})
    driver.crawl()
    site["/twin"] = "<p>Another page"
    driver.crawl()
    driver.archive.erase(site.origin + "/person", "Request", confirm=lambda reach: True, all_addresses=True)
    site["/twin"] = site["/person"]
    assert list(driver.crawl().failures) == [site.origin + "/twin"]
    assert WORD not in everything_in(driver.path)
    site["/twin"] = "<p>A third page"
    assert (driver.crawl().status, driver.kinds()) == (0, {"/twin": "modified"})


def test_pages_with_one_text_under_different_names_are_different_pages(take, tmp_path):
    def page(name):
        body = f"<title>Staff</title><header><h1>{name}</h1></header><main>{'Call the front desk. ' * 10}</main>"
        return full(1, body.encode(), url=URL + name)

    take(page("ann") + page("bob"))
    reaches = []
    Archive(tmp_path / "archive").erase(URL + "ann", "Request", confirm=reaches.append)
    assert reaches[0].addresses == {}
