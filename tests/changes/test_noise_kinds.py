"""Each kind of noise on a live site: it is quiet from the second run on, and the nearest real change is told."""

import base64
import json
import random
import string
import time
import uuid
from html import escape
from itertools import count

import pytest

from tests.support.pages import pdf
from tests.support.server import Reply, links, redirect

PAGES = ("/apples", "/pears", "/plums", "/figs", "/dates", "/limes")
AWAY = "https://elsewhere.test"


class Load:
    """The values that a server makes up for one answer."""

    def __init__(self, rng, number):
        self.hex, self.other = (f"{rng.getrandbits(128):032x}" for _ in range(2))
        self.word = "".join(rng.choices(string.ascii_letters + string.digits, k=10))
        self.b64 = base64.urlsafe_b64encode(rng.randbytes(18)).decode()
        self.uuid = uuid.UUID(int=rng.getrandbits(128))
        self.n = rng.randrange(10_000, 99_999)
        self.rand = rng.getrandbits(31)
        self.now = 1_800_000_000 + number
        self.iso = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.now))
        self.shard = number % 7


def serve(site, form, state, mime="text/html", pages=PAGES):
    rng, numbers = random.Random(7), count()

    def answer(hit):
        body = form.format(v=Load(rng, next(numbers)), real=state["real"], page=hit.path[1:])
        if mime == "text/html":
            body = f"<title>{hit.path}</title><main><p>All about {hit.path}.</p>{body}</main>"
        return redirect(body, 302) if mime is None else Reply(body, headers={"Content-Type": mime})

    site["/"] = links(*pages)
    site.update(dict.fromkeys(pages, answer))


def assert_quiet_until_edited(driver, state, edit):
    driver.crawl(external=False)
    for _ in range(2):
        driver.crawl(external=False)
        assert [path for path in driver.changes() if path in PAGES] == []
    state["real"] = edit
    driver.crawl(external=False)
    assert {path: kind for path, kind in driver.kinds().items() if path in PAGES} == dict.fromkeys(PAGES, "modified")


STEADY, EDITED = "5d41402abc4b2a76b9719d911017c592", "7d793037a0760186574b0282f2f435e7"
IN_PAGES = {
    "jsessionid": '<a href="AWAY/{real};jsessionid={v.hex}.node{v.shard}?x=1">a</a>',
    "php session": '<a href="AWAY/?PHPSESSID={v.hex}&d={real}"></a><input type=hidden name=PHPSESSID value={v.hex}>',
    "cookieless": '<form action="AWAY/(S({v.word}))/{real}.aspx"></form>',
    "session in the path": '<a href="AWAY/s/{v.hex}/{real}">a</a>',
    "tracker": '<a href="AWAY/{page}?ref={v.b64}&amp;d={real}">a</a>',
    "short tracker": '<a href="AWAY/{page}?r={v.n}&amp;d={real}">a</a>',
    "same name, steady": '<a href="AWAY/{page}?t={v.hex}">a</a><a href="AWAY/report?t={real}">b</a>',
    "bare query": '<a href="AWAY/{real}?{v.rand}">a</a>',
    "form action": '<form action="AWAY/{real}?flow={v.uuid}"></form>',
    "class": '<div class="view grid-{v.hex} state-{real}"></div>',
    "bare class": '<div class="{v.word}"></div><div class="{real}"></div>',
    "label": '<label for="f{v.hex}">a</label><input id="f{v.hex}" aria-describedby="f{v.hex}-tip" name="{real}">',
    "fragment": '<a href="#tab-{v.uuid}">a</a><a href="#{real}">b</a><p id="tab-{v.uuid}"><p id="{real}">',
    "script link": "<a href=\"javascript:open('m{v.word}','{real}')\">a</a><p id=m{v.word}>",
    "script link alone": "<a href=\"javascript:go('{v.hex}','{real}')\">a</a>",
    "style": '<style>.c-{v.word}{{content:"{real}"}}</style><p class="c-{v.word}" style="--x:var(--c-{v.word})">',
    "script": '<p id="cloak{v.hex}"><script>var addy{v.hex} = "{real}"; $("#cloak{v.hex}").show()</script>',
    "short id": '<p id="el{v.n}"><script>draw("el{v.n}", "{real}")</script>',
    "script of each page": '<script>s = {{"page": "{page}", "spent": {v.n}, "at": "{v.iso}", "k": "{real}"}}</script>',
    "shard": '<img src="//{v.shard}.gravatar.test/{real}" srcset="//i{v.shard}.wp.test/a 2x">',
    "shard in a style": '<p style="background:url(//img{v.shard}.cdn.test/{real})">',
    "signed": '<img src="AWAY/a.png?versionId={real}&amp;X-Amz-Date={v.now}&amp;X-Amz-Signature={v.hex}">',
    "relative time": '<time datetime="2025-03-01T10:00" class="{real}">{v.shard} hours ago</time>',
}


@pytest.mark.parametrize("kind", IN_PAGES)
def test_noise_in_pages(driver, site, kind):
    serve(site, IN_PAGES[kind].replace("AWAY", AWAY), state := {"real": STEADY})
    assert_quiet_until_edited(driver, state, EDITED)


EMBED = '<blockquote data-secret="{v.word}">{real}</blockquote><iframe src="/embed/#?secret={v.word}"></iframe>'
WIDGET = '<div id="w-{v.word}" data-key="{v.b64}">{real}</div>'
IN_FILES = {
    "oembed json": ("application/json", '{{"html": ' + json.dumps(EMBED) + "}}"),
    "oembed xml": ("text/xml", f"<oembed><html>{escape(EMBED)}</html></oembed>"),
    "html in json": ("application/json", '{{"of": "{page}", "html": ' + json.dumps(WIDGET) + "}}"),
    "html in xml": ("text/xml", f"<r of='{{page}}'>{escape(WIDGET)}</r>"),
    "request id": ("application/json", '{{"{page}": {{"price": {real}}}, "rid": "{v.uuid}", "at": "{v.iso}"}}'),
    "request id in xml": ("application/xml", "<r><RequestId>{v.hex}</RequestId><price>{real}</price></r>"),
    "signed in json": ("application/json", '["https:\\/\\/c.test\\/a?expires={v.now}\\u0026md5={v.b64}",{real}]'),
    "signed in css": (
        "text/css",
        "p{{background:url(//img{v.shard}.c.test/a?Expires={v.now}&Signature={v.hex});top:{real}px}}",
    ),
    "session in a redirect": (None, AWAY + "/{real};jsessionid={v.hex}"),
    "signed redirect": (None, AWAY + "/{real}?sv=2024&se={v.iso}&sig={v.b64}"),
    "state in a redirect": (None, AWAY + "/{page}?state={v.b64}&to={real}"),
}


@pytest.mark.parametrize("kind", IN_FILES)
def test_noise_in_files_and_redirects(driver, site, kind):
    mime, form = IN_FILES[kind]
    serve(site, form, state := {"real": "19"}, mime)
    assert_quiet_until_edited(driver, state, "18")


@pytest.mark.parametrize(
    "form", ['{{"last": {v.n}, "at": "{v.iso}", "trade": "{v.uuid}"}}', '{{"visitors": {v.rand}}}']
)
def test_data_that_moves_on_every_load_is_kept(driver, site, form):
    serve(site, form, {"real": ""}, "application/json")
    driver.crawl()
    assert driver.crawl().run.modified == len(PAGES)
    assert driver.archive.noise_rules() == []


@pytest.mark.parametrize("has_noise_too", [False, True])
def test_a_rule_from_other_pages_does_not_hide_a_steady_value(driver, site, has_noise_too):
    serve(site, f'<a href="{AWAY}/{{page}}?t={{v.hex}}">a</a>', {"real": ""})
    site["/"], state = links(*PAGES, "/report"), {"real": STEADY}
    more = (lambda: f'<a href="{AWAY}/?t={uuid.uuid4().hex}">b</a>') if has_noise_too else str
    site["/report"] = lambda hit: f'<a href="{AWAY}/file?t={state["real"]}">a</a>{more()}'
    for _ in range(3):
        driver.crawl(external=False)
    state["real"] = EDITED
    driver.crawl(external=False)
    assert driver.kinds() == {"/report": "modified"}


def test_edits_do_not_use_up_the_looks_that_noise_needs(driver, site):
    edited = [f"/a{n}" for n in range(24)]
    serve(site, '<div data-trace="{v.hex}"></div>', {"real": ""})
    site["/"] = links(*edited, *PAGES)
    for version in (STEADY, EDITED):
        for n, path in enumerate(edited):
            site[path] = f"<p>Page {n} {version}" if n % 2 else f'<p data-{"x" * (n % 3 + 1)}="{version}">Page {n}'
        driver.crawl(concurrency=1)
    assert set(driver.changes()) == set(edited)


def test_a_platforms_rules_are_listed_as_its_own(driver, site):
    site["/"] = '<meta name="generator" content="MediaWiki 1.39.17"><p>Text'
    driver.crawl(noise=[{"css": ".clock"}])
    assert {each["source"] for each in driver.archive.noise_rules()} == {"yours", "platform"}


def test_a_regenerated_pdf(driver, site):
    site["/"] = links("/report.pdf")
    modified = []
    for stamp, text in (("2025", "Ten"), ("20260101120000+01'00'", "Ten"), ("2027", "Six")):
        info = f"6 0 obj\n<</CreationDate(D:{stamp})>>\nendobj\nxref\n"
        site["/report.pdf"] = pdf(text).replace("xref\n", info, 1)
        modified.append(driver.crawl().run.modified)
    assert modified == [0, 0, 1]


def test_timings_that_move_when_a_cache_expires(driver, site):
    modified = []
    for spent, days in (("0.012", 3), ("0.240", 3), ("0.031", 5)):
        site["/"] = f'<p>Text<script>page = {{"renderTime": {spent}, "processingTime": {days}}}</script>'
        modified.append(driver.crawl().run.modified)
    assert modified == [0, 0, 1]


def test_a_pattern_rule_does_not_upset_learning(driver, site):
    rng = random.Random(1)
    site["/"] = lambda hit: f'<p>Text{"<script>ad()</script>" * rng.randint(1, 3)}<i data-t="{rng.getrandbits(64)}">'
    driver.crawl(noise=[{"pattern": r"(?:<script>ad\(\)</script>)+"}])
    assert driver.crawl(noise=[{"pattern": r"(?:<script>ad\(\)</script>)+"}]).run.modified == 0


def with_one_etag(site, page):
    site["/"] = links(*PAGES)
    for path in PAGES:
        site[path] = lambda hit: Reply(page(), headers={"ETag": '"same"'})


@pytest.mark.parametrize("learn_noise", [True, False])
@pytest.mark.parametrize("form", ['<i data-trace="{}"></i>', f'<a href="{AWAY}/?r={{}}">a</a>'])
def test_noise_does_not_cost_a_server_our_trust(driver, site, form, learn_noise):
    with_one_etag(site, lambda: "<p>Text" + form.format(uuid.uuid4().hex))
    for _ in range(2):
        driver.crawl(learn_noise=learn_noise, external=False)
    assert not [each for each in driver.warnings if "304" in each]


@pytest.mark.parametrize(
    ("form", "is_caught"),
    [
        ('<script>cache = {{"filled": "{}"}}</script>', False),
        ("<nav>{}</nav>", True),
        (f'<nav><a href="{AWAY}/?d={{}}">Help</a></nav>', True),
    ],
)
def test_a_304_over_a_steady_change(driver, site, form, is_caught):
    for value in (STEADY, EDITED):
        with_one_etag(site, lambda value=value: "<main>Text</main>" + form.format(value))
        driver.crawl(external=False)
    assert driver.changes()
    assert any("304" in each for each in driver.warnings) == is_caught


@pytest.mark.parametrize("form", ["See the log at 12/{real}/26 11:22:07", "{real}.12.26, 11:22"])
def test_a_relative_time_beside_a_short_year(driver, site, form):
    serve(site, f'<span title="{form}">{{v.shard}} hours ago</span>', state := {"real": "14"})
    assert_quiet_until_edited(driver, state, "15")


def test_a_version_number_is_no_absolute_time(driver, site):
    for days in (3, 4):
        site["/"] = f'<span title="Version 1.12.26">{days} days ago</span>'
        driver.crawl()
    assert driver.kinds() == {"/": "modified"}
