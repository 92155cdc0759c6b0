import shlex
from contextlib import nullcontext
from functools import wraps
from typing import TYPE_CHECKING, Any

from harvester.cli.bars import polled_bar
from harvester.cli.crawl import OF_THE_COMMAND, crawl
from harvester.cli.options import open_archive
from harvester.cli.output import emit, say, table, warn
from harvester.errors import Exit, UsageError
from harvester.reports.wording import counted, duration, platform_name, size
from harvester.urls import origin_of

if TYPE_CHECKING:
    from harvester.harvest.preview import Preview

_SHOWN_FAMILIES = 25


# Typer reads the flags from the signature of what is wrapped.
@wraps(crawl, assigned=("__annotations__",))
def preview(**flags: Any) -> int:
    """Show what a first harvest would take, from a small sample. Nothing is kept.

    It takes the flags of crawl. Those for notifications, files, rendering, databases and workers have no effect.
    """
    from harvester.harvest.progress import Progress
    from harvester.process.supervisor import supervise

    if flags["sites"]:
        raise UsageError("a preview is of one site; give its URL")
    given, progress = {name: value for name, value in flags.items() if name not in OF_THE_COMMAND}, Progress()
    archive = open_archive(flags["archive"], quiet=flags["quiet"])
    with nullcontext() if flags["quiet"] else polled_bar(lambda: ("sampling", progress.done, progress.planned, "")):
        found = archive.preview(*given.pop("seeds") or (), progress=progress, supervisor=supervise, **given)
    if flags["json"]:
        emit([found])
    else:
        _show(found)
    for note in found.notes:
        warn(note)
    return Exit.DONE


def _show(found: "Preview") -> None:
    cost = f"{counted(found.requests, 'request')}, {size(found.bytes)} and {duration(found.seconds)}"
    listed = f"{counted(len(found.sitemaps), 'sitemap')} with {counted(found.listed, 'URL')}"
    lines = {
        "Platform": platform_name(found.platform, found.platform_tested) if found.platform else "not recognised",
        "Sitemaps": f"{listed}: {found.sitemaps[0]}{', ...' * (len(found.sitemaps) > 1)}"
        if found.sitemaps
        else f"none, but its API or feeds list {counted(found.listed, 'URL')}"
        if found.listed
        else "none found",
        "Estimate": f"about {cost}; the sample was the whole site" if found.complete else f"about {cost}, or more",
        "": "" if found.complete else "This counts only the URLs seen so far. Those not fetched may lead to others.",
        "Suggested": " ".join(f"--exclude {shlex.quote(each.pattern)}" for each in found.excludes),
    }
    say(f"Preview of {found.url}, from {counted(found.sampled, 'request')}")
    for label, text in lines.items():
        if text:
            say(f"  {label:<10} {text}")
    say()
    # The largest are shown, in their order, which has pages first.
    origin, largest = origin_of(found.url), sorted(found.families, key=lambda family: -family.count)[:_SHOWN_FAMILIES]
    rows = (
        (
            each.count,
            each.category + " (cut off)" * bool(each.cut_off),
            _short(each.pattern),
            _short(each.examples[0].removeprefix(origin)),
        )
        for each in found.families
        if each in largest
    )
    table((">URLS", "CATEGORY", "FAMILY", "EXAMPLE"), rows, "no URL was found")
    if more := len(found.families) - len(largest):
        say(f"... and {more:,} smaller families; --json has all")


def _short(text: str) -> str:
    return text if len(text) <= 48 else f"{text[:20]}...{text[-25:]}"
