import pytest
from playwright.sync_api import expect

from harvester import NotHeldError
from harvester.archive import log
from harvester.archive.layout import Layout
from harvester.archive.manifest import read_manifest
from harvester.archive.renderings import unstamped
from harvester.files import sha256_of
from harvester.research import text
from harvester.web.replay.scripts import with_archived_location
from tests.support.browser import new_tab
from tests.support.driver import assert_warcio_check, everything_in, program
from tests.support.server import Reply, Wire, is_plumbing, links, redirect
from tests.support.serving import serving

APP = """<!doctype html><title>Shop</title><main id=app></main><script>
async function show() {
  const data = await (await fetch("/api" + location.pathname)).json();
  app.innerHTML = `<p>${data.text}</p><a href="${data.next}">On</a>`;
  app.lastChild.onclick = () => (history.pushState({}, "", data.next), show(), false);
}
show();
</script>"""


def data(text, onward="/"):
    return Reply(f'{{"text": "{text}", "next": "{onward}"}}', headers={"Content-Type": "application/json"})


@pytest.fixture(autouse=True)
def _needs_a_browser():
    program("chromium")


def test_a_single_page_app_over_time(driver, site, tmp_path):
    site.update({"/": APP, "/about": APP, "/api/": redirect("/api/home"), "/api/about": data("About us")})
    runs = []
    for words in ("Rye costs three", "Rye costs three", "Rye costs four", "Rye costs four"):
        site["/api/home"] = data(words, "/about")
        site["/"] += "<!-- new --><br>" * (len(runs) == 3)
        runs.append(driver.crawl(render=True, screenshots=True).run)
        asked = sorted(site.asked())
        assert (asked if len(runs) < 3 else sorted(set(asked))) == ["/", "/about", "/api/", "/api/about", "/api/home"]
    assert [(run.rendered, run.warc_bytes > 0) for run in runs] == [(2, True), (0, False), (1, True), (1, True)]
    assert sorted(driver.captures()) == ["/", "/about", "/api/", "/api/about", "/api/home"]
    assert driver.records("conversion")["/about"][0]["Harvester-Derived"] == "screenshot"
    assert_warcio_check(*driver.warcs())
    driver.drop_cache()
    archive = driver.archive
    assert (driver.command("verify").status, driver.command("cat", site.home, "--screenshot").bytes[:4]) == (
        0,
        b"\x89PNG",
    )

    [difference] = archive.diff(site.home, "r2", "r3")
    assert [span.text for span in difference.text[0] if span.op != "same"] == ["three", "four"]
    [three], [four] = archive.search("costs three"), archive.search("costs four")
    assert (runs[1].started <= three.last_seen == four.absent_before, three.absent_after == four.first_seen) == (
        True,
        True,
    )
    assert (four.standing, runs[2].started < four.first_seen < runs[2].finished) == (True, True)
    home = archive.corpus().select(url=site.home).enrich(text)
    assert [row[text] for row in home.at("r2")] == ["Rye costs three\nOn"]
    assert [row[text][10:14] for row in home.between()] == ["thre", "four", "four"]
    assert [row[text][10:14] for row in home.between("r2", "r3", changes_only=True)] == ["four"]
    assert [(row[text], row.rendered) for row in home.unrendered()] == [("", None)]

    with serving("-a", driver.path) as server, new_tab() as tab:
        for run, words in (("r1", "Rye costs three"), ("r3", "Rye costs four")):
            tab.goto(f"{server.origin}/web/{run}/{site.home}")
            expect((frame := tab.frame_locator("iframe")).locator("p")).to_have_text(words)
            frame.get_by_role("link").click()
            expect(frame.locator("p")).to_have_text("About us")
        tab.goto(f"{server.origin}/timeline?url=/")
        tab.get_by_role("link", name="Diff").last.click()
        expect(tab.locator("ins")).to_have_text("four")

    site["/api/home"] = data("Rye is sold out", "/about")
    driver.crawl(render=False)
    with pytest.raises(NotHeldError, match="no rendering"):
        archive.rendered(site.home)
    assert [(each.standing, each.absent_after) for each in archive.search("costs four")] == [(False, None)]
    archive.restrict(f"{site.origin}/api/home", "a complaint")
    assert (len(archive.search("costs four")), [row[text] for row in home.at("r1")]) == (0, [""])
    hold = archive.hold("a lawsuit", site.home)
    assert "a lawsuit" in driver.command("redact", "/api/home", "--erase", "--yes", "--reason", "a court order").err
    archive.lift(hold.id, kind="hold")
    archive.erase(f"{site.origin}/api/home", "a court order", confirm=lambda reach: True)
    assert "Rye costs" not in everything_in(driver.path)
    driver.drop_cache()
    assert (b"About us" in archive.rendered(f"{site.origin}/about"), driver.command("verify").status) == (True, 0)


def test_nothing_slips_past_the_fetcher(driver, site, new_site):
    other = new_site()
    site["/robots.txt"] = "User-agent: *\nDisallow: /private"
    site["/sw.js"], site["/worker.js"], site["/away"] = (
        "",
        f"fetch('{other.origin}/worker')",
        redirect(f"{other.origin}/hop"),
    )
    site["/"] = f"""<link rel=preconnect href="{other.origin}"><form method=post action=/form></form><script>
        const [other, attempt] = ["{other.origin}", (action) => Promise.resolve().then(action).catch(() => 0)];
        attempt(() => fetch(other + "/data"));
        for (const path of ["/private", "/excluded", "/away", "/?do=delete"]) attempt(() => fetch(path));
        attempt(() => fetch("/order", {{method: "POST", body: "x"}}));
        attempt(() => fetch("/graphql", {{method: "POST", body: "query"}}).then((r) => r.text()).then((t) => document.body.append(t)));
        attempt(() => navigator.sendBeacon("/beacon"));
        attempt(() => new WebSocket(location.origin.replace("http", "ws") + "/socket"));
        attempt(() => navigator.serviceWorker.register("/sw" + ".js"));
        attempt(() => new Worker("/worker" + ".js"));
        attempt(() => open(other + "/popup"));
        setTimeout(() => document.forms[0].submit(), 300);
        setTimeout(() => {{ location.href = "/on" + "ward" }}, 600);
    </script>"""
    site["/graphql"] = Wire([b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nAn answer"], pause=0.1)
    report = driver.crawl(render=True, external=False, exclude=["/excluded"], render_allow=["/graphql"])
    sent = {hit.raw.split()[0].decode() + " " + hit.path for hit in site.hits if not is_plumbing(hit.path)}
    assert sent == {"GET /", "GET /away", "GET /worker.js", "GET /onward", "POST /graphql"}
    assert {hit.headers["user-agent"][:10] for hit in site.hits} == {"Harvester/"}
    assert (other.hits, report.status, b"An answer" in driver.archive.rendered(site.home)) == ([], 0, True)


def test_lazy_endless_and_hung_pages(driver, site):
    more = """<div style="height: 3000px"></div><p id=end></p><script>let n = 0; new IntersectionObserver(async ([e]) => {
        if (!e.isIntersecting || n >= %d) return;
        end.insertAdjacentHTML("beforebegin", `<p style="height: 1200px">${await (await fetch("/part?" + n++)).text()}</p>`);
    }).observe(end)</script>"""
    site.fallback = lambda hit: (
        Reply(hit.path, headers={"Content-Type": "text/x-part"}) if "part" in hit.path else Reply(status=404)
    )
    site.update(
        {"/lazy": more % 2, "/endless": more % 10**6, "/hung": "<p>Hi<script>for (;;);</script>", "/plain": "<p>No"}
    )
    site["/late"] = (
        "<p id=a></p><script>setTimeout(() => a.attachShadow({mode: 'open'}).append('Sha' + 'dow'), 900)</script>"
    )
    site["/later"] = "<p id=a>Loading</p><script>setInterval(() => a.textContent = 'Here', 900)</script>"
    site["/"] = links(*site)
    limits = {"render_time": 6, "render_requests": 5}
    report = driver.crawl(render=True, render_urls=["/l*", "/endless", "/hung"], limits=limits)
    assert (report.status, report.run.rendered, list(map(driver.short, report.failures))) == (3, 4, ["/hung"])
    found = {driver.short(row.url): row[text] for row in driver.archive.corpus().enrich(text) if row.rendered}
    assert found == {
        "/lazy": "/part?0\n/part?1",
        "/endless": "\n".join(f"/part?{n}" for n in range(4)),
        "/late": "Shadow",
        "/later": "Here",
    }
    assert "/hung" in driver.state()


def showing(call):
    return (
        f"<p id=a></p><script>{call}.then(r => r.json()).then(d => a.append(d.text), () => a.append('Sorry'))</script>"
    )


def test_an_outage_of_what_a_page_loads_is_no_version_of_it(driver, site):
    site.update({"/": showing("fetch('/v' + 1)"), "/v1": data("A warning"), "/v2": Reply(status=503)})
    driver.crawl(render=True, retries=0)
    site["/"] = showing("fetch('/v' + 2)")
    report = driver.crawl(render=True)
    assert (report.status, report.run.rendered, "/v2: HTTP 503" in report.failures[site.home]) == (3, 0, True)
    assert "only one end has a rendering" in driver.archive.diff(site.home)[0].note
    site["/v2"] = data("A warning")
    assert driver.crawl(render=True).run.rendered == 1
    assert {each.absent_after for each in driver.archive.search("A warning")} == {None}
    assert not list(driver.archive.search("Sorry"))


def test_a_page_that_was_denied_something_shows_no_absence(driver, site):
    calls = {
        "/key": "fetch('/' + 'keyed', {headers: {'X-Key': 'public'}})",
        "/post": "fetch('/' + 'graphql', {method: 'POST'})",
        "/robots": "fetch('/' + 'private')",
        "/accept": "fetch('/', {headers: {Accept: 'application/json'}})",
        "/gone": "fetch('/' + 'nothing')",
    }
    site.update(dict.fromkeys(calls, "<p>A warning"))
    site.update({"/": links(*calls), "/keyed": Reply(status=401), "/robots.txt": "User-agent: *\nDisallow: /private"})
    site["/graphql"] = Wire([b'HTTP/1.1 200 OK\r\nContent-Length: 18\r\n\r\n{"text": "Posted"}'], pause=0.1)
    driver.crawl()
    site.update({path: showing(call) for path, call in calls.items()})
    driver.crawl(render=True, detect_impostors=False)  # Pages that lose all their words are doubted at first.
    assert [driver.short(each.url) for each in driver.archive.search("A warning") if each.absent_after] == ["/gone"]
    assert "never got: HTTP 401" in driver.archive.history(f"{site.origin}/key")[-1].reason
    assert driver.crawl(render=True).run.rendered == 0
    driver.crawl(render=True, render_allow=["/graphql"])
    assert "a rendering is not whole" in driver.archive.diff(f"{site.origin}/post")[0].note
    assert [driver.short(row.url) for row in driver.archive.corpus() if row.rendering_cut] == [
        "/accept",
        "/key",
        "/robots",
    ]
    assert b"Posted" in driver.archive.rendered(f"{site.origin}/post")


ROUTED = """<main id=app></main><script>
const {history: past, location: place} = window, view = (where) => where.hash.slice(2) || "home";
async function show() {
  const data = await (await fetch(`${place.pathname}${view(location)}.json?_=${Date.now()}`)).json();
  app.innerHTML = `<p>${data.text} at ${place.pathname}</p><a href="${data.next}">On</a>`;
}
(onhashchange = show)();
</script>"""


def test_hash_routes_and_cache_stamps_are_captured_and_replay(driver, site):
    views = {"/home.json": data("Home", "#/guide"), "/guide.json": data("Guide", "#!deep")}
    views["/deep.json"] = data("Deep", "/far")
    site.update({"/": ROUTED, "/far": "<p>Far"})
    site.fallback = lambda hit: views.get(hit.path.partition("?")[0], Reply(status=404))
    driver.crawl(render=True)
    views["/guide.json"] = data("New guide", "#!deep")
    driver.crawl(render=True)
    assert sorted(map(unstamped, driver.captures())) == sorted(["/", "/far", *views])
    assert b"Home at /" in driver.archive.rendered(site.home)
    with serving("-a", driver.path) as server, new_tab() as tab:
        for run, words in (("r1", "Guide at /"), ("r2", "New guide at /")):
            tab.goto(f"{server.origin}/web/{run}/{site.home}")
            (frame := tab.frame_locator("iframe")).get_by_role("link").click()
            expect(frame.locator("p")).to_have_text(words)


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("let{history:t,location:n}=window,r", "let{history:t,location:n}=harvesterWhole(window),r"),
        ("const {location: {host}} = document\n", "const {location: {host}} = harvesterWhole(document)\n"),
        ("f(e, location); g(location, 1); let {host} = location;", "f(e, @P); g(@P, 1); let {host} = @P;"),
        ("const {a} = window, {location} = window.state, [b, location] = c", None),
        ("location = d; x = location = y", "location = @A = d; x = location = @A = y"),
        ("function f(a, location) {} (location, b) => 1; try {} catch (location) {} ({a, location})", None),
    ],
)
def test_a_router_gets_the_archived_location_however_it_takes_it(source, wanted):
    wanted = (wanted or source).replace("@P", "harvesterPlace(location)").replace("@A", "harvesterAssigned.url")
    assert with_archived_location(source) == wanted


def test_only_a_stamp_is_taken_for_one():
    assert unstamped("/a?q=1&_=1772500000000") == "/a?q=1"
    assert all(unstamped(url) == url for url in ("/a?id=1772500000000", "/a?_=2", "/a?", "/a?b&&c"))


def test_verify_holds_renderings_to_their_records(driver, site):
    site["/"] = "<p>Hi"
    driver.crawl(render=True)
    assert driver.command("verify").status == 0
    manifest = read_manifest(layout := Layout(driver.path), 1)
    [line], name = log.read_lines(layout, manifest, log.RENDERINGS), manifest.file(log.RENDERINGS)
    line["dom"]["sha256"] = "0" * 64
    for path in (driver.path / name, layout.manifest(1)):
        path.unlink()
    log.write_lines(driver.path / name, [line])
    manifest.files[name]["sha256"] = sha256_of(driver.path / name)
    layout.manifest(1).write_bytes(manifest.to_bytes())
    assert [each.problem for each in driver.archive.verify().damage] == ["names a record that is not there"]


def test_a_missing_browser_gets_one_line(driver, site, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    result = driver.command("crawl", site.home, "--render")
    assert (result.status, result.err.count("\n"), "apt install chromium" in result.err, driver.path.exists()) == (
        1,
        1,
        True,
        False,
    )
