"""Rules that make a harvest exit 4."""

from collections.abc import Iterable, Iterator
from itertools import chain, takewhile

from harvester.archive.bodies import Stored
from harvester.archive.views import Run
from harvester.changes.versions import CONTENT
from harvester.content.page import Page
from harvester.content.pdf import pdf_lines
from harvester.errors import HarvesterError
from harvester.harvest.context import Harvest
from harvester.times import TICK
from harvester.urls import Patterns

# On a small site, a few URLs are a large share of it.
_FEWEST = 10
_MOST_TOLD = 20
_RECENT_RUNS = 30
_DELETED = "were deleted"
_FAILED = "failed, up from"
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "\u00ad")


def alarms(harvest: Harvest, moved: set[str]) -> list[str]:
    """`moved` holds the old URLs of this run's moves."""
    ledger, number = harvest.ledger, harvest.run.number
    # A run that was killed never got to raise its alarms.
    killed = range(max(2, ledger.site("alarmed_through", number - 1) + 1), number)
    earlier = (row for run in killed for row in harvest.index.entries_of_run(run))
    entries = chain(earlier, ledger.fresh("added", "modified", "deleted"))
    ledger.note_site("alarmed_through", number)
    watched = list(_watched(harvest, entries)) if number > 1 else []
    more = [f"and {len(watched) - _MOST_TOLD:,} more watched changes"] * (len(watched) > _MOST_TOLD)
    return [*_counted(harvest, moved), *watched[:_MOST_TOLD], *more]


def _is_over(part: int, whole: int, percent: float) -> bool:
    return part >= _FEWEST and part * 100 > whole * percent


def _counted(harvest: Harvest, moved: set[str]) -> Iterator[str]:
    settings, counts = harvest.settings, harvest.progress.counts
    fresh = (each.entry for each in harvest.ledger.fresh("deleted"))
    gone = sum(each.url not in moved and harvest.scope.is_ours(each.url) for each in fresh)
    recent = [run for run in reversed(harvest.index.runs(_RECENT_RUNS)) if run.kind == "crawl"]
    # Runs that were cut short each saw only a part of what happened.
    earlier = sum(run.deleted for run in takewhile(_is_an_untold_part, recent))
    if _is_over(gone + earlier, harvest.held_before + earlier, settings.alarm_deleted):
        yield f"{gone + earlier:,} of the site's {harvest.held_before + earlier:,} URLs {_DELETED}"
    before, now = harvest.listed
    if _is_over(before - now, before, settings.alarm_sitemap):
        yield f"the sitemaps list {now:,} URLs, down from {before:,}"
    asked = sum(counts[name] for name in ("added", "modified", "deleted", "unchanged", "broken", "failed"))
    usual = _usual_failures(recent)
    if _is_over(counts["failed"], asked, settings.alarm_failed) and recent and counts["failed"] > 2 * usual:
        yield f"{counts['failed']:,} of {asked:,} URLs {_FAILED} {usual:,}"


def _is_an_untold_part(run: Run) -> bool:
    return run.outcome in ("stopped", "interrupted") and not any(alarm.endswith(_DELETED) for alarm in run.alarms)


def _usual_failures(recent: list[Run]) -> int:
    """The fewest since the last alarm of this kind, so that a creeping rise is told, and a steady level only once."""
    counts = []
    for run in recent:
        counts.append(run.failed)
        if any(_FAILED in alarm for alarm in run.alarms):
            break
    return min(counts, default=0)


def _watched(harvest: Harvest, entries: Iterable[Stored]) -> Iterator[str]:
    urls, phrases = Patterns(harvest.settings.watch_urls), harvest.settings.watch_phrases
    for stored in entries if urls or phrases else ():
        entry = stored.entry
        if entry.plumbing or entry.kind == "restored" or entry.source is not None:
            continue
        if urls.match(entry.url) and entry.extent in (CONTENT, None):
            yield f"the watched {entry.url} was {entry.kind}"
        if phrases:
            old, new = _text(harvest, harvest.index.at(entry.url, entry.time - TICK)), _text(harvest, stored)
            for phrase in phrases:
                if (wanted := _plain(phrase)) in old and wanted not in new:
                    yield f'"{phrase}" is gone from {entry.url}'
                elif wanted in new and wanted not in old:
                    yield f'"{phrase}" has appeared on {entry.url}'


def _text(harvest: Harvest, stored: Stored | None) -> str:
    version = harvest.version(stored) if stored and stored.entry.kind != "deleted" else None
    if version and version.head.mime == "application/pdf":
        try:
            return _plain(" ".join(pdf_lines(version.body)))
        except HarvesterError as error:
            harvest.warn(f"{version.url} cannot be searched for the watched phrases: {error}")
    page: Page | None = version.page if version else None
    return _plain(" ".join(page.all_blocks) if page else version.quiet.text if version and version.quiet else "")


def _plain(text: str) -> str:
    return " ".join(text.translate(_QUOTES).casefold().split())
