"""Archived scripts in Chromium, behind nginx, under a path prefix and with a token."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from harvester.web.addresses import digits
from tests.support.driver import Driver
from tests.support.server import Reply, Site, links, redirect
from tests.support.serving import free_port, nginx, serving

DOT = '<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{0}"/>'
APP = """<!doctype html><title>App</title><style>@import "/a.css";</style><p id=out></p>
<img id=set srcset="/dot.svg 1x"><iframe src="/inner"></iframe><a id=route href="/route">Route</a>
<svg><use href="/sprite.svg#a"/></svg><a id=held href="/inner" onclick="history.pushState({}, '', this.href); return false">Held</a>
<button onclick="location.href = '/inner'">Go</button>
<script src="./chunk.js"></script><script type=module>
import { day } from "/module.js";
const loaded = (image) => new Promise((done) => { image.onload = image.onerror = () => done(image.naturalWidth) });
const made = new Image(); made.src = "%(site)s/dot.svg";
const box = document.createElement("div"); box.innerHTML = '<img src="/dot.svg">';
box.insertAdjacentHTML("beforeend", trustedTypes.createPolicy("app", { createHTML: String }).createHTML('<img src="/dot.svg">'));
box.append(new DOMParser().parseFromString('<img src="/dot.svg">', "text/html").body.firstChild);
box.append(document.createRange().createContextualFragment('<img src="/dot.svg">'));
const sizes = Promise.all([made, ...box.children].map(loaded));
const xhr = new XMLHttpRequest(); xhr.open("GET", "moved", false); xhr.setRequestHeader("X-Requested-With", "x"); xhr.send();
const bare = Object.assign(Object.create(null), { location: "Paris" });
const pixel = () => { const c = new OffscreenCanvas(1, 1).getContext("2d"); c.drawImage(made, 0, 0); return c.getImageData(0, 0, 1, 1).width };
await new Promise((onload) => document.head.append(Object.assign(document.createElement("script"), { src: "/chunk.js", onload })));
localStorage.a = 1; document.cookie = "b=2";
route.onclick = (event) => { event.preventDefault(); history.pushState({}, "", "/route"); route.textContent = location.pathname };
out.textContent = JSON.stringify({
  chunks, module: day, xhr: xhr.responseText, sizes: await sizes, year: new Date().getUTCFullYear(),
  fetch: await (await fetch(new Request("/data"), { credentials: "include" })).text(),
  worker: await new Promise((done) => { new Worker("/worker.js").onmessage = (event) => done(event.data) }),
  where: [window.location.href, made.src], kept: [localStorage.getItem("a"), document.cookie], now: Date.now(),
  same: [bare.location, top === self, window.top.location.pathname, pixel(), document.lastModified.slice(6, 10)],
});
</script>"""
ESCAPE = """<!doctype html><link rel=preconnect href="%(live)s"><p id=out></p><button onclick="leave()">Leave</button><script>
const real = (name) => self[name], done = {}, server = real("loc" + "ation").origin;
const attempt = async (name, action) => { try { done[name] = await action() ?? "done" } catch { done[name] = "refused" } };
const unpatched = (code) => new Promise((ok, bad) => {
  const frame = document.createElement("iframe");
  frame.srcdoc = `<script>(async () => { ${code} })().then((r) => parent.postMessage({ r }, "*"), () => parent.postMessage({ bad: 1 }, "*"))<\\/script>`;
  onmessage = ({ data }) => data.bad ? bad() : ok(data.r);
  document.body.append(frame);
});
function leave() { real("loc" + "ation")["href"] = "%(live)s/navigation" }
(async () => {
  await attempt("live", () => unpatched(`await fetch("%(live)s/fetch", { mode: "no-cors" })`));
  await attempt("image", () => unpatched(`const i = new Image(); i.src = "%(live)s/image"; await i.decode()`));
  await attempt("interface", () => unpatched(`return (await fetch("${server}/past/changes", { credentials: "include" })).text()`));
  await attempt("cookie", () => unpatched(`document.cookie = "mine=1; path=/"`));
  await attempt("service worker", () => unpatched(`await navigator.serviceWorker.register("${server}/past/sw.js")`));
  await attempt("popup", () => unpatched(`open("%(live)s/popup").focus()`));
  await attempt("socket", () => new Promise((ok, bad) => Object.assign(new WebSocket("%(live)s".replace("http", "ws")), { onopen: ok, onerror: bad })));
  await attempt("banner", () => top.document.title);
  await attempt("top", () => { top["location"] = "%(live)s/top" });
  out.textContent = JSON.stringify(done);
})();
</script>"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with closing(Site()) as site, closing(Site()) as live:
        driver, runs, names = Driver(folder / "archive", site), [], {"site": site.origin, "live": live.origin}
        site.update({"/app": APP % names, "/escape": ESCAPE % names, "/moved": redirect("/data")})
        site["/worker.js"] = "fetch('/data').then((answer) => answer.text()).then(postMessage)"
        site["/chunk.js"] = "(self.chunks ??= []).push(document.currentScript.getAttribute('src'))"
        site["/sprite.svg"] = '<svg xmlns="http://www.w3.org/2000/svg"><rect id="a" width="40" height="9"/></svg>'
        site["/frames"] = '<frameset cols="*,*"><frame name=menu src=/menu><frame name=main src=/data></frameset>'
        site["/menu"] = "<a href=/inner target=main>Inner</a>"
        site["/forward"] = Reply("Wait", headers={"Refresh": "0; url=/inner"})
        for day in (1, 2):
            site.update({"/data": f"data {day}", "/inner": f"<h1>Inner {day}</h1>", "/dot.svg": DOT.format(day)})
            site.update({"/module.js": f"export const day = {day}", "/a.css": f"p {{ color: rgb({day}, 0, 0) }}"})
            site["/"] = links(*site)
            runs.append(driver.crawl(external=False).run)
        (folder / "token").write_text("\ufeffcorrect-horse-battery\r\n")
        port = free_port()
        public = f"http://127.0.0.1:{port}/past"
        with serving("-a", driver.path, "--public-url", public, "--token-file", folder / "token") as server:
            config = f"server {{ listen 127.0.0.1:{port}; location /past/ {{ proxy_pass {server.origin}; }} }}"
            with nginx(folder, config, port):
                site.hits.clear()
                yield SimpleNamespace(site=site, live=live, runs=runs, public=public)


def visit(shop, tab, at, path):
    tab.goto(f"{shop.public}/web/{at}/{shop.site.origin}{path}")
    if tab.get_by_label("Token").count():
        tab.get_by_label("Token").fill("correct-horse-battery")
        tab.keyboard.press("Enter")
    return tab.frame_locator("iframe")


def outcome(frame):
    expect(frame.locator("#out")).to_contain_text("{", timeout=30_000)
    return json.loads(frame.locator("#out").inner_text())


def test_a_page_that_scripts_build_is_right_at_each_time(shop, tab):
    asked, origin = [], shop.site.origin
    tab.on("requestfinished", lambda request: asked.append(request.url))
    for day, run in enumerate(shop.runs, 1):
        frame = visit(shop, tab, digits(run.finished), "/app")
        found = outcome(frame)
        assert {name: found[name] for name in ("xhr", "fetch", "worker")} == dict.fromkeys(
            ("xhr", "fetch", "worker"), f"data {day}"
        )
        assert (found["module"], found["sizes"], found["kept"]) == (day, [day] * 5, ["1", "b=2"])
        assert found["chunks"] == ["./chunk.js", "/chunk.js"]
        assert found["where"] == [f"{origin}/app", f"{origin}/dot.svg"]
        expect(frame.locator("#out")).to_have_css("color", f"rgb({day}, 0, 0)")
        expect(frame.locator("#set")).to_have_js_property("naturalWidth", day)
        expect(frame.frame_locator("iframe").locator("h1")).to_have_text(f"Inner {day}")
    found = outcome(visit(shop, tab, "20990303", "/app"))
    assert (found["year"], found["same"]) == (2099, ["Paris", True, "/app", 1, "2099"])
    expect(frame.locator("use")).to_have_attribute("href", "#a")
    assert frame.locator("use").evaluate("use => use.getBBox().width") == 40
    frame.locator("#held").click()
    expect(tab.locator(".where")).to_contain_text("/inner")
    frame.locator("#route").click()
    expect(frame.locator("#route")).to_have_text("/route")
    expect(tab.locator("#routed")).to_be_visible()
    frame.get_by_role("button").click()
    expect(frame.locator("h1")).to_have_text("Inner 2")
    assert tab.url == f"{shop.public}/web/20990303235959/{origin}/inner"
    assert [url for url in asked if not url.startswith((shop.public, "blob:"))] == shop.site.hits == []


def test_the_banner_follows_a_page_that_forwards(shop, tab):
    at = digits(shop.runs[0].finished)
    frame = visit(shop, tab, at, "/forward")
    tab.wait_for_url(f"{shop.public}/web/{at}/{shop.site.origin}/inner")
    expect(frame.locator("h1")).to_have_text("Inner 1")


def test_a_script_reaches_neither_the_web_nor_the_interface(shop, tab):
    frame = visit(shop, tab, "latest", "/escape")
    found = outcome(frame)
    assert (len(found), set(found.values())) == (9, {"refused"}), found
    frame.get_by_role("button").click()
    expect(tab.locator("#strayed")).to_be_visible()
    assert shop.live.hits == tab.context.service_workers == []
    assert [cookie["name"][:10] for cookie in tab.context.cookies()] == ["harvester-"]


def test_a_link_loads_in_the_frame_that_it_names(shop, tab):
    frames = visit(shop, tab, "latest", "/frames")
    frames.frame_locator("[name=menu]").get_by_role("link").click()
    expect(frames.frame_locator("[name=main]").locator("h1")).to_have_text("Inner 2")
