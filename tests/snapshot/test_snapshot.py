import json
import re

import pytest

from harvester import UsageError
from harvester.content.text import decode_text
from harvester.snapshot.rewrite import rewrite
from tests.support.browser import rendered
from tests.support.server import Reply, digest, links, redirect

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="1"/>'


def rewritten(page, syntax="html"):
    text = decode_text(page.encode(), "utf-8")
    out = rewrite("https://a.test/d/", text, syntax, lambda url, use: url.replace("https://a.test", "L")).decode()
    return re.sub(r"<meta charset.*?/><meta.*?/>", "", out, count=1)


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<P>a<A class=x HREF=b#c>é<!-- <a href=x> -->", '<P>a<A class=x href="L/d/b#c">é<!-- <a href=x> -->'),
        ('<img srcset="a 1x, /b 2x">', '<img srcset="L/d/a 1x, L/b 2x">'),
        ('<base href="/e/"><a href="f"><a href="#g">', '<base ><a href="L/e/f"><a href="L/e/#g">'),
        ('<p style="background:url(a)">', "<p style=\"background:url('L/d/a')\">"),
        ("<style>@import 'a';</style>", '<style>@import "L/d/a";</style>'),
        ('<script src="a" integrity="x" crossorigin></script>', '<script src="L/d/a"  ></script>'),
        ('<a href="#top"><a href="mailto:a">', '<a href="#top"><a href="mailto:a">'),
    ],
)
def test_only_references_are_rewritten(page, expected):
    assert rewritten(page) == expected


def test_a_snapshot_holds_its_time_and_accounts_for_the_rest(driver, site, tmp_path):
    site.update({"/": links("/a", "/old", "/never", "https://elsewhere.test/"), "/a": "first", "/old": "doomed"})
    driver.crawl()
    del site["/old"]
    driver.crawl()
    site["/a"] = "later"
    driver.crawl()
    driver.archive.snapshot(out := tmp_path / "out", "r2")
    manifest = json.loads((out / "snapshot-manifest.json").read_text())
    files = {driver.short(each["url"]): each for each in manifest["files"]}
    assert (set(files), files["/a"]["sha256"]) == ({"/", "/a"}, digest("first"))
    assert all(digest((out / each["file"]).read_bytes()) == each["file_sha256"] for each in files.values())
    assert files["/a"]["captured"] < files["/a"]["checked"] <= manifest["at"]
    missing = {driver.short(each["url"]): each["reason"] for each in manifest["missing"]}
    assert "deleted" in missing.pop("/old")
    assert missing == {"/never": "HTTP 404 Not Found"}
    hrefs = re.findall(r'href="([^"#]+)', (out / "index.html").read_text())
    assert hrefs == ["a.html", "_harvester/missing.html", "_harvester/missing.html", "https://elsewhere.test/"]


def test_raw_leaves_bodies_alone(driver, site, tmp_path):
    site["/"] = links("/a")
    driver.crawl()
    driver.archive.snapshot(tmp_path / "out", raw=True)
    assert (tmp_path / "out/index.html").read_text() == site["/"]


def test_an_output_that_exists_is_left_alone(driver, site, tmp_path):
    site["/"] = "home"
    driver.crawl()
    (out := tmp_path / "out").mkdir()
    driver.archive.snapshot(out)
    before = sorted(out.rglob("*"))
    with pytest.raises(UsageError, match="already exists"):
        driver.archive.snapshot(out)
    assert sorted(out.rglob("*")) == before


def test_it_browses_offline_in_chromium(driver, site, tmp_path):
    report = """onload = () => document.title = [getComputedStyle(document.body).color, document.images[0].naturalWidth,
        document.querySelector('p').textContent].join('|'); new Image().src = '%s/live'"""
    page = '<!doctype html><link rel=stylesheet href="/style?v=1" crossorigin><img src="/moved"><p>caf\xe9</p>'
    site["/docs/"] = redirect("/docs/Start?x=1")
    site["/docs/Start?x=1"] = Reply(
        f"{page}<script>{report % site.origin}</script>".encode("latin-1"),
        headers={"Content-Type": "text/html; charset=latin1"},
    )
    site.update(
        {"/style?v=1": Reply("@import 'c.css';", headers={"Content-Type": "text/css"}), "/moved": redirect("/i.svg")}
    )
    site.update({"/c.css": "body{color:rgb(1,2,3)}", "/i.svg": SVG.format(7)})
    driver.crawl(site.origin + "/docs/")
    site.update({"/c.css": "body{color:red}", "/i.svg": SVG.format(9)})
    driver.crawl()
    driver.archive.snapshot(tmp_path / "out", "r1")
    site.hits.clear()
    assert "<title>rgb(1, 2, 3)|7|café</title>" in rendered(
        (tmp_path / "out/index.html").as_uri(), tmp_path / "profile"
    )
    assert site.hits == []


def test_modules_lazy_images_and_srcdoc_work_from_a_served_folder(driver, site, tmp_path):
    site["/"] = """<script type=importmap>{"imports": {"lib/": "/vendor/"}}</script><p id=out data-bg="/dot.svg"></p>
    <iframe srcdoc="<img src=/dot.svg>"></iframe><script type=module src="/js/main.js?v=1"></script>"""
    site["/js/main.js?v=1"] = f"""import a from "lib/deep/a.js"; import b from "{site.origin}/js/b?x";
    const lazy = new Image(); lazy.src = out.dataset.bg;
    onload = () => out.append([a, b, lazy.width, frames[0].document.images[0].width])"""
    site.update({"/vendor/deep/a.js": "export default 1", "/dot.svg": SVG.format(7)})
    site["/js/b?x"] = Reply("export default 2", headers={"Content-Type": "text/javascript"})
    driver.crawl()
    driver.archive.snapshot(out := tmp_path / "out")
    site.clear()
    site.update({f"/copy/{path.relative_to(out)}": path.read_bytes() for path in out.rglob("*") if path.is_file()})
    assert ">1,2,7,7<" in rendered(site.origin + "/copy/index.html", tmp_path / "profile")


def test_a_run_that_is_committed_meanwhile_does_not_show(driver, site, tmp_path):
    site.update({"/": links("/z"), "/z": "<p>old"})
    driver.crawl()
    site.update({"/": links("/z", "/y"), "/y": "<p>added", "/z": "<p>new"})
    driver.archive.snapshot(tmp_path / "out", raw=True, progress=lambda done, _: done == 1 and driver.crawl())
    assert driver.archive.cat(site.origin + "/z") == b"<p>new"
    assert ((tmp_path / "out/z.html").read_text(), (tmp_path / "out/y.html").exists()) == ("<p>old", False)
