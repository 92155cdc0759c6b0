"""The sites of the fidelity benchmark, and what a visitor does on each."""

from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import FrameLocator, Page

from tests.support import generators
from tests.support.driver import CHECKOUT
from tests.support.server import Site

SOURCES = Path(__file__).with_name("generators")
FRAMEWORKS = CHECKOUT / ".tools/frameworks"


@dataclass(frozen=True)
class Open:
    path: str
    shows: str

    def __str__(self) -> str:
        return f"open {self.path}"


@dataclass(frozen=True)
class Click:
    selector: str
    shows: str

    def __str__(self) -> str:
        return f"click {self.selector}"

    def do(self, page: Page | FrameLocator) -> None:
        page.locator(self.selector).filter(visible=True).first.click()


@dataclass(frozen=True)
class Type:
    selector: str
    keys: str
    shows: str

    def __str__(self) -> str:
        return f"type {self.keys!r}"

    def do(self, page: Page | FrameLocator) -> None:
        page.locator(self.selector).filter(visible=True).first.press_sequentially(self.keys, delay=50)


Step = Open | Click | Type


@dataclass(frozen=True)
class Journey:
    title: str
    steps: tuple[Step, ...]
    taken: str  # A pattern for the one resource that is taken away, for `qa` to find.
    command: str = ""  # The sites of the tests have theirs.


def _link(text: str, shows: str) -> Click:
    return Click(f"a:text-is('{text}'), a:has(:text-is('{text}'))", shows)


def _manual(guide: str, reference: str) -> tuple[Step, ...]:
    opened = Open(guide, "Feed the"), Open(reference, "wettest"), Open("/", "last crumb")
    return *opened, _link("Guide", "Feed the"), _link("Reference", "wettest")


def _shop(other: str, text: str, shows: str, prices: str) -> tuple[Step, ...]:
    opened = Open(other, shows), Open(prices, "Rye loaf"), Open("/", "Fresh bread")
    return *opened, _link(text, shows), _link("Prices", "Rye loaf"), _link("Home", "Fresh bread")


_SHOP = _shop("/guide/", "Guide", "Feed the", "/prices/")
JOURNEYS = {
    "sphinx": Journey(
        "Sphinx",
        (
            *_manual("/guide.html", "/reference.html"),
            Type("input[name=q]", "sourdough\n", "every morning"),
            Click("ul.search a", "Fold the dough"),
        ),
        "/searchindex.js",
    ),
    "mkdocs": Journey(
        "MkDocs Material",
        (
            *_manual("/guide/", "/reference/"),
            Type("input[name=query]", "sourdough", "1 matching document"),
            Click(".md-search-result__link", "Fold the dough"),
        ),
        "/search/search_index.json",
    ),
    "app": Journey(
        "Vite, React and React Router", _shop("/about", "About", "the mill", "/prices"), "/assets/About-*.js"
    ),
    "vitepress": Journey(
        "VitePress",
        (
            *_manual("/guide.html", "/reference.html"),
            Click("#local-search button", "to navigate"),
            Type("#localsearch-input", "sourdough", "Starter"),
            Click("a.result", "Feed the"),
        ),
        "/assets/inter-roman-latin.*.woff2",
        "vitepress build",
    ),
    "docusaurus": Journey(
        "Docusaurus", _manual("/guide/", "/reference/"), "/loaf.svg", "docusaurus build --out-dir dist"
    ),
    "sveltekit": Journey("SvelteKit", _SHOP, "/data/prices.json", "vite build"),
    "astro": Journey("Astro", _SHOP, "/_astro/*.css", "astro build"),
    "next": Journey("Next.js", _SHOP, "/data/prices.json", "next build"),
}


def publish(site: Site, name: str) -> None:
    if command := JOURNEYS[name].command:
        generators.host(site, generators.build(SOURCES / name, f"node_modules/.bin/{command}", FRAMEWORKS))
    else:
        generators.publish(site, name)
