"""Assets that are only sampled, and assets whose addresses expire."""

import secrets
import time

import pytest

from spiders.plan.assets import is_fingerprinted
from tests.support.driver import QUICK_FLAGS
from tests.support.server import Reply, digest, links, redirect

ICONS = [f"/icons/{n}.png" for n in range(40)]


@pytest.fixture
def themed(site):
    site.update({icon: f"pixels of {icon}" for icon in ICONS})
    site["/site.css"] = "".join(f"i {{ background: url({icon}) }}" for icon in ICONS)
    site["/"] = f'<link rel="stylesheet" href="/site.css"><img src="{ICONS[0]}">'


def icons_asked(site):
    return {path for path in site.asked() if path.startswith("/icons/")}


def test_what_only_an_unchanged_style_sheet_names_is_sampled_in_turn(driver, site, themed):
    driver.crawl()
    site.asked()
    nights = [driver.crawl() and icons_asked(site) for _ in range(8)]
    assert all(len(night) == 6 and ICONS[0] in night for night in nights)
    assert set().union(*nights) == set(ICONS)
    assert sum(each.check == "assumed" for each in driver.captures().values()) == 34


def test_a_changed_style_sheet_has_all_that_it_names_checked(driver, site, themed):
    driver.crawl()
    site["/site.css"] += "p {}"
    site[ICONS[17]] = "new"
    driver.crawl()
    assert driver.state() == site.truth()


def test_a_change_in_the_sample_has_them_all_checked(driver, site, themed):
    driver.crawl()
    site.update(dict.fromkeys(ICONS[1:], "new"))
    driver.crawl()
    assert driver.state() == site.truth()


def test_an_icon_that_a_page_comes_to_embed_is_checked_every_run(driver, site, themed):
    driver.crawl()
    site["/"] += f'<img src="{ICONS[9]}">'
    assert all(driver.crawl() and ICONS[9] in icons_asked(site) for _ in range(3))


@pytest.mark.parametrize(("count", "asked"), [(10, 10), (30, 5)])
def test_immutable_assets_are_sampled_unless_they_are_few(driver, site, count, asked):
    site.update({icon: Reply(icon, headers={"Cache-Control": "max-age=9999, immutable"}) for icon in ICONS})
    site["/"] = "".join(f'<img src="{icon}">' for icon in ICONS[:count])
    driver.crawl()
    site.asked()
    driver.crawl()
    assert len(icons_asked(site)) == asked


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/app.3f9a1c7e.js", True),
        ("/assets/index-Bx7kQ2pa.css", True),
        ("/view.min.js?ver=c24330f635f5cb9d5e0e", True),
        ("/style.css?ver=6.1.17", False),
        ("/photo-20240301.jpg", False),
        ("/avatar/205e460b479e2e5b48aec07710c08d50.png", False),
        ("/staff-3f9a1c7e55d0.jpg", False),
        ("/jquery-accordion.js", False),
    ],
)
def test_fingerprints(path, expected):
    assert is_fingerprinted("https://example.org" + path) is expected


class Bucket:
    """Serves a file only under a signature that has been given out since the last night."""

    def __init__(self, site, form):
        self.form, self.valid, self.pixels = form, set(), "old pixels"
        site.etags = False
        site.intercept = lambda hit: hit.path.startswith("/bucket") and self.serve(hit.path)

    def address(self):
        self.valid.add(path := self.form.format(time=int(time.time()) + 600, token=secrets.token_hex(16)))
        return path

    def serve(self, path):
        return self.pixels if path in self.valid else Reply("Expired", 403)


KNOWN, UNKNOWN = "/bucket/map.png?Expires={time}&Signature={token}", "/bucket/map.png?ticket={token}"


@pytest.mark.parametrize(
    ("form", "carrier"),
    [(KNOWN, "page"), (KNOWN, "sheet"), (KNOWN, "redirect"), (UNKNOWN, "page")],
    ids=["page", "sheet", "redirect", "unknown signature"],
)
def test_new_pixels_behind_a_signed_address_are_a_change_and_a_new_signature_is_none(driver, site, form, carrier):
    bucket = Bucket(site, form)
    site["/s.css"] = lambda hit: f"p {{ background: url({bucket.address()}) }}"
    site["/file.png"] = lambda hit: redirect(bucket.address(), 302)
    tags = {"sheet": '<link rel="stylesheet" href="/s.css">', "redirect": '<img src="/file.png">'}
    site["/a"] = lambda hit: "<p>A map</p>" + (tags.get(carrier) or f'<img src="{bucket.address()}">')
    site["/"] = links("/a")

    def night():
        bucket.valid.clear()
        assert driver.crawl().status == 0
        return driver.kinds()

    def replayed():
        """What the held page, style sheet or redirect leads to."""
        holder = driver.captures()[{"page": "/a", "sheet": "/s.css", "redirect": "/file.png"}[carrier]]
        text = holder.location or driver.archive.cat(holder.url).decode()
        return [sha256 for path, sha256 in driver.state().items() if path.startswith("/bucket") and path in text]

    night()
    assert (night(), night(), replayed()) == ({}, {}, [digest("old pixels")])
    bucket.pixels = "new pixels"
    assert (sorted(night().values()), replayed()) == (["added", "modified"], [digest("new pixels")])
    assert (night(), night()) == ({}, {})


@pytest.mark.parametrize("form", [KNOWN, UNKNOWN], ids=["known", "unknown"])
def test_a_signed_document_is_followed_as_it_changes_goes_and_returns(driver, site, form):
    bucket = Bucket(site, form.replace("map.png", "plan.csv"))
    site["/"] = lambda hit: links(bucket.address())

    def night():
        bucket.valid.clear()
        result = driver.command("crawl", site.home, *QUICK_FLAGS)
        assert (result.status, "not checked" in result.out) == (0, False)
        return sorted(driver.kinds().values())

    night()
    bucket.pixels = "a new plan"
    assert (night(), night()) == (["added", "modified"], [])
    bucket.pixels = Reply("Gone", 404)
    assert (night(), night()) == (["deleted"], [])
    bucket.pixels = "a new plan"
    assert sorted(night() + night()) == ["added", "modified"]


def test_a_signed_document_is_no_news_when_only_its_page_is_edited(driver, site):
    bucket, text = Bucket(site, KNOWN.replace("map.png", "plan.csv")), ["First"]
    site["/"] = lambda hit: links(bucket.address(), text=text[0])
    driver.crawl()
    text[0] = "Second"
    driver.crawl()
    assert driver.archive.summary().headline == "1 page modified"
    bucket.pixels = "a new plan"
    driver.crawl()
    assert "1 document modified" in driver.archive.summary().headline
