"""Two texts compared word by word."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]\s*|[^\s\u3040-\u30ff\u3400-\u9fff]+\s*|\s+")
_CONTEXT_WORDS = 12
# difflib takes quadratic time. Beyond this many pairs, a passage is shown as replaced whole.
_MOST_PAIRS = 25_000_000


class Span(NamedTuple):
    op: Literal["same", "removed", "added"]
    text: str


Passage = list[Span]
_Opcode = tuple[str, int, int, int, int]


def compare_texts(old: Sequence[str], new: Sequence[str]) -> list[Passage]:
    """Takes paragraphs, and gives a passage for each stretch of them that differs."""
    return [list(_spans(old[a:b], new[c:d])) for op, a, b, c, d in _opcodes(old, new) if op != "equal"]


def _opcodes(old: Sequence[str], new: Sequence[str]) -> Iterator[_Opcode]:
    shortest = min(len(old), len(new))
    start = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - start) if old[-1 - at] != new[-1 - at]), shortest - start)
    old_end, new_end = len(old) - tail, len(new) - tail
    pairs = (old_end - start) * (new_end - start)
    yield "equal", 0, start, 0, start
    if pairs > _MOST_PAIRS:
        yield "replace", start, old_end, start, new_end
    else:
        matcher = SequenceMatcher(None, old[start:old_end], new[start:new_end], autojunk=pairs > 250_000)
        yield from ((op, start + a, start + b, start + c, start + d) for op, a, b, c, d in matcher.get_opcodes())
    yield "equal", old_end, len(old), new_end, len(new)


def _spans(old_blocks: Sequence[str], new_blocks: Sequence[str]) -> Iterator[Span]:
    old, new = (_TOKEN.findall("\n".join(blocks)) for blocks in (old_blocks, new_blocks))
    for op, a, b, c, d in _opcodes([word.strip() for word in old], [word.strip() for word in new]):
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
