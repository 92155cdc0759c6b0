"""The demo's site, a bakery's, on each of four days."""

_STYLE = "body{{font:18px/1.5 Georgia,serif;max-width:36rem;margin:3rem auto;background:{}}}nav a{{margin-right:1em}}"
_LOAF = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="96" height="48"><path d="M0 48C0 0 96 0 96 48" fill="#c84"/></svg>'
)


def _page(title: str, body: str) -> str:
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
        '<link rel="stylesheet" href="/style.css"><body>'
        '<nav><a href="/">Home</a> <a href="/prices.html">Prices</a> <a href="/terms.html">Terms</a></nav>'
        f"<main><h1>{title}</h1>{body}</main></body></html>"
    )


def files(day: int, origin: str) -> dict[str, str]:
    """Day 2 raises a price and ends an offer. Day 3 adds a page and a new colour. Day 4 alters the terms."""
    news = {1: '<a href="/offer.html">This week\'s offer</a>', 2: ""}.get(day, '<a href="/jobs.html">We are hiring</a>')
    notice = "the day" if day < 4 else "the week"
    pages = {
        "/": _page("Corner Bakery", f'<img src="/loaf.svg" alt="A loaf"><p>Fresh every morning. {news}</p>'),
        "/prices.html": _page("Prices", f"<p>A rye loaf costs {'3.20' if day == 1 else '3.80'}.</p>"),
        "/terms.html": _page("Terms", f"<p>Orders can be cancelled until noon of {notice} before.</p>"),
    }
    if day == 1:
        pages["/offer.html"] = _page("Offer", "<p>A free bun with every loaf, for ever.</p>")
    if day >= 3:
        pages["/jobs.html"] = _page("Jobs", "<p>We are looking for a baker who likes early hours.</p>")
    entries = "".join(f"<url><loc>{origin}{path}</loc></url>" for path in pages)
    return pages | {
        "/style.css": _STYLE.format("#fdf6e3" if day < 3 else "#e8f4ea"),
        "/loaf.svg": _LOAF,
        "/sitemap.xml": f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>',
    }
