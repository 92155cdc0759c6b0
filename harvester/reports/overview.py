"""The archive at a glance. Nothing here reads a WARC or goes through the URLs one by one."""

import re
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby

from harvester.archive.categories import TOLD, Category
from harvester.archive.census import changes_by_sort, held_by_category
from harvester.archive.layout import run_number
from harvester.archive.reader import Reader
from harvester.archive.views import KINDS, Run
from harvester.reports.status import RECENT_RUNS, HintHonesty, Platform, hint_sources, platform_of
from harvester.times import from_micros, parse_time, to_micros

_MOST_DAYS = 60
_URL = re.compile(r"https?://\S+")


@dataclass(frozen=True)
class Overview:
    runs: list[Run]
    last: Run | None
    """The last harvest."""
    urls: int
    stored: int
    """Bytes of the harvests' response and revisit records."""
    in_full: int
    """What those would be if each good harvest had stored every URL."""
    hints: Counter[str]
    """What the recent runs counted."""
    is_stamped: bool
    categories: dict[str, int]
    platform: Platform | None
    sources: list[HintHonesty]


@dataclass(frozen=True)
class Bar:
    run: Run
    time: datetime
    counts: dict[str, int] | None
    """None for a harvest, until `with_counts` has counted its pages and documents."""
    days: tuple[str, str] | None = None
    """The first and last of the part of an import that it stands for."""
    period: str = ""


def overview_of(reader: Reader) -> Overview:
    index = reader.index
    runs, counts = index.runs(), index.counts(RECENT_RUNS)
    categories = held_by_category(reader)
    hints: Counter[str] = sum(map(Counter, counts), Counter())
    return Overview(
        runs,
        next((run for run in reversed(runs) if run.kind == "crawl"), None),
        sum(categories.values()) - categories["plumbing"],
        *_storage(reader, runs),
        hints=hints,
        is_stamped=bool(next((each for each in counts if each.get("lastmod_listed")), {}).get("lastmod_stamped")),
        categories=categories,
        platform=platform_of(reader),
        sources=hint_sources(reader, hints),
    )


def _storage(reader: Reader, runs: list[Run]) -> tuple[int, int]:
    ends = [to_micros(run.finished) for run in runs if run.is_good]
    numbers = [run_number(run.run) or 0 for run in runs if run.is_good]
    whole = "iif(e.kind = 'deleted', 0, iif(e.original, (SELECT length FROM entries WHERE n = e.original), e.length))"
    query = (
        f"SELECT run, until, total(length), total({whole}) FROM entries e NOT INDEXED WHERE source IS NULL AND n > 0"
    )
    stored = in_full = 0
    for run, until, own, size in reader.index.ask(f"{query} GROUP BY run, until"):
        harvests = (len(ends) if until is None else bisect_left(ends, until)) - bisect_left(numbers, run)
        stored, in_full = stored + int(own), in_full + max(int(own), int(size) * harvests)
    return stored, in_full


def reach(reader: Reader) -> tuple[datetime, datetime] | None:
    """From the first look at the site to the last. A takedown or a late import is no look."""
    [(captured,)] = reader.index.ask("SELECT max(time) FROM entries")
    ends = [run.finished for run in reader.index.runs() if run.kind == "crawl"] + [from_micros(captured or 0)]
    return reader.span and (reader.span[0], max(reader.span[0], *ends))


def bars_of(reader: Reader) -> list[Bar]:
    """A bar for each harvest, and one for each month, or each day, of an import."""
    bars = []
    for run in reader.index.runs():
        if run.kind == "crawl":
            bars.append(Bar(run, run.finished, None))
        elif run.kind == "import":
            query = "SELECT date(time / 1000000, 'unixepoch'), kind, count(*) FROM entries"
            days = reader.index.ask(
                f"{query} WHERE run = ? AND NOT repeats AND NOT plumbing GROUP BY 1, 2", run_number(run.run)
            )
            width = len("2026-03-03" if len({day for day, _, _ in days}) <= _MOST_DAYS else "2026-03")
            for period, group in groupby(days, lambda each: each[0][:width]):  # noqa: B023 - used at once
                counts, rows = dict.fromkeys(KINDS, 0), list(group)
                for _, kind, count in rows:
                    counts[kind if kind in counts else "modified"] += count
                bars.append(Bar(run, parse_time(rows[-1][0]), counts, (rows[0][0], rows[-1][0]), period))
    return sorted(bars, key=lambda bar: bar.time)


def with_counts(bar: Bar, counts: Counter[tuple[str, str]]) -> Bar:
    return replace(bar, counts={kind: sum(counts[kind, each] for each in TOLD) for kind in KINDS})


def counts_of(reader: Reader, run: Run) -> Counter[str]:
    """An import's changes depend on what else is held, so its manifest cannot count them."""
    counts = Counter({name: value for name in run.__slots__ if isinstance(value := getattr(run, name), int)})
    if run.kind == "import":
        for sort, count in changes_by_sort(reader, run_number(run.run) or 0).items():
            counts[sort.kind] += count * (sort.category is not Category.PLUMBING)
    return counts


def told_alarms(reader: Reader, run: Run) -> list[str]:
    def told(match: re.Match[str]) -> str:
        forms = (match[0], match[0].rstrip(".,;:)"))
        return "(withheld)" if any(map(reader.index.withholds_from, forms)) else match[0]

    return [_URL.sub(told, alarm) for alarm in run.alarms]
