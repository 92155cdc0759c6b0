"""The few pages that a snapshot adds of its own."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from html import escape
from itertools import chain

from harvester.times import shown

_STYLE = (
    "body{font:16px/1.5 system-ui,sans-serif;max-width:50rem;margin:2rem auto;padding:0 1rem;color-scheme:light dark}"
    "li{overflow-wrap:anywhere;margin:.4rem 0}li:target{outline:2px solid orange;padding:.5rem;scroll-margin:30vh}"
)


def _page(title: str, body: Iterable[str], head: str = "") -> Iterator[bytes]:
    start = (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"{head}<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>"
    )
    return map(str.encode, chain([start], body, ["</html>\n"]))


def note(words: str) -> bytes:
    """For the end of a site's page. It is ASCII, and so fits that page's encoding."""
    look = "position:fixed;inset:auto 0 0;z-index:2147483647;padding:.6em 1em;background:#fff3cd;color:#222"
    return (
        f'<details open lang="en" style="{look};font:16px/1.5 system-ui,sans-serif">'
        f"<summary>About this snapshot</summary>{escape(words)}</details>"
    ).encode("ascii", "xmlcharrefreplace")


def redirect(href: str, url: str, *, automatic: bool = True) -> Iterator[bytes]:
    refresh = f'<meta http-equiv="refresh" content="0; url={escape(href)}">' if automatic else ""
    return _page("Redirect", [f'<p>This address led to <a href="{escape(href)}">{escape(url)}</a>.</p>'], refresh)


def missing(at: datetime, items: Iterable[tuple[str, str, str]]) -> Iterator[bytes]:
    """Takes anchor, URL and reason."""
    rows = (f'<li id="{anchor}"><code>{escape(url)}</code>: {escape(reason)}\n' for anchor, url, reason in items)
    start = f"<p>The archive holds nothing for these as of {shown(at)}.</p><ul>"
    return _page("Not in this snapshot", chain([start], rows, ["</ul>"]))


def contents(at: datetime, items: Iterable[tuple[str, str]]) -> Iterator[bytes]:
    """Takes href and URL."""
    rows = (f'<li><a href="{escape(href)}">{escape(url)}</a>\n' for href, url in items)
    return _page(f"Snapshot as of {shown(at)}", chain(["<ul>"], rows, ["</ul>"]))
