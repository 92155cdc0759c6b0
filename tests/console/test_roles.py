"""Each role on each route, and on another tag's site: by forms from Chromium, and by the API."""

import json
import re
from base64 import b64encode
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count

import pytest
from fastapi.openapi.models import OpenAPI
from fastapi.routing import iter_route_contexts

from harvester.console.app import _application
from harvester.web.options import Options
from harvester.web.routes import _SCREENS
from tests.console.desk import ACCOUNTS, PASSWORD, Desk, cookie_in, page, proof_in, sign_in
from tests.support.browser import new_tab
from tests.support.server import Site
from tests.support.serving import serving

ANYBODY, CURATORS, ADMINS, THE_ADMIN = tuple(ACCOUNTS), ("carl", "ada", "otto"), ("ada", "otto"), ("ada",)
_NUMBERS = count()


@dataclass
class Row:
    who: tuple
    logged: str | None = None
    body: dict | None = None
    query: str = ""
    names: dict = field(default_factory=dict)
    """What stands for a name in braces, if not the usual."""


def job(kind):
    return {"number": kind}


RULE, SOMEBODY = {"css": "#count{n}"}, {"name": "user"}
API = {
    "GET /api/openapi.json": Row(ANYBODY),
    "GET /api/sites": Row(ANYBODY),
    "GET /api/sites/{name}": Row(ANYBODY),
    "GET /api/search": Row(ANYBODY, query="?q=promise"),
    "POST /api/sites": Row(CURATORS, "add", {"urls": ["{elsewhere}/{n}/"], "settings": {"paused": True}}),
    "DELETE /api/sites/{name}": Row(ADMINS, "remove"),
    "POST /api/sites/{name}/pause": Row(CURATORS, "pause"),
    "POST /api/sites/{name}/resume": Row(CURATORS, "resume"),
    "GET /api/sites/{name}/settings": Row(CURATORS),
    "PATCH /api/sites/{name}/settings": Row(CURATORS, "edit", {"owner": "Owner {n}"}),
    "POST /api/sites/{name}/excluded-families": Row(CURATORS, "edit", {"examples": ["{origin}/{word}/a"]}),
    "PUT /api/sites/{name}/secrets/{kind}": Row(CURATORS, "set a secret", {"value": "secret-{n}"}),
    "DELETE /api/sites/{name}/secrets/{kind}": Row(CURATORS, "clear a secret"),
    "GET /api/sites/{name}/noise-candidates": Row(CURATORS, query="?old={entry}&new={entry}"),
    "POST /api/sites/{name}/noise-trials": Row(CURATORS, "try a noise rule", RULE),
    "GET /api/jobs/{number}/effects": Row(CURATORS, names=job("trial")),
    "POST /api/sites/{name}/noise": Row(CURATORS, "edit", RULE),
    "POST /api/sites/{name}/preview": Row(CURATORS, "preview"),
    "POST /api/sites/{name}/harvest": Row(CURATORS, "harvest"),
    "POST /api/sites/{name}/save": Row(CURATORS, "save a page", {"url": "/terms"}),
    "POST /api/sites/{name}/qa": Row(CURATORS, "patch", {"patch": True}),
    "POST /api/sites/{name}/exports": Row(CURATORS, "export", {}),
    "GET /api/jobs": Row(ANYBODY),
    "GET /api/jobs/{number}": Row(ANYBODY, names=job("export")),
    "POST /api/jobs/{number}/stop": Row(CURATORS, "stop", names=job("waiting")),
    "GET /api/jobs/{number}/file": Row(ANYBODY, "download", names=job("export")),
    "GET /api/inbox": Row(ANYBODY),
    "GET /api/sites/{name}/runs/{run}": Row(ANYBODY),
    "POST /api/sites/{name}/runs/{run}/marks": Row(CURATORS, "mark seen", {"mark": "seen"}),
    "POST /api/sites/{name}/runs/{run}/sign-off": Row(CURATORS, "sign off", {}),
    "GET /api/sites/{name}/orders": Row(CURATORS),
    "POST /api/sites/{name}/restrictions": Row(CURATORS, "restrict", {"target": "/terms", "reason": "Asked"}),
    "POST /api/sites/{name}/holds": Row(CURATORS, "hold", {"reason": "A suit"}),
    "POST /api/sites/{name}/orders/{order}/lift": Row(ADMINS, "lift"),
    "GET /api/users": Row(THE_ADMIN),
    "PUT /api/users/{name}": Row(THE_ADMIN, "change an account", {"role": "admin"}, names=SOMEBODY),
    "DELETE /api/users/{name}": Row(THE_ADMIN, "remove an account", names=SOMEBODY),
    "GET /api/tokens": Row(ANYBODY),
    "POST /api/tokens": Row(ANYBODY, "add a token", {}),
    "DELETE /api/tokens/{number}": Row(ANYBODY, "revoke a token", names={"number": "token"}),
    "GET /api/private-hosts": Row(THE_ADMIN),
    "PUT /api/private-hosts": Row(THE_ADMIN, "allow private addresses", {"hosts": ["127.0.0.1"]}),
    "GET /api/log": Row(THE_ADMIN),
}
NEW_PASSWORD = dict.fromkeys(("old", "new", "again"), PASSWORD)
SCREENS = {
    **{f"GET {path}": Row(ANYBODY) for path in ("/", "/login", "/inbox", "/jobs", "/account", "/manage/{name}")},
    "HEAD /": Row(ANYBODY),
    "GET /search": Row(ANYBODY, query="?q=promise"),
    "GET /add": Row(CURATORS),
    "POST /add": Row(CURATORS, "add", {"url": "{elsewhere}/{n}/"}),
    "POST /add/list": Row(CURATORS, "add", {"file": "URL,Title\n{elsewhere}/{n}/,Listed"}),
    "POST /manage/{name}/start": Row(CURATORS, "harvest", {}),
    "POST /manage/{name}/harvest": Row(CURATORS, "harvest", {}),
    "POST /manage/{name}/preview": Row(CURATORS, "preview", {}),
    "POST /manage/{name}/save": Row(CURATORS, "save a page", {"url": "/terms"}),
    "POST /manage/{name}/qa": Row(CURATORS, "check quality", {}),
    "POST /manage/{name}/export": Row(CURATORS, "export", {"format": "warc"}),
    "POST /manage/{name}/pause": Row(CURATORS, "pause", {}),
    "POST /manage/{name}/resume": Row(CURATORS, "resume", {}),
    "POST /manage/{name}/remove": Row(ADMINS, "remove", {}),
    **{f"GET /manage/{{name}}/{path}": Row(CURATORS) for path in ("log", "settings", "noise", "orders")},
    "POST /manage/{name}/settings": Row(CURATORS, "edit", {"was": "{was}", "owner": "Owner {n}"}),
    "POST /manage/{name}/secret": Row(CURATORS, "set a secret", {"kind": "token", "value": "secret-{n}"}),
    "POST /manage/{name}/noise": Row(CURATORS, "try a noise rule", RULE),
    "POST /jobs/{number}/adopt": Row(CURATORS, "edit", {}, names=job("new_trial")),
    "POST /manage/{name}/noise/drop": Row(CURATORS, "edit", {"rule": "{adopted}"}),
    "GET /manage/{name}/runs/{run}": Row(ANYBODY),
    "POST /manage/{name}/runs/{run}/mark": Row(CURATORS, "mark seen", {"mark": "seen"}),
    "POST /manage/{name}/runs/{run}/sign-off": Row(CURATORS, "sign off", {}),
    "GET /jobs/{number}": Row(ANYBODY, names=job("trial")),
    "POST /jobs/{number}/stop": Row(CURATORS, "stop", {}, names=job("waiting")),
    "GET /jobs/{number}/file": Row(ANYBODY, "download", names=job("export")),
    "POST /manage/{name}/restrict": Row(CURATORS, "restrict", {"url": "/terms", "reason": "Asked"}),
    "POST /manage/{name}/hold": Row(CURATORS, "hold", {"hold_reason": "A suit"}),
    "POST /manage/{name}/lift": Row(ADMINS, "lift", {"order": "{order}"}),
    "POST /account/tokens": Row(ANYBODY, "add a token", {}),
    "POST /account/tokens/revoke": Row(ANYBODY, "revoke a token", {"token": "{token}"}),
    "GET /users": Row(THE_ADMIN),
    "POST /users": Row(THE_ADMIN, "add an account", {"name": "new{n}", "new": "1", "role": "admin"}),
    "POST /users/remove": Row(THE_ADMIN, "remove an account", {"name": "{user}"}),
    "POST /users/private": Row(THE_ADMIN, "allow private addresses", {"hosts": "127.0.0.1"}),
    "GET /log": Row(THE_ADMIN),
    "POST /login": Row(ANYBODY, "sign in", {"name": "{who}", "password": PASSWORD}),
    "POST /account/password": Row(ANYBODY, "change the password", NEW_PASSWORD),
    "POST /logout": Row(ANYBODY, "sign out", {}),
}
SEND = """async ([method, path, fields]) => {
  let body;
  if (fields) {
    body = new FormData();
    body.set("proof", document.querySelector("[name=proof]").value);
    for (const [name, value] of Object.entries(fields))
      body.set(name, name == "file" ? new File([value], "sites.csv") : value);
  }
  const answer = await fetch(path, { method, body });
  return [answer.status, await answer.text()];
}"""


class Things(dict):
    """What a request needs is made when it is first named."""

    def __init__(self, desk, who):
        super().__init__(desk.known, n=(n := next(_NUMBERS)), who=who, word="x" * n)
        self.desk = desk

    def __missing__(self, name):
        sites, n = self.desk.sites, self["n"]
        makers = {
            "waiting": lambda: sites.start_preview("statutes").id,
            "new_trial": lambda: sites.start_noise_trial("statutes", {"css": f"#new{n}"}).id,
            "adopted": lambda: sites.adopt_noise("statutes", {"css": f"#old{n}"}) or str({"css": f"#old{n}"}),
            "order": lambda: sites.hold("statutes", "A suit").id,
            "user": lambda: sites.add_user(f"user{n}").name,
            "token": lambda: sites.add_token("", self["who"]) and sites.tokens(self["who"])[-1].id,
        }
        return self.setdefault(name, makers[name]())

    def filled(self, value):
        if isinstance(value, dict):
            return {key: self.filled(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self.filled, value))
        return value.format_map(self) if isinstance(value, str) else value


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("roles") / "sites", passwords=ACCOUNTS)
    with closing(Site()) as site, closing(Site()) as art:
        site.update({"/": page("Statutes", '<a href="/terms">Terms</a>'), "/terms": page("Terms", "A promise")})
        art["/"] = page("Gallery", "A promise of art")
        desk.add("statutes", site, tags="law")
        desk.add("gallery", art, tags="art")
        site["/terms"] = page("Terms", "A broken promise")
        desk.crawl("statutes", site)
        desk.sites.allow_private(["127.0.0.1"])
        export, trial = desk.sites.start_export("statutes"), desk.sites.start_noise_trial("statutes", {"css": "h1"})
        fields = "title owner rights tags every cron timezone depth contact delay concurrency max_time logged_in_text"
        fields += " seeds include exclude watch_phrases watch_urls external all_tools render qa"
        desk.known = {"name": "statutes", "run": "r000002", "kind": "token", "export": export.id, "trial": trial.id}
        desk.known |= {
            "origin": site.origin,
            "elsewhere": art.origin,
            "was": json.dumps(dict.fromkeys(fields.split(), "")),
        }
        assert [each.status for each in desk.finished({"id": export.id}, {"id": trial.id})] == [0, 0]
        with desk.idle(), desk.serving():
            diff = desk.get("ada", f"/sites/statutes/diff?url={site.origin}/terms").text
            desk.known["entry"] = diff.partition("noise?old=")[2].partition("&")[0]
            yield desk


def restore(desk, *, has_orders=True):
    for order in desk.sites.orders("statutes") if has_orders else ():
        if not order.lifted:
            desk.sites.lift("statutes", order.id)
    desk.sql("sites", "DELETE FROM reviews")
    desk.sql("sites", "DELETE FROM jobs WHERE state = 'queued'")


def request_for(desk, route, row, who):
    things, (method, path) = Things(desk, who), route.split()
    for name, other in row.names.items():
        things[name] = things[other]
    return method, things.filled(path + row.query), things.filled(row.body)


def check(desk, route, row, who, send):
    request = request_for(desk, route, row, who)
    is_on_the_site = route.split()[1].removeprefix("/api").startswith(("/sites/", "/manage/", "/jobs/"))
    is_hidden = who == "otto" and is_on_the_site
    before = desk.state() if is_hidden or who not in row.who else None
    last, began = desk.sites.actions(most=1)[0].id, datetime.now(UTC)
    status, text = send(*request)
    told = [each for each in desk.sites.actions(most=10) if each.id > last and each.who != "the schedule"]
    assert all(each.who == who and began <= each.time <= datetime.now(UTC) for each in told), route
    if is_hidden:
        assert (status, told, desk.state() == before) == (404, [], True), route
        if "/jobs/" in route:
            assert "here is no job" in text, route
        else:
            method, path, body = request
            assert text == send(method, path.replace("statutes", "nothing"), body)[1].replace("nothing", "statutes")
    elif who not in row.who:
        assert (status, desk.state() == before) == (403, True), route
        assert {each.action.partition(":")[0] for each in told} == {"refused"}, route
    else:
        assert status < 300, (route, text[-1500:])
        assert row.logged in [each.action for each in told] if row.logged else told == [], (route, told)
        assert who != "otto" or "statutes" not in text.lower(), route
        assert who != "carl" or "gallery" not in text.lower(), route
    if row.logged == "remove":
        desk.sites.add(desk.known["origin"], name="statutes")
    elif row.logged:
        restore(desk, has_orders=row.logged in ("restrict", "hold", "lift"))


def test_every_route_has_a_row_and_the_api_is_described(desk):
    routes = iter_route_contexts(_application(Options(), manage=True).routes)
    found = {f"{method} {each.path}" for each in routes for method in each.methods}
    assert found == {*API, *SCREENS, "HEAD /api/openapi.json"}
    document = json.loads(desk.client.get("/api/openapi.json").body)
    operations = {
        f"{method.upper()} {path}": each for path, of in document["paths"].items() for method, each in of.items()
    }
    assert operations.keys() == API.keys() - {"GET /api/openapi.json"}
    assert len({each["operationId"] for each in operations.values()}) == len(operations)
    assert all(
        each["security"] == [{"HTTPBearer": []}] and "422" not in each["responses"] for each in operations.values()
    )
    assert OpenAPI.model_validate(document).openapi.startswith("3.1")
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(document)))
    assert named == document["components"]["schemas"].keys()


@pytest.mark.parametrize("who", ACCOUNTS)
def test_the_api(desk, who):
    def send(method, path, body):
        got = desk.api(who, method, path.removeprefix("/api"), body)
        return got.status, got.body.decode(errors="replace")

    desk.bearer(who)
    for route, row in API.items():
        check(desk, route, row, who, send)


def test_the_forms(desk):
    with new_tab() as tab:
        for who in ACCOUNTS:
            for route, row in SCREENS.items():
                if route in ("GET /", "POST /logout"):
                    sign_in(tab, f"{desk.client.origin}/account", who)
                check(desk, route, row, who, lambda *request: tab.evaluate(SEND, request))
                if route == "POST /login":
                    tab.reload()
                elif route == "POST /account/password":
                    desk.forget_tokens()
                    desk.set_password(who)


def test_every_form_needs_its_own_proof_from_our_own_page(desk):
    own, other = desk.new_session("ada"), desk.new_session("ada")
    proof, foreign = (proof_in(desk.client.get("/account", each)) for each in (own, other))
    tries = [({}, {}), ({}, {"proof": foreign}), ({}, {"proof": proof_in(desk.client.get("/login"))})]
    tries += [({"Sec-Fetch-Site": where}, {"proof": proof}) for where in ("cross-site", "same-site")]
    requests = [request_for(desk, route, row, "ada") for route, row in SCREENS.items() if route.startswith("POST")]
    before = desk.state()
    for _, path, body in requests:
        for headers, fields in tries:
            assert desk.send(path, own | headers, **body, **fields).status == 403, (path, headers, fields)
        assert desk.send(f"{path}?proof={proof}", own, **body).status == 403
        assert desk.send(path, {}, proof=proof, **body).status == (403 if path == "/login" else 401)
    assert desk.state() == before
    restore(desk)


def test_the_api_takes_no_cookie(desk):
    cookie = desk.new_session("ada")
    session = {"Authorization": f"Bearer {cookie['Cookie'].partition('=')[2]}"}
    basic = {"Authorization": "Basic " + b64encode(f"ada:{desk.bearer('ada')['Authorization'][7:]}".encode()).decode()}
    for route in API.keys() - {"GET /api/openapi.json"}:
        method, path = re.sub(r"{\w+}", "1", route).split()
        assert [desk.client.get(path, each, method).status for each in ({}, cookie, session, basic)] == [401] * 4
    assert desk.client.get("/%61pi/users", cookie).status == 401


def test_another_tags_archive_does_not_exist(desk):
    url = desk.known["origin"] + "/terms"
    paths = [*_SCREENS, "search?q=promise", f"cdx?url={url}", f"timegate/{url}", f"timemap/link/{url}"]
    paths += [f"web/2999id_/{url}", f"web/2999/{url}"]
    for headers in (desk.new_session("otto"), desk.bearer("otto")):
        for path in paths:
            got, none = (desk.client.get(f"/sites/{name}/{path}", headers) for name in ("statutes", "nothing"))
            assert (got.status, got.text) == (404, none.text.replace("nothing", "statutes")), path
    for path in paths[-5:]:
        assert desk.client.get(f"/sites/statutes/{path}", desk.bearer("carl")).status in (200, 302), path
        assert desk.client.get(f"/sites/statutes/{path}").status == 401
    for path in ("/jobs?site=statutes", "/inbox?site=statutes", "/log?site=statutes"):
        assert desk.refusal("otto", "GET", path) == (404, 'there is no site "statutes"')
    assert desk.json("otto", "GET", "/sites?tag=law") == []
    found = {who: desk.json(who, "GET", "/search?q=promise")["sites"] for who in ("otto", "carl", "vera")}
    assert {who: [each["site"] for each in sites] for who, sites in found.items()} == {
        "otto": ["gallery"],
        "carl": ["statutes"],
        "vera": ["gallery", "statutes"],
    }


def test_a_limited_account_cannot_move_a_site_between_tags(desk):
    before = desk.state()
    for tags in ([], ["art"], ["law", "art"], None):
        assert desk.refusal("carl", "PATCH", "/sites/statutes/settings", {"tags": tags})[0] == 403
    new = {"urls": [desk.known["elsewhere"]], "name": "gallery"}
    assert desk.refusal("carl", "POST", "/sites", new) == (400, 'the name "gallery" is taken; give another')
    assert desk.state() == before


def test_a_new_site_does_not_inherit_the_log_of_another_tags(desk):
    new = {"urls": [desk.known["elsewhere"] + "/plans/"], "name": "twice", "settings": {"paused": True}}
    desk.json("otto", "POST", "/sites", new)
    desk.json("otto", "DELETE", "/sites/twice")
    desk.json("carl", "POST", "/sites", new)
    assert [(each["who"], each["action"]) for each in desk.json("carl", "GET", "/log?site=twice")] == [("carl", "add")]


def test_without_manage_it_is_read_only_behind_its_token(desk, tmp_path):
    (tmp_path / "token").write_text("correct-horse-battery")
    form, bearer = (
        {"Content-Type": "application/x-www-form-urlencoded"},
        {"Authorization": "Bearer correct-horse-battery"},
    )
    page_ = f"/sites/statutes/web/2999id_/{desk.known['origin']}/terms"
    with serving("-a", desk.root, "--token-file", tmp_path / "token") as server:
        for path in ("/", "/search?q=promise", "/api/sites", "/sites/statutes/", page_):
            assert [server.get(path, each).status for each in ({}, desk.bearer("ada"))] == [401, 401]
            assert server.get(path, bearer).status in (200, 302)
        assert server.get("/login", form, "POST", "token=wrong").status == 401
        got = server.get("/login", form, "POST", "token=correct-horse-battery&next=/sites/gallery/")
        assert got.headers["Location"] == "/sites/gallery/"
        assert server.get("/sites/gallery/", {"Cookie": cookie_in(got)}).status == 200
        before, public = (
            desk.state(),
            ("/", "/search", "/api/sites", "/api/search", "/api/openapi.json", "/api/sites/statutes"),
        )
        for route in {*API, *SCREENS} - {"POST /login", "POST /logout"}:
            method, path = re.sub(r"{\w+}", "1", route.replace("{name}", "statutes")).split()
            if method != "GET" or path not in public:
                wanted = {"GET": 404, "HEAD": 200}.get(method, 405)
                assert server.get(path, bearer, method).status == wanted, route
        assert desk.state() == before
