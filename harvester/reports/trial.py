"""What a noise rule would do to the captures already held. It changes nothing."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from harvester.archive.reader import Reader
from harvester.changes.noise.rules import Noise, apply_rule
from harvester.changes.versions import NOISE, Version, extent
from harvester.config.rules import NoiseRule
from harvester.content.page import blocks_of, parse
from harvester.content.text import LARGEST_PARSED, decode_text, is_text, syntax_of
from harvester.urls import Patterns

_LAST_VERSIONS = 10


@dataclass(frozen=True)
class Effect:
    url: str
    matches: int
    """In the latest capture."""
    example: str
    share: float
    """Of that capture's characters, how much the rule would ignore."""
    changes: int
    """Modifications among the last ten versions."""
    changes_silenced: int
    """How many of them would have been noise."""
    text: str = ""
    """The example as a visitor reads it."""
    text_share: float = 0
    """As `share`, of what a visitor reads. On most pages that is a small part of the characters."""


def try_rule(reader: Reader, noise: Noise, rule: NoiseRule) -> Iterator[Effect]:
    """An effect for each URL that the rule touches."""
    urls, stricter = Patterns(rule.urls), Noise([*(each for _, each in noise.rules), rule], noise.learned)
    for row in reader.index.state(reader.time(None)):
        entry = row.entry
        if entry.plumbing or entry.location or not is_text(entry.mime) or (urls and not urls.match(entry.url)):
            continue
        rows = [
            each for each in reader.index.versions(entry.url)[-_LAST_VERSIONS:] if each.entry.size <= LARGEST_PARSED
        ]
        versions = [Version.stored(reader.bodies, each, noise) for each in rows]
        if not versions:
            continue
        text = decode_text(versions[-1].body, versions[-1].head.charset).text
        rest, dropped = apply_rule(rule, text, is_html=syntax_of(entry.mime, versions[-1].body) == "html")
        edits = (at for at in range(1, len(rows)) if rows[at].entry.kind == "modified")
        steps = [(versions[at - 1], versions[at]) for at in edits if rows[at - 1].until == rows[at].entry.time]
        real = [(old, new) for old, new in steps if extent(old, new) != NOISE]
        silenced = sum(extent(old.under(stricter), new.under(stricter)) == NOISE for old, new in real)
        if dropped or silenced:
            example = " ".join(dropped[0].split())[:120] if dropped else ""
            yield Effect(
                entry.url,
                len(dropped),
                example,
                min(1, sum(map(len, dropped)) / max(len(text), 1)),
                len(real),
                silenced,
                textwrap.shorten(_visible(dropped[0])[:400], 200, placeholder=" …") if dropped else "",
                max(0, 1 - len(_visible(rest)) / max(len(_visible(text)), 1)) if dropped else 0,
            )


def _visible(markup: str) -> str:
    root = parse(markup)
    return "" if root is None else " ".join(blocks_of(root))
