"""What counts as the same phrase. Text and query pass through the same steps, so no query is syntax."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from harvester.errors import UsageError

# Scripts that do not set their words apart: Thai, Lao, Myanmar, Khmer, kana, Han; and Hangul, for its particles.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
_LETTER = rf"[^\W_{_UNSPACED}]"
_TOKEN = re.compile(rf"{_LETTER}+|[^\s\0-\x1f\x7f]")
_ASCII_TOKEN = re.compile(r"[a-z0-9]+|[!-~]")
_QUOTES = re.compile('["`\u00b4\u02bc\u2018-\u201f\u2032\u2033\u2039\u203a\u00ab\u00bb\u300c-\u300f]')
_DASHES = re.compile("[\u2010-\u2015\u2212]")
_UNSEEN = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\ufe00-\ufe0f\ud800-\udfff]")
_CHARACTER = re.compile(r".[\u0300-\u036f\u3099\u309a\uff9e\uff9f]*", re.DOTALL)
_LONGEST = 2000
_CONTEXT = 110

BARRIER = " \ue000 "
"""Between two texts of one document, so that no phrase spans them."""


class Snippet(NamedTuple):
    before: str
    match: str
    after: str


def folded(text: str) -> str:
    if text.isascii():
        return text.lower().replace('"', "'").replace("`", "'")
    text = unicodedata.normalize("NFKC", _QUOTES.sub("'", _UNSEEN.sub("", text)))
    return _DASHES.sub("-", _QUOTES.sub("'", text)).casefold().replace("i\u0307", "i")


def tokens(text: str) -> list[str]:
    """Words, and each other mark by itself: "$5.00" is not "5 00"."""
    plain = folded(text)
    return (_ASCII_TOKEN if plain.isascii() else _TOKEN).findall(plain)


def phrase_tokens(phrase: str) -> list[str]:
    if len(phrase) > _LONGEST:
        raise UsageError(f"a phrase has at most {_LONGEST:,} characters")
    if not (found := [token for token in tokens(phrase) if token != BARRIER.strip()]):
        raise UsageError("give a phrase to look for")
    return found


def snippet(text: str, wanted: list[str]) -> Snippet:
    """The first occurrence, as the site wrote it."""
    plain, spans = folded(text), []
    if len(plain) != len(text) or (not text.isascii() and _UNSEEN.search(text)):
        pieces = [(match.span(), folded(match[0])) for match in _CHARACTER.finditer(text)]
        plain, spans = "".join(piece for _, piece in pieces), [span for span, piece in pieces for _ in piece]
    match = _pattern(tuple(wanted)).search(plain)
    first, last = (
        (0, 0) if not match else (spans[match.start()][0], spans[match.end() - 1][1]) if spans else match.span()
    )
    before = text[max(0, first - _CONTEXT) : first].rpartition(BARRIER)[2]
    after = text[last : last + _CONTEXT].partition(BARRIER)[0]
    before = "…" + re.sub(r"\A\S{0,20}\s", " ", before) if len(before) == _CONTEXT else before
    after = re.sub(r"\s\S{0,20}\Z", " ", after) + "…" if len(after) == _CONTEXT else after
    return Snippet(*(re.sub(r"[\s\ue000]+", " ", each) for each in (before, text[first:last], after)))


@lru_cache(maxsize=16)
def _pattern(wanted: tuple[str, ...]) -> re.Pattern[str]:
    first, *rest = map(re.escape, wanted)
    # Looking behind only after the first word lets the search skip to it.
    first += rf"(?<!{_LETTER}{first})" * bool(re.match(_LETTER, wanted[0]))
    return re.compile(r"[\s\0-\x1f]*".join([first, *rest]) + rf"(?!{_LETTER})" * bool(re.match(_LETTER, wanted[-1])))
