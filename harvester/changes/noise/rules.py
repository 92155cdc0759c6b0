"""Gives a body's text with the noise masked. Both sides of a comparison always pass through the same rules."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import xxhash
from cssselect import HTMLTranslator
from lxml import etree

from harvester.changes.noise import builtin
from harvester.changes.noise.builtin import MASK
from harvester.config.rules import NoiseRule, noise_rules
from harvester.config.settings import Settings
from harvester.content import markup
from harvester.content.page import parse
from harvester.content.text import decode_text, is_text, syntax_of
from harvester.urls import Patterns

VALUE = r"[\w+/.:-]+=*"
"""The unit in which noise is learned."""


class Learned(NamedTuple):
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
        if self.before not in value or (self.skeleton and self.skeleton != skeleton_of(value)):
            return value, 0
        start = r"\A" if self.at_start else ""
        return re.subn(
            rf"{start}({re.escape(self.before)})(?=[\w+/.:=-]{{{self.shortest}}}){VALUE}", rf"\1{MASK}", value
        )


def skeleton_of(value: str) -> str:
    """A hash of the text without any value that has a digit."""
    bare = re.sub(VALUE, lambda match: MASK if any(map(str.isdigit, match[0])) else match[0], value)
    return xxhash.xxh3_64_hexdigest(bare.encode(errors="replace"))


def identity(attributes: Mapping[str, markup.Attribute], attribute: str) -> str:
    names = ("name", "property", "itemprop", "rel", "class", "type")
    return " ".join(f'{name}="{attributes[name].value}"' for name in names if name in attributes and name != attribute)


class Quiet(NamedTuple):
    text: str
    is_html: bool


class Noise:
    def __init__(self, rules: Iterable[NoiseRule] = (), learned: Iterable[Learned] = ()) -> None:
        self.rules = [(Patterns(rule.urls), rule) for rule in rules]
        self.learned = list(learned)
        self._by_tag: dict[str, list[Learned]] = defaultdict(list)
        for rule in self.learned:
            self._by_tag[rule.tag].append(rule)
        self._attributes = lru_cache(maxsize=4096)(self._quiet_attributes)

    def knowing(self, more: Iterable[Learned]) -> "Noise":
        return Noise((rule for _, rule in self.rules), dict.fromkeys([*self.learned, *more]))

    def quiet(self, url: str, mime: str | None, charset: str | None, body: bytes) -> Quiet | None:
        """None for what is not text, and so has no noise."""
        is_html = syntax_of(mime, body) == "html"
        if not is_html and not is_text(mime):
            return None
        text = decode_text(body, charset).text
        for urls, rule in self.rules:
            if not urls or urls.match(url):
                text = apply_rule(rule, text, is_html=is_html)[0]
        return Quiet(markup.TOKEN.sub(self._token, text).rstrip() if is_html else builtin.quiet_feed(text), is_html)

    def _token(self, match: re.Match[str]) -> str:
        if name := match["name"]:
            source, content = match["attributes"], match["content"]
            if content:
                content = self._content(name.lower(), source, content)
            elif not source:
                return match[0]
            return f"<{name}{self._attributes(name.lower(), source) if source else ''}>{content}"
        if match["entity"]:
            return html.escape(html.unescape(match[0]), quote=False)
        if match["comment"] and not match["comment"].startswith("!--[if"):
            return "" if match.string[match.start() - 1 : match.start()].isspace() else match["space"]
        return match[0]

    def _content(self, tag: str, source: str, content: str) -> str:
        if tag != "script":
            return content if tag == "style" else html.escape(html.unescape(content), quote=False)
        content = builtin.quiet_script(content)
        for rule in self._by_tag.get(tag, ()):
            if not rule.attribute and rule.identity == identity(markup.attributes(source), ""):
                content = rule.mask(content)[0]
        return content

    def _quiet_attributes(self, tag: str, source: str) -> str:
        if tag not in self._by_tag and not builtin.MAY_HAVE_NOISE.search(source):
            return source
        found = markup.attributes(source)
        values = {name: each.value for name, each in found.items() if "&" in source[each.start : each.end]}
        values |= builtin.quiet_values(tag, found)
        for rule in self._by_tag.get(tag, ()):
            if rule.attribute in found and rule.identity == identity(found, rule.attribute):
                values[rule.attribute] = rule.mask(values.get(rule.attribute, found[rule.attribute].value))[0]
        return markup.with_values(source, found, values)


def noise_for(settings: Settings, learned: Iterable[Iterable[Any]], platform: Mapping[str, Any] | None) -> Noise:
    """`learned` and `platform` are as the log has them."""
    rules = (*settings.noise, *noise_rules(platform["noise"] if platform else []))
    return Noise(rules, [Learned(*each) for each in learned] if settings.learn_noise else ())


def apply_rule(rule: NoiseRule, text: str, *, is_html: bool) -> tuple[str, list[str]]:
    """The text without what one of the user's rules names, and the pieces that were taken out."""
    if rule.pattern:
        return re.sub(rule.pattern, MASK, text), [match[0] for match in re.finditer(rule.pattern, text)]
    root = parse(text) if is_html else None
    if root is None:
        return text, []
    found = root.xpath(rule.xpath or _css_to_xpath(rule.css or ""))
    dropped = [_drop(each) for each in found] if isinstance(found, list) else []
    return etree.tostring(root, method="html", encoding="unicode"), dropped


@lru_cache(maxsize=256)
def _css_to_xpath(selector: str) -> str:
    return HTMLTranslator().css_to_xpath(selector)


def _drop(found: object) -> str:
    if isinstance(found, etree._Element):
        text = etree.tostring(found, method="html", encoding="unicode", with_tail=False)
        if (parent := found.getparent()) is not None:
            found.tag = "harvester-dropped"
            etree.strip_elements(parent, found.tag, with_tail=False)
        return text
    if isinstance(found, etree._ElementUnicodeResult) and (owner := found.getparent()) is not None:
        if found.attrname:
            del owner.attrib[found.attrname]
        else:
            setattr(owner, "tail" if found.is_tail else "text", None)
    return str(found)
