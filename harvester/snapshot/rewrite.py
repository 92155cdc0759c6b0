"""A page or style sheet as it has to be to work from a file."""

from harvester.content.rewrite import Rewriter, Target
from harvester.content.text import Syntax, Text

# Scripts may run, but nothing may come from the live web: it would not be of the snapshot's time.
_POLICY = "default-src 'self' file: data: blob: 'unsafe-inline' 'unsafe-eval'"


def rewrite(url: str, text: Text, syntax: Syntax, target: Target, *, refresh: str | None = None) -> bytes:
    """`refresh` is the response's Refresh header, which a file cannot have."""
    head = f'<meta charset="{text.label}"/><meta http-equiv="Content-Security-Policy" content="{_POLICY}"/>'
    return Rewriter(url, text, target).rewritten(syntax, head, refresh)
