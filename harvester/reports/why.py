"""Why a URL is or is not held."""

from dataclasses import dataclass, replace
from datetime import datetime

from harvester.archive.categories import TOLD, Category, category_of
from harvester.archive.index import Row
from harvester.archive.layout import run_number
from harvester.archive.manifest import read_manifest
from harvester.archive.reader import Reader
from harvester.archive.records import How, Notes, Role
from harvester.archive.sightings import Hole
from harvester.archive.views import Gap
from harvester.config.settings import Settings
from harvester.content.references import Use
from harvester.families import Excludes, family_of
from harvester.harvest.scope import Scope
from harvester.pages.links import Links
from harvester.pages.titles import Titles
from harvester.times import shown

_OF_THE_SCOPE = ("seeds", "include", "exclude", "depth", "external", "follow_actions")
_OF_TRAPS = ("limits.trap_urls", "limits.path_", "differs from a known URL", "options combine")
_ALL_TOOLS = "--all-tools takes every tool page, and --category page=PATTERN takes some."

_Answer = tuple[str, str]
"""A cause, and a sentence."""
_Linking = list[tuple[Row, Use]]


@dataclass(frozen=True)
class Why:
    url: str
    cause: str
    explanation: str
    linked_from: list[str]
    """What stands now and links to it, embeds it or redirects to it; pages and documents first."""
    all_searched: bool
    """False if a capture that could name it is damaged, or too large to be read."""
    category: str | None = None
    title: str | None = None
    listed: bool = False
    """A sitemap lists it."""


def why(reader: Reader, text: str) -> Why:
    url, now, index = reader.held_url(text), reader.time_held(None), reader.index
    links = Links(reader, now)
    linking = sorted(links.to([url])[url], key=lambda each: reader.category(each[0]) not in TOLD)
    found = Why(url, "withheld", "", [row.entry.url for row, _ in linking], links.is_whole)
    hiding = (order for order in index.orders if order.end is None and order.names(url))
    if order := index.withholder(url, now) or next(hiding, None):
        if isinstance(order, Hole):
            cause = order.cause if order.cause in ("lost", "pruned") else "withheld"
            return replace(found, cause=cause, explanation=f"It is not held: {order.reason}.")
        return replace(found, explanation=f"It is withheld by the {order.kind} {order.id}.")
    notes, row = index.notes(url), index.at(url, now)
    found = replace(found, listed=bool(notes and notes.listed))
    if row is None:
        cause, sentence = _never_held(reader, url, notes, linking, now)
        category = category_of(notes, None).value if notes and notes.category else None
        return replace(found, cause=cause, explanation=sentence, category=category)
    cause, sentence = _gone(reader, row, now) if row.entry.kind == "deleted" else _held(reader, row, notes, now)
    if prunes := index.prunes_of(url):
        sentence += f" Earlier versions were pruned by {', '.join(prunes)}."
    change = reader.change(row) if row.entry.kind == "deleted" else None
    title = Titles(reader).of(reader.before(change) if change else None if cause != "held" else row)
    return replace(found, cause=cause, explanation=sentence, category=reader.category(row).value, title=title)


def _held(reader: Reader, row: Row, notes: Notes | None, now: datetime) -> _Answer:
    capture = reader.capture(row, now)
    what = {Category.PLUMBING: "plumbing", Category.TOOL: "a tool page"}.get(Category(capture.category))
    what = what or f"{'an' if capture.category[0] == 'a' else 'a'} {capture.category}"
    what = f"a redirect to {capture.location}" if capture.location else what
    if notes and notes.of and capture.category == Category.ALTERNATE and reader.index.at(notes.of, now):
        what += f" of {notes.of}"
    since = {How.ASSUMED.value: "it is assumed to be unchanged", How.DEFERRED.value: "no run has got to it"}
    doubt = capture.problem or since.get(capture.check)
    times = f"It was captured at {shown(capture.captured)}, and last confirmed at {shown(capture.checked)}"
    return "held", f"It is held, as {what}. {times}{f'; since then: {doubt}' if doubt else ''}."


def _gone(reader: Reader, row: Row, now: datetime) -> _Answer:
    return "deleted", f"It was {reader.absence(row.entry.url, now)}. Its earlier versions are in `harvester history`."


def _never_held(reader: Reader, url: str, notes: Notes | None, linking: _Linking, now: datetime) -> _Answer:
    site, settings = reader.index.site(), last_settings(reader)
    scope, gap = Scope(settings, site.get("roots", {})), reader.index.last_gap(url, now)
    cut_off = None if notes else site.get("cut_off", {}).get(family_of(url))
    if gap and not (cut_off and gap.reason == cut_off[1]):
        return _of_gap(gap, notes)
    uses = {use for _, use in linking}
    role = notes.role if notes else Role.EMBED if Use.EMBED in uses or uses == {Use.MENTION} else Role.PAGE
    if not settings.seeds:
        return "unseen", "It is in none of the imported files, and there has been no harvest."
    if not scope.tracks(url, Notes(role=role)):
        return "scope", _outside(scope, settings, url, role)
    if notes and notes.category == Category.TOOL:
        return "tool", f"It is a tool page, and only a few of each kind are taken. {_ALL_TOOLS}"
    if uses == {Use.ACTION} and not notes and not settings.follow_actions:
        return "action", "Links to it do something, such as opening an editor, so they are not followed."
    parents = [(row, reader.index.notes(row.entry.url)) for row, _ in linking]
    depths = (its.depth + (role == Role.PAGE and not row.entry.location) for row, its in parents if its)
    depth = notes.depth if notes else min(depths, default=0)
    if settings.depth is not None and depth > settings.depth:
        return (
            "depth",
            f"It is {depth} links from the seeds and sitemaps, and the depth is limited to {settings.depth}.",
        )
    if notes:
        return "deferred", "It is known, but no run has got to it yet."
    if cut_off and (linking or gap):
        cause, reason = cut_off
        return cause, f"URLs like {family_of(url)} are cut off: {reason}."
    if any(its is None or its.unread for _, its in parents):
        return "deferred", "No run has yet taken the links of the page that names it."
    if parents and all(reader.category(row) is Category.TOOL for row, _ in parents):
        return "tool", f"Only tool pages link to it, and it was not followed from there. {_ALL_TOOLS}"
    if parents:
        return "unfollowed", "It is linked, but the link was not followed, and no reason is on record."
    return "unseen", "It has never been asked for: no sitemap lists it, and no page that is held now links to it."


def _of_gap(gap: Gap, notes: Notes | None) -> _Answer:
    said = f"{gap.reason}, last at {shown(gap.last)}"
    if gap.how == How.ABSENT:
        return "broken", f"The site does not have it: {said}."
    if gap.how == How.FAILED:
        return "failed", f"{'The site refuses it' if notes and notes.refused else 'It could not be fetched'}: {said}."
    signs = {"robots.txt": "robots", "tool page": "tool", "erased": "withheld"} | dict.fromkeys(_OF_TRAPS, "trap")
    cause = next((cause for sign, cause in signs.items() if sign in gap.reason), "excluded")
    return cause, f"It was ruled out: {said}."


def _outside(scope: Scope, settings: Settings, url: str, role: str) -> str:
    if scope.excludes(url):
        pattern = next(each for each in settings.exclude if Excludes([each]).match(url))
        return f"It is outside the harvest: it matches the exclude {pattern}"
    if role == Role.EMBED:
        return "It is on another host, and --no-external leaves those out."
    return f"It is outside the harvest, which covers {', '.join(settings.include or scope.roots)}"


def last_settings(reader: Reader) -> Settings:
    """Those of the last harvest, since flags hold for one run and the file may have been edited since."""
    last = next(
        (run for run in reversed(reader.index.runs()) if run.kind == "crawl" and run.outcome != "damaged"), None
    )
    used = read_manifest(reader.layout, run_number(last.run) or 0).settings if last else {}
    return Settings(**{name: used[name] for name in _OF_THE_SCOPE if name in used})
