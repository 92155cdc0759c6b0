"""Two texts compared word by word."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from harvester.reports.alignment import alignment

_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]\s*|[^\s\u3040-\u30ff\u3400-\u9fff]+\s*|\s+")
_CONTEXT_WORDS = 12
# An edit with fewer words beside it takes some from the lines before and after.
_FEWEST_WORDS, _MOST_LINES = 6, 2


class Span(NamedTuple):
    op: Literal["same", "removed", "added"]
    text: str


Passage = list[Span]


def compare_texts(old: Sequence[str], new: Sequence[str]) -> list[Passage]:
    """Takes paragraphs, and gives a passage for each stretch of them that differs. No line is in two passages."""
    passages: list[Passage] = []
    last = shown = 0  # Where the last edit ends in `new`, and where its context does.
    for op, a, b, c, d in alignment(old, new):
        spans = _joined(list(_spans(old[a:b], new[c:d]))) if op != "equal" else []
        if all(span.op == "same" for span in spans):  # At most, the breaks between its lines have moved.
            continue
        before = _needed(new[max(last, c - _MOST_LINES) : c][::-1], spans[0])[::-1]
        if passages and c - len(before) < shown:
            passages[-1][-1] = Span("same", f"\n{_context(new[last:c])}\n")
        else:
            passages.append([Span("same", _context(before, first=True) + "\n")] if before else [])
        after = _needed(new[d : d + _MOST_LINES], spans[-1])
        passages[-1] += [*spans, *([Span("same", "\n" + _context(after, last=True))] if after else [])]
        last, shown = d, d + len(after)
    return [_joined(each) for each in passages]


def _context(lines: Sequence[str], *, first: bool = False, last: bool = False) -> str:
    return _shortened(_TOKEN.findall("\n".join(lines)), first=first, last=last)


def _needed(lines: Sequence[str], edge: Span) -> list[str]:
    """The lines come nearest first."""
    words, taken = len(_TOKEN.findall(edge.text)) if edge.op == "same" else 0, []
    for line in lines:
        if words < _FEWEST_WORDS:
            words += len(_TOKEN.findall(line))
            taken.append(line)
    return taken


def _joined(spans: Passage) -> Passage:
    return [Span(op, "".join(span.text for span in alike)) for op, alike in groupby(spans, lambda span: span.op)]


def marked(passage: Passage) -> Iterator[tuple[str, str]]:
    """With a further "became" between old and new words, which would otherwise read as one: "910 am"."""
    for before, span in zip([None, *passage], passage, strict=False):
        if before and (before.op, span.op) == ("removed", "added"):
            yield "became", " → "
        yield span


def _spans(old_blocks: Sequence[str], new_blocks: Sequence[str]) -> Iterator[Span]:
    old, new = (_TOKEN.findall("\n".join(blocks)) for blocks in (old_blocks, new_blocks))
    for op, a, b, c, d in alignment([word.strip() for word in old], [word.strip() for word in new]):
        if op == "equal" and b > a:
            text = _shortened(new[c:d], first=a == c == 0, last=(b, d) == (len(old), len(new)))
            yield Span("same", text + " " * (b < len(old) and not text[-1].isspace()))
        elif op != "equal":
            removed, added = "".join(old[a:b]), "".join(new[c:d])
            yield from (
                span for span in (Span("removed", removed.rstrip()), Span("added", added.rstrip())) if span.text
            )
            if space := (added or removed)[len((added or removed).rstrip()) :]:
                yield Span("same", space)


def _shortened(words: list[str], *, first: bool, last: bool) -> str:
    head, tail = [] if first else words[:_CONTEXT_WORDS], [] if last else words[-_CONTEXT_WORDS:]
    return "".join(words if len(words) <= len(head) + len(tail) + 2 else [*head, "… ", *tail])
