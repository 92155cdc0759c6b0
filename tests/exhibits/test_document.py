import gzip
import json
import re
import subprocess
from urllib.parse import quote

import pytest

from harvester.exhibits.caveats import when
from tests.exhibits.conftest import NEW, OLD, picture, sheets, terms, unpacked
from tests.support.authority import Authority
from tests.support.driver import program
from tests.support.server import digest, redirect
from tests.support.serving import serving


def colours(files, sheet):
    line = ["pdftoppm", "-r", "20", "-f", str(sheet), "-l", str(sheet), "-"]
    pixels = subprocess.run(line, input=files["exhibit.pdf"], capture_output=True, check=True).stdout.split(b"\n", 3)[3]
    return {tuple(round(each / 128) for each in pixels[at : at + 3]) for at in range(0, len(pixels), 3)}


def test_a_change_is_shown_before_and_after_with_the_words_that_differ(story, change):
    cover, words, before, after, *rest = every = sheets(change.files)
    assert "So the page changed between" in cover
    assert "Terms <b>" in cover
    assert "Test Clock" in cover
    assert OLD in words
    assert NEW in words
    assert f"Files that changed {story.origin}/logo.svg: replaced between" in words
    assert f"Условия {OLD} The fee is 12 pounds." in before
    assert f"Условия {NEW} The fee is 12 pounds." in after
    red, blue = (2, 0, 0), (0, 0, 2)
    assert [colours(change.files, sheet) & {red, blue} for sheet in (3, 4)] == [{red}, {blue}]
    for number, sheet in enumerate(every, 1):
        assert f"Sheet {number} of {len(every)}" in sheet
        assert story.origin + "/terms" in sheet
        for time, promise in zip(change.said["captured"], (OLD, NEW), strict=True):
            assert f"{time[:10]} {time[11:19]} UTC · SHA-256 {digest(terms(promise))}" in sheet
    text, connection = " ".join(rest), story.driver.archive.connection(story.origin + "/terms")
    assert f"{story.origin}/hidden.svg: it is withheld by the restriction r000006" in text
    assert f"that the site itself lacked. {story.origin}/broken.png" in text
    assert f"Last confirmed {when(story.driver.archive.find(story.origin + '/terms').checked)}: the site" in text
    assert f"Encrypted: TLSv1.3, {connection.cipher}" in text
    assert connection.certificates[0].sha256 in text
    assert "User-Agent: Harvester/" in text
    assert "Draft declaration" in text
    assert change.files["captures/A.html"] == terms(OLD).encode()


def test_it_has_what_the_page_needs_and_names_no_other_page(story, change):
    replay = unpacked(change.files["replay.wacz"])
    lines = [json.loads(line.split(b" ", 2)[2]) for line in replay["indexes/index.cdx"].splitlines()]
    paths = sorted(line["url"].removeprefix(story.origin) for line in lines)
    assert paths == ["/fee.json", "/logo.svg", "/logo.svg", "/style.css", "/terms", "/terms"]
    warc = gzip.decompress(replay.pop("archive/data-00001.warc.gz"))
    everything = b"".join([warc, *replay.values(), *change.files.values(), " ".join(sheets(change.files)).encode()])
    assert not re.findall(rb"secret-|free bun|\d/offer", everything)
    assert picture("green").encode() not in everything


def test_the_screens_have_buttons_that_give_exhibits(story):
    with serving("-a", story.driver.path) as server:

        def button(screen):
            forms = re.findall(r'<form class="exhibit" action="(.*?)">(.*?)</form>', server.get(screen).text)
            fields = re.findall(r'name="(\w+)" value="(.*?)"', forms[0][1])
            return forms[0][0] + "?" + "&".join(f"{name}={quote(value)}" for name, value in fields)

        assert re.fullmatch(r"/exhibit\?url=.*/terms&at=\d+", button("/timeline?url=/terms"))
        assert re.fullmatch(r"/exhibit\?url=.*/terms&to=\d+&from=\d+", button("/diff?url=/terms"))
        assert server.get("/exhibit?url=/secret-plan").status == 404
        address = button("/search?q=free+BUN")
        assert server.get(address, headers={"Sec-Fetch-Site": "cross-site"}).status == 400
        files = unpacked(server.get(address).body)
    cover, present, gone, *_ = sheets(files)
    assert "The words “free bun” were on this page" in cover
    assert "The archive cannot say since when they had been there. They were no longer there on" in cover
    assert "the words are in picture 1" in cover
    assert "A free bun, for ever." in present
    assert "No such offer." in gone


def test_an_awkward_page_is_pictured_whole_and_its_doubts_are_told(driver, site, tmp_path):
    program("chromium")
    path = "/" + quote("цены") + "?q=" + "x" * 3000
    site["/"] = "<p>Home.</p>"
    site["/old"], site["/elsewhere"], site["/a.svg"] = redirect(path), "<p>Another page.</p>", picture("red")
    site[path] = (
        '<!doctype html><meta charset="utf-8"><body style="margin: 0"><div style="height: 100vh; overflow: auto">'
        + "".join(f"<p>Clause {n}.</p>" for n in range(70))
        + '<p hidden>Unseen.</p><img src="/a.svg"></div><a href="/elsewhere"></a>'
        '<div style="position: fixed; inset: 0; background: white">Accept cookies</div>'
        '<script>onload = () => location = "/elsewhere"</script>'
    )
    site.list(dict.fromkeys([path, "/old"], "2020-01-01T00:00:00Z"))
    driver.crawl()
    driver.crawl(lastmod="trust")
    done = driver.command("exhibit", site.origin + "/old", "-o", tmp_path / "out.zip", "--paper", "letter")
    assert done.status == 0
    assert "has no seal for 3 of 3 captures" in done.err
    every = sheets(unpacked(tmp_path / "out.zip"))
    [first], parts = (
        [each for each in every if re.match(f"Capture A .{{,12}}: {it}", each)] for it in ("as it", "picture")
    )
    assert "Accept cookies" in first
    assert re.findall(r"Clause (\d+)|Accept|Unseen", " ".join(parts)) == list(map(str, range(70)))
    text = " ".join(every)
    assert "Another page" not in text
    for said in (
        "the site redirected visitors",
        "The captures are not sealed.",
        "assumed it unchanged because the site's own list said so",
        f"sends its visitors on to {site.origin}/elsewhere",
    ):
        assert said in text
    assert site.origin + path in text.replace(" ", "")


def test_a_change_behind_a_redirect_is_dated_by_the_page_and_a_later_check_is_not_timestamped(driver, site, tmp_path):
    program("chromium")
    site["/"], site["/old"] = '<a href="/old">Terms</a>', redirect("/terms")
    for words in ("Fees: none", "Fees: some"):
        site["/terms"] = f"<p>{words}</p>"
        driver.crawl()
    with Authority(tmp_path / "tsa") as tsa:
        driver.archive.seal(tsa=tsa.url)
    driver.crawl(full=True)
    made = driver.archive.exhibit(site.origin + "/old", tmp_path / "out.zip", start="r1", end="r3")
    cover = sheets(unpacked(made.path))[0]
    assert f"After: on {when(made.captured[1])}, the site gave the page that is shown here (Capture B)." in cover
    assert "has no timestamp, and rests on the archive's own word" in cover
    assert "No change is on record, and no confirmation after" in " ".join(sheets(unpacked(made.path)))
    assert made.authorities == ["CN=Test Clock"]
    refused = driver.command("exhibit", site.origin + "/old", "--phrase", "Fees", "-o", tmp_path / "other.zip")
    assert "/terms, so try that address" in refused.err


def test_a_picture_that_changed_went_or_was_pruned_is_never_called_no_change(driver, site, tmp_path):
    program("chromium")
    site["/"] = '<p>Our shop.</p><img src="/a.svg"><img src="/b.svg">'
    site["/b.svg"] = picture("green")
    for colour in ("red", "blue"):
        site["/a.svg"] = picture(colour)
        driver.crawl(full=True)
    del site["/b.svg"]
    driver.crawl(full=True)
    made = driver.archive.exhibit(site.home, tmp_path / "out.zip", start="r2", end="r3")
    cover, words, *_ = sheets(unpacked(made.path))
    assert cover.count("with its files as of") == 2
    assert f"Files that changed {site.origin}/b.svg: removed between" in words
    assert "The first of them changed between" in cover
    driver.archive.prune(keep_last=2, confirm=lambda plan: True)
    refused = driver.command("exhibit", site.home, "--from", "r1", "--to", "r2", "-o", tmp_path / "other.zip")
    assert refused.status == 1
    assert re.search(r"its file \S+/a.svg cannot be shown at both times .* pruned by r000004", refused.err)


def test_a_change_that_was_undone_is_not_called_no_change(driver, site, tmp_path):
    program("chromium")
    for words, colour in (("Fees: none", "red"), ("Fees: some", "blue"), ("Fees: none", "red"), ("Fees: none", "tan")):
        site["/"], site["/a.svg"] = f'<p>{words}</p><a href="/shop">Shop</a>', picture(colour)
        site["/shop"] = '<p>Our shop.</p><img src="/a.svg">'
        driver.crawl(full=True)
    refused = driver.command("exhibit", site.origin + "/shop", "--from", "r1", "--to", "r3", "-o", tmp_path / "out.zip")
    assert (refused.status, "/a.svg changed in between" in refused.err) == (1, True)
    made = driver.archive.exhibit(site.origin + "/shop", tmp_path / "shop.zip", start="r1")
    assert "The page's pictures and other files had 2 further versions in between." in made.notes
    refused = driver.command("exhibit", site.home, "--from", "r1", "-o", tmp_path / "out.zip")
    assert (refused.status, "but had 1 version in between" in refused.err) == (1, True)


def test_the_cover_quotes_words_that_reversed_the_phrase(driver, site, tmp_path):
    program("chromium")
    for words in ("a refundable", "no refundable", "a non-refundable"):
        site["/"] = f"<p>We take {words} deposit.</p>"
        driver.crawl()
    made = driver.archive.exhibit(site.home, tmp_path / "out.zip", phrase="refundable deposit")
    cover, *others = sheets(unpacked(made.path))
    assert re.search(r"We take a refundable deposit.* included this: We take a non- ?refundable deposit", cover)
    assert "That may have changed their meaning." in cover
    assert "We take no refundable deposit." in " ".join(others)


def test_the_document_says_when_a_seal_does_not_fit(own_copy, story, tmp_path):
    [seal] = (own_copy.path / "seals").iterdir()
    seal.chmod(0o644)
    seal.write_bytes(seal.read_bytes().replace(b"statement", b"statemant"))
    made = own_copy.archive.exhibit(story.origin + "/offer", tmp_path / "out.zip", "r1")
    assert "A seal does not fit the archive's records." in sheets(unpacked(made.path))[0]


def test_a_deleted_pdf_is_reproduced_page_by_page(driver, site, change, tmp_path):
    pypdf = pytest.importorskip("pypdf", reason='needs the extra "pdf"')
    (tmp_path / "source.pdf").write_bytes(change.files["exhibit.pdf"])
    writer = pypdf.PdfWriter()
    writer.append(tmp_path / "source.pdf", pages=[1, 2])
    writer.write(tmp_path / "two.pdf")
    site["/"], site["/file.pdf"] = '<a href="/file.pdf">File</a>', (tmp_path / "two.pdf").read_bytes()
    driver.crawl()
    del site["/file.pdf"]
    site.fallback.body = ""
    driver.crawl()
    driver.archive.exhibit(site.origin + "/file.pdf", tmp_path / "out.zip", start="r1")
    every = sheets(unpacked(tmp_path / "out.zip"))
    assert "So the page was removed between" in every[0]
    one, two = (each for each in every if "of the file" in each[:50])
    assert "Words that went are" in one
    assert "Условия" in two
    assert digest((tmp_path / "two.pdf").read_bytes()) in two


@pytest.mark.parametrize(
    ("path", "flags", "status", "reason"),
    [
        ("/secret-plan", "", 1, "withheld by the restriction r000005"),
        ("/secret-plan", "--phrase plan", 1, "withheld by the restriction r000005"),
        ("/never", "", 1, "it had not been asked for"),
        ("/terms", "--at 2001-01-01", 1, "before the first capture"),
        ("/terms", "--phrase unicorn", 1, "was not found in any version"),
        ("/terms", "--phrase never --at r4", 1, "is not in the version"),
        ("/terms", "--to r2", 2, "give --from"),
        ("/terms", "--from r1 --at r2", 2, "give either"),
        ("/terms", "--paper a0", 2, "a4 or letter"),
        ("/terms", "--browser /no/such/program", 1, "there is no browser at"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(story, tmp_path, path, flags, status, reason):
    done = story.driver.command("exhibit", story.origin + path, *flags.split(), "-o", tmp_path / "out" / "x.zip")
    assert (done.status, reason in done.err) == (status, True), done.err
    assert not list(tmp_path.glob("out/*"))


def test_without_chromium_it_says_what_to_install(story, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (
        "apt install chromium" in story.driver.command("exhibit", story.origin + "/terms", "-o", tmp_path / "x.zip").err
    )


def test_no_other_version_stands_in_for_an_erased_one(story, own_copy, tmp_path):
    url = story.origin + "/terms"
    order, _ = own_copy.archive.erase(url, "an order", end="r2", confirm=lambda reach: True)
    for flags in ("--at r2", "--from r2", "--phrase never"):
        done = own_copy.command("exhibit", url, *flags.split(), "-o", tmp_path / "x.zip")
        assert (done.status, f"withheld by the erasure {order.id}" in done.err) == (1, True), done.err


def test_no_other_version_stands_in_for_a_pruned_one(story, own_copy, tmp_path):
    assert own_copy.command("prune", "--keep-last", "1", "--yes").status == 0
    for flags in ("--at r2", "--from r2", "--phrase never"):
        done = own_copy.command("exhibit", story.origin + "/terms", *flags.split(), "-o", tmp_path / "x.zip")
        assert (done.status, "pruned" in done.err) == (1, True), done.err
