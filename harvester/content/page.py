"""A page as a reader takes it in: its main text, apart from the menu, header and footer around it."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cached_property, lru_cache
from typing import NamedTuple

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
_FRAME_ROLES = ("navigation", "banner", "contentinfo", "complementary", "search")
_NAVIGATION = re.compile(r"(?:^|\s)(?:[a-z]+[-_])?(?:nav|navbar|navigation|breadcrumbs?)(?:\s|$)", re.IGNORECASE)
_FRAME = re.compile(
    r"(?:^|\s)(?:(?:site|page|main|top|global)[-_]?)?(?:menu|sidebar|footer|header|masthead)(?:\s|$)", re.IGNORECASE
)
_SELF_CONTAINED = ("article", "section", "table", "figure", "blockquote")
_TELLING = ("href", "src", "srcset", "data-src", "data-srcset", "data", "action", "poster", "alt", "title", "value")
_EXACT = ("pre", "script", "textarea", "noscript")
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
        main, frames = self._main_with_frames()
        for element in frames:
            element.clear(keep_tail=True)
        return main

    @cached_property
    def around(self) -> list[str]:
        """The text that is not in the main text."""
        within = [block for frame in self._main_with_frames()[1] for block in blocks_of(frame)]
        if (region := _region(root := deepcopy(self.root))) is None:
            return within
        region.clear(keep_tail=True)
        return [*blocks_of(root), *within]

    def _main_with_frames(self) -> tuple[Element, list[Element]]:
        region = _region(self.root)
        # Not <body>: where that tag is left out, libxml2 keeps HTML5 elements in <head>.
        main = deepcopy(self.root if region is None else region)
        for head in main.iterchildren("head"):
            for element in list(head.iterchildren("link", "script")):
                element.clear(keep_tail=True)
        main.tail = None
        size, holdings = len(_text(main).strip()), dict[Element, _Holding]()

        def is_around(element: Element) -> bool:
            is_frame = element is not main and _is_frame(element, within_main=region is not None)
            # A wrapper with a misleading name would take the content with it.
            return is_frame and not _holds_content(element, size, holdings)

        return main, list(_outermost(main, is_around))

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
        exact = [_text(each) for each in _outermost(self.main, lambda each: each.tag in _EXACT)]
        # Not an XPath union, which takes libxml2 quadratic time.
        targets = [value for each in self.main.iter() for name, value in each.items() if name in _TELLING]
        return self.blocks, targets, exact

    def has(self, path: str) -> bool:
        return bool(self.root.xpath(path))


def _region(root: Element) -> Element | None:
    return next((found[0] for path in _MAIN if len(found := _elements(path, root)) == 1), None)


def _elements(path: etree.XPath, within: Element) -> list[Element]:
    found: list[Element] = path(within)
    return found


def _text(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def _outermost(root: Element, is_wanted: Callable[[Element], bool]) -> Iterator[Element]:
    walker = etree.iterwalk(root, events=("start",))
    for _, element in walker:
        if is_wanted(element):
            walker.skip_subtree()
            yield element


def _is_frame(element: Element, *, within_main: bool) -> bool:
    if not element.attrib and element.tag not in ("nav", "header", "footer", "aside"):
        return False
    names = f"{element.get('id', '')} {element.get('class', '')}"
    if element.tag == "nav" or element.get("role") == "navigation" or _NAVIGATION.search(names):
        return True
    if within_main:
        return False
    is_named = (
        element.tag in ("header", "footer", "aside") or element.get("role") in _FRAME_ROLES or _FRAME.search(names)
    )
    return bool(is_named) and next(element.iterancestors(*_SELF_CONTAINED), None) is None


class _Span(NamedTuple):
    """The length of a text, and of the white space at its two ends."""

    length: int = 0
    lead: int = 0
    tail: int = 0

    @classmethod
    def of(cls, text: str) -> "_Span":
        return cls(len(text), len(text) - len(text.lstrip()), len(text) - len(text.rstrip()))

    def then(self, other: "_Span") -> "_Span":
        lead = self.lead + other.lead * (self.lead == self.length)
        return _Span(self.length + other.length, lead, other.tail + self.tail * (other.tail == other.length))

    @property
    def stripped(self) -> int:
        return max(0, self.length - self.lead - self.tail)


class _Holding(NamedTuple):
    """What an element has in it."""

    text: _Span
    linked: int
    """The length of its links' text."""
    has_link: bool
    has_article: bool
    has_heading: bool
    """An h1 that is not a link, as a site's name is."""


def _holds_content(element: Element, size: int, holdings: dict[Element, _Holding]) -> bool:
    if element.tag in ("nav", "footer"):
        return False
    if element not in holdings:
        # Each element is summed up once, from its children, however many frames lie within each other.
        for _, each in etree.iterwalk(element, events=("end",)):
            holdings[each] = _holding(each, holdings)
    held = holdings[element]
    is_prose = held.text.stripped - held.linked > size * 0.6 and element.tag != "header"
    return held.has_heading or held.has_article or is_prose


def _holding(element: Element, holdings: dict[Element, _Holding]) -> _Holding:
    text, linked, has_link, has_article, has_heading = _Span.of(element.text or ""), 0, False, False, False
    for child in element:
        held = holdings[child]
        text = text.then(held.text).then(_Span.of(child.tail or ""))
        linked += held.linked
        has_link |= held.has_link or child.tag == "a"
        has_article |= held.has_article or child.tag == "article"
        has_heading |= held.has_heading
    has_heading |= element.tag == "h1" and not has_link and next(element.iterancestors("a"), None) is None
    return _Holding(text, linked + text.stripped * (element.tag == "a"), has_link, has_article, has_heading)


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
