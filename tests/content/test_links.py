import pytest

from harvester.content.links import find_links
from harvester.content.page import Page
from harvester.content.references import Use
from harvester.content.text import decode_text

BASE = "https://a.test/dir/page.html?q"


def found(body, syntax="html", charset=None):
    links = find_links(BASE, decode_text(body.encode() if isinstance(body, str) else body, charset), syntax)
    return {url.removeprefix("https://a.test"): use for url, use in links.items()}


@pytest.mark.parametrize(
    ("page", "paths"),
    [
        ("<IMG SRC=a.png alt='>'>", ["/dir/a.png"]),
        ('<img srcset="a,1.png 1x,b.png, /c.png 200w">', ["/dir/a,1.png", "/dir/b.png", "/c.png"]),
        ('<picture><source srcset="a.webp"><img data-src="a.png"></picture>', ["/dir/a.webp", "/dir/a.png"]),
        ('<video poster="p.jpg"><source src="v.mp4"><track src="t.vtt">', ["/dir/p.jpg", "/dir/v.mp4", "/dir/t.vtt"]),
        ('<frame src="/f"><iframe src="/i"></iframe><object data="/o"><embed src="/e">', ["/f", "/i", "/o", "/e"]),
        ('<link rel="Stylesheet" href="/s.css"><script src="/j.js"></script>', ["/s.css", "/j.js"]),
        ('<div style="background: URL( &quot;/b.png&quot; )">', ["/b.png"]),
        ("<style>@import '/i.css'; p { background: url(/b\\(1\\).png) }</style>", ["/i.css", "/b(1).png"]),
        ('<noscript><img src="/n.png"></noscript>', ["/n.png"]),
        ('<svg><style/><script/><path fill="url(/p.svg#a)"/></svg><img src="/i.png">', ["/p.svg", "/i.png"]),
        ('<svg><title/><use href="/sprite.svg#x"/></svg>', ["/sprite.svg"]),
        ('<img src="x.png"><base href="/other/"><base href="/no/">', ["/other/x.png"]),
        ('<a href="/both"><img src="/both"><a href="/both">', ["/both"]),
        ("<div>" * 5000 + '<img src="/deep.png">', ["/deep.png"]),
    ],
)
def test_embedded_resources(page, paths):
    assert found(page) == dict.fromkeys(paths, Use.EMBED)


@pytest.mark.parametrize(
    ("page", "path"),
    [
        ('<a href=" ../a b#part ">', "/a%20b"),
        ('<a href="?x=1&copy=2&amp;y">', "/dir/page.html?x=1&copy=2&y"),
        ('<area href="/odd%2Fpath/%41">', "/odd%2Fpath/%41"),
        ('<a href="https://user:secret@a.test/x">', "/x"),
        ("<meta http-equiv=Refresh content=\"0; URL='/next'\">", "/next"),
        ('<link rel="alternate" href="/feed">', "/feed"),
        (b'<meta charset="latin1"><a href="/caf\xe9?caf\xe9">', "/caf%C3%A9?caf%E9"),
        ('<a href="/café">'.encode("utf-16"), "/caf%C3%A9"),
    ],
)
def test_links(page, path):
    assert found(page) == {path: Use.LINK}


@pytest.mark.parametrize(
    "page",
    [
        '<!-- <a href="/x"> -->',
        "<script>document.write('<a href=\"/x\">')</script>",
        '<meta http-equiv=refresh content="30;"><img src="/b.gif?1800000000" width=1 height=1>',
        '<textarea><a href="/x"></textarea>',
        "<p title=\"<a href='/x'>\">",
        '<a href="mailto:a@b"><a href="javascript:go()"><a href="#top"><img src="data:,x"><a href="http://[">',
        '<form action="/x"><link rel="preconnect" href="https://b.test/">',
    ],
)
def test_what_is_no_link(page):
    assert found(page) == {}


def test_a_command_in_a_fragment_counts():
    assert found('<a href="/wiki#?do=edit">') == {"/wiki": Use.ACTION}


def test_style_sheets():
    sheet = """@namespace url(http://www.w3.org/1999/xhtml); @import url("a.css") print; /* url(no.png) */
    p { content: "url(no.png)"; fill: url(#id); background: image-set("b.png" 1x type("image/png"), url(c.png) 2x) }"""
    assert list(found(sheet, "css")) == ["/dir/a.css", "/dir/b.png", "/dir/c.png"]


@pytest.mark.parametrize(
    "unit", ["<a ", "<p a='", "<!--", "<script>", '<p style="url(', "<", "<p ((", "<p a=(", "<style>/*"]
)
def test_unfinished_markup_ends(unit):
    assert len(found('<a href="/x">' + unit * 100_000)) in (1, 2)


def test_blocks_are_not_glued_together():
    assert Page("<center>one</center><dialog open>two</dialog><button>3</button>4").blocks == ["one", "two", "3", "4"]
