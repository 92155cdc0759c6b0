"""The archive's health, how honest the site's hints have been, and how well its sitemaps cover it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from harvester.archive import prunes
from harvester.archive.categories import Category, category_of
from harvester.archive.census import held_by_category
from harvester.archive.layout import run_number
from harvester.archive.reader import Reader
from harvester.archive.views import Run, stored_bytes
from harvester.changes.policy import is_restless
from harvester.copies.standing import CopyState, states_of
from harvester.errors import DamageError
from harvester.pages.links import Links
from harvester.reports.health import first_unstamped, health, last_good_run
from harvester.reports.summary.runs import summary_of
from harvester.reports.summary.teller import Teller
from harvester.reports.verdict import is_timestamp_overdue
from harvester.times import CLOCK_SLACK, shown

if TYPE_CHECKING:
    from harvester.seals.extent import SealExtent

RECENT_RUNS = 100


@dataclass(frozen=True)
class LastmodHonesty:
    unmoved_checked: int
    changed_silently: int
    moved_checked: int
    moved_and_changed: int
    went_backwards: int
    in_the_future: int
    stamped_at_build: bool
    always_asked: list[str]
    """The pages that have changed silently on their own."""


@dataclass(frozen=True)
class ValidatorHonesty:
    checked: int
    false_304: int
    caught: dict[str, str]
    """Origin to the time of its last false 304."""


@dataclass(frozen=True)
class HintHonesty:
    """Of a source of hints other than the sitemaps. The counts are as those of `lastmod`."""

    name: str
    in_use: bool
    """The last run knew of it."""
    complete: bool
    """It claims to name every change."""
    problem: str | None
    unmoved_checked: int
    changed_silently: int
    moved_checked: int
    moved_and_changed: int


@dataclass(frozen=True)
class AssetHonesty:
    """Of the assets that are only sampled."""

    checked: int
    changed_silently: int


@dataclass(frozen=True)
class Platform:
    name: str
    tested: str | None
    """The release that its profile was run against, if any."""


@dataclass(frozen=True)
class Coverage:
    listed: int
    listed_but_dead: list[str]
    linked_but_unlisted: list[str]
    listed_but_unlinked: list[str]


@dataclass(frozen=True)
class Status:
    runs: int
    urls: int
    warc_bytes: int
    last_run: Run | None
    last_good_run: Run | None
    """The last that was complete or partial, or stopped by a limit of the user's, unless all its pages failed."""
    lastmod: LastmodHonesty
    validators: ValidatorHonesty
    coverage: Coverage | None
    alarm: str | None
    platform: Platform | None
    categories: dict[str, int]
    hint_sources: list[HintHonesty]
    assets: AssetHonesty
    refused: list[str]
    """The URLs that go on answering 401 or 403."""
    cut_off: list[str]
    """The families of URLs that are not harvested whole, as tools or traps."""
    health: str = "good"
    """good, doubtful or bad."""
    health_reason: str = ""
    seals: "SealExtent | None" = None
    """None if the archive has never been sealed."""
    copies: list[CopyState] = field(default_factory=list)
    pruned: int = 0
    """How many versions have been pruned."""
    last_prune: str | None = None
    damage: str | None = None
    """A page that could not be read for `coverage`, which is then None."""


def status(reader: Reader, max_age: float | None, *, coverage: bool) -> Status:
    index = reader.index
    runs, counts, known = index.runs(), index.counts(RECENT_RUNS), list(index.known())
    total: Counter[str] = sum(map(Counter, counts), Counter())
    latest = next((each for each in counts if each.get("lastmod_listed")), {})
    good = last_good_run(reader)
    last = reader.index.run_by(reader.time(None))
    level, reason = health(reader, summary_of(Teller(reader), last, 0) if last else None, good, datetime.now(UTC))
    try:
        covered, damage = _coverage(reader) if coverage else None, None
    except DamageError as error:
        # The rest is needed now more than ever: it says where the copies are.
        covered, damage, level, reason = None, str(error), "bad", "A capture is damaged. Run “harvester verify”."
    copies = states_of(reader.layout)
    alarms = [_overdue(good, max_age) if max_age is not None else None]
    alarms += [f"the copy in {each.target} {each.problem}" for each in copies if each.is_alarm]
    if (first := first_unstamped(reader)) and is_timestamp_overdue(first.finished, datetime.now(UTC)):
        alarms.append(f"the runs from {first.run} on still have no timestamp; run `harvester seal` to see why")
    return Status(
        runs=len(runs),
        urls=sum(bool(standing and standing.live) for _, _, standing in known),
        warc_bytes=stored_bytes(runs),
        last_run=next((run for run in reversed(runs) if run.kind not in ("patch", "prune")), None),
        last_good_run=good,
        lastmod=LastmodHonesty(
            unmoved_checked=total["lastmod_unmoved"],
            changed_silently=total["lastmod_unmoved_falsely"],
            moved_checked=total["lastmod_moved"],
            moved_and_changed=total["lastmod_moved_truly"],
            went_backwards=total["lastmod_backwards"],
            in_the_future=latest.get("lastmod_future", 0),
            stamped_at_build=bool(latest.get("lastmod_stamped")),
            always_asked=[url for url, notes, _ in known if is_restless(notes, len(runs) + 1)],
        ),
        validators=ValidatorHonesty(
            total["validators_checked"], total["validators_false"], index.site().get("false_304", {})
        ),
        coverage=covered,
        alarm="; ".join(filter(None, alarms)) or None,
        platform=platform_of(reader),
        categories=held_by_category(reader),
        hint_sources=hint_sources(reader, total),
        assets=AssetHonesty(total["assets_sampled"], total["assets_sampled_falsely"]),
        refused=sorted(url for url, notes, _ in known if notes.refused),
        cut_off=sorted(index.site().get("cut_off", {})),
        health=level,
        health_reason=reason,
        seals=_seals(reader, runs),
        copies=copies,
        pruned=sum(run.pruned for run in runs),
        last_prune=index.site().get(prunes.LAST),
        damage=damage,
    )


def _seals(reader: Reader, runs: list[Run]) -> "SealExtent | None":
    if not (runs and reader.layout.seals.is_dir()):
        return None
    from harvester.seals.extent import seal_extent  # Its libraries take longer to load than a short command runs.

    return seal_extent(reader.layout, run_number(runs[-1].run) or 0)


def platform_of(reader: Reader) -> Platform | None:
    noted = reader.index.site().get("platform")
    return Platform(noted["name"], noted.get("tested")) if noted and noted["name"] != "none" else None


def hint_sources(reader: Reader, counts: Counter[str]) -> list[HintHonesty]:
    noted = reader.index.site().get("hint_sources") or {}
    tested = (key.removeprefix("hint:").rpartition(":")[0] for key in sorted(counts) if key.startswith("hint:"))
    return [
        HintHonesty(
            name,
            name in noted,
            noted.get(name, {}).get("complete", False),
            noted.get(name, {}).get("problem"),
            *(counts[f"hint:{name}:{each}"] for each in ("unmoved", "unmoved_falsely", "moved", "moved_truly")),
        )
        for name in dict.fromkeys((*noted, *tested))
    ]


def _overdue(good: Run | None, max_age: float) -> str | None:
    if good is None:
        return "there has been no good run"
    age = (datetime.now(UTC) - good.finished).total_seconds()
    if age < -CLOCK_SLACK.total_seconds():
        return f"the last good run, {good.run}, is dated {shown(good.finished)}, in the future: a clock is or was wrong"
    return (
        f"the last good run, {good.run}, ended at {shown(good.finished)}, longer ago than allowed"
        if age > max_age
        else None
    )


def _coverage(reader: Reader) -> Coverage:
    """Reads every page that stands, since the log does not keep who links to what."""
    notes = {url: each for url, each, _ in reader.index.known()}
    listed = {url for url, each in notes.items() if each.listed}
    linked: set[str] = set()
    live, pages, links = set(), set(), Links(reader, reader.time(None))
    for row, named in links.of_all():
        entry = row.entry
        live.add(entry.url)
        linked |= named.keys()
        if not entry.location and category_of(notes.get(entry.url), entry.mime) is Category.PAGE:
            pages.add(entry.url)
    if links.damage:
        raise links.damage[0]
    seeds = set(reader.index.site().get("seeds", []))
    return Coverage(
        listed=len(listed),
        listed_but_dead=sorted(url for url in listed - live if notes[url].dead_since),
        linked_but_unlisted=sorted((pages & linked) - listed),
        listed_but_unlinked=sorted((listed & live) - linked - seeds),
    )
