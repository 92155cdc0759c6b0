"""What a robots.txt says to Harvester, as RFC 9309 has it, with the misspellings that other crawlers forgive."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

AGENT = "harvester"

_LINE = re.compile(
    r"(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>diss?all?ow|diasllow|disallaw)"
    r"|(?P<delay>crawl[- ]delay)|(?P<sitemap>site-?maps?)|(?P<other>request-rate|visit-time))(?:\s*:|\s)\s*",
    re.IGNORECASE,
)
_PRODUCT = re.compile(r"\*(?!\S)|[\w-]*")
_PLAIN = re.compile(r"[\w/?.~-]*", re.ASCII)


class _Rule(NamedTuple):
    """In the order of their strength."""

    octets: int
    allows: bool
    parts: list[str]
    """What stands between the wildcards."""

    def matches(self, target: str) -> bool:
        at = 0
        for part in self.parts:
            if (found := target.find(part, at)) < 0:
                return False
            at = found + len(part)
        return True


class RobotsFile:
    def __init__(self, lines: Iterable[str]) -> None:
        """`lines` are without comments."""
        self.sitemaps: list[str] = []
        groups: dict[str, list[tuple[str, str]]] = {}
        agents, has_rules = set[str](), False
        for line in lines:
            match = _LINE.match(line)
            kind, value = (match.lastgroup, line[match.end() :]) if match else (None, "")
            if kind == "agent":
                name = "".join(_PRODUCT.findall(value)[:1]).lower()
                agents, has_rules = (set() if has_rules else agents) | ({name} & {AGENT, "*"}), False
                groups |= {agent: [] for agent in agents - set(groups)}
            elif kind == "sitemap":
                self.sitemaps += filter(None, [value])
            elif kind:
                has_rules = True
                for agent in agents if value else ():
                    groups[agent].append((kind, value))
        ours = groups.get(AGENT, groups.get("*", []))
        self.crawl_delay = max((_seconds(value) for kind, value in ours if kind == "delay"), default=0.0)
        rules = (_rule(value, allows=kind == "allow") for kind, value in ours if kind in ("allow", "disallow"))
        self._rules = sorted(rules, reverse=True)
        self._starts = tuple({rule.parts[0] for rule in self._rules})

    def allows(self, target: str) -> bool:
        """`target` is a path with any query."""
        spelt = f"^{_spelt(target)}$"
        if target == "/robots.txt" or not spelt.startswith(self._starts):
            return True
        return next((rule.allows for rule in self._rules if rule.parts[-1] in spelt and rule.matches(spelt)), True)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        return seconds if math.isfinite(seconds := float(text)) and seconds > 0 else 0.0
    return 0.0


def _rule(pattern: str, *, allows: bool) -> _Rule:
    parts = [_spelt(part) for part in pattern.removesuffix("$").split("*")]
    parts[0] = f"^{parts[0]}"
    parts[-1] += "$" * pattern.endswith("$")
    # Punctuation counts as it is written; an escaped letter counts as a letter, and the rest as its escapes.
    plain = re.sub("%[0-9a-fA-F]{2}", lambda escape: quote(unquote_to_bytes(escape[0]), safe=""), pattern)
    return _Rule(sum(1 if "!" <= each <= "~" else len(quote(each)) for each in plain), allows, parts)


def _spelt(text: str) -> str:
    """One spelling for all that mean the same. It escapes ^ and $, so they can mark the two ends."""
    if _PLAIN.fullmatch(text):
        return text
    pieces = re.split("(%2[fF]|%3[fF])", text)  # Escaped, these two do not divide a URL.
    pieces[::2] = [quote(unquote_to_bytes(piece), safe="/?") for piece in pieces[::2]]
    pieces[1::2] = [piece.upper() for piece in pieces[1::2]]
    return "".join(pieces)
