from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import ArchiveOption, From, Json, Overwrite, To, open_archive, read_status
from harvester.cli.output import emit, say, warn, warn_each
from harvester.errors import Exit
from harvester.reports.wording import counted
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.research.search import Period


def search(
    phrase: Annotated[
        str, typer.Argument(help="Taken word for word; case, markup and quotation marks around it do not count.")
    ],
    start: From = None,
    to: To = "latest",
    urls: Annotated[list[str] | None, typer.Option("--url", metavar="PATTERN", help="Only on these pages.")] = None,
    evidence: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a WACZ of the bounding captures, with a cover sheet.")
    ] = None,
    overwrite: Overwrite = False,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """List each URL and period in which a phrase stood on the site."""
    from harvester.content.phrases import has_quotation_marks

    opened = open_archive(archive)
    with counting_bar("indexing the text") as progress:
        found = opened.search(
            phrase, start, to, urls=urls or (), evidence=evidence, overwrite=overwrite, progress=progress
        )
    if json:
        emit(found)
    else:
        for period in found:
            _tell(period)
        if found:
            say(_total(found.periods))
    if not found:
        limits = " within those limits" * bool(start or urls or to != "latest")
        warn(f"no capture has that phrase{limits}" + ", so there is no evidence to write" * bool(evidence))
        if has_quotation_marks(phrase):
            warn("quotation marks within a phrase have to be on the page too; try it without them")
    warn_each(found.unread, "could not search")
    if found.evidence:
        warn_each(found.evidence.damaged, "left out")
        warn(f"wrote the evidence to {found.evidence.path}")
    if found.evidence and found.evidence.damaged:
        return Exit.FAILED
    return read_status(opened) or (Exit.PARTIAL if found.is_partial else Exit.DONE)


def _total(periods: "list[Period]") -> str:
    urls, standing = len({each.url for each in periods}), sum(each.standing for each in periods)
    return f"Found at {counted(urls, 'URL')}, in {counted(len(periods), 'period')}; it still stands at {standing:,}."


def _tell(period: "Period") -> None:
    say(period.url + (f"  “{period.title}”" if period.title else ""))
    say("  {}[{}]{}".format(*period.snippet))
    if period.last_snippet:
        say("  when last seen: {}[{}]{}".format(*period.last_snippet))
    if period.versions > 2:
        say(f"  ({counted(period.versions - 2, 'version')} in between may have other words around it)")
    for label, time, unknown, assumed in (
        ("absent before", period.absent_before, "unknown", period.assumed_absent_until),
        ("first seen", period.first_seen, "", None),
        ("last seen", period.last_seen, "", period.assumed_present_until),
        ("absent after", period.absent_after, "it is in the newest version" if period.standing else "unknown", None),
    ):
        remark = f"  (then only assumed, until {shown(assumed)})" if assumed else ""
        say(f"  {label:<15}{shown(time) if time else unknown}{remark}")
    for label, url in (("moved from", period.moved_from), ("moved to", period.moved_to)):
        if url:
            say(f"  {label:<15}{url}  (the page, and the phrase with it)")
    say()
