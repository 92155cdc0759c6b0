from contextlib import closing
from types import SimpleNamespace

import pytest

from harvester.web.addresses import digits
from tests.support.browser import new_tab
from tests.support.driver import Driver
from tests.support.server import Reply, Site, redirect
from tests.support.serving import serving

ESSAY = " ".join(f"word{number}" for number in range(150))
FILM = bytes(range(256)) * 20_000


def page(title, body):
    return (
        f'<!doctype html><html lang="en"><title>{title}</title><link rel="stylesheet" href="/style.css">'
        f'<nav><a href="/">Home</a> <a href="/terms">Terms</a></nav><main><h1>{title}</h1>{body}</main>'
    )


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    """Three runs: terms that change twice, an offer that ends, an essay that moves, and a page that fails once."""
    with closing(Site()) as site, pytest.MonkeyPatch.context() as patch:
        patch.setattr("spiders.inspect.second_look.PAUSE_SECONDS", 0)
        driver, runs, truths = Driver(tmp_path_factory.mktemp("story") / "archive", site), [], []
        for day, promise in enumerate(
            ("We never sell your data.", "We may sell your data.", "We sell <b>all</b> data.")
        ):
            paths = [
                "/offer",
                "/essay" if day < 2 else "/library/essay",
                "/shaky",
                "/old",
                "/film.webm",
                "/caf%C3%A9?a=1",
            ]
            site["/"] = page("Home", "".join(f'<a href="{path}">{path}</a> ' for path in paths))
            site["/terms"] = page("Terms", f"<p>{promise}</p>")
            site["/style.css"] = f"h1 {{ color: rgb({day}, 0, 0) }}"
            site["/caf%C3%A9?a=1"] = page("&lt;script&gt;alert(1)&lt;/script&gt;", "<p>&lt;img src=x&gt;</p>")
            site["/film.webm"], site["/old"] = FILM, redirect("/terms#top")
            site["/shaky"] = Reply("Oops", 500) if day == 1 else page("Shaky", "<p>Here.</p>")
            site["/offer"] = page("Offer", "<p>A free bun, for ever.</p>") if day == 0 else Reply("Gone", 404)
            site.pop("/essay", None)
            site[paths[1]] = page("Essay", f"<p>{ESSAY}</p>")
            runs.append(driver.crawl().run)
            truths.append(site.truth())
        stamps = [digits(run.finished) for run in runs]
        with serving("-a", driver.path) as server:
            site.hits.clear()
            yield SimpleNamespace(
                site=site,
                driver=driver,
                runs=runs,
                truths=truths,
                stamps=stamps,
                server=server,
                origin=site.origin,
                get=server.get,
            )
            assert site.hits == []


@pytest.fixture
def tab():
    with new_tab() as page:
        yield page
