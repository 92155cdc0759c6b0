import random
from itertools import count

import pytest

from harvester.changes.noise.learning import learn, suggest
from harvester.changes.noise.rules import Noise
from harvester.changes.versions import Version, extent
from harvester.config.rules import noise_rules
from harvester.http.head import parse_head
from tests.support.pages import Publisher


def extent_of(old, new, noise=None, mime="text/html"):
    head = parse_head(f"HTTP/1.1 200 OK\r\nContent-Type: {mime}\r\n\r\n".encode())
    return extent(*(Version("https://a.test/news/1", head, text.encode(), noise or Noise()) for text in (old, new)))


@pytest.mark.parametrize(
    ("form", "one", "other"),
    [
        ('<script nonce="{}">go()</script>', "a1", "b2"),
        ('<input type=hidden name="csrfmiddlewaretoken" value="{}">', "a", "b"),
        ('<input type="hidden" id="__VIEWSTATE" value="{}">', "dDw=", "xYz="),
        ('<meta name="csrf-token" content="{}">', "a", "b"),
        ('<script>var o = {{"ajax_nonce":"{}"}}</script>', "1a2b3c4d5e", "9f8e7d6c5b"),
        ("<p>text</p>\n{}", "<!-- 12 ms -->\n", ""),
        ("<p>{}</p>", "a&#64;b &amp; c&#x2e;", "&#97;@b &#38; c."),
        ('<a href="mailto:{}">mail</a>', "a%40b", "&#97;@b"),
        ('<a href="/cdn-cgi/l/email-protection#{0}" data-cfemail="{0}">mail</a>', "016041", "026342"),
        ('<img src="/t.gif?id=start&amp;{}" width="2" height="1">', "1800000000", "1800000009"),
    ],
)
def test_built_in_noise(form, one, other):
    assert extent_of(form.format(one), form.format(other)) == "noise"


@pytest.mark.parametrize(
    ("form", "one", "other"),
    [
        ("<p>Refunds within {} days", "30", "20"),
        ('<a href="/terms?v={}">Terms</a>', "1800000000", "1800000009"),
        ('<img src="/photo?{}" width="600" height="400">', "1800000000", "1800000009"),
        ('<link rel="stylesheet" href="/s.css?v={}">', "1", "2"),
        ('<input type="hidden" name="price" value="{}">', "5", "6"),
        ('<a href="/cdn-cgi/l/email-protection#{}">mail</a>', "016041", "016042"),
        ('<script>announce = "{}"</script>', "open-today", "shut-today"),
        ('<i data-annonce="{0}"></i><script>annonce = "2025-03-0{0}"</script>', "1", "2"),
        ("<pre>if a:\n{}b</pre>", "  ", "    "),
        ("<p>1<!-- -->{}0", "", " "),
        ("<p>{}", "&lt;b&gt;", "<b>"),
        ("<textarea><!-- {} --></textarea>", "a", "b"),
        ("<p>a</p></body></html><p>{}", "b", "c"),
        ("<div>" * 3000 + "{}", "b", "c"),
    ],
    ids=range(14),
)
def test_what_is_never_noise(form, one, other):
    assert extent_of(form.format(one), form.format(other)) != "noise"


def test_a_feeds_own_date_is_noise_but_not_its_items():
    feed = "<rss><channel><lastBuildDate>{}</lastBuildDate><item><pubDate>{}</pubDate></item></channel></rss>".format
    assert extent_of(feed(1, 1), feed(2, 1), mime="application/rss+xml") == "noise"
    assert extent_of(feed(1, 1), feed(1, 2), mime="application/rss+xml") == "content"


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("<nav>{}</nav><main>Words</main>", "layout"),
        ("<title>T</title><section>{}</section><p>Words", "content"),
        ('<link rel="stylesheet" href="/{}.css"><p>Words', "layout"),
        ("<main><nav>{}</nav>Words</main>", "layout"),
        ('<div id="footer">{}</div><div><h1>Title</h1><p>Many more words here</p></div>', "layout"),
        ('<main class="{}">Words</main>', "layout"),
        ('<main><a href="/{}">Words</a></main>', "content"),
        ("<article><header><h1>{}</h1></header>Words</article>", "content"),
        ("<header><h1>Price {}</h1></header><p>Many more words", "content"),
        ('<main>Words<img data-src="/{}.png"></main>', "content"),
        ("<main>Words<aside>{}</aside></main>", "content"),
        ('<div class="menu"><p>Soup of the day costs {}</p></div>', "content"),
        ("<main>Words</main></html><main>{}</main>", "content"),
        ('<div id="app"></div><script>data = "{}"</script>', "content"),
    ],
)
def test_extent(form, expected):
    assert extent_of(form.format("a"), form.format("b")) == expected


def test_only_the_value_that_varies_is_learned():
    page = '<main>Words</main><script>cfg = {{"price": {}, "request": "{}"}}</script><div data-k="{}">'.format
    noise = Noise(learned=learn([page(5, f"r{n}", f"{n}a+/bcdeFgh{n}=") for n in range(3)]))
    assert extent_of(page(5, "r8", "Qm7/x0Lp+Zr4="), page(5, "r9", "b5TTk2w9aaZ=="), noise) == "noise"
    assert extent_of(page(5, "r8", "y"), page(6, "r8", "y"), noise) != "noise"


def test_a_learned_rule_hides_nothing_steady_on_other_pages():
    noise = Noise(
        learned=learn([f'<meta itemprop=request content={n}><script>d={{"value":{n}}}</script>' for n in range(3)])
    )
    assert len(noise.learned) == 2
    for form in ("<meta itemprop=price content={}>", '<script>d={{"value":{}}};write(d)</script>'):
        assert extent_of(form.format(10), form.format(99), noise) != "noise"


def test_a_suggestion_names_no_more_than_varies():
    loads = [f"<main><p>Price 10, served in {n} ms</p></main>" for n in range(3)]
    assert suggest(loads)[0][0] == r"pattern served\s+in\s+[^\s<]+\s+ms"


@pytest.mark.parametrize(
    "loads",
    [
        [f"<p>Visitor {n}" for n in range(3)],
        [f'<a href="/page?t={n}">' for n in range(3)],
        [f'<img alt="{n}"><input value="{n}">' for n in range(3)],
        [f'<i data-n="{n}"><i data-n="7">' for n in range(3)],
        [f'<i data-price="{n}" data-other="x">' for n in (5, 6, 6)],
    ],
)
def test_what_is_not_learned(loads):
    assert learn(loads) == []


@pytest.mark.parametrize(
    "rule",
    [
        {"css": "p.clock"},
        {"xpath": "//p[@class]/text()"},
        {"pattern": r"\d\d:\d\d"},
        {"css": ".clock", "urls": "/news/"},
    ],
)
def test_the_users_rules(rule):
    page, noise = "<main><p class=clock>{}</p>{}</main>".format, Noise(noise_rules(rule))
    assert extent_of(page("10:00", "a"), page("10:01", "a"), noise) == "noise"
    assert extent_of(page("10:00", "a"), page("10:00", "b"), noise) == "content"
    assert extent_of(page("10:00", "a"), page("10:01", "a"), Noise(noise_rules(rule | {"urls": "/shop/"}))) == "content"


def live(site, publisher, extra):
    publisher.extra = extra
    site.intercept = lambda hit: hit.path in publisher.texts and publisher.render(hit.path)
    site.list(list(publisher.texts))


def test_learned_noise_is_not_stored_and_outlives_the_cache(driver, site):
    publisher, rng = Publisher(site, [("docs", 12)]), random.Random(1)
    live(site, publisher, lambda path: f'<div data-trace="{rng.getrandbits(64):x}"></div>')
    driver.crawl()
    assert driver.crawl().run.warc_bytes == 0
    assert driver.captures()["/"].check == "equivalent"
    driver.drop_cache()
    publisher.texts["/docs/3.html"] += "<p>7</p>"
    driver.crawl()
    assert {path: change.extent for path, change in driver.changes().items()} == {"/docs/3.html": "content"}
    assert driver.archive.noise_rules() == [{"source": "learned", "rule": "data-trace of <div>"}]
    driver.crawl(keep_noise=True)
    assert [change.extent for change in driver.changes().values()] == ["noise"] * 13


def test_visible_noise_is_kept_until_the_user_takes_the_suggested_rule(driver, site):
    publisher, visitors = Publisher(site, [("docs", 3)]), count()
    live(site, publisher, lambda path: f'<p class="hits">Visitor {next(visitors)}</p>')
    driver.crawl()
    assert driver.crawl().run.modified == 4
    assert "harvester noise --css p.hits" in driver.warnings[0]
    trial = driver.command("noise", "--css", "p.hits").out
    assert "would have silenced 4 past changes" in trial
    with (driver.path / "harvester.toml").open("a") as file:
        file.write(trial[trial.index("[[noise]]") :])
    assert driver.crawl().run.warc_bytes == 0


def test_a_rule_that_is_taken_back_reveals_only_what_it_hid(driver, site):
    publisher = Publisher(site, [("docs", 20)])
    driver.crawl()
    publisher.texts["/docs/3.html"] += "<aside>Advert</aside>"
    publisher.publish()
    assert driver.crawl(noise=[{"css": "aside"}]).run.modified == 0
    driver.crawl()
    assert driver.kinds() == {"/docs/3.html": "modified"}
