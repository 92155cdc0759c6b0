"""Answers that are known for trouble only beside the capture that they would replace, and real changes like them."""

import json

from tests.support.pages import Publisher
from tests.support.server import Reply, links, redirect

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
PDF = b"%PDF-1.4\n" + b"1 0 obj << >> endobj\n" * 20
SCRIPT = "".join(f"function f{n}() {{ return {n} }}\n" for n in range(50))
STYLE = "".join(f".c{n} {{ top: {n}px }}\n" for n in range(50))
ROWS = json.dumps({"rows": list(range(99))})
TABLE = "year,total\n" + "".join(f"{1900 + n},{n}\n" for n in range(99))
XML = "<budget>" + "<line>Roads and bridges</line>" * 20 + "</budget>"
S3 = '<?xml version="1.0"?><Error><Code>InternalError</Code></Error>'
PAGE = None
"""Stands for a page in the site's template."""


def typed(body, mime):
    return Reply(body, headers={"Content-Type": mime})


def framed(main):
    head = '<title>Town</title><script src="/site.js"></script>'
    return f'<html><head>{head}</head><body><nav><a href="/">Home</a></nav><main>{main}</main></body></html>'


TROUBLE = {
    "/xml": (PAGE, typed(S3, "application/xml")),
    "/plain": (PAGE, typed("ei yhteyttä", "text/plain")),
    "/null": (PAGE, typed("null", "application/json")),
    "/list": (PAGE, '[{"virhe": 1}]'),
    "/script": (PAGE, '<html><head><script src="/_check?x=1"></script></head><body></body></html>'),
    "/wait": (PAGE, "<p>Hetkinen</p><script>document.cookie = 'a=1'; location.reload()</script>"),
    "/refresh": (PAGE, "<meta http-equiv=refresh content=30>Hetkinen"),
    "/hollow": (PAGE, framed("<div></div>")),
    "/denied": (PAGE, "<title>Access Denied</title><p>You may not see this."),
    "/reference": (PAGE, "<title>Estetty</title><p>Tunnus 18.2d351ab8.1557333295.a4e16ab"),
    "/warning": (PAGE, "<b>Warning</b>:  f(): no file in <b>/db.php</b> on line <b>3</b><br />"),
    "/unexpected": (PAGE, framed("The website encountered an unexpected error.")),
    "/half": (PAGE, framed("<p>The first words").partition("</main>")[0]),
    "/to-a-notice": (PAGE, redirect("/pause", 307)),
    "/to-a-refusal": (PAGE, redirect("/closed", 302)),
    "/a.png": (PNG, typed(S3, "application/xml")),
    "/b.png": (PNG, "Kuvaa ei voi avata"),
    "/a.pdf": (PDF, typed("Lukittu", "application/octet-stream")),
    "/b.pdf": (PDF, typed(PNG, "image/png")),
    "/a.ts": (typed(b"G" + bytes(187), "video/mp2t"), typed("Gesperrt", "video/mp2t")),
    "/a.js": (SCRIPT, "Liikaa kutsuja"),
    "/b.js": (SCRIPT, 'throw Error("Sprockets::FileNotFound")'),
    "/a.css": (STYLE, "<br /><table><tr><th>( ! ) Fatal error: x in /a.php on line <i>3</i></th></tr></table>"),
    "/a.csv": (TABLE, typed(framed("Ruuhkaa. " * 2000), "text/html")),
    "/a.json": (ROWS, '{"success": false, "rows": []}'),
    "/b.json": (ROWS, '{"viesti": "huolto"}'),
    "/a.xml": (XML, S3),
}
REAL = {
    "/cut": (PAGE, "<p>The pool is closed for maintenance."),
    "/retitled": (PAGE, "<title>Withdrawn</title><p>This notice has been withdrawn."),
    "/corrected": (PAGE, framed("This article contained an error and was withdrawn.")),
    "/poster": (PAGE, framed('<img src="/a.png">')),
    "/video": (PAGE, framed('<iframe src="/pause"></iframe>')),
    "/backdrop": (PAGE, framed('<div style="background: url(/a.png)"></div>')),
    "/redesigned": (PAGE, '<title>Pool</title><script>go()</script><a href="/cut">Hours</a><a href="/video">Tour</a>'),
    "/minified": (PAGE, "<html lang=en><title>Town</title><main><p>The fair is off.</main>"),
    "/numbers": (PAGE, "<title>Fair</title><p>01.05.2027-03.05.2027, ring 0049-30-1234-5678."),
    "/d.js": (SCRIPT, 'addEventListener("error", (e) => console.error(e))'),
    "/d.css": (STYLE, ".error { color: red }"),
    "/d.json": (ROWS, '{"data": {"items": [1, 2]}}'),
    "/d.xml": (XML, "<plan><item>Roads</item><item>Parks</item></plan>"),
    "/for-good": (PAGE, redirect("/pause")),
    "/for-now": (PAGE, redirect("/", 302)),
    "/alias": (PAGE, '<meta http-equiv="refresh" content="0; url=/"><script>location = "/"</script>'),
    "/printed": (PAGE, typed(PDF, "application/pdf")),
    "/c.png": (PNG, typed(b"RIFF\x10\0\0\0WEBPVP8 ", "image/webp")),
    "/d.png": (PNG, typed("<svg xmlns='http://www.w3.org/2000/svg'/>", "image/svg+xml")),
    "/e.png": (typed(PNG, "application/octet-stream"), PNG + b"more"),
    "/c.ts": (typed(b"G" + bytes(187), "video/mp2t"), typed(b"G@".ljust(188) * 2, "video/mp2t")),
    "/c.js": (SCRIPT, "// No longer needed"),
    "/c.css": (typed(STYLE, "text/plain"), STYLE + "p { top: 0 }"),
    "/c.csv": (TABLE, "year,total\n"),
    "/c.json": (ROWS, '{"rows": []}'),
    "/c.xml": (XML, "<budget/>"),
}


def test_trouble_is_a_gap_whatever_it_says_and_a_real_change_is_stored_at_once(driver, site, new_site):
    prose, cases = Publisher(new_site(), []).prose, TROUBLE | REAL
    site.update({path: good or framed(prose()) for path, (good, _) in cases.items()})
    site.update({"/": links(*cases, "/pause"), "/site.js": "run()", "/closed": Reply(status=403)})
    site["/pause"] = "<title>Wartungsarbeiten</title><p>Wir sind bald wieder da."
    assert driver.crawl().status == 0
    site.update({path: answer for path, (_, answer) in cases.items()})
    report = driver.crawl()
    assert driver.kinds() == dict.fromkeys(REAL, "modified")
    assert set(map(driver.short, report.failures)) == set(TROUBLE)


def test_a_list_in_json_for_every_url_is_never_believed(driver, site):
    Publisher(site, [("docs", 4)]).publish()
    driver.crawl()
    site.intercept = lambda hit: typed('[{"virhe": "huolto"}]', "application/json")
    for _ in range(3):
        assert (driver.crawl().status in (1, 3, 4), driver.kinds()) == (True, {})


def test_new_rules_hold_at_once_whatever_words_they_have(driver, site):
    site.update({"/": links("/a"), "/a": "A page", "/robots.txt": "User-agent: *\n" + "Disallow: /old\n" * 20})
    driver.crawl()
    site["/robots.txt"] = "# No bots, please\nUser-agent: *\nDisallow: /a\n"
    site.asked()
    driver.crawl()
    assert site.asked() == ["/"]
