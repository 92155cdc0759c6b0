"""What an account cannot reach, name or read back, and how far an order goes."""

import gzip
import json
import re
from base64 import b64encode
from contextlib import closing
from dataclasses import fields

import pytest

from harvester.config.settings import Limits, Settings
from harvester.errors import ForbiddenError
from harvester.sites import Sites, rules
from harvester.sites.acting import without_folder
from harvester.sites.roles import User
from harvester.urls import Patterns
from tests.console.desk import Desk, page
from tests.support.server import Reply, Site, links, redirect

NAMES_SOMETHING = {
    "proxy",
    "database",
    "redis",
    "browser",
    "spider",
    "scrapy",
    "notify",
    "private_hosts",
    "auth_origin",
}


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("guards") / "sites")
    with desk.layout.config.open("a") as file:
        file.write("\n[defaults]\ndelay = 0\nretries = 0\n")
    with closing(Site()) as desk.site, desk.idle(), desk.serving():
        desk.site["/"] = page("Plain", "Words")
        desk.add("plain", desk.site, tags="law")
        for who in ("carl", "ada"):
            desk.bearer(who), desk.cookie(who)
        yield desk


@pytest.fixture
def inside(new_site):
    server = new_site(host="127.0.0.2")
    server.fallback = Reply("Internal")
    yield server
    assert server.hits == []


def private(server):
    return 400, f"{server.origin[7:]} is a private address; an admin has to allow it first"


def test_a_private_address_is_refused_wherever_it_is_named(desk, inside):
    before, home = desk.state(), desk.site.home
    for who in ("carl", "ada"):
        assert desk.refusal(who, "POST", "/sites", {"urls": [inside.home]}) == private(inside)
        assert private(inside)[1] in desk.refusal(who, "POST", "/sites", {"csv": inside.home})[1]
        assert desk.post(who, "/add", url=inside.home).status == 400
        for changes in ({"seeds": [home, inside.home]}, {"sitemaps": [inside.home + "sitemap.xml"]}):
            assert desk.refusal(who, "PATCH", "/sites/plain/settings", changes) == private(inside)
        for url in (inside.home, inside.home.removeprefix("http:")):
            assert desk.refusal(who, "POST", "/sites/plain/save", {"url": url}) == private(inside)
    for host in ("2130706434", "0x7f.0.0.2", "127.2", "[::ffff:127.0.0.2]"):
        assert desk.refusal("carl", "POST", "/sites", {"urls": [f"http://{host}:{inside.port}/"]})[0] == 400
    assert desk.state() == before


def test_no_page_leads_an_accounts_harvest_inside(desk, site, inside):
    site["/"] = page("Home")
    for name in ("included", "saved"):
        desk.add(name, site, tags="law")
    site["/"] = page("Home", links("/away", inside.home) + f'<img src="{inside.origin}/a.png"><img src="/b.png">')
    site.update({"/away": redirect(inside.home), "/b.png": redirect(inside.home + "b.png")})
    site["/robots.txt"] = f"Sitemap: {inside.origin}/sitemap.xml"
    desk.json("ada", "PUT", "/private-hosts", {"hosts": [site.origin[7:]]})
    desk.json("carl", "POST", "/sites", {"urls": [site.home], "name": "added", "settings": {"paused": True}})
    desk.json("carl", "PATCH", "/sites/included/settings", {"include": ["/*", f"{inside.origin}/*"]})
    jobs = [desk.json("carl", "POST", f"/sites/{name}/harvest") for name in ("added", "included")]
    jobs += [desk.json("carl", "POST", "/sites/saved/save", {"url": "/"})]
    desk.finished(*jobs)
    assert site.asked().count("/b.png") >= 3
    desk.json("ada", "PUT", "/private-hosts", {"hosts": []})
    desk.finished(desk.json("carl", "POST", "/sites/added/harvest"))
    assert site.hits == []


def test_only_a_private_seed_becomes_an_allowance(monkeypatch):
    monkeypatch.setattr("harvester.networks.is_public", lambda address: address == "127.0.0.2")
    settings = Settings(seeds=("http://127.0.0.2/", "http://127.0.0.1:81/"))
    assert rules.private_hosts(settings) == ("127.0.0.1:81",)


def test_no_key_names_a_file_a_program_a_proxy_or_a_database(desk):
    closed = {each.name for each in fields(Settings)} - set(rules.EDITABLE)
    assert NAMES_SOMETHING | {each.name for each in fields(Settings) if each.metadata.get("path")} <= closed
    closed |= {"removed", "self", "name", "urls", "source", *(f"limits.{each.name}" for each in fields(Limits)[:1])}
    before = desk.state()
    for key in closed | {each.replace("_", "-") for each in closed}:
        wanted = 403, f'"{key}" cannot be set from the console'
        for value in ("~nobody-here/x", None):
            assert desk.refusal("ada", "PATCH", "/sites/plain/settings", {key: value}) == wanted
        for new in ({"urls": [desk.site.home]}, {"csv": desk.site.home}):
            assert desk.refusal("ada", "POST", "/sites", new | {"settings": {key: "~nobody-here/x"}}) == wanted
    assert desk.state() == before


def test_bad_values_are_refused_and_change_nothing(desk):
    before = desk.state()
    odd = [10**400, "9" * 400, "\ud800", "a\0b", {"a": None}, [[1]], [None]]
    for key in {*rules.EDITABLE, *rules.OF_THE_RECORD}:
        is_text = key in ("title", "owner", "rights", "tags", "contact", "logged_in_text", "watch_phrases")
        for value in odd[:1] + odd[2:] if is_text or key in ("seeds", "sitemaps") else odd:
            assert desk.refusal("ada", "PATCH", "/sites/plain/settings", {key: value})[0] == 400, (key, value)
    for path, body in [
        ("exports", {"at": "soon"}),
        ("exports", {"from": "2999-01-01", "at": "2998-01-01"}),
        ("restrictions", {"target": "", "reason": "Asked"}),
        ("restrictions", {"target": "/", "reason": " "}),
        ("restrictions", {"target": "re:(", "reason": "Asked"}),
        ("holds", {"reason": "\ud800"}),
        ("noise", {}),
        ("noise-trials", {"css": "a["}),
        ("runs/r000001/marks", {"mark": "important", "note": "There is no line for this"}),
        ("save", {"url": "file:///x"}),
    ]:
        assert desk.refusal("ada", "POST", f"/sites/plain/{path}", body)[0] == 400, body
    assert desk.refusal("ada", "PATCH", "/sites/plain/settings", {"timezone": "../UTC"})[0] == 400
    assert desk.state() == before


def test_a_name_never_leaves_the_folder(desk):
    (outside := desk.root.parent / "outside").mkdir()
    (outside / "harvester.toml").write_text(f'seeds = ["{desk.site.home}"]')
    before = desk.state()
    for name in ("../outside", str(outside), "a/b", "..", ".", "_harvester", "a\\b", "a%2Fb", "a\0", ""):
        assert desk.refusal("ada", "POST", "/sites", {"urls": [desk.site.home], "name": name})[0] == 400
    for name in ("..", "%2e%2e", "..%2Foutside", str(outside).replace("/", "%2F"), "_harvester", "%00", "x" * 300):
        for path in (f"/sites/{name}/", f"/manage/{name}", f"/manage/{name}/settings"):
            assert desk.get("ada", path).status == 404, path
        assert desk.refusal("ada", "POST", f"/sites/{name}/pause")[0] == 404
    assert desk.refusal("ada", "POST", "/sites/plain%2Fpause")[0] == 404
    assert desk.get("ada", "/static/../app.py").status == 404
    assert (desk.state(), [each.name for each in outside.iterdir()]) == (before, ["harvester.toml"])


def test_the_folders_place_is_taken_out_of_paths_and_not_of_urls():
    assert without_folder("/data/a/x: http://host/data/a (/data/b)", "/data") == "a/x: http://host/data/a (b)"


def test_secrets_go_to_their_site_and_nowhere_else(desk, site, new_site):
    values = {"login": "robot:pw-4f9a1c77d2", "headers": "X-Api-Key: hd-8b2e6d0f3a51"}
    values["cookies"] = "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tck-5c7d9e1f2b34"
    basic = b64encode(values["login"].encode()).decode()
    site["/"], moved = page("Members"), new_site()
    moved["/"] = page("Somebody else")
    desk.add("members", site, tags="law")
    told = [desk.api("carl", "PUT", f"/sites/members/secrets/{kind}", {"value": each}) for kind, each in values.items()]
    assert [each.status for each in told] == [204] * 3
    for kind in ("token", "headers", "cookies"):
        told += [desk.api("carl", "PUT", f"/sites/members/secrets/{kind}", {"value": "a pw-4f9a1c77d2"})]
        told += [desk.post("carl", "/manage/members/secret", kind=kind, value="a pw-4f9a1c77d2")]
    assert {each.status for each in told[3:]} == {400}
    desk.sites.allow_private([moved.origin[7:]])
    desk.json("carl", "PATCH", "/sites/members/settings", {"seeds": [moved.home, site.home]})
    assert desk.refusal("carl", "PUT", "/sites/members/secrets/headers", {"value": "A: b"})[0] == 400
    site["/"] = lambda hit: page("Members", str(hit.headers))
    [harvest] = desk.finished(desk.json("carl", "POST", "/sites/members/harvest"))
    desk.sites.allow_private([])
    sent = site.hits[-1].headers
    assert (sent["authorization"], sent["x-api-key"]) == (f"Basic {basic}", "hd-8b2e6d0f3a51")
    assert sent["cookie"] == "session=ck-5c7d9e1f2b34"
    assert "/" in [hit.path for hit in moved.hits]
    [export] = desk.finished(
        desk.json("carl", "POST", "/sites/members/exports", {"format": "warc", "from": "2000-01-01"})
    )
    told += [desk.get("ada", path) for path in ("/", "/log", "/manage/members/settings", f"/jobs/{harvest.id}")]
    told += [desk.api("ada", "GET", path) for path in ("/log", "/jobs", "/sites/members/settings", "/inbox")]
    assert json.loads(told[-2].body)["secrets"] == ["login", "headers", "cookies"]
    warc = gzip.decompress(desk.api("ada", "GET", f"/jobs/{export.id}/file").body)
    places = {
        "answers": b"".join(each.body for each in told),
        "export": warc,
        "moved": b"".join(hit.raw for hit in moved.hits),
    }
    secrets = basic, "pw-4f9a1c77d2", "hd-8b2e6d0f3a51", "ck-5c7d9e1f2b34"
    assert [(place, each) for place, text in places.items() for each in secrets if each.encode() in text] == []


@pytest.mark.parametrize("order", ["restrict", "erase"])
def test_an_order_reaches_all_that_was_made_before_it(desk, site, order):
    site.update({"/": page("Home", links("/staff/jane-doe")), "/staff/jane-doe": page("Jane Doe", "Jane Doe is well")})
    desk.add(order, site, tags=f"law,{order}", watch_urls="/staff/*")
    site["/staff/jane-doe"] = page("Jane Doe", "Jane Doe is ill")
    asked = {"save": {"url": "/staff/jane-doe"}, "preview": None}
    jobs = desk.finished(*(desk.json("carl", "POST", f"/sites/{order}/{path}", body) for path, body in asked.items()))
    asked = {"exports": {"format": "inventory-csv"}, "noise-trials": {"css": "h1"}}
    jobs += desk.finished(*(desk.json("carl", "POST", f"/sites/{order}/{path}", body) for path, body in asked.items()))
    [line] = desk.json("carl", "GET", f"/sites/{order}/runs/r000002")["lines"]
    old, new = re.search(
        r"old=(\d+)&amp;new=(\d+)", desk.get("carl", f"/sites/{order}/diff?url=/staff/jane-doe").text
    ).groups()
    paths = [f"/jobs/{job.id}{rest}" for job, rest in zip(jobs, ("", "", "/file", ""), strict=True)]
    paths += [f"/inbox?view=all&site={order}", f"/search?q=is+ill&tag={order}"]
    paths += [f"/api{path}" for path in paths if path != f"/jobs/{jobs[3].id}"] + [f"/api/jobs/{jobs[3].id}/effects"]
    paths += [f"/api/jobs?site={order}"]

    def telling():
        answers = {path: desk.client.get(path, desk.bearer("carl")) for path in paths}
        assert all(each.status in (200, 404) for each in answers.values())
        return [path for path, each in answers.items() if "jane" in each.text.lower()]

    assert telling() == paths
    mark = {"mark": "important", "lines": [line["id"]], "note": "She is ill"}
    desk.json("carl", "POST", f"/sites/{order}/runs/r000002/marks", mark)
    if order == "restrict":
        desk.json("carl", "POST", "/sites/restrict/restrictions", {"target": "/staff/*", "reason": "Asked"})
    else:
        desk.sites.archive(order).erase("/staff/*", "Asked", confirm=lambda reach: True)
        assert list((desk.root / order).rglob("job-*")) == []
    assert telling() == []
    assert desk.refusal("carl", "GET", f"/sites/{order}/noise-candidates?old={old}&new={new}")[0] == 404
    notes = [desk.json(who, "GET", f"/sites/{order}/runs/r000002")["other_marks"] for who in ("carl", "vera")]
    assert [[each["note"] for each in marks] for marks in notes] == [["She is ill"], []]


def test_marks_are_kept(desk, site):
    def mark(**body):
        review = desk.json("carl", "POST", "/sites/marked/runs/r000002/marks", body)
        return review["is_seen"], [each["mark"] and each["mark"]["mark"] for each in review["lines"]]

    site.update({"/": page("Home", links("/a", "/b")), "/a": page("A", "One"), "/b": page("B", "Two")})
    desk.add("marked", site, tags="law")
    site.update({"/a": page("A", "Apples and pears"), "/b": page("B", "Bread with butter")})
    desk.crawl("marked", site)
    first = desk.json("carl", "POST", "/sites/marked/runs/r000002/sign-off", {})["lines"][0]["id"]
    assert mark(mark="important", lines=[first]) == (True, ["important", None])
    assert mark(mark="seen") == (True, ["important", "seen"])
    assert mark(mark="new") == (False, ["important", "new"])
    assert desk.refusal("ada", "POST", "/sites/marked/runs/r000002/sign-off", {}) == (
        400,
        "carl has already signed this run off",
    )


def test_a_rule_for_one_page_holds_only_there_and_is_adopted_once(desk):
    job = desk.post("carl", "/manage/plain/noise", css="h1", only="on", url=desk.site.home).headers["Location"]
    assert [desk.post("carl", f"{job}/{action}").status for action in ("adopt", "adopt", "stop")] == [303] * 3
    [rule] = desk.sites.settings("plain")["noise"]
    assert [Patterns(rule["urls"]).match(desk.site.home + path) for path in ("", "other")] == [True, False]
    desk.post("carl", "/manage/plain/noise/drop", rule=str(rule))
    assert desk.sites.settings("plain")["noise"] == []


def test_adding_a_site_again_leaves_it_as_it_is(desk):
    before = desk.state()
    got = desk.post("ada", "/add", url=desk.site.home, title="Mine", tags="art")
    assert (got.headers["Location"].partition("?")[0], desk.state()) == ("/manage/plain", before)
    for new in ({"csv": f"URL,Title,Every\n{desk.site.home},Mine,1w"}, {"urls": [desk.site.home]}):
        [added] = desk.json("ada", "POST", "/sites", new | {"settings": {"depth": 1}})
        assert (added["is_new"], desk.state()) == (False, before)


def test_the_library_refuses_a_key_before_it_reads_the_value(desk):
    sites = Sites(desk.root, user=User("ada", "admin"))
    for add in (sites.add, sites.add_list):
        with pytest.raises(ForbiddenError):
            add(desk.site.home, ca_file="~nobody-here/x")
