"""What a first harvest would take, estimated from a small one into a folder that is thrown away."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, fields, replace
from mimetypes import guess_type
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from harvester.archive.categories import TOLD, Category, category_of
from harvester.archive.layout import Layout
from harvester.archive.reader import Reader
from harvester.archive.records import How, Role
from harvester.config.settings import Settings
from harvester.errors import Remark
from harvester.families import family_of, suggest_excludes
from harvester.files import users_path
from harvester.harvest.progress import Progress, Report, Warn
from harvester.harvest.session import harvest_site
from harvester.harvest.setup import saved_settings, settings_for, typed_seeds
from harvester.harvest.stop import Supervisor
from harvester.urls import origin_of, parse_url, same_host

_BOUNDS = {"budget": 80, "max_bytes": 30_000_000, "max_time": 40.0}
_LARGEST_BODY = 20_000_000
_UNUSED = (
    *("notify", "feed", "metrics", "report", "database", "render", "screenshots", "browser", "redis", "workers"),
    *("spider", "scrapy", "python_path"),
)
"""The starts of the names of settings that reach beyond the site, or run a user's code."""
_FEED = re.compile(rb"<(?:rss|feed|rdf:RDF)\b")
_EXAMPLES = 3
_WORTH_EXCLUDING = 10


@dataclass(frozen=True)
class Family:
    pattern: str
    category: str
    """That of most of its URLs. For those that were not fetched, it is a guess."""
    count: int
    examples: list[str]
    cut_off: str | None = None
    """Why a harvest does not take them all."""


@dataclass(frozen=True)
class Exclude:
    pattern: str
    count: int


@dataclass(frozen=True)
class Preview:
    url: str
    platform: str | None
    platform_tested: str | None
    sitemaps: list[str]
    listed: int
    families: list[Family]
    excludes: list[Exclude]
    requests: int
    bytes: int
    seconds: float
    sampled: int
    """The requests that were sent."""
    complete: bool
    """The sample was the whole site. Otherwise, counts and estimates cover only the URLs that it came to know."""
    notes: list[str]


@dataclass(frozen=True)
class _Url:
    url: str
    family: str
    category: Category
    size: int | None
    is_due: bool
    is_listed: bool


def preview(
    layout: Layout, given: Mapping[str, object], progress: Progress, warn: Warn, supervisor: Supervisor | None = None
) -> Preview:
    with TemporaryDirectory(prefix="harvester-") as folder:
        scratch, seeds = Layout(Path(folder, "archive")), saved_settings(layout).seeds
        # Another site's settings, and above all its credentials, are not for this one.
        if seeds and not all(any(same_host(parse_url(typed), each) for each in seeds) for typed in typed_seeds(given)):
            warn(Remark(f"{layout.root} is the archive of {seeds[0]}, so its settings are not used"))
            layout, given = scratch, {**_restraints(layout), **given}
        settings = settings_for(
            layout, {name: value for name, value in given.items() if not name.startswith(_UNUSED)} | {"workers": 1}
        )
        sample = _for_a_sample(settings) | ({} if saved_settings(layout).seeds else {"seeds": typed_seeds(given)})
        said: list[str] = []
        report = harvest_site(scratch, sample, progress, said.append, supervisor=supervisor)
        with closing(Reader(scratch)) as reader:
            found = _estimate(reader, report, progress)
    notes = [message for message in said if not isinstance(message, Remark)]
    notes += [f"could not fetch {url}: {reason}" for url, reason in list(report.failures.items())[:_EXAMPLES]]
    notes += ["rendering is not counted"] * bool(given.get("render", settings.render))
    return replace(found, notes=notes)


def _restraints(layout: Layout) -> dict[str, object]:
    """What holds for any site that is asked from here."""
    saved = saved_settings(layout)
    pace = saved.shared_pace and str(layout.root / users_path(saved.shared_pace))
    both = {"private_hosts": saved.private_hosts, "shared_pace": pace}
    return {name: value for name, value in both.items() if value is not None}


def _for_a_sample(settings: Settings) -> dict[str, object]:
    usual = Settings()
    names = (key.name for key in fields(settings) if not key.name.startswith((*_UNUSED, "noise")))
    own = {name: getattr(settings, name) for name in names if getattr(settings, name) != getattr(usual, name)}
    limits = replace(settings.limits, body_size=min(settings.limits.body_size, _LARGEST_BODY))
    bounds = {name: min(most, getattr(settings, name) or most) for name, most in _BOUNDS.items()}
    return own | bounds | {"limits": asdict(limits)}


def _estimate(reader: Reader, report: Report, progress: Progress) -> Preview:
    run, site = report.run, reader.index.site()
    urls = _urls(reader, report.scope[0])
    ours = [each for each in urls if each.category is not Category.PLUMBING]
    due = [each for each in ours if each.is_due]
    sizes: dict[object, list[int]] = defaultdict(list)
    for each in ours:
        for key in (each.family, each.category, None) if each.size is not None else ():
            sizes[key].append(each.size or 0)
    means = {key: fmean(found) for key, found in sizes.items()}
    rest = sum(means.get(each.family, means.get(each.category, means.get(None, 0))) for each in due)
    requests, platform = run.requests + len(due), site.get("platform") or {}
    return Preview(
        url=report.settings.seeds[0],
        platform=platform["name"] if platform.get("name", "none") != "none" else None,
        platform_tested=platform.get("tested"),
        sitemaps=sorted((each.url for each in urls if _is_sitemap(reader, each)), key=len),
        listed=sum(notes.listed and notes.role != Role.PLUMBING for _, notes, _ in reader.index.known()),
        families=_families(ours, site.get("cut_off", {})),
        excludes=_excludes(ours, site.get("cut_off", {})),
        requests=requests,
        bytes=round(progress.downloaded + rest),
        # The sample went at the pace that a harvest would.
        seconds=round((run.finished - run.started).total_seconds() * requests / max(1, run.requests), 1),
        sampled=run.requests,
        complete=run.outcome == "complete" and not due,
        notes=[],
    )


def _urls(reader: Reader, home: str) -> list[_Url]:
    now, found = reader.time(None), []
    gaps = {gap.url: gap.how for gap in reader.index.never_captured(now)}
    for url, notes, standing in reader.index.known():
        row = reader.index.entry(standing.n) if standing else None
        if gaps.get(url) in (How.ABSENT, How.EXCLUDED):
            continue
        guess = None if "?" in url or url.endswith(("/", ".php", ".asp")) else guess_type(url)[0]
        category = reader.category(row) if row else category_of(notes, guess)
        family = family_of(url) if origin_of(url) == origin_of(home) else origin_of(url) + family_of(url)
        is_due = not row and url not in gaps and category is not Category.TOOL
        found.append(_Url(url, family, category, row.entry.size if row else None, is_due, notes.listed))
    return found


def _is_sitemap(reader: Reader, each: _Url) -> bool:
    row = reader.index.at(each.url, reader.time(None)) if each.category is Category.PLUMBING else None
    if row is None or row.entry.location or each.url.endswith("/robots.txt"):
        return False
    return not _FEED.search(next(reader.bodies.decoded(row))[:1000]) and "json" not in (row.entry.mime or "")


def _families(urls: list[_Url], cut_off: Mapping[str, list[str]]) -> list[Family]:
    members: dict[str, list[_Url]] = defaultdict(list)
    for each in urls:
        members[each.family].append(each)
    families = []
    for pattern, found in members.items():
        [(category, _)] = Counter(each.category for each in found).most_common(1)
        cause, reason = cut_off.get(pattern, (None, None))
        # A wiki's tools can have the form of its pages, all of which are taken.
        reason = reason if cause == "trap" or category is Category.TOOL else None
        families.append(Family(pattern, category.value, len(found), [each.url for each in found[:_EXAMPLES]], reason))
    return sorted(families, key=lambda family: (list(Category).index(Category(family.category)), -family.count))


def _excludes(urls: list[_Url], cut_off: Mapping[str, list[str]]) -> list[Exclude]:
    """Only for tools and traps. A page that is listed, or an asset, is never among what they match."""
    traps = {family for family, (cause, _) in cut_off.items() if cause == "trap"}
    unwanted = {
        each.url for each in urls if each.category is Category.TOOL or (each.family in traps and not each.is_listed)
    }
    wanted = [each.url for each in urls if each.url not in unwanted and each.category in (*TOLD, Category.ASSET)]
    found = suggest_excludes(sorted(unwanted), wanted)
    return [Exclude(pattern, count) for pattern, count in found if count >= _WORTH_EXCLUDING]
