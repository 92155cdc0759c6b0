"""Gives a body's text with the noise masked. Both sides of a comparison always pass through the same rules."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any

from cssselect import HTMLTranslator
from lxml import etree

from harvester.changes.noise import builtin
from harvester.changes.noise.addresses import quiet_addresses
from harvester.changes.noise.builtin import MASK
from harvester.changes.noise.learned import Found, Rule, Rules
from harvester.changes.noise.legacy import LegacyRule, identity
from harvester.changes.noise.relative_times import with_absolute_times
from harvester.changes.noise.slots import Syntax
from harvester.config.rules import NoiseRule, noise_rules
from harvester.config.settings import Settings
from harvester.content import markup
from harvester.content.page import parse
from harvester.content.text import decode_text, is_text, syntax_of
from harvester.urls import Patterns


@dataclass(frozen=True)
class Quiet:
    text: str
    syntax: Syntax
    unlearned: str = field(compare=False)
    """The text before learned rules were applied, which is what they are learned from."""
    found: Sequence[Found] = field(compare=False)
    """What they masked."""

    @property
    def is_html(self) -> bool:
        return self.syntax == "html"


class Noise:
    def __init__(
        self,
        rules: Iterable[NoiseRule] = (),
        learned: Iterable[Rule | LegacyRule] = (),
        platform: Iterable[NoiseRule] = (),
    ) -> None:
        self.platform = tuple(platform)
        self._own = tuple(rules)
        self.rules = [(Patterns(rule.urls), rule) for rule in (*self._own, *self.platform)]
        self.learned = list(learned)
        self.current = [rule for rule in self.learned if isinstance(rule, Rule)]
        self._learned = Rules(self.current)
        self._by_tag: dict[str, list[LegacyRule]] = defaultdict(list)
        for rule in self.learned:
            if isinstance(rule, LegacyRule):
                self._by_tag[rule.tag].append(rule)
        self._attributes = lru_cache(maxsize=4096)(self._quiet_attributes)

    def knowing(self, current: Iterable[Rule]) -> "Noise":
        """With these in place of `current`."""
        legacy = [rule for rule in self.learned if isinstance(rule, LegacyRule)]
        return Noise(self._own, [*legacy, *current], self.platform)

    def for_the_log(self) -> list[Any]:
        return [
            asdict(rule) | {"seen": list(rule.seen), "spared": list(rule.spared)}
            if isinstance(rule, Rule)
            else list(rule)
            for rule in self.learned
        ]

    def quiet(self, url: str, mime: str | None, charset: str | None, body: bytes) -> Quiet | None:
        """None for what is not text."""
        is_playlist = body.startswith(b"#EXTM3U")  # Whatever its type says.
        is_html = not is_playlist and syntax_of(mime, body) == "html"
        if not (is_html or is_playlist or is_text(mime)):
            return None
        text = decode_text(body, charset).text
        for urls, rule in self.rules:
            if not urls or urls.match(url):
                text = apply_rule(rule, text, is_html=is_html)[0]
        if is_html:
            return self._finished(with_absolute_times(markup.TOKEN.sub(self._token, text).rstrip()), "html")
        text = builtin.quiet_feed(text)
        if mime == "text/css":
            return self._finished(builtin.quiet_style(text), "data")
        if is_playlist or (mime and mime.endswith(("json", "xml", "javascript"))):
            return self._finished(builtin.quiet_data(text), "data")
        return self._finished(text, "text")

    def quiet_target(self, location: str) -> Quiet:
        return self._finished(quiet_addresses(location), "address")

    def _finished(self, unlearned: str, syntax: Syntax) -> Quiet:
        text, found = self._learned.masked(unlearned, syntax)
        return Quiet(text, syntax, unlearned, found)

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
            return builtin.quiet_style(content) if tag == "style" else html.escape(html.unescape(content), quote=False)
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


def noise_for(settings: Settings, learned: Iterable[Any], platform: Mapping[str, Any] | None) -> Noise:
    """`learned` and `platform` are as the log has them."""
    rules = map(_from_the_log, learned if settings.learn_noise else ())
    return Noise(settings.noise, rules, noise_rules(platform["noise"] if platform else []))


def _from_the_log(rule: Any) -> Rule | LegacyRule:
    if isinstance(rule, Mapping):
        return Rule(**{**rule, "seen": tuple(rule["seen"]), "spared": tuple(rule["spared"])})
    return LegacyRule(*rule)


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
