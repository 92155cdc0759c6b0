"""What a page needs besides its plain `src` and `href`: found, and rewritten in the same places."""

import html
import json

import pytest

from harvester.content.beacons import is_beacon
from harvester.content.links import links_of, stream_files
from harvester.content.markup import attributes
from harvester.content.rewrite import Rewriter
from harvester.content.syntaxes import may_name_files, naming_syntax, text_of
from harvester.content.uses import Use
from harvester.http.head import parse_head

SITE = "https://a.test"
HTML, JS, HLS, MPD = "text/html", "text/javascript", "application/x-mpegURL", "application/dash+xml"


def head_of(mime, more=""):
    return parse_head(f"HTTP/1.1 200 OK\r\nContent-Type: {mime}\r\n{more}\r\n".encode())


def found(mime, text, more="", path="/d/x"):
    links = links_of(SITE + path, head_of(mime, more), text.encode())
    return {url.removeprefix(SITE): use for url, use in links.items()}


def framed(page):
    return f'<iframe srcDoc="{html.escape(page)}"></iframe>'


EMBEDDED = [
    (HTML, '<img data-lazy-src=a.png data-lazy-srcset="/b 1x, /c 2x" data-lazy-sizes=100vw>', "/d/a.png /b /c"),
    (HTML, "<img data-original=/a><img data-lazy=/b><img data-src='show?id=1'>", "/a /b /d/show?id=1"),
    (HTML, '<img src="/p.gif?1800000000" width=1 height=1 data-flickity-lazyload-src=/a>', "/a"),
    (HTML, "<div class=x hidden data-bg=/a></div><li data-background-image=\"url('/b')\">", "/a /b"),
    (HTML, '<p data-bgset="/a.png 1x, /b.png 2x [(max-width: 9px)] | /c.png">', "/a.png /b.png /c.png"),
    (HTML, "<img nitro-lazy-src=/a><img data-fullsrc=/b data-src-xs=/c data-bind-src=item.url>", "/a /b /c"),
    (HTML, '<video data-poster="p.jpg"><span data-src="/my photo.jpg">', "/d/p.jpg /my%20photo.jpg"),
    (
        HTML,
        '<img src="/2.jpg?v=1699999999" hidden><img src="/3?id=1699999" hidden>',
        "/2.jpg?v=1699999999 /3?id=1699999",
    ),
    (HTML, "<object><param name=Movie value=a.swf><param name=quality value=1.5></object>", "/d/a.swf"),
    (HTML, framed('<img src="a.png">' + framed("<style>@import '/b'</style>")) + "<img src=c>", "/d/a.png /b /d/c"),
    (HTML, "<script type=module>import a from './a.js'; export * from \"/b.js\"</script>", "/d/a.js /b.js"),
    (
        HTML,
        (
            '<script type=importmap>{"imports": {"a": "\\/a.js", "b/": "/b/", "c": "c"},'
            ' "scopes": {"/s/": {"a": "./e.js"}}}'
            "</script>"
        ),
        "/a.js /d/e.js",
    ),
    ("image/svg+xml", '<svg><script href="/a.js"/><script xlink:href="/b.js"/></svg>', "/a.js /b.js"),
    (
        JS,
        'import{a as b}from"./a.js";import"../b.js";let r=/"/;export{c}from/**/\'/c.js?v=1\'',
        "/d/a.js /b.js /c.js?v=1",
    ),
    (JS, 'import d from "./d.json" with {type: "json"}; import "react"', "/d/d.json"),
    ("application/json", '{"icons": [{"src": "a.png"}, 1], "shortcuts": [{"icons": [{"src": "/b"}]}]}', "/d/a.png /b"),
    (
        HLS,
        '#EXTM3U\r\n#EXT-X-MEDIA:TYPE=AUDIO,URI="/a.m3u8"\r\n#EXT-X-STREAM-INF:BANDWIDTH=1\r\nb.m3u8\r\n',
        "/a.m3u8 /d/b.m3u8",
    ),
    (
        HTML,
        (
            '#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI="/k"\n#EXT-X-KEY:URI="skd://x"\n#EXT-X-MAP:URI="i.mp4"\n'
            "#EXTINF:4,\n/0.ts?a=1&b=2\n# note\n#EXT-X-ENDLIST"
        ),
        "/k /d/i.mp4 /0.ts?a=1&b=2",
    ),
    (HTML, "<img data-url=a.jpg><amp-img src=/b></amp-img><input type=Image src=/c>", "/d/a.jpg /b /c"),
    (HTML, '<DIV DATA-BG="/a"></DIV>', "/a"),
    ("image/svg+xml", '<svg><script ns1:href="/a.js"/><image l:href="/b"/></svg>', "/a.js /b"),
    (JS, 'import x from // why\n "/a.js";\nif(f(a))/\'/.test(b);x=(1)/2;export*from"/b.js"', "/a.js /b.js"),
    (HLS, '#EXTM3U\n#EXT-X-DEFINE:VALUE="/w",NAME="d"\n#EXTINF:4,\n{$d}/0.ts\n#EXT-X-ENDLIST', "/w/0.ts"),
]
MENTIONED = [
    ("text/xml", "<rss><image><url> /a?b&amp;c </url></image><item><url>/no</url></item></rss>", "/a?b&c"),
    (
        "application/atom+xml",
        (
            '<feed xml:base="../w/"><entry xml:base="e/"><link href="no"/><link rel="enclosure" href="a"/></entry>'
            '<entry><content type="video/mp4" src="b"/></entry></feed>'
        ),
        "/w/e/a /w/b",
    ),
    (HTML, '<meta property="og:image" content="/a"><meta name="twitter:image" content="b.png">', "/a /d/b.png"),
    (HTML, '<meta property="og:video" content="/a.mp4"><a data-zoom-image="/b.jpg">', "/a.mp4 /b.jpg"),
    (JS, 'x(() => import(`./a.js`)); y = `${new URL("b.png", import.meta.url)}`', "/d/a.js /d/b.png"),
    (
        "text/xml",
        (
            '<?xml version="1.0"?><rss><itunes:image href="/a"/><item><enclosure length="1" url="/b?x=1&amp;y=2"/>'
            "<media:content url='/c'/><media:content url='/no' type='text/html'/>"
            "<![CDATA[<enclosure url='/no'/>]]></rss>"
        ),
        "/a /b?x=1&y=2 /c",
    ),
    ("application/atom+xml", '<feed><entry><link href="/no"/><link rel="enclosure" href="/a"/></entry></feed>', "/a"),
    (
        "application/feed+json",
        json.dumps({"version": "https://jsonfeed.org/version/1", "items": [{"attachments": [{"url": "/a"}]}]}),
        "/a",
    ),
]
CASES = [(*each, Use.EMBED) for each in EMBEDDED] + [(*each, Use.MENTION) for each in MENTIONED]


@pytest.mark.parametrize(("mime", "text", "paths", "use"), CASES, ids=range(len(CASES)))
def test_what_is_found_is_rewritten(mime, text, paths, use):
    assert found(mime, text) == dict.fromkeys(paths.split(), use)
    syntax = naming_syntax(mime.lower(), text.encode(), SITE + "/d/x")
    page = Rewriter(SITE + "/d/x", text_of(syntax, text.encode(), None), lambda url, use: url.replace(SITE, "/new"))
    assert list(found(mime, page.rewritten(syntax).decode())) == [f"/new{path}" for path in paths.split()]


@pytest.mark.parametrize(
    ("mime", "text"),
    [
        (HTML, '<img data-src=true data-lazy=1 data-original="A day out" data-caption=a/b data-image-id=/1.png>'),
        (HTML, '<p data-bg="#fff" data-background="rgba(0,0,0,.5)" data-src=/act data-image=a.png data-original=/x>'),
        (HTML, '<img src="{{ a.url }}" data-src="/a_{width}x.jpg" srcset="${b} 2x"><a href="<%= c %>">'),
        (HTML, '<p data-background=\'{"image": "/a.png"}\' style="background: url({{a}})">'),
        (HTML, '<meta property="og:image:width" content="9"><meta property="og:image" content="None">'),
        (HTML, '<meta property="og:video" content="/player"><script type=text/plain>import "/a.js"</script>'),
        (HTML, '<img data-src="n/a"><img src="[[image]]"><img src="%IMG%"><input src=/a><img data-url=/page>'),
        (HTML, """<a href="' + url + '"><a href="'+url+'"><a href="/p/' + id + '"><a href="%URL%"><a href="[[a]]">"""),
        (HLS, '#EXTM3U\n#EXT-X-DEFINE:IMPORT="d"\n#EXTINF:4,\n{$d}/0.ts\n#EXT-X-ENDLIST'),
        (JS, '// import "./a.js"\n/* import("./b.js") */ x = \'import "./c.js"\'; y = `from "./d.js"`'),
        (JS, 'a.import("./a.js"); Array.from("./b"); import("./c/" + d); import(`./${e}.js`); open("./f.js")'),
        (JS, 'new URL(".", import.meta.url); new URL("a.png", base); import "node:fs"'),
        ("application/json", '{"icons": ["a.png"], "src": "/b.png"}'),
        ("application/xml", '<list><enclosure url="/a"/></list>'),
        (HLS, "#EXTM3U\n#EXT-X-MEDIA-SEQUENCE:9\n#EXTINF:4,\n9.ts\n"),
        (MPD, '<MPD type="dynamic"><Period><AdaptationSet><Representation><BaseURL>a</BaseURL></Representation>'),
    ],
    ids=range(16),
)
def test_what_is_no_url(mime, text):
    assert found(mime, text) == {}


def test_addresses_that_only_resemble_placeholders():
    page = """<a href="%C3%A9"><a href="/?q='+a+'"><a href="/?box=[[1,2]]"><img data-src="img/7">"""
    assert len(found(HTML, page)) == 4


def test_a_feed_in_utf_16_and_a_playlist_of_no_type_are_read():
    feed = '<?xml version="1.0" encoding="utf-16"?><rss><enclosure url="/a"/></rss>'.encode("utf-16")
    assert links_of(SITE + "/", head_of("text/xml"), feed) == {SITE + "/a": Use.MENTION}
    page = Rewriter(SITE + "/", text_of("feed", feed, None), lambda url, use: "/new").rewritten("feed")
    assert links_of(SITE + "/", head_of("text/xml"), page) == {SITE + "/new": Use.MENTION}
    for mime in ("text/plain", "application/octet-stream"):
        assert [may_name_files(mime, SITE + path) for path in ("/v?q=1.5", "/v.php", "/0.ts")] == [True, True, False]


def test_a_link_header_gives_what_is_needed_and_no_twins():
    header = (
        'Link: </a,1.css>; title="x, <y>"; rel="stylesheet", <b.js>;rel=modulepreload, </?p=1>; rel=shortlink\r\n'
        'Link: </wp-json/>; rel="https://api.w.org/", <//b.test>; rel=preconnect, </de>; rel=alternate; hreflang=de\r\n'
    )
    assert found(HTML, "<base href=/e/>", header) == {"/a,1.css": Use.EMBED, "/d/b.js": Use.EMBED, "/de": Use.LINK}
    page = Rewriter(SITE + "/", text_of("html", b"<p>", None), lambda url, use: url)
    assert (
        page.rewritten("html", "", head_of(HTML, header))
        == b'<link rel="stylesheet" href="https://a.test/a,1.css"/><p>'
    )


def test_the_pages_of_an_api_are_not_turned():
    assert found("application/json", "[]", "Link: <?page=2>; rel=next\r\n") == {}


def test_a_link_outranks_a_mention_only_on_the_site():
    page = "".join(f'<a href="{url}"><meta name="og:image" content="{url}">' for url in ("/a.png", "//b.test/b.png"))
    assert found(HTML, page) == {"/a.png": Use.LINK, "https://b.test/b.png": Use.MENTION}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('src="/b.gif?1800000000" width=1 height=1', True),
        ('src="/tr?r=1800000000" style="display: none"', True),
        ('src="/pixel.png?t=1800000000" hidden', True),
        ('src="/slide.png?r=1800000000" hidden', False),
        ('src="/a?t=1800000000" width=0 height=0 alt="Slide 3"', False),
        ('src="/a?t=1800000000" width=0 height=0 style="width: 100%"', False),
        ('src="/a?t=1800000000" width=1 height=1 style="width: 1px; border-width: 5px"', True),
        ('src="/slide.png?v=1800000000" hidden', False),
        ('src="/slide.png?1800000000" style="display:none"', False),
        ('src="/a?r=1800000000" hidden alt="Side view"', False),
        ('src="/icon.svg?t=1800000000" width=1 height=1', False),
        ('src="/image?id=1800000000" srcset="/a 2x" width=0 height=0', False),
    ],
)
def test_beacons(source, expected):
    assert is_beacon("img", attributes(source)) is expected


def presentation(inside, before=""):
    return (
        f'<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" mediaPresentationDuration="PT0H0M9.5S">{before}<Period>'
        f"<AdaptationSet>{inside}</AdaptationSet></Period></MPD>"
    )


ONE = '<Representation id="v" bandwidth="7"/>'


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        (
            presentation(
                '<SegmentTemplate initialization="$RepresentationID$.mp4" media="$Bandwidth$-$Number%03d$"'
                ' duration="40"'
                f' timescale="10"/>{ONE}',
                "<BaseURL>/m/</BaseURL><BaseURL>/mirror/</BaseURL>",
            ),
            "/m/v.mp4 /m/7-001 /m/7-002 /m/7-003",
        ),
        (
            presentation(
                '<SegmentTemplate media="$Time$"/><Representation><SegmentTemplate><SegmentTimeline>'
                '<S t="1" d="2" r="1"/><S d="3" r="-1"/></SegmentTimeline></SegmentTemplate></Representation>'
            ),
            "/d/1 /d/3 /d/5 /d/8",
        ),
        (
            presentation(
                '<Representation><SegmentList><Initialization sourceURL="i"/><SegmentURL media="a"/></SegmentList>'
                "</Representation><Representation><BaseURL>b.mp4</BaseURL>"
                '<SegmentBase indexRange="0-9"/></Representation>'
            ),
            "/d/i /d/a /d/b.mp4",
        ),
    ],
    ids=["numbers", "timeline", "lists"],
)
def test_dash_segments(text, paths):
    assert list(found("binary/octet-stream", text, path="/d/x.mpd")) == paths.split()


def test_a_presentation_without_end_is_cut_short_and_one_without_sense_is_refused():
    text = presentation(f'<SegmentTemplate media="$Number$" duration="1" timescale="{10**15}"/>{ONE}')
    assert len(list(stream_files(SITE + "/", text, "dash", 5))) == 5
    assert list(stream_files(SITE + "/", text.replace("$Number$", "no:$Number$"), "dash", 5)) == []
    with pytest.raises(ValueError, match="how long"):
        list(stream_files(SITE + "/", text.replace("mediaPresentation", "other"), "dash", 5))


@pytest.mark.parametrize(
    ("mime", "start", "unit"),
    [
        (HTML, "<p data-bg=a><p ", "data-a-"),
        (HTML, "<img data-srcset='", " 1"),
        (JS, "import './a';", "import(/*"),
        ("text/xml", "<rss>", "<link '"),
        ("text/xml", "<feed>", "<a xml:base='b/'>"),
        (JS, "import './a';", "from//"),
        (HLS, "#EXTM3U\n#EXT-X-ENDLIST\n#EXT-X-KEY:", ',URI="'),
    ],
)
def test_unfinished_syntax_ends(mime, start, unit):
    assert len(found(mime, start + unit * 30_000)) <= 1
