"""Selectors for what differs between two versions of a page, for somebody who writes no CSS."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from harvester.archive.reader import Reader
from harvester.content.page import Element, parse
from harvester.content.text import LARGEST_PARSED, decode_text
from harvester.errors import NotHeldError

_PLAIN_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_LANDMARKS = ("time", "aside", "footer", "header", "nav")
_MOST = 8
_LONGEST_TEXT = 160


@dataclass(frozen=True)
class Candidate:
    css: str
    before: str
    after: str


def candidates(reader: Reader, old: int, new: int) -> list[Candidate]:
    """The smallest parts come first. One that differs only by a smaller part within it is left out."""
    before, after = (_parts(reader, number) for number in (old, new))
    texts = {css: (_texts(before[css]), _texts(after[css])) for css in before.keys() & after.keys()}
    differing = sorted(
        (css for css, (a, b) in texts.items() if a != b), key=lambda css: (len("".join(texts[css][1])), css)
    )

    def innermost() -> Iterator[Candidate]:
        explained: set[Element] = set()
        for css in differing:
            if explained.isdisjoint(after[css]):
                explained.update(each for element in after[css] for each in (element, *element.iterancestors()))
                pairs = [pair for pair in zip(*texts[css], strict=False) if pair[0] != pair[1]]
                yield Candidate(
                    css, *(text[:_LONGEST_TEXT] for text in (pairs[0] if pairs else map(" ".join, texts[css])))
                )

    return list(islice(innermost(), _MOST))


def _parts(reader: Reader, number: int) -> dict[str, list[Element]]:
    if not (row := abs(number) < 2**63 and reader.index.entry(number)):
        raise NotHeldError("the archive has no such version, or withholds it")
    found: dict[str, list[Element]] = defaultdict(list)
    if row.entry.mime == "text/html" and row.entry.size <= LARGEST_PARSED:
        root = parse(decode_text(reader.bodies.read(row), reader.bodies.head(row).charset).text)
        # Where a page has no <body> tag, the parser leaves the elements of HTML5 in its head.
        for element in () if root is None else root.iterfind("*//*"):
            for css in _selectors(element):
                found[css].append(element)
    return found


def _selectors(element: Element) -> Iterator[str]:
    if not isinstance(tag := element.tag, str) or not _PLAIN_NAME.fullmatch(tag):
        return
    if _PLAIN_NAME.fullmatch(name := element.get("id", "")):
        yield f"#{name}"
    yield from (f"{tag}.{name}" for name in set(element.get("class", "").split()) if _PLAIN_NAME.fullmatch(name))
    if tag in _LANDMARKS:
        yield tag


def _texts(elements: list[Element]) -> list[str]:
    return [" ".join("".join(map(str, element.itertext())).split()) for element in elements]
