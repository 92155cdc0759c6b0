"""A page as a reader takes it in: its main text, apart from the menu, header and footer around it."""

import re
from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property, lru_cache

from lxml import etree

Element = etree._Element

BLOCK = re.compile(
    r"address|article|aside|blockquote|body|br|caption|d[dlt]|details|div|fieldset|figcaption|figure|footer|form|h[1-6r]"
    r"|button|center|dialog|hgroup|menu|search|header|legend|li|main|nav|[ou]l|option|p|pre|section|summary|table|t[dhr]"
)
_is_block = lru_cache(maxsize=256)(BLOCK.fullmatch)
_UNSEEN = ("script", "style", "template", "noscript", "title")
_MAIN = [
    etree.XPath(path)
    for path in ("//main[not(@hidden)]", "//*[@role='main']", "//*[@id='content' or @id='main' or @id='main-content']")
]
_NAMED = etree.XPath(".//*[@role or @id or @class] | .//nav | .//header | .//footer | .//aside")
_FRAME_ROLES = ("navigation", "banner", "contentinfo", "complementary", "search")
_NAVIGATION = re.compile(r"(?:^|\s)(?:[a-z]+[-_])?(?:nav|navbar|navigation|breadcrumbs?)(?:\s|$)", re.IGNORECASE)
_FRAME = re.compile(
    r"(?:^|\s)(?:(?:site|page|main|top|global)[-_]?)?(?:menu|sidebar|footer|header|masthead)(?:\s|$)", re.IGNORECASE
)
_SELF_CONTAINED = ("article", "section", "table", "figure", "blockquote")
_TELLING = ("href", "src", "srcset", "data-src", "data-srcset", "data", "action", "poster", "alt", "title", "value")
_TARGETS = etree.XPath(" | ".join(f".//@{name}" for name in _TELLING))
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")


def parse(text: str) -> Element | None:
    """None if the parser gave up on any of it."""
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    # Browsers show what follows these, and libxml2 may not.
    source = re.sub(r"</(?:body|html)\s*>", "", text, flags=re.IGNORECASE).encode("utf-8", "backslashreplace")
    root = etree.fromstring(source if source.strip() else b"<body>", parser)
    gave_up = any(error.level_name == "FATAL" for error in parser.error_log)
    return None if gave_up else root if root is not None else etree.Element("html")


class Page:
    def __init__(self, text: str) -> None:
        self.source = text
        root = parse(text)
        self.is_whole = root is not None
        if root is None:
            root = etree.Element("html")
            root.text = re.sub(r"<[^<>]*>|[\0-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)
        self.root = root

    @cached_property
    def main(self) -> Element:
        """A copy of the main region, without any navigation in it."""
        region = next((found[0] for path in _MAIN if len(found := _elements(path, self.root)) == 1), None)
        # Not <body>: where that tag is left out, libxml2 keeps HTML5 elements in <head>.
        main = deepcopy(self.root if region is None else region)
        for element in main.xpath("head/link | head/script"):
            element.clear(keep_tail=True)
        main.tail = None
        size = _text_length(main)
        for element in _elements(_NAMED, main):
            # A wrapper with a misleading name would take the content with it.
            if _is_frame(element, within_main=region is not None) and not _holds_content(element, size):
                element.clear(keep_tail=True)
        return main

    @cached_property
    def blocks(self) -> list[str]:
        """The main text, a paragraph or the like at a time."""
        return list(blocks_of(self.main))

    @cached_property
    def all_blocks(self) -> list[str]:
        return list(blocks_of(self.root))

    @cached_property
    def words(self) -> list[str]:
        return WORD.findall(" ".join(self.blocks).casefold())

    @property
    def title(self) -> str:
        return " ".join((self.root.findtext(".//title") or "").split())

    @property
    def heading(self) -> str:
        return next((" ".join("".join(each.itertext()).split()) for each in self.main.iter("h1", "h2", "h3")), "")

    def content(self) -> tuple[list[str], ...]:
        """All that the main region says and points to. A script there may well be what draws it."""
        exact = ["".join(each.itertext()) for each in self.main.iter("pre", "script", "textarea", "noscript")]
        return self.blocks, [str(each) for each in _TARGETS(self.main)], exact

    def has(self, path: str) -> bool:
        return bool(self.root.xpath(path))


def _elements(path: etree.XPath, within: Element) -> list[Element]:
    found: list[Element] = path(within)
    return found


def _text_length(element: Element) -> int:
    return len(etree.tostring(element, method="text", encoding="unicode", with_tail=False).strip())


def _is_frame(element: Element, *, within_main: bool) -> bool:
    names = f"{element.get('id', '')} {element.get('class', '')}"
    if element.tag == "nav" or element.get("role") == "navigation" or _NAVIGATION.search(names):
        return True
    if within_main:
        return False
    is_named = (
        element.tag in ("header", "footer", "aside") or element.get("role") in _FRAME_ROLES or _FRAME.search(names)
    )
    return bool(is_named) and next(element.iterancestors(*_SELF_CONTAINED), None) is None


def _holds_content(element: Element, size: int) -> bool:
    if element.tag in ("nav", "footer"):
        return False
    if any(
        heading.find(".//a") is None and next(heading.iterancestors("a"), None) is None
        for heading in element.iter("h1")
    ):
        return True
    prose = _text_length(element) - sum(_text_length(link) for link in element.iter("a"))
    return element.find(".//article") is not None or (prose > size * 0.6 and element.tag != "header")


def blocks_of(root: Element) -> Iterator[str]:
    parts: list[str] = []
    walker = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        if _is_block(str(element.tag)):
            parts.append("\0")
        if event == "end":
            parts.append("" if element is root else element.tail or "")
        elif element.tag in _UNSEEN and element.get("shadowrootmode") is None:
            walker.skip_subtree()
        else:
            parts.append(element.text or "")
    return filter(None, (" ".join(block.split()) for block in "".join(parts).split("\0")))
