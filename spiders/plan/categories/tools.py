"""Is it a page, or a tool: a login, a history, a search, a sorted or filtered view?

No single sign decides, and in doubt it is a page. Above all, a tool has little to say that the site has not said.
"""

import re
from collections.abc import Set
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from harvester.changes.traps import carries
from harvester.content.page import WORD, Page
from harvester.families import parameters
from harvester.urls import target_of

_VERBS = (
    r"log[_-]?(?:in|on|out)|sign[_-]?(?:in|up|out)|register|(?:lost|forgot|reset)[_-]?password|password[_-]?reset"
    r"|search|history|revisions?|versions|diff|compare|blame|annotate|edit|print|share|cart|checkout|backlinks?"
)
_IN_PATH = re.compile(rf"/[_+]?({_VERBS})(?:\.\w+)?(?=/|$)", re.IGNORECASE)
_IS_FINDER = re.compile(r"/(?:query|find|filter)(?:\.\w+)?/?\?", re.IGNORECASE).search
_IS_FOR_SETTINGS = re.compile(r"[/=](?:user[_-]?)?(?:prefs|preferences|settings)(?![\w-])", re.IGNORECASE).search
_IS_VERB = re.compile(_VERBS, re.IGNORECASE).fullmatch
_IS_OPTION = re.compile(
    rf"{_VERBS}|(?:sort|order|filter|facet)\S*|\w+[_-](?:sort|order|filter)|f(?:\[.*|%5B.*)|fq|dir|direction|asc|desc"
    r"|limit|max|per[_-]?page|page[_-]?size|q|query|keywords?|rev|version|oldid",
    re.IGNORECASE,
).fullmatch
_MAY_NAME_A_PAGE = re.compile(r"q|rev|revision|version", re.IGNORECASE).fullmatch
_IS_A_SEARCH = re.compile(r"(?!/(?:index\.php)?\?).*[?&]q=(?![^&]*(?:/|%2F))", re.IGNORECASE).match
_MAY_NAME_A_SECTION = re.compile(r"register|history|revisions?|versions|compare|print|share", re.IGNORECASE).fullmatch
IS_SWITCH = re.compile(r"action|act|do|cmd|op|task|mode|view|option|module|format|tab|func", re.IGNORECASE).fullmatch
"""Parameters whose value says what kind of page is meant."""
_IS_PAGING = re.compile(
    r"p|pg|paged?|page[_-]?(?:no|num|number|index)|seite|offset|start|limitstart|skip|cursor|after|before",
    re.IGNORECASE,
).fullmatch
_IS_PERIOD = re.compile(r"day|date|week|month", re.IGNORECASE).fullmatch
_DATE = re.compile(r"(?:19|2\d)\d\d-\d\d\b")
_IS_BOUND = re.compile(r"from|since|until|to", re.IGNORECASE).fullmatch
# What people arrange begins on the minute.
_IS_INSTANT = re.compile(r"\d{4}-\d\d-\d\d[T +]\d\d:\d\d:(?!00)\d\d").match
_IS_MONTH_OR_DAY = re.compile(
    r"january|february|march|april|may|june|july|august|(?:sept|nov|dec)ember|october"
    r"|jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
).fullmatch
_PASSWORD = re.compile(rb"""=\s*["']?(?i:password)""")  # A pattern that starts with a sign is quick to find.
_FEW, _A_PARAGRAPH = 12, 60
_MANY_PAGES = 3
_FORM_WORDS = 80
_SETTINGS_WORDS = 300
_MANY_FIGURES = 3
_CELLS = ".//text()[ancestor::td|ancestor::dd|ancestor::p][not(ancestor::a|ancestor::form|parent::script)]"
_OUTSIDE_FORMS = ".//text()[not(ancestor::a|ancestor::form|parent::script|parent::style|parent::title)]"
_CONTROLS = ".//select or .//input[not(@type='hidden' or @type='submit')]"


def options(url: str) -> list[tuple[str, str]]:
    """The query's parameters, without those that only turn the page."""
    return [(name, value) for name, value in parameters(url) if not _IS_PAGING(name)]


def path_of(url: str) -> str:
    return url.partition("?")[0]


class Verb(NamedTuple):
    before: list[str]
    word: str
    after: list[str]


def verb_in_path(url: str) -> Verb | None:
    found = _IN_PATH.search(path := target_of(path_of(url)))
    return found and Verb(_segments(path[: found.start()]), found[1].lower(), _segments(path[found.end() :]))


def _segments(path: str) -> list[str]:
    return [each for each in path.split("/") if each]


def _telling_options(url: str) -> list[str]:
    return [name for name, value in options(url) if _IS_OPTION(name) or (IS_SWITCH(name) and _IS_VERB(value))]


def may_be_a_name(url: str, parent: str | None) -> bool:
    """Whether its words are also those of real pages, as in /history/1066 and /download?version=2."""
    verb, own = verb_in_path(url), _segments(target_of(path_of(parent or url)))
    is_of_parent = verb and own and own[-1] in verb.after and verb.word not in own
    if _IS_A_SEARCH(target_of(url)):
        return False
    if verb and not (_MAY_NAME_A_SECTION(verb.word) and verb.after and not is_of_parent):
        return False
    names = _telling_options(url)
    return bool(verb or names) and all(map(_MAY_NAME_A_PAGE, names))


def is_arrangement(url: str) -> bool:
    """Whether its address at most sorts or filters. A history's or a calendar's figures are no content."""
    words = (value if IS_SWITCH(name) else name for name, value in options(url))
    return not (verb_in_path(url) or any(map(_IS_VERB, words)) or is_dated_view(url))


def is_next_page(url: str, parent: str) -> bool:
    return path_of(url) == path_of(parent) and sorted(options(url)) == sorted(options(parent))


def is_variation(url: str, parent: str) -> bool:
    """The same view as the page that links to it, with two options or more."""
    return path_of(url) == path_of(parent) and len(options(url)) > 1


def is_dated_view(url: str) -> bool:
    """A calendar or a timeline with options."""
    found = options(url) if "?" in url else []
    return len(found) > 1 and any(_IS_PERIOD(name) or _DATE.match(value) for name, value in found)


def starts_at_an_instant(url: str, parent: str | None) -> bool:
    """A log as seen from the second of some edit. Within one path, that may be how a list turns its pages."""
    if "?" not in url or parent is None or path_of(url) == path_of(parent):
        return False
    return any(_IS_BOUND(name) and _IS_INSTANT(unquote(value)) for name, value in options(url))


def signs_in_address(url: str, parent: str | None) -> int:
    has_option = "?" in url and bool(_telling_options(url) or (_IS_FINDER(url) and options(url)))
    signs = int(has_option or verb_in_path(url) is not None or is_dated_view(url))
    if parent and "?" in url:
        signs += starts_at_an_instant(url, parent)
        signs += any(carries(value, parent) for _, value in options(url))
        is_a_view = has_option and path_of(url) == path_of(parent) and not _telling_options(parent)
        signs += is_a_view and not may_be_a_name(url, parent)
    return signs


def has_password_field(body: bytes) -> bool:
    if b"password" not in body.lower():
        return False
    before = (body[max(0, match.start() - 80) : match.start()] for match in _PASSWORD.finditer(body))
    return any(each.rstrip().lower().endswith(b"type") for each in before)


def is_for_settings(url: str) -> bool:
    return bool(_IS_FOR_SETTINGS(target_of(url)))


def _words_by_forms(page: Page) -> tuple[int, int] | None:
    """Of the main text, those in forms to fill in and those outside. None if it has no such form."""
    forms = [form for form in page.main.xpath(f".//form[{_CONTROLS}]") if form.get("method", "").lower() == "post"]
    if not forms:
        return None
    # Tabs are links, and a list of all time zones is no text.
    worded = ".//text()[not(ancestor::a|ancestor::select|ancestor::script|ancestor::style|ancestor::title)]"
    total, *inside = (len(WORD.findall(" ".join(each.xpath(worded)))) for each in (page.main, *forms))
    return sum(inside), total - sum(inside)


def is_in_a_form(page: Page) -> bool:
    words = _words_by_forms(page)
    return words is not None and words[0] >= words[1]


def is_a_form(page: Page) -> bool:
    """Whether its main text is short, with at most a paragraph outside its forms."""
    words = _words_by_forms(page)
    return words is not None and words[0] <= _SETTINGS_WORDS and words[1] <= _A_PARAGRAPH


@dataclass(frozen=True)
class Wording:
    """Hashes of the main text's runs of three words. No run crosses a tag, so the order of a list does not count."""

    exact: frozenset[int]
    loose: frozenset[int]
    """Without numbers and dates."""
    figures: tuple[frozenset[int], ...]
    """The runs of each cell or paragraph that has a number in it."""
    words: int
    words_outside_forms: int

    @classmethod
    def of(cls, page: Page) -> "Wording":
        pieces = [
            WORD.findall(text.casefold()) for text in page.main.xpath(".//text()[not(parent::script|parent::style)]")
        ]
        bare = ([word for word in piece if word.isalpha() and not _IS_MONTH_OR_DAY(word)] for piece in pieces)
        exact, loose = (frozenset(run for piece in each for run in _runs(piece)) for each in (pieces, bare))
        cells = (WORD.findall(text.casefold()) for text in page.main.xpath(_CELLS))
        figures = tuple(frozenset(_runs(cell)) for cell in cells if not all(map(str.isalpha, cell)))
        outside = sum(len(WORD.findall(text)) for text in page.main.xpath(_OUTSIDE_FORMS))
        return cls(exact, loose, figures, sum(map(len, pieces)), outside)


def _runs(words: list[str]) -> list[int]:
    return [hash(tuple(words[at : at + 3])) for at in range(max(len(words) - 2, bool(words)))]


@dataclass(frozen=True)
class Evidence:
    signs: int
    """In its address, options that combine, and noindex or nofollow where the page that links to it has none."""
    varies: bool
    """It is the view that links to it, with other options."""
    is_dated: bool
    is_arrangement: bool
    has_own_picture: bool
    asks_for_password: bool
    new_pages: int
    """How many pages, documents and pictures it is the first to name."""
    new_variations: int
    wording: Wording


def is_tool(found: Evidence, shown: Set[int]) -> bool:
    """`shown` holds the runs of words that the site has shown before. The more signs, the more news it takes."""
    # A post that its blog's home page quotes in full has nothing new either, but it leads to no more of its kind.
    signs = found.signs + (found.varies and (found.signs > 0 or found.new_variations > 1))
    is_a_login = found.asks_for_password and found.wording.words <= _FORM_WORDS
    if is_a_login and (signs or found.wording.words_outside_forms <= _FEW):
        return found.new_pages < _MANY_PAGES
    if not signs or found.new_pages >= (1 if signs == 1 else _MANY_PAGES) or found.has_own_picture:
        return False
    if found.is_arrangement and sum(not cell <= shown for cell in found.wording.figures) >= _MANY_FIGURES:
        return False
    runs = found.wording.exact if signs == 1 and not found.is_dated else found.wording.loose
    new = len(runs - shown)
    if signs > 2:
        return new <= _A_PARAGRAPH or new * 5 <= len(runs) * 4
    if found.is_dated:  # One event is enough to make a day worth keeping.
        return new <= 1
    is_little, is_lesser = new <= _FEW, new * 2 <= len(runs)
    return (is_little and is_lesser) if signs == 1 else is_lesser or (is_little and not found.new_pages)


def repeats(one: Wording, other: Wording) -> bool:
    """As an old revision or a print view does its page. Short pages are alike by their template alone."""
    shared = len(one.exact & other.exact)
    return shared > _A_PARAGRAPH and shared * 5 >= max(len(one.exact), len(other.exact)) * 4
