"""Archived scripts work under a site's name, and reach nothing else."""

import json
import re
from contextlib import ExitStack, closing, contextmanager

import pytest
from playwright.sync_api import expect

from tests.console.desk import Desk, page, sign_in
from tests.support.browser import new_tab
from tests.support.server import Site, links
from tests.support.serving import BROWSER, free_port, nginx

APP = """<p id=out></p><script>
(async () => {
  const done = { own: await (await fetch("/data")).text() };
  // The test leaves the browser's own fetch in RAW, as if the page had undone replay's patches.
  const real = new Function("return this")(), here = real["loc" + "ation"].href;
  const root = here.split("/sites/")[0], other = here.replace("/sites/shop/", "/sites/other/");
  const frame = (url) => new Promise((loaded) => {
    const made = Object.assign(document.createElement("iframe"), { onload: () => loaded(made) });
    made.setAttributeNS(null, "src", url);
    document.body.append(made);
  });
  const raw = (url, options) => RAW(url, { credentials: "include", ...options }).then((answer) => answer.text());
  const tries = {
    control: () => raw(here.replace(/app$/, "data"), { credentials: "omit" }),
    console: () => raw(root + "/account"),
    api: () => raw(root + "/api/sites"),
    post: () => raw(root + "/manage/shop/pause", { method: "POST", mode: "no-cors" }),
    keyed: () => raw(other, { credentials: "omit" }),
    other: () => raw(other.replace(/key\\/\\w+\\//, "")),
    frame: async () => (await frame(root + "/account")).contentWindow.document.title,
    parent: () => RAW.above().title,
    cookie: () => document.cookie,
  };
  for (const [name, attempt] of Object.entries(tries))
    try { done[name] = await attempt() } catch { done[name] = "refused" }
  out.textContent = JSON.stringify(done);
})()
</script>"""


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("replay") / "sites", passwords=("ada",))
    with closing(Site()) as desk.site:
        desk.site.update({"/": links("/app", "/data"), "/app": page("App", APP), "/data": "the data"})
        desk.add("shop", desk.site, tags="law")
        desk.add("other", desk.site, tags="law")
    return desk


@contextmanager
def served(desk, folder, prefix):
    with ExitStack() as stack:
        port, desk.prefix = free_port(), prefix
        public = f"http://127.0.0.1:{port}{prefix}"
        stack.enter_context(desk.serving(*(["--public-url", public] if prefix else ["--port", port])))
        if prefix:
            config = f"server {{ listen 127.0.0.1:{port}; location {prefix}/ {{ proxy_pass {desk.client.origin}; }} }}"
            stack.enter_context(nginx(folder, config, port))
        yield public


def check_keys(desk, name):
    def key_of(who):
        got = desk.client.get(f"{desk.prefix}/sites/shop/web/2999/{url}", desk.cookie(who) | BROWSER)
        return re.search(r"/key/(\w+)/", got.text)[1]

    def status(path):
        got = desk.client.get(desk.prefix + path)
        assert "proof" not in got.text or got.status == 401
        return got.status

    url = f"{desk.site.origin}/data"
    desk.sites.add_user(name, "viewer", ["law"])
    key, capture = key_of(name), f"web/2999id_/{url}"
    assert status(f"/sites/shop/key/{key}/{capture}") in (200, 302)
    admins = key_of("ada").partition("_")[0] + "_" + key.partition("_")[2]
    refused = [f"/sites/other/key/{key}/{capture}", f"/sites/shop/key/{admins}/{capture}"]
    refused += [f"/sites/shop/key/{key}/{each}" for each in ("", "changes", f"cdx?url={url}", "../../../account")]
    assert [status(each) for each in refused] == [403] * 6
    desk.sites.add_user(name, tags=["art"])
    assert status(f"/sites/shop/key/{key}/{capture}") == 403
    desk.sites.remove_user(name)
    desk.sites.add_user(name)
    assert status(f"/sites/shop/key/{key}/{capture}") == 403


@pytest.mark.parametrize("prefix", ["", "/archive/web"])
def test_a_script_and_its_key_reach_only_their_own_site(desk, tmp_path, prefix):
    with served(desk, tmp_path, prefix) as public, new_tab() as tab:
        tab.add_init_script("{ const up = parent; self.RAW = fetch.bind(self); RAW.above = () => up.document }")
        sign_in(tab, f"{public}/sites/shop/web/2999/{desk.site.origin}/app", "ada")
        out = tab.frame_locator("iframe").locator("#out")
        expect(out).to_contain_text("{", timeout=30_000)
        refused = dict.fromkeys(("console", "api", "post", "keyed", "other", "frame", "parent"), "refused")
        assert json.loads(out.inner_text()) == {"own": "the data", "control": "the data", "cookie": "", **refused}
        assert not desk.sites.site("shop").paused
        tab.goto(f"{public}/manage/other")
        for button in ("Pause", "Resume"):
            tab.get_by_role("button", name=button).click()
        expect(tab.get_by_role("status")).to_have_text("It is back on the schedule.")
        addresses = tab.evaluate(
            "[...document.querySelectorAll('a, link, form')].map((each) => each.href ?? each.action)"
        )
        assert all(each.startswith(f"{public}/") for each in addresses)
        check_keys(desk, f"reader{len(prefix)}")
