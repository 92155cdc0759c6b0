import json

import pytest

from harvester.research import text
from tests.support.driver import everything_in, program
from tests.support.server import Reply, links

ADD = """<script>const add = async (name, box = out) =>
    box.insertAdjacentHTML("beforeend", `<p>${await (await fetch("/part/" + name)).text()}</p>`)</script>"""
BANNER = """<main id=out><p>News</p></main><div id=bar style="position: fixed; bottom: 0">We use cookies.
    <button onclick="bar.remove(); add('accepted')">Accept all</button>%s</div>"""
PAGES = {
    "/consent": BANNER % """<button onclick="bar.remove(); add('refused')">Reject all</button>""",
    "/notice": BANNER.replace("accepted", "noted") % "",
    "/more": """<main id=out><p>News</p></main><script>let n = 0</script>
        <button onclick="add('more' + ++n); if (n == 3) this.remove()">Load more</button>""",
    "/endless": "<main id=out></main><script>let n = 0</script><button onclick=\"add('on' + ++n)\">Show more</button>",
    "/tabs": """<main><div role=tablist><button role=tab aria-selected=true>Bread</button>
        <button role=tab>Cakes</button></div><div id=out></div>
        <h2><button aria-expanded=false onclick="this.ariaExpanded = true; add('answer', faq)">Why?</button></h2>
        <div id=faq></div><details ontoggle="add('details', this)"><summary>How?</summary></details></main>
        <script>const tabs = document.querySelectorAll("[role=tab]");
        for (const tab of tabs) tab.onclick = () => {
          tabs.forEach((each) => each.ariaSelected = each == tab);
          out.textContent = "";
          add(tab.textContent);
        };
        onload = () => add("Bread")</script>""",
    "/own": """<main id=out><span class=peek onclick="add('own'); onclick = null">Peek</span>
        <button onclick="add('never-other')">Ring the bell</button>
        <button aria-expanded=false onclick="add('never-deleted')">Delete account</button>
        <form action=/part/never-sent onsubmit="add('never-submitted')"><button class=peek>Load more</button>
        <button type=button onclick="form.submit(); form.requestSubmit()">Show more</button></form>
        <button onclick="fetch('/graphql', {method: 'DELETE'})">See more</button></main>""",
}


@pytest.fixture(autouse=True)
def _needs_a_browser():
    program("chromium")


def test_only_what_reveals_is_pressed(driver, site):
    site.update({path: ADD + page for path, page in PAGES.items()} | {"/": links(*PAGES)})
    site.fallback = lambda hit: (
        Reply(f"Part {hit.path[6:]}", headers={"Content-Type": "text/x-part"})
        if hit.path.startswith("/part/")
        else Reply(status=404)
    )
    chosen = {"render_urls": list(PAGES), "render_press": [".peek"], "render_allow": ["/graphql"]}
    report = driver.crawl(render=True, limits={"render_presses": 5, "render_time": 300}, **chosen)
    assert [path for path in site.asked() if "never" in path or "accepted" in path or "graphql" in path] == []
    rows = {driver.short(row.url): row for row in driver.archive.corpus().enrich(text) if row.rendered}
    parts = {path: {line[5:] for line in row[text].splitlines() if line[:5] == "Part "} for path, row in rows.items()}
    assert parts == {
        "/consent": {"refused"},
        "/notice": {"noted"},
        "/more": {"more1", "more2", "more3"},
        "/endless": {f"on{n}" for n in range(1, 6)},
        "/tabs": {"Bread", "Cakes", "answer", "details"},
        "/own": {"own"},
    }
    cut = {path: row.rendering_cut for path, row in rows.items() if row.rendering_cut}
    assert (report.status, cut) == (0, {"/endless": "limits.render_presses"})


def test_harmless_headers_are_sent_and_answers_to_posts_are_stored(driver, site):
    site["/"] = """<main id=out></main><script>
        const show = (answer) => answer.json().then((data) => out.append(data.text, " "));
        const headers = {Accept: "application/json", "X-Api-Version": "2", Authorization: "Bearer " + 6 * 7, Range: "bytes=0-1"};
        fetch("/" + "menu", {headers}).then(show)
          .then(() => fetch("/graphql", {method: "POST", body: '{"query": "{price}"}'})).then(show)</script>"""
    data, prices = lambda words: Reply(json.dumps({"text": words}), headers={"Content-Type": "application/json"}), [3]
    site["/menu"] = lambda hit: data("Rye") if hit.headers.get("x-api-version") == "2" else Reply(status=400)
    site["/graphql"] = lambda hit: data(f"costs {prices[-1]}") if b"{price}" in hit.body else Reply(status=400)
    for price in (3, 4):
        prices.append(price)
        assert driver.crawl(render=True, render_allow=["/graphql"]).status == 0
        assert f"Rye costs {price}".encode() in driver.archive.rendered(site.home)
    asked = [hit.headers for hit in site.hits if hit.path == "/menu"]
    assert [(each["accept"], {"authorization", "range"} & set(each)) for each in asked] == [
        ("application/json", set())
    ] * 2
    assert ("/graphql" in driver.captures(), "Bearer 42" in everything_in(driver.path)) == (False, False)
    driver.archive.erase(f"{site.origin}/graphql", "a court order", confirm=lambda reach: True)
    site.asked()
    driver.crawl(render=True, render_allow=["/graphql"])
    assert ("/graphql" in site.asked(), "costs" in everything_in(driver.path)) == (False, False)


def test_what_a_router_fetches_for_a_touched_link_is_held_and_is_no_part_of_the_page(driver, site):
    site["/"] = """<p>Home</p><a href=/guide>Guide</a> <a href=/bin>Delete all</a><script>
        addEventListener("touchstart", ({ target }) => {
          fetch(target.href + ".json"); fetch("/graphql", { method: "POST" }); location = "/away";
        })</script>"""
    site.update({"/guide": "<p>Guide", "/bin": "<p>Sure?", "/guide.json": "[1]"})
    assert driver.crawl(render=True, render_allow=["/graphql"]).status == 0
    assert set(site.asked()) == set(driver.state()) == {"/", "/guide", "/bin", "/guide.json"}
    site["/guide.json"] = "[2]"
    assert (driver.crawl(render=True).run.rendered, driver.kinds()) == (0, {"/guide.json": "modified"})


def test_a_press_sends_no_write_in_another_guise(site, driver):
    sent = [
        "{body: new URLSearchParams({query: 'mutation Like { like }'})}",
        "{body: JSON.stringify({query: 'mutation Like @live { like }'})}",
        "{body: JSON.stringify({query: 'mutation\\n{ like }'})}",
        "{body: '_method=DELETE'}",
        "{body: 'one', headers: {'X-HTTP-Method-Override': 'PUT'}}",
        "{body: 'read'}",
    ]
    site["/"] = "<p>Tabs</p>" + "".join(
        f"""<div role="tab" onclick="fetch('/ask', {{method: 'POST', ...{each}}})">Tab {n}</div>"""
        for n, each in enumerate(sent)
    )
    site["/ask"] = "{}"
    driver.crawl(render=True, render_allow=["/ask"])
    assert [hit.body for hit in site.hits if hit.raw.startswith(b"POST")] == [b"read"]


def test_a_press_may_read_about_mutations(site, driver):
    reads = ["/topics/mutation", "/list?tag=mutation", "/mutation@2x.png", "/find?query=mutation+testing"]
    writes = ["/ask?query=mutation%7Blike%7D", "/ask?a=1&_method=DELETE"]
    site["/"] = "<p>Tabs</p>" + "".join(
        f"""<div role="tab" onclick="fetch([...'{path[::-1]}'].reverse().join(''))">Tab {n}</div>"""
        for n, path in enumerate(reads + writes)
    )
    site.update(dict.fromkeys(reads + writes, "{}"))
    driver.crawl(render=True)
    assert set(site.asked()) == {"/", *reads}
