"""The released names of what is now `harvester.content.phrases`."""

from harvester.content.phrases import (
    BARRIER,
    LETTER,
    Snippet,
    folded,
    is_only_cut,
    may_be_cut,
    phrase_tokens,
    snippet,
    tokens,
)

__all__ = ["BARRIER", "LETTER", "Snippet", "folded", "is_only_cut", "may_be_cut", "phrase_tokens", "snippet", "tokens"]
