"""The archive's own words, as the screens offer and explain them."""

from harvester.archive.categories import Category
from harvester.archive.views import KINDS
from harvester.reports.wording import category_name

CHOICES: dict[str, dict[str, str]] = {
    "kind": {kind: kind for kind in KINDS},
    "extent": {"content": "the main text or file", "layout": "only the layout", "noise": "only noise"},
    "category": {category: f"{category_name(category)}s" for category in Category},
}
"""Each filter's values, with their labels."""

MEANINGS = {
    "document": "A PDF, an office file or anything else to download.",
    "asset": "A picture, style sheet, script or font that a page uses.",
    "alternate": "Another form of a page, such as its feed or print view.",
    "tool page": "A login, a search, the history of a page, or a sorted or filtered list.",
    "crawler file": "A robots.txt or a sitemap, which tell programs what to fetch.",
    "listing": "A page that changed only because pages that it quotes did.",
    "layout": "What is around the main text of a page, such as menus, footer and styles.",
    "noise": "What differs by itself from visit to visit, such as a session code, and is ignored.",
    "confirmed": "The site was asked, and gave the same again or said that it was the same.",
    "assumed": "The site was not asked for it, as its sitemap or the like gave no sign of a change.",
    "gap": "The site gave no usable answer, so the archive does not know what stood there.",
}
