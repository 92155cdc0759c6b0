"""The real ReplayWeb.page, embedded as its manual says, on an nginx that also serves the WACZ."""

import time
from contextlib import contextmanager
from urllib.parse import urlencode

from tests.support.generators import installed
from tests.support.serving import free_port, nginx

# The page must be as wide as on the live site, or it may be laid out for a smaller screen.
EMBED = """<!doctype html><script src="/ui.js"></script><body style="margin: 0; overflow: hidden">
<replay-web-page source="/site.wacz" deepLink {} style="display: block; height: 100vh"></replay-web-page>"""

CHECKING_HASHES = 'swName="sw.js?useHashCheck=1&serveIndex=1&" noWebWorker'
"""The viewer computes no hash unless its service worker is told to."""

IS_INSTALLED = "async () => (await navigator.serviceWorker.getRegistration('/replay/'))?.active?.state === 'activated'"


@contextmanager
def replaywebpage(wacz, folder, attributes=""):
    """Gives a function from an archived URL to its address. With no URL it lists the pages."""
    (folder / "replay").mkdir(parents=True)
    for name, target in (("ui.js", installed("ui.js")), ("replay/sw.js", installed("sw.js")), ("site.wacz", wacz)):
        (folder / name).symlink_to(target)
    (folder / "index.html").write_text(EMBED.format(attributes))
    port, types = free_port(), "text/html html; text/javascript js; application/wacz wacz;"
    with nginx(folder, f"types {{ {types} }} server {{ listen 127.0.0.1:{port}; root {folder}; }}", port) as server:
        yield lambda url="": f"{server.origin}/#{urlencode({'url': url})}"


def load_wacz(tab, address):
    """On a first visit the viewer races its own service worker, and on a busy machine it can lose for good."""
    tab.goto(address())
    end = time.monotonic() + 120
    while not tab.evaluate(IS_INSTALLED):
        assert time.monotonic() < end, "ReplayWeb.page did not install its service worker"
        tab.wait_for_timeout(100)
    tab.reload()
    interface(tab).locator("wr-page-entry").first.wait_for(timeout=120_000)


def interface(tab):
    return tab.frame_locator("replay-web-page iframe")


def archived_page(tab):
    return interface(tab).frame_locator("wr-coll-replay iframe")
