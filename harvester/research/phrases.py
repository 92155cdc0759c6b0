"""Keeps released names."""

from harvester.content.phrases import Snippet, folded, is_only_cut, may_be_cut, phrase_tokens, snippet, tokens

__all__ = ["Snippet", "folded", "is_only_cut", "may_be_cut", "phrase_tokens", "snippet", "tokens"]
