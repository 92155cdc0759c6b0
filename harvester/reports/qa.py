"""Tells what a check of replay found: by cause, with what a visitor would notice first."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from harvester.archive.quality import ANALYTICS, BROKEN, CheckedPage, Quality
from harvester.reports.wording import counted

_NOTICED = ("page", "style sheet", "script", "data", "link", "frame", "picture", "sound or video", "font", "file")
_HEADINGS = {
    "blank": ("Blank, or still “Loading”", "If nothing that they lack is listed here, try `crawl --render`."),
    "failure": ("Could not be checked to the end", ""),
    "unseen": ("Never harvested", "{patch} fetches these."),
    "failed": ("The site did not give these", "{patch} asks again."),
    "unfollowed": ("Never harvested, since only scripts link to them", "`crawl --render` follows such links."),
    "replay": ("Held, but not replayed", ""),
    "post": ("No answer is held to what a script sent", "`crawl --render --render-allow PATTERN` stores answers."),
    "made up": ("The page makes up a new address each time", "No harvest can hold these."),
    "later": ("First captured after this run", "They show in later versions."),
    "robots": ("Forbidden by robots.txt", "Ask the site's owner to allow them."),
    "excluded": ("Ruled out", ""),
    "scope": ("Left out by your settings", "See exclude and external in harvester.toml."),
    "withheld": ("Withheld", "`harvester why URL` names the order."),
    "error": ("Script errors", "They may come of what is missing, or of replay itself."),
}


class Item(NamedTuple):
    what: str
    """A URL or a message. It is empty where only the pages are listed."""
    note: str
    pages: list[CheckedPage]


class Finding(NamedTuple):
    cause: str
    heading: str
    advice: str
    items: list[Item]


def headline(quality: Quality) -> str:
    count, poor = len(quality.pages), sum(not page.is_whole for page in quality.pages)
    if not count:
        return "There is no page to check." if quality.whole_site else "It has no new or changed page to check."
    if not poor:
        return f"{counted(count, 'page')} replayed, and nothing is missing."
    return f"{counted(count, 'page')} replayed, and {poor:,} {'is' if poor == 1 else 'are'} not whole."


def notes(quality: Quality) -> Iterator[str]:
    if len(quality.pages) < quality.candidates:
        which = "pages" if quality.whole_site else "new and changed pages"
        rest = f", {quality.unsampled:,} of which had no turn" * bool(quality.unsampled)
        yield f"That is a sample of {quality.candidates:,} {which} in {counted(quality.templates, 'template')}{rest}."
    for patch in quality.patches:
        yield f"The patch {patch.run} added {counted(patch.added, 'URL')}."
    left_out = {(each.cause, each.url) for page in quality.pages for each in page.left_out}
    counts = {
        "{} for analytics": (sum(cause == ANALYTICS for cause, _ in left_out), "URL"),
        "{} that the site did not have either": (sum(cause == BROKEN for cause, _ in left_out), "URL"),
        "{} of the site's own": (len({each for page in quality.pages for each in page.own_errors}), "script error"),
    }
    if said := [text.format(counted(*count)) for text, count in counts.items() if count[0]]:
        yield f"Left out: {', '.join(said)}."


def findings(quality: Quality) -> list[Finding]:
    askers: dict[str, dict[tuple[str, str], list[CheckedPage]]] = defaultdict(lambda: defaultdict(list))
    ranks: dict[str, int] = {}
    for page in quality.pages:
        for lack in page.causes:
            askers[lack.cause][lack.url, ", ".join(filter(None, (lack.kind, lack.reason)))].append(page)
            ranks[lack.url] = _NOTICED.index(lack.kind)
        for error in page.errors:
            askers["error"][error, ""].append(page)
        if page.blank:
            askers["blank"]["", ""].append(page)
        if page.failure:
            askers["failure"]["", page.failure].append(page)

    def rank(item: Item) -> tuple[int, int]:
        return ranks.get(item.what, len(_NOTICED) if item.what else -1), -len(item.pages)

    patch = "`harvester qa --patch" + " --whole-site" * quality.whole_site + "`"
    items = {cause: [Item(*key, pages) for key, pages in each.items()] for cause, each in askers.items()}
    found = [
        Finding(cause, heading, advice.format(patch=patch), sorted(items[cause], key=rank))
        for cause, (heading, advice) in _HEADINGS.items()
        if cause in askers
    ]
    return sorted(found, key=lambda each: rank(each.items[0])[0])


def lines(quality: Quality, most: int) -> Iterator[str]:
    """The findings as plain text, with so many items of each."""
    for finding in findings(quality):
        yield f"{finding.heading}. {finding.advice}".rstrip()
        for what, note, pages in finding.items[:most]:
            if what:
                more = f" and {len(pages) - 1:,} more" * (len(pages) > 1)
                yield f"  {what}{f' ({note})' * bool(note)}, on {pages[0].url}{more}"
                continue
            yield from (f"  {page.url}{f': {note}' * bool(note)}" for page in pages[:most])
            yield from [f"  ... and {len(pages) - most:,} more"] * (len(pages) > most)
        yield from [f"  ... and {len(finding.items) - most:,} more"] * (len(finding.items) > most)
