"""A page's main text, block by block, with what each block points to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from lxml import etree

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.changes.noise.rules import Noise
from harvester.changes.versions import Version
from harvester.content.links import Resolver
from harvester.content.page import BLOCK, WORD, Page
from harvester.content.text import HTML
from harvester.errors import DamageError
from harvester.reports.summary.ages import Ageless

_LARGEST = 2_000_000
_LEAST_COST = 10_000
"""Any page takes as long as reading so many bytes."""
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_UNSEEN = ("script", "style", "template", "noscript", "title")
_EMBEDDING = ("img", "video", "audio", "source", "iframe", "embed", "object")
_STAMPED = re.compile(r"\blast[ -](?:modified|updated|edited|changed|revised)\b", re.IGNORECASE)
_WHEN = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?:\d\d(?::\d\d)?|(?:\d\d? \w+|\w+ \d\d?,) \d{4}")
_REVISION = re.compile(r"([?&](?:oldid|rev|revision)=)\d+")

Words = tuple[str, ...]


def words_of(text: str) -> Words:
    return tuple(WORD.findall(text.casefold()))


class Rank(IntEnum):
    """How plainly a link is an entry of a list."""

    IN_PROSE = 0
    ALONE = 1
    HEADING = 2


class Piece(NamedTuple):
    text: str
    link: str | None


@dataclass(frozen=True)
class Block:
    pieces: tuple[Piece, ...]
    embeds: tuple[str, ...]
    is_heading: bool

    @cached_property
    def text(self) -> str:
        return " ".join("".join(piece.text for piece in self.pieces).split())

    @cached_property
    def links(self) -> list[str]:
        return list(dict.fromkeys(piece.link for piece in self.pieces if piece.link))

    @cached_property
    def rank(self) -> Rank:
        """Of its links. One that opens a block leads its own teaser, and a few words beside one are its date."""
        worded = [piece for piece in self.pieces if WORD.search(piece.text)]
        linked = sum(len(piece.text) for piece in worded if piece.link)
        if not linked:
            return Rank.IN_PROSE
        if 2 * linked >= len(self.text):
            return Rank.HEADING if self.is_heading else Rank.ALONE
        return Rank.ALONE if worded[0].link or len(self.text) - linked < 30 else Rank.IN_PROSE


class Outline:
    def __init__(self, url: str, page: Page) -> None:
        self.ageless = Ageless(page)
        page, resolve = self.ageless.page, Resolver(url)
        resolve.take_base(f'href="{href}"' for each in page.root.iter("base") if (href := each.get("href")))
        self.blocks = list(_blocks(url, page, resolve))
        descriptions = page.root.xpath("//meta[contains(@name, 'description') or @property='og:description']/@content")
        self._text = " ".join([page.title, *descriptions, *page.all_blocks])

    @cached_property
    def ranks(self) -> dict[str, Rank]:
        ranked = sorted((block.rank, url) for block in self.blocks for url in block.links)
        return {url: rank for rank, url in ranked}

    @cached_property
    def embeds(self) -> set[str]:
        return {url for block in self.blocks for url in block.embeds}

    @cached_property
    def said(self) -> str:
        """The words of the whole page, with a space on both sides of each."""
        return f" {' '.join(words_of(self._text))} "


class Outlines:
    """Reads no more than `most` bytes in all."""

    def __init__(self, reader: Reader, noise: Noise, most: int) -> None:
        self._reader, self._noise, self.left = reader, noise, most
        self._known: dict[int, Outline | None] = {}

    def of(self, row: Row | None) -> Outline | None:
        """None for what is no page or cannot be read, and once the allowance is spent."""
        if row is None or row.entry.mime not in HTML or row.entry.location or row.entry.size > _LARGEST:
            return None
        if row.entry.n not in self._known and self.left > 0:
            self.left -= max(row.entry.size, _LEAST_COST)
            try:
                page = Version.stored(self._reader.bodies, row, self._noise).page
            except DamageError:
                page = None
            self._known[row.entry.n] = Outline(row.entry.url, page) if page and page.is_whole else None
        return self._known.get(row.entry.n)


def _unstamped(pieces: list[Piece]) -> tuple[Piece, ...]:
    """A page's own date and revision number move with any edit, and so say nothing of what the edit was."""
    if any(_STAMPED.search(piece.text) for piece in pieces):
        pieces = [Piece(_WHEN.sub("", text), link) for text, link in pieces]
    return tuple(
        Piece(_REVISION.sub(r"\1", text), _REVISION.sub(r"\1", link)) if link else Piece(text, None)
        for text, link in pieces
    )


def _blocks(url: str, page: Page, resolve: Resolver) -> Iterator[Block]:
    def resource(reference: str | None) -> str | None:
        target = (resolve(reference) or "").partition("#")[0] if reference else ""
        return target if target not in ("", url) else None

    pieces: list[Piece] = []
    embeds: list[str] = []
    links: list[str | None] = [None]
    headings = 0
    walker = etree.iterwalk(page.main, events=("start", "end"))
    for event, element in walker:
        tag, starts = str(element.tag), event == "start"
        if BLOCK.fullmatch(tag) or element is page.main:
            if embeds or any(piece.link or piece.text.strip() for piece in pieces):
                yield Block(_unstamped(pieces), tuple(embeds), headings > 0)
            pieces, embeds = [], []
            headings += (tag in _HEADINGS) * (1 if starts else -1)
        if tag == "a" and starts:
            links.append(resource(element.get("href")))
        elif tag == "a":
            links.pop()
        elif starts and tag in _EMBEDDING:
            candidates = (each.split()[0] for each in element.get("srcset", "").split(", ") if each.strip())
            embeds += filter(None, map(resource, [*map(element.get, ("src", "data-src", "data")), *candidates]))
        if starts and tag in _UNSEEN:
            walker.skip_subtree()
        elif (text := (element.text if starts else element.tail) or "") or (starts and tag == "a"):
            pieces.append(Piece(re.sub(r"\s+", " ", text), links[-1]))
