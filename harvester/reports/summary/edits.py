"""A small edit in words, so that the same one on many pages can be told once."""

from itertools import groupby

from harvester.changes.noise.builtin import MASK
from harvester.reports.summary.outlines import Outline
from harvester.reports.words import compare_texts

_MOST_PARTS = 3
_LONGEST_QUOTED = 80
_MOST_DIFFERING = 20_000

Edit = tuple[tuple[str, str, str], ...]
"""Each part is a noun (empty for text), what went, and what came."""


def edit_between(old: Outline, new: Outline) -> Edit | None:
    """None unless it is small."""
    before, after = ([block.text for block in each.blocks if block.text] for each in (old, new))
    if sum(map(len, set(before) ^ set(after))) > _MOST_DIFFERING:
        return None
    parts = set()
    for passage in compare_texts(before, after):
        for is_same, spans in groupby(passage, lambda span: span.op == "same"):
            if not is_same:
                texts = {span.op: " ".join(span.text.split()) for span in spans}
                parts.add(("", *_bare(texts.get("removed", ""), texts.get("added", ""))))
    for noun, had, has in (("the link ", set(old.ranks), set(new.ranks)), ("the file ", old.embeds, new.embeds)):
        if had != has:
            parts.add((noun, " ".join(sorted(had - has)), " ".join(sorted(has - had))))
    return tuple(sorted(parts)) if 0 < len(parts) <= _MOST_PARTS else None


def told(edit: Edit) -> str:
    return ", and ".join(_told(*part) for part in edit)


def _told(noun: str, old: str, new: str) -> str:
    if old and new:
        return f"{noun}{_quoted(old)} became {_quoted(new)}"
    return f"{noun}{_quoted(old or new)} was {'removed' if old else 'added'}"


def _quoted(text: str) -> str:
    text = "".join(each if each.isprintable() else "\ufffd" for each in text.replace(MASK, "…"))
    return f"“{text if len(text) <= _LONGEST_QUOTED else text[: _LONGEST_QUOTED - 1] + '…'}”"


def _bare(old: str, new: str) -> tuple[str, str]:
    """Without the punctuation around both, so that "Smith," and "Smith's" are one edit."""
    while old[:1] == new[:1] != "" and not old[0].isalnum():
        old, new = old[1:], new[1:]
    while old[-1:] == new[-1:] != "" and not old[-1].isalnum():
        old, new = old[:-1], new[:-1]
    return (old[:-2], new[:-2]) if old[-2:] == new[-2:] in ("'s", "\u2019s") else (old, new)
