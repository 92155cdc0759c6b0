"""What counts as the same phrase. Text and query pass through the same steps, so no query is syntax."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from harvester.errors import UsageError

# Scripts that do not set their words apart: Thai, Lao, Myanmar, Khmer, kana, Han; and Hangul, for its particles.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
LETTER = rf"[^\W_{_UNSPACED}]"
_TOKEN = re.compile(rf"{LETTER}+|[^\s\0-\x1f\x7f]")
_ASCII_TOKEN = re.compile(r"[a-z0-9]+|[!-~]")
_QUOTES = re.compile('["`\u00b4\u02bc\u2018-\u201f\u2032\u2033\u2039\u203a\u00ab\u00bb\u300c-\u300f]')
_DASHES = re.compile("[\u2010-\u2015\u2212]")
_UNSEEN = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\ufe00-\ufe0f\ud800-\udfff]")
# Normalising would make these part of the word before them: a trade mark, a footnote, a fraction, a Chinese comma.
_APART = re.compile("[\u2120\u2122\u00b2\u00b3\u00b9\u2070\u2074-\u2079\u00bc-\u00be\u2150-\u215e\uff0c]")
# A phrase that began or ended at such a place would say something else: "$5" in "$5,000", "can" in "can't".
_WITHIN = re.compile(r"(?<=\d)[.,]\d|(?<=\d[.,])\d|(?<=n)'t\b")
_ACCENT = re.compile(r"[\u0300-\u036f\u3099\u309a\uff9e\uff9f]")
_CHARACTER = re.compile(f".{_ACCENT.pattern}*", re.DOTALL)
_DOUBLE = '"\u201c-\u201f\u00ab\u00bb\u300c-\u300f\uff02'
_ANY = f"{_DOUBLE}'\u2018-\u201b\u2039\u203a"
# A pair, or a double mark whose twin was forgotten. After a digit, that stands for inches.
_QUOTED = re.compile(
    rf"[{_ANY}](.+)[{_ANY}][.,;]?|[{_DOUBLE}]([^{_DOUBLE}]+)|([^{_DOUBLE}]+)(?<!\d)[{_DOUBLE}]", re.DOTALL
)
_LONGEST = 2000
_CONTEXT = 110

BARRIER = " \ue000 "
"""Between two texts of one document, so that no phrase spans them."""


class Snippet(NamedTuple):
    before: str
    match: str
    after: str


def _is_plain(text: str) -> bool:
    return text.replace(BARRIER, "").isascii()


def folded(text: str) -> str:
    if _is_plain(text):
        return text.lower().replace('"', "'").replace("`", "'")
    text = unicodedata.normalize("NFKC", _QUOTES.sub("'", _APART.sub(r" \g<0> ", _UNSEEN.sub("", text))))
    return _DASHES.sub("-", _QUOTES.sub("'", text)).casefold().replace("i\u0307", "i")


def tokens(text: str) -> list[str]:
    """Words, and each other mark by itself: "$5.00" is not "5 00"."""
    plain = folded(text)
    return (_ASCII_TOKEN if plain.isascii() else _TOKEN).findall(plain)


def unquoted(phrase: str) -> str:
    """People put a phrase in quotation marks, as other searches want it."""
    match = _QUOTED.fullmatch(phrase.strip())
    inner = match[match.lastindex or 0] if match else ""
    return inner.strip() if any(token != BARRIER.strip() for token in tokens(inner)) else phrase.strip()


def has_quotation_marks(phrase: str) -> bool:
    """Within it, where they have to match."""
    return bool(re.search(f"[{_DOUBLE}]", unquoted(phrase)))


def phrase_tokens(phrase: str) -> list[str]:
    if len(phrase) > _LONGEST:
        raise UsageError(f"a phrase has at most {_LONGEST:,} characters")
    if not (found := [token for token in tokens(unquoted(phrase)) if token != BARRIER.strip()]):
        raise UsageError("give a phrase to look for")
    return found


def has_phrase(text: str, wanted: list[str]) -> bool:
    return any(map(_is_whole, _occurrences(folded(text), wanted)))


def may_be_cut(wanted: list[str]) -> bool:
    """Whether its tokens alone do not prove that it is there."""
    return bool(re.match(r"[\d.,']", wanted[0]) or re.search(r"(?:\d[.,]?|n)\Z", "".join(wanted[-2:])))


def is_only_cut(text: str, wanted: list[str]) -> bool:
    """Whether each occurrence begins or ends within a number or a negation."""
    found = False
    for match in _occurrences(folded(text), wanted):
        if _is_whole(match):
            return False
        found = True
    return found


def snippet(text: str, wanted: list[str]) -> Snippet:
    """The first occurrence, as the site wrote it."""
    return next(snippets(text, wanted), None) or _around(text, 0, 0)


def snippets(text: str, wanted: list[str]) -> Iterator[Snippet]:
    plain, spans = folded(text), []
    # What folds to less can hide what folds to more.
    if len(plain) != len(text) or (not _is_plain(text) and (_UNSEEN.search(text) or _ACCENT.search(text))):
        pieces = [(match.span(), folded(match[0])) for match in _CHARACTER.finditer(text)]
        plain, spans = "".join(piece for _, piece in pieces), [span for span, piece in pieces for _ in piece]
    for match in filter(_is_whole, _occurrences(plain, wanted)):
        yield _around(text, *((spans[match.start()][0], spans[match.end() - 1][1]) if spans else match.span()))


def _around(text: str, first: int, last: int) -> Snippet:
    before = text[max(0, first - _CONTEXT) : first].rpartition(BARRIER)[2]
    after = text[last : last + _CONTEXT].partition(BARRIER)[0]
    before = "…" + re.sub(r"\A\S{0,20}\s", " ", before) if len(before) == _CONTEXT else before
    after = re.sub(r"\s\S{0,20}\Z", " ", after) + "…" if len(after) == _CONTEXT else after
    return Snippet(*(re.sub(r"[\s\ue000]+", " ", each) for each in (before, text[first:last], after)))


def _occurrences(plain: str, wanted: list[str]) -> Iterator[re.Match[str]]:
    pattern, at = _pattern(tuple(wanted)), 0
    while match := pattern.search(plain, at):
        yield match
        at = match.start() + 1


def _is_whole(match: re.Match[str]) -> bool:
    return not any(_WITHIN.match(match.string, edge) for edge in match.span())


@lru_cache(maxsize=16)
def _pattern(wanted: tuple[str, ...]) -> re.Pattern[str]:
    first = re.escape(wanted[0])
    # Looking behind only after the first word lets the search skip to it.
    parts = [first, rf"(?<!{LETTER}{first})" * _is_word(wanted[0])]
    for before, token in pairwise(wanted):
        parts += r"[\s\0-\x1f\x7f]", "+" if _is_word(before) and _is_word(token) else "*", re.escape(token)
    return re.compile("".join(parts) + rf"(?!{LETTER})" * _is_word(wanted[-1]))


def _is_word(token: str) -> bool:
    return bool(re.match(LETTER, token))
