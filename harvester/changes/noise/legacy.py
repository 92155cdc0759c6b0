"""Rules in the form that the first release learned. They still apply, but no more are made."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import xxhash

from harvester.changes.noise.builtin import MASK
from harvester.content import markup

_VALUE = r"[\w+/.:-]+=*"


class LegacyRule(NamedTuple):
    """The value that follows `before`, in one attribute of one kind of element, or in a script."""

    tag: str
    identity: str
    attribute: str
    before: str
    at_start: bool
    shortest: int
    """Long values are random tokens or times, and are masked wherever the same text precedes them."""
    skeleton: str
    """Short ones could be prices elsewhere, so all the text around them has to be the same."""

    def __str__(self) -> str:
        place = f"{self.attribute} of " if self.attribute else ""
        after = f', after "{self.before.replace(MASK, "…")}"' if self.before else ""
        return f"{place}<{' '.join(filter(None, (self.tag, self.identity)))}>{after}"

    def mask(self, value: str) -> tuple[str, int]:
        if self.before not in value or (self.skeleton and self.skeleton != _skeleton_of(value)):
            return value, 0
        start = r"\A" if self.at_start else ""
        return re.subn(
            rf"{start}({re.escape(self.before)})(?=[\w+/.:=-]{{{self.shortest}}}){_VALUE}", rf"\1{MASK}", value
        )


def _skeleton_of(value: str) -> str:
    """A hash of the text without any value that has a digit."""
    bare = re.sub(_VALUE, lambda match: MASK if any(map(str.isdigit, match[0])) else match[0], value)
    return xxhash.xxh3_64_hexdigest(bare.encode(errors="replace"))


def identity(attributes: Mapping[str, markup.Attribute], attribute: str) -> str:
    names = ("name", "property", "itemprop", "rel", "class", "type")
    return " ".join(f'{name}="{attributes[name].value}"' for name in names if name in attributes and name != attribute)
