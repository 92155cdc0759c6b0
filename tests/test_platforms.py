"""The real applications do as their scripted editor says. Harvester has no part in this."""

from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from tests.support.platforms import DokuWiki, MediaWiki, WordPress


def get(url, **headers):
    try:
        response = urlopen(Request(url, headers=headers))
    except HTTPError as error:
        response = error
    with response:
        return response.headers, response.read().decode("latin-1")


@pytest.mark.parametrize("platform", [WordPress, MediaWiki, DokuWiki])
def test_the_editors_work_shows_on_the_site(platform):
    with platform(3) as site:
        (edited, edited_url), (renamed, renamed_url), (deleted, deleted_url) = site.pages.items()
        opening = site.articles[deleted].text[:40]
        assert opening in get(deleted_url)[1]
        site.add("Fresh news", "Just in.")
        image = site.upload(edited)
        site.edit(edited, "Second thoughts.")
        site.rename(renamed, "Another name")
        site.delete(deleted)
        site.change_menu("Opening hours")
        site.night()

        assert "Just in." in get(site.pages["Fresh news"])[1]
        page = get(edited_url)[1]
        assert all(each in page for each in ("Second thoughts.", "Opening hours", image.removeprefix(site.origin)))
        assert site.pages["Another name"] != renamed_url
        assert site.articles["Another name"].text[:40] in get(site.pages["Another name"])[1]
        assert opening not in get(deleted_url)[1]

        site.requests()
        headers, body = get(image)
        get(image, **{"If-None-Match": headers["ETag"]})
        whole, unchanged = site.requests()
        assert (whole.path, whole.status, unchanged.status) == (image.removeprefix(site.origin), 200, 304)
        assert whole.bytes > len(body)
