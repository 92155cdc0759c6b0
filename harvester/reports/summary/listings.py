"""Whether a page changed only because it lists other pages that changed. In doubt, it is an article."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from harvester.reports.summary.outlines import Block, Outline, Piece, Rank, Words, words_of

_PAGE_NUMBER = re.compile(
    r"(?:/page[/_-]?\d+|/index[_-]?\d*|(?<!\d)[/_-]\d{1,3})(?:\.\w{3,4})?/?(?=\?|$)"
    r"|[?&](?:paged?|pg|start|offset|skip|(?:page)?(?:from|until))=[^&]*"
)
_CUT_SHORT = re.compile(r"\w*\W{0,2}(?:…|\.\.\.)")
_DATE = re.compile(r"\b(?:(?:19|20)\d\d \d\d? \d\d?|(?:\d\d? \w+|\w+ \d\d?(?:st|nd|rd|th)?) (?:19|20)\d\d)\b")
_TALLY = re.compile(r"(?:\d+|no) [^\W\d]+|[^\W\d]+ \(\d+\)", re.IGNORECASE)
_PAGER = re.compile(r"(?:page|seite|p[aá]gina) \d+ ?(?:\w{2,3}|/) ?\d+|[←→«»\u2039\u203a]", re.IGNORECASE)
_QUOTED_FROM = 3
_MANY_ENTRIES = 5
_MOST_OWN_WORDS = 12
_MOST_BLOCKS = 3000


@dataclass(frozen=True)
class Revision:
    """A page before and after a run. A side is None where it did not stand."""

    url: str
    old: Outline | None
    new: Outline | None

    def links(self, side: int) -> Mapping[str, Rank]:
        outline = (self.old, self.new)[side]
        return outline.ranks if outline else {}

    def rank_of(self, url: str) -> int:
        return max(self.links(side).get(url, -1) for side in (0, 1))

    def outranks(self, other: "Revision") -> bool:
        """An article names its category too, but less plainly, in fewer words and among fewer links."""
        ours, theirs = self.rank_of(other.url), other.rank_of(self.url)
        if ours != theirs:
            return ours > theirs
        most = [max(len(page.links(side)) for side in (0, 1)) for page in (self, other)]
        return most[0] > most[1] and self.words_for(other.url) > other.words_for(self.url)

    def words_for(self, url: str) -> int:
        return self._link_lengths.get(url, 0)

    @cached_property
    def _link_lengths(self) -> dict[str | None, int]:
        blocks = (block for outline in (self.old, self.new) if outline for block in outline.blocks)
        pieces = (piece for block in blocks for piece in block.pieces if piece.link)
        return dict(sorted(((piece.link, len(words_of(piece.text))) for piece in pieces), key=lambda each: each[1]))

    @cached_property
    def came_or_went(self) -> set[str]:
        """An entry may come while a list of recent posts beside it names the same page all along."""
        old, new = ({(url, rank is Rank.HEADING) for url, rank in self.links(side).items()} for side in (0, 1))
        return {url for url, _ in old ^ new}


def series_of(url: str) -> str:
    """What the pages of one list have in common."""
    return _PAGE_NUMBER.sub("", url).replace("?", "&").rstrip("/")


def listings(
    revisions: Mapping[str, Revision],
    changed: Set[str],
    signposts: Mapping[str, Set[Block]],
    read: Callable[[str, int], Outline | None],
) -> set[str]:
    """`changed` has the run's pages and documents. `read` gives any page before (0) or after (1)."""

    def is_cause(page: Revision, url: str) -> bool:
        other = revisions.get(url)
        return url in changed and url != page.url and (other is None or page.outranks(other))

    lists = [page for page in revisions.values() if _is_list(page.old) or _is_list(page.new)]
    causes = {page.url: {url for url in {*page.links(0), *page.links(1)} if is_cause(page, url)} for page in lists}
    moves: Counter[str] = Counter()
    for page in lists:
        beside = {url for block in signposts.get(page.url, ()) for url in block.links}
        entries = {url for url in causes[page.url] if url not in beside or page.rank_of(url) == Rank.HEADING}
        moves[series_of(page.url)] += len(entries & page.came_or_went)
    return {
        page.url
        for page in lists
        if _Account(page, causes[page.url], changed, moves[series_of(page.url)], read).balances(
            signposts.get(page.url, set())
        )
    }


def _is_list(outline: Outline | None) -> bool:
    if outline is None or len(outline.blocks) > _MOST_BLOCKS:
        return False
    entries = sum(rank > Rank.IN_PROSE for rank in outline.ranks.values())
    prose = sum(block.rank is Rank.IN_PROSE and not block.is_heading for block in outline.blocks)
    return Rank.HEADING in outline.ranks.values() or entries >= _MANY_ENTRIES or entries > prose


class _Account:
    """Sets each block that came or went against the page that its entry stands for."""

    def __init__(
        self,
        page: Revision,
        causes: set[str],
        changed: Set[str],
        moves: int,
        read: Callable[[str, int], Outline | None],
    ) -> None:
        self._page, self._causes, self._moves, self._read = page, causes, moves, read
        self._turned = {url for url in page.came_or_went if url not in causes and self._turns_the_page(url)}
        # Entries are pushed from one page of a list to the next, but by no more than came or went.
        pushed = [
            {url for url in page.came_or_went - changed - self._turned if page.links(side).get(url)} for side in (0, 1)
        ]
        heads = [{url for url in urls if page.rank_of(url) == self._top} for urls in pushed]
        self._sources = causes.union(*pushed) if moves and max(map(len, heads)) <= moves else causes

    @cached_property
    def _top(self) -> Rank:
        return max([*self._page.links(0).values(), *self._page.links(1).values()])

    def _turns_the_page(self, url: str) -> bool:
        """An article such as /news/12 has the look of a further page, but a title for its link."""
        return series_of(url) == series_of(self._page.url) and self._page.words_for(url) <= 2

    def balances(self, signposts: Set[Block]) -> bool:
        page = self._page
        if not self._sources and not (self._moves and self._turned):
            return False
        old, new = (Counter(self._unexplained(side, signposts)) for side in (0, 1))
        if not (old or new):
            return False  # What changed is not in its text.
        if page.old is None or page.new is None:
            # A list that comes or goes takes its heading with it.
            return sum(len(words) for words in (old + new).elements()) <= _MOST_OWN_WORDS
        gone, come = (sorted(filter(None, each.elements())) for each in (old - new, new - old))
        return len(gone) == len(come) and all(map(self._only_recounts, gone, come))

    def _only_recounts(self, old: Words, new: Words) -> bool:
        """As in "12 pages" and "13 pages"."""
        return len(old) == len(new) and all(
            one == other or (_is_count(one) and _is_count(other) and abs(int(one) - int(other)) <= self._moves)
            for one, other in zip(old, new, strict=True)
        )

    def _unexplained(self, side: int, signposts: Set[Block]) -> Iterator[Words]:
        """What is left of each block that only this side has, once the quotations are taken out."""
        here, there = (self._page.old, self._page.new)[:: -1 if side else 1]
        blocks, others = here.blocks if here else [], set(there.blocks if there else ())
        passing = self._sources & self._page.came_or_went
        for block, (sure, near) in zip(blocks, _entries_near(blocks), strict=True):
            if block in others:
                continue
            if block in signposts or (self._moves and not block.embeds and self._is_pager(block)):
                yield ()
                continue
            is_passing = bool(passing & near)
            quoted = [outline for url in self._sources & sure | passing & near if (outline := self._read(url, side))]
            rest = self._unquoted(block, quoted)
            if is_passing and self._is_furniture(rest, quoted):
                rest = ()
            elif rest == words_of(block.text):  # The list's own text, in which every sign counts.
                rest = tuple(re.findall(r"\d+|[^\d\s]+", block.text))
            yield (*rest, *self._other_targets(block, quoted, is_passing))

    def _is_pager(self, block: Block) -> bool:
        """It comes and goes with a list's second page."""
        own = series_of(self._page.url)
        number = _PAGE_NUMBER.search(self._page.url)
        is_own_number = number is not None and re.findall(r"\d+", number[0]) == [block.text]
        return bool(is_own_number or _PAGER.fullmatch(block.text)) and all(series_of(url) == own for url in block.links)

    def _unquoted(self, block: Block, quoted: list[Outline]) -> Words:
        given = self._turned | (self._sources & self._page.came_or_went)
        text = "".join(" " if piece.link in given or self._is_tally(piece) else piece.text for piece in block.pieces)
        if self._moves and any(series_of(url) == series_of(self._page.url) for url in block.links):
            text = re.sub(r"\b\d{1,4}\b", " ", text) if len(words_of(re.sub(r"\d", "", text))) <= 4 else text
        words = words_of(_CUT_SHORT.sub(" ", text) if quoted else text)
        length = min(_QUOTED_FROM, len(words))
        if any(f" {' '.join(words)} " in each.said for each in quoted):
            return ()
        left = set(range(len(words)))
        for at in range(len(words) - length + 1):
            if any(f" {' '.join(words[at : at + length])} " in each.said for each in quoted):
                left -= set(range(at, at + length))
        return tuple(words[at] for at in sorted(left))

    def _is_tally(self, piece: Piece) -> bool:
        """As in "3 comments", where it leads to a page whose change is told."""
        return piece.link in self._causes and bool(_TALLY.fullmatch(piece.text.strip()))

    def _other_targets(self, block: Block, quoted: list[Outline], is_passing: bool) -> Iterator[str]:
        """An entry brings its own picture and byline; any other link or picture is the list's own."""
        if not (is_passing and (block.rank or not block.text)):
            theirs = self._turned.union(self._sources, *(each.ranks for each in quoted), *(e.embeds for e in quoted))
            own = series_of(self._page.url)
            links = (url for url in block.links if url in self._page.came_or_went or series_of(url) != own)
            yield from (url for url in (*links, *block.embeds) if url not in theirs)

    def _is_furniture(self, words: Words, quoted: list[Outline]) -> bool:
        """A date, a byline, "Read more", or the letter that heads a part of an index."""
        rest = _DATE.sub("", " ".join(words)).split()
        return len(rest) <= _MOST_OWN_WORDS and all(
            (len(rest) == len(word) == 1 and word.isalpha())
            or word in self._recurring
            or (len(rest) <= _QUOTED_FROM * 2 and any(f" {word} " in each.said for each in quoted))
            for word in rest
        )

    @cached_property
    def _recurring(self) -> set[str]:
        """The words of the short texts that entries repeat."""
        found: set[str] = set()
        for outline in filter(None, (self._page.old, self._page.new)):
            texts = (words_of(piece.text) for block in outline.blocks for piece in block.pieces)
            short = Counter(tuple(w for w in words if not w.isdigit()) for words in texts if len(words) <= 6)
            found.update(word for words, count in short.items() if count > 1 for word in words)
        return found


def _is_count(word: str) -> bool:
    return word.isdecimal() and len(word) < 10


def _entries_near(blocks: list[Block]) -> Iterator[tuple[set[str], set[str]]]:
    """For each block, the entries that it belongs to, and those that it may belong to."""
    # Text after the last of a row of bare links is no teaser.
    has_teasers = sum(bool(one.rank) and not (other.rank or other.is_heading) for one, other in pairwise(blocks)) > 1
    heading: list[str] = []
    last: list[str] = []
    for at, block in enumerate(blocks):
        heading, last = block.links if block.rank is Rank.HEADING else heading, block.links if block.rank else last
        # A date or a picture may come before its entry's title.
        is_slight = len(block.text) < 40 and block.rank is not Rank.HEADING
        ahead = next((each.links for each in blocks[at + 1 : at + 4] if each.rank), []) if is_slight else []
        yield {*heading, *(last if has_teasers or block.rank else ())}, {*heading, *last, *ahead}
