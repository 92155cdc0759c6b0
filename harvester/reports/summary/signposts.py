"""What a theme puts beside an article, unmarked: recent posts, categories with their counts, previous and next."""

import re
from collections import Counter
from collections.abc import Iterable, Set

from harvester.reports.summary.listings import Revision
from harvester.reports.summary.outlines import Block, words_of
from harvester.urls import origin_of

_MANY = 5
_COUNTED = re.compile(r".*\(\s*\d+\s*\)")
_POINTING = re.compile(r"[←«\u2039].*|.*[→»\u203a]")


class Signposts:
    """`passing` has the URLs of the pages that came, went or moved, since only those move a signpost."""

    def __init__(self, revisions: Iterable[Revision], passing: Set[str]) -> None:
        self._passing = passing
        self._pages = [(page, _differing(page)) for page in revisions if passing and page.old and page.new]
        counts = Counter(text for page, blocks in self._pages for text in {b.text for b in blocks if _is_bare(b, page)})
        self._shared = {text for text, count in counts.items() if count >= _MANY}

    def of_each_page(self) -> dict[str, set[Block]]:
        """Those that changed."""
        return {page.url: found for page, blocks in self._pages if (found := self._among(blocks, page))}

    def _among(self, blocks: set[Block], page: Revision) -> set[Block]:
        # A page's link to itself is no link.
        shared = {each for each in blocks if each.text in self._shared and (_is_bare(each, page) or _is_plain(each))}
        found = shared | {each for each in blocks if _is_bare(each, page) and _POINTING.fullmatch(each.text)}
        if any(url in self._passing for each in found for url in each.links):
            return found
        return {each for each in shared if _COUNTED.fullmatch(each.text)}


def is_otherwise_unchanged(page: Revision, signposts: Set[Block]) -> bool:
    old, new = ([each for each in side.blocks if each not in signposts] for side in (page.old, page.new) if side)
    return old == new


def _differing(page: Revision) -> set[Block]:
    old, new = (Counter(side.blocks) for side in (page.old, page.new) if side)
    return {*(old - new), *(new - old)}


def _is_plain(block: Block) -> bool:
    return not (block.links or block.embeds)


def _is_bare(block: Block, page: Revision) -> bool:
    """One link within the site, and at most a count beside it."""
    if len(block.links) != 1 or block.embeds or origin_of(block.links[0]) != origin_of(page.url):
        return False
    beside = words_of(" ".join(piece.text for piece in block.pieces if not piece.link))
    return not beside or (len(beside) == 1 and beside[0].isdecimal() and bool(_COUNTED.fullmatch(block.text)))
