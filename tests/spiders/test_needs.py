"""Harvests of what pages need: what is taken, how often it is asked for, and what older archives catch up on."""

import secrets

from harvester.content.uses import Use
from tests.support.server import Reply, links

SEGMENTS = [f"/film/{n}.ts" for n in range(30)]
PLAYLIST = "#EXTM3U\n" + "".join(f"#EXTINF:4,\n{path}\n" for path in SEGMENTS)
FEED = '<rss><channel><item><link>{0}/</link><enclosure url="{0}/1.mp3"/></item></channel></rss>'
HOME = """<link rel=alternate type=application/rss+xml href=/feed><meta property=og:image content=/og.png>
<script type=importmap>{"imports": {"lib/": "/vendor/"}}</script><script type=module src=/main.js></script>
<video src=/film.m3u8></video><div data-bg=/bg.png></div>"""


def sitemap(site, image):
    return (
        f"<urlset><url><loc>{site.home}</loc><image:image><image:title>/no</image:title><image:loc>{image}</image:loc>"
        "</image:image><video:video><video:content_loc>/v.mp4</video:content_loc><video:player_loc>/no</video:player_loc>"
        '</video:video><xhtml:link rel="alternate" hreflang="de" href="/de"/></url></urlset>'
    )


def publish(site):
    files = [*SEGMENTS, "/og.png", "/bg.png", "/1.mp3", "/map.png", "/v.mp4", "/de", "/vendor/b.js", "/a.js"]
    site.update({path: f"// {path}" for path in files})
    site.update(
        {"/": HOME, "/main.js": 'import "./a.js"; import "lib/b.js"', "/sitemap.xml": sitemap(site, "/map.png")}
    )
    site["/film.m3u8"] = PLAYLIST + "#EXT-X-ENDLIST\n"
    site["/feed"] = Reply(FEED.format(site.origin), headers={"Content-Type": "application/rss+xml"})


def test_all_is_taken_and_idle_nights_only_sample_it(driver, site):
    publish(site)
    assert driver.crawl().status == 0
    assert (driver.state().items() >= site.truth().items(), "/no" in site.asked()) == (True, False)
    driver.crawl()
    nightly = {"/", "/feed", "/main.js", "/a.js", "/vendor/b.js", "/film.m3u8", "/bg.png", "/de"}
    assert (len(set(site.asked()) - nightly), driver.kinds()) == (5, {})
    site.update({"/": HOME + "Edited", "/og.png": "new", SEGMENTS[17]: "new"})
    site["/film.m3u8"] += "#\n"
    driver.crawl()
    assert driver.state().items() >= site.truth().items()


def test_an_older_archive_catches_up_without_a_change_to_what_it_holds(driver, site, monkeypatch):
    publish(site)
    with monkeypatch.context() as patch:
        older = {site.home: {site.origin + path: Use.EMBED for path in ("/main.js", "/film.m3u8")}}
        patch.setattr("spiders.plan.upkeep._EDITION", 1)
        patch.setattr("spiders.plan.links.reading.links_of", lambda url, head, body: older.get(url, {}))
        patch.setattr("spiders.plan.links.reading.stream_files", lambda *arguments: [])
        driver.crawl()
    before = driver.state()
    driver.crawl()
    assert "/a.js" not in before
    assert driver.kinds() == dict.fromkeys(site.truth().keys() - before.keys() | {"/1.mp3"}, "added")


def test_a_mentioned_file_that_a_page_comes_to_link_to_is_a_document(driver, site):
    site.update({"/": "<meta property=og:image content=/poster.png>", "/poster.png": "pixels"})
    driver.crawl()
    assert driver.captures()["/poster.png"].category == "asset"
    site["/"] = links("/poster.png", "/other")
    site["/other"] = "<meta property=og:image content=/poster.png>"
    driver.crawl()
    assert driver.captures()["/poster.png"].category == "document"


def test_a_sitemap_that_signs_its_images_anew_adds_none(driver, site):
    site["/"], site.intercept = "Home", lambda hit: hit.path.startswith("/map.png") and "pixels"
    site["/sitemap.xml"] = lambda hit: sitemap(site, f"/map.png?Expires=1900000000&Signature={secrets.token_hex(16)}")
    driver.crawl()
    driver.crawl()
    assert (driver.kinds(), sum(path.startswith("/map.png") for path in driver.state())) == ({}, 1)


def test_a_stream_that_is_live_or_too_long_is_reported_and_a_higher_limit_takes_the_rest(driver, site):
    publish(site)
    site.update({"/": "<video src=/film.m3u8></video><video src=/live.m3u8></video>", "/live.m3u8": "#EXTM3U\n/now.ts"})
    driver.crawl(limits={"stream_segments": 3})
    assert [path for path in sorted(site.asked()) if path.endswith(".ts")] == SEGMENTS[:3]
    told = "\n".join(map(str, driver.warnings))
    assert "cut off after 3 files (limits.stream_segments)" in told
    assert "live.m3u8 is stored without its segments: it is live" in told
    driver.crawl(limits={"stream_segments": 30})
    assert driver.state().keys() >= set(SEGMENTS)


def test_a_playlist_that_signs_its_segments_anew_is_no_change(driver, site):
    def playlist(hit):
        lines = "".join(f"{path}?Expires=1900000000&Signature={secrets.token_hex(16)}\n" for path in SEGMENTS)
        return Reply(f"#EXTM3U\n{lines}#EXT-X-ENDLIST", headers={"Content-Type": "binary/octet-stream"})

    site.update({"/": "<video src=/film.m3u8></video>", "/film.m3u8": playlist})
    site.intercept = lambda hit: ".ts" in hit.path and hit.path.partition("?")[0]
    driver.crawl()
    site.asked()
    assert (driver.crawl().status, driver.kinds(), sum(".ts" in path for path in site.asked())) == (0, {}, 5)


def test_what_a_script_imports_is_checked_every_run_once_a_page_needs_the_script(driver, site):
    parts = [f"/{n}.js" for n in range(12)]
    site.update(dict.fromkeys(parts, "//") | {"/app.js": "".join(f'import "{path}";' for path in parts)})
    site["/"] = "<script>import('/app.js')</script>"
    driver.crawl()
    site["/"] = "<script type=module src=/app.js></script>"
    driver.crawl()
    site.asked()
    driver.crawl()
    assert set(site.asked()) >= set(parts)
