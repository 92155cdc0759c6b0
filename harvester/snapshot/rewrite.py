"""A document as it has to be to work from a file."""

from harvester.content.rewrite import Rewriter, Target
from harvester.content.syntaxes import DataSyntax
from harvester.content.text import Syntax, Text
from harvester.http.head import Head

# Scripts may run, but nothing may come from the live web: it would not be of the snapshot's time.
_POLICY = "default-src 'self' file: data: blob: 'unsafe-inline' 'unsafe-eval'"


def rewrite(
    url: str, text: Text, syntax: Syntax | DataSyntax, target: Target, *, head: Head | None = None, scripts: bool = True
) -> bytes:
    """`head` is the response's, which a file cannot have."""
    policy = _POLICY + "; script-src 'none'" * (not scripts)
    first = f'<meta charset="{text.label}"/><meta http-equiv="Content-Security-Policy" content="{policy}"/>'
    return Rewriter(url, text, target).rewritten(syntax, first, head)
