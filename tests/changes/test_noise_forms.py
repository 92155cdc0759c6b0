"""The edges of each kind of noise, without a network."""

import base64
import json
import random
import time
import zlib

import pytest

from harvester.changes.noise.addresses import is_signed, unsigned
from harvester.changes.noise.learning import learn
from harvester.changes.noise.pdf import fingerprint
from harvester.changes.noise.rules import Noise, noise_for
from harvester.config.settings import Settings
from tests.changes.test_noise import extent_of

SIGNINGS = [
    "AWSAccessKeyId=K{n}&Expires={t}&Signature={s}%3D",
    "X-Amz-Credential=K%2F{n}&X-Amz-Date={t}&X-Amz-Expires=60&X-Amz-Signature={s}",
    "X-Goog-Date={t}&X-Goog-Signature={s}",
    "Policy={s}&Signature={s}~_&Key-Pair-Id=K",
    "sv=2024-01-01&st={t}&se={t}&sp=r&sig={s}",
    "hdnts=st={t}~exp={t}~acl=/*~hmac={s}",
    "md5={s}&expires={t}",
    "token={s}&exp={t}",
    "verify={t}-{s}",
    "url=https%3A%2F%2Fb.test%2Fa%3Fexpires%3D{t}%26sig%3D{s}",
]


@pytest.mark.parametrize("query", SIGNINGS)
def test_two_signings_are_equal_and_the_rest_counts(query):
    one, other = ("https://a.test/a.png?w=20&" + query.format(n=n, t=1_800_000_000 + n, s=f"{n}f" * 16) for n in (1, 2))
    assert is_signed(one)
    assert unsigned(one) == unsigned(other)
    assert extent_of(f'<img src="{one}">', f'<img src="{other}">') == "noise"
    for old, new in (("w=20", "w=30"), ("a.png", "b.png"), ("a.test", "c.test")):
        assert unsigned(one) != unsigned(other.replace(old, new))
        assert extent_of(f'<img src="{one}">', f'<img src="{other.replace(old, new)}">') != "noise"


@pytest.mark.parametrize("query", ["token=0123456789abcdef", "expires=1800000000", "md5=0123456789abcdef&e=5", "v=1"])
def test_what_is_not_signed(query):
    assert not is_signed(f"/a?{query}")
    assert unsigned(f"/a?{query}") == f"/a?{query}"


def test_a_web_token_still_names_its_file():
    def signed(**claims):
        return unsigned(f"/get?t=eyJhbGc.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().strip('=')}.x")

    assert signed(file="a", exp=1) == signed(file="a", exp=2) != signed(file="b", exp=2)


@pytest.mark.parametrize(
    ("form", "one", "other"),
    [
        ('<time datetime="2025-03-01">{}</time>', "yesterday", "about 2 months ago"),
        ('<time datetime="2025-03-01"><i></i> <b>{}</b></time>', "5m", "3h"),
        ('<time datetime="2025-03-01">{}</time>', "in 2 days", "an&nbsp;hour ago"),
        ('<abbr class="timeago" title="2025-03-01T10:00Z">{}</abbr>', "vor 3 Tagen", "vor einer Woche"),
        ('<a title="Mar 1, 2025, 10:00">Posted {}</a>', "just now", "1 day, 3 hours ago"),
        ("<span data-timestamp=1740823200>{}</span>", "il y a 2 jours", "il y a un mois"),
        ('<relative-time datetime="2025-03-01">{}</relative-time>', "3日前", "4日前"),
        ('<meta name="render-time" content="{}">', "12ms", "130ms"),
        ('<body data-cached-at="{}">', "2025-03-01T10:00:00Z", "2025-03-02T11:00:00Z"),
        ('<script>t = {{"cputime":"{}"}}</script>', "0.002", "0.130"),
        ('<script>u = "https:\\/\\/{}.gravatar.com\\/avatar\\/a"</script>', "0", "2"),
    ],
)
def test_built_in_noise(form, one, other):
    assert extent_of(form.format(one), form.format(other)) == "noise"


@pytest.mark.parametrize(
    ("form", "one", "other"),
    [
        ("<time>{} hours ago</time>", 2, 3),
        ('<time datetime="2025-03-0{}">2 days ago</time>', 1, 2),
        ('<time datetime="2025-03-01">{} March</time>', 1, 2),
        ('<time datetime="2025-03-01">today, room {}</time>', 1, 2),
        ('<time datetime="P3D">{} days</time>', 3, 4),
        ('<td title="2025-03-01">in {} days</td>', 3, 4),
        ('<p data-timestamp="1740823200">I moved here {} years ago</p>', 3, 4),
        ('<b title="Best of 2025">{} days ago</b>', 3, 4),
        ('<img src="//cam{}.example.org/live.jpg">', 1, 2),
        ('<img src="//10.0.0.{}/a.jpg">', 1, 2),
        ('<a href="//files{}.example.org/a.pdf">a</a>', 1, 2),
        ('<a href="/talk?session_id={}">a</a>', 1041, 1042),
        ('<a href="/a;jsessionid=AB12?page={}">a</a>', 1, 2),
        ("<p>/a?expires=1800000000&amp;sig={}", "aaaaaaaa", "bbbbbbbb"),
        ('<script>row = "/a?expires=1800000000&sig=0123abcd,{}"</script>', 10, 12),
        ('<script>help = {{"responseTime": {}}}</script>', 24, 48),
    ],
)
def test_what_is_a_change(form, one, other):
    assert extent_of(form.format(one), form.format(other)) == "content"


def learned_from(page):
    rng = random.Random(3)

    def load(*more):
        return page(lambda: f"{rng.getrandbits(64):016x}", *more)

    return load, Noise(learned=learn([load() for _ in range(3)]))


def test_pointing_at_another_generated_id_is_a_change():
    def page(token, target=0):
        ids = token(), token()
        return f'<a href="#t-{ids[target]}">Go</a><p id="t-{ids[0]}">One<p id="t-{ids[1]}">Two'

    load, noise = learned_from(page)
    assert extent_of(load(), load(), noise) == "noise"
    assert extent_of(load(), load(1), noise) == "content"


@pytest.mark.parametrize(
    "form",
    [
        '<a href="/post?id={0}">Post {0}</a>',
        '<a href="/post/{0}">Any post</a>',
        '<img src="/banners/{0}/large.jpg">',
        '<p style="background:url(/banners/{0}.jpg)">',
        '<meta property="og:image" content="https://a.test/{0}.jpg">',
    ],
)
def test_what_rotates_is_not_learned(form):
    assert learned_from(lambda token: form.format(token()))[1].learned == []


def test_links_that_only_change_places_are_not_learned():
    items = [f'<a href="/get?key={n:016x}"></a>' for n in range(2**60, 2**60 + 3)]
    assert learn(["".join(items[n:] + items[:n]) for n in range(3)]) == []


def test_a_word_is_not_taken_for_a_generated_class():
    noise = Noise(learned=learn([f'<p class="{each}">' for each in ("k3x9a0qz", "7hw2mm1c", "p0z8r4tt")]))
    assert extent_of('<p class="a8b7c6x5">', '<p class="zq1w2e3r">', noise) == "noise"
    assert extent_of('<p class="approved">', '<p class="rejected">', noise) != "noise"


def test_rules_keep_no_prose_and_survive_the_log():
    load, noise = learned_from(
        lambda token: f'<p class="jane" data-x="Jane Roe: {token()}"><script>s = "Jane Roe owes {token()}"</script>'
    )
    logged = json.dumps(noise.for_the_log())
    assert not any(word in logged.lower() for word in ("jane", "roe", "owes"))
    assert extent_of(load(), load(), noise_for(Settings(), json.loads(logged), None)) == "noise"


def test_rules_of_the_first_release_still_apply():
    logged = [["div", "", "data-trace", "", True, 8, ""]]
    noise = noise_for(Settings(), logged, None).knowing([])
    assert extent_of('<div data-trace="aaaaaaaa1">', '<div data-trace="bbbbbbbb2">', noise) == "noise"
    assert noise.for_the_log() == logged


def test_learning_takes_time_in_proportion():
    def page(token):
        items = [{"name": f"Item {n}", "link": f"/{n}?k={token()}"} for n in range(3000)]
        return "".join(f'<p id="p{token()}">' for _ in items) + f"<script>{json.dumps(items)}</script>"

    started = time.process_time()
    load, noise = learned_from(page)
    assert extent_of(load(), load(), noise) == "noise"
    assert time.process_time() - started < 15


def document(stamp, text=b"Ten", title=b"Report", comment=b"2020", *, packed):
    def stream(kind, data):
        data = zlib.compress(data) if packed else data
        return b"<<%s%s/Length %d>>\nstream\n%s\nendstream" % (kind, b"/Filter/FlateDecode" * packed, len(data), data)

    info = b"<</Title(%s)/CreationDate (D:%s)/ModDate(D:%s)>>" % (title, stamp, stamp)
    xmp = b'<x:xmpmeta><r xmpMM:InstanceID="%s"><xmp:CreateDate>%s</xmp:CreateDate></r></x:xmpmeta>' % (stamp, stamp)
    objects = [
        stream(b"/Type/ObjStm/N 2/First 12", (b"8 0 9 %d" % len(info)).ljust(12) + info + b"<<>>") if packed else info,
        stream(b"/Type/Metadata", xmp),
        stream(b"", b"BT (%s) Tj ET" % text),
        b"<</Subtype/Text/Rect[0 0 1 1]/CreationDate(D:%s)>>" % comment,
    ]
    body, table = b"%PDF-1.5\n", b""
    for number, each in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, each)
    ids = b"/ID[<%s><%s>]" % (stamp, stamp)
    end = (
        b"5 0 obj\n%s\nendobj" % stream(b"/Type/XRef" + ids, table)
        if packed
        else b"xref\n%strailer<<%s>>" % (table, ids)
    )
    return fingerprint(body + end + b"\nstartxref\n%d\n%%%%EOF" % len(body))


@pytest.mark.parametrize("packed", [False, True])
def test_a_pdfs_dates_and_ids(packed):
    held = document(b"2025", packed=packed)
    assert held == document(b"20260101120000", packed=packed)
    for edit in ({"text": b"Six"}, {"title": b"Draft!"}, {"comment": b"2021"}):
        assert held != document(b"2025", packed=packed, **edit)
    assert document(b"20", b"/ModDate(D:1)", packed=packed) != document(b"20", b"/ModDate(D:2)", packed=packed)
