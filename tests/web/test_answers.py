"""A page that asks for its price by POST, from the harvest to the browser."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from harvester.web.addresses import digits
from tests.support.driver import Driver, program
from tests.support.server import Reply, Site
from tests.support.serving import serving

QUERY = '{"query": "{price}"}'
SHOP = f"""<!doctype html><title>Shop</title><p id=price></p><p id=stock></p><button id=other>Buns</button><script>
const headers = {{ "Content-Type": "application/json" }};
const ask = (body) => fetch("/graph" + "ql", {{ method: "POST", headers, body }});
ask('{QUERY}').then((answer) => answer.json()).then((data) => price.textContent = `Rye costs ${{data.price}}`);
other.onclick = () => ask("{{}}").then((answer) => other.textContent = answer.status);
const request = new XMLHttpRequest(), form = new FormData();
form.append("item", "rye");
request.open("PUT", "sto" + "ck?shop=1");
request.onload = () => stock.textContent = request.responseText;
request.send(form);
</script>"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Rye costs 3, 3 and 4. The fourth harvest does not render."""
    program("chromium")
    with closing(Site()) as site:
        driver, stamps = Driver(tmp_path_factory.mktemp("answers") / "archive", site), []
        site.update({"/": SHOP, "/stock?shop=1": "In stock"})
        for day, price in enumerate((3, 3, 4, 5)):
            answer = json.dumps({"price": price, "day": day})
            site["/graphql"] = Reply(answer, headers={"Content-Type": "application/json"})
            run = driver.crawl(render=day < 3, render_allow=["/graphql", "/stock*"] if day < 3 else []).run
            stamps.append(digits(run.finished))
            assert run.answered_otherwise == (day == 2)
    with serving("-a", driver.path) as server:
        pages = [f"{server.origin}/web/{each}/{site.home}" for each in stamps]
        yield SimpleNamespace(driver=driver, server=server, origin=site.origin, pages=pages)


def test_a_page_gets_the_answer_of_its_time_and_a_new_one_is_a_version(shop, tab):
    frame = tab.frame_locator("iframe")
    tab.goto(shop.pages[0])
    expect(frame.locator("p")).to_have_text(["Rye costs 3", "In stock"])
    tab.locator("a[rel=next]").click()
    expect(tab).to_have_url(shop.pages[2])
    expect(frame.locator("p")).to_have_text(["Rye costs 4", "In stock"])
    expect(tab.locator(".notes")).to_contain_text("differs in what its scripts got by POST")
    expect(tab.locator("#answered")).to_have_count(0)
    frame.get_by_text("Buns").click()
    expect(frame.locator("#other")).to_have_text("405")
    tab.get_by_text("1 file not held").click()
    expect(tab.locator(".lacks")).to_contain_text("/graphql (no answer is held")
    tab.goto(shop.pages[3])
    expect(frame.locator("#price")).to_have_text("Rye costs 4")
    expect(tab.locator("#answered")).to_contain_text("has not been checked since")


def test_a_run_with_a_new_answer_is_not_told_as_no_change(shop):
    told = [shop.server.get(f"/run/{run}").text for run in ("r2", "r3")]
    assert ["1 rendered page with a new answer to a POST" in each for each in told] == [False, True]
    [found] = shop.driver.archive.diff(shop.origin, "r2", "r3")
    assert [span.text for span in found.text[0] if span.op != "same"] == ["3", "4"]


def test_only_a_replayed_page_gets_an_answer_and_only_a_held_one_is_dated(shop):
    page = shop.server.get(shop.pages[2], {"Sec-Fetch-Dest": "iframe"}).text
    keyed = "/key/" + page.partition("/key/")[2].partition("/")[0]

    def post(root, time="latest", body=QUERY):
        got = shop.server.get(f"{root}/web/{time}/{shop.origin}/graphql", method="POST", body=body)
        return (
            got.status,
            "Memento-Datetime" in got.headers,
            "sandbox" in got.headers.get("Content-Security-Policy", ""),
        )

    assert post(keyed) == (200, True, True)
    assert {each[:2] for each in (post(keyed, body="{}"), post(keyed, "2001"), post(""))} == {(405, False)}
    with serving("-a", shop.driver.path, "--fallback-for", shop.origin, "--standby") as front:
        assert front.get("/graphql", method="POST", body=QUERY).status == 503
