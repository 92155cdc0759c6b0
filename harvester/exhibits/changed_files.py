"""How the pictures and other files that a page shows changed between two views of it."""

from dataclasses import dataclass, field
from datetime import datetime

from harvester.archive.browsing import is_version
from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.exhibits.embeds import NEVER_CAPTURED, Embeds
from harvester.exhibits.subjects import Subject, unshown_versions
from harvester.reports.wording import counted
from harvester.times import shown


@dataclass(frozen=True)
class ChangedFiles:
    differing: dict[str, str] = field(default_factory=dict)
    """Each that is not the same in both views, and whether it was replaced, added or removed."""
    times: dict[str, list[tuple[datetime, datetime]]] = field(default_factory=dict)
    """For each file, the spans within which it changed."""
    between: list[tuple[str, datetime, str]] = field(default_factory=list)
    """The versions that neither view has: the file, when it was found, and what has become of it."""

    @property
    def first(self) -> tuple[datetime, datetime] | None:
        return min((span for url in self.differing for span in self.times[url]), default=None)


def changed_files(reader: Reader, before: Embeds, after: Embeds) -> ChangedFiles:
    found, old, new, start, end = ChangedFiles(), _states(before), _states(after), before.view.at, after.view.at
    for url in (url for url in new if url in old):
        if old[url] != new[url]:
            found.differing[url] = "replaced" if old[url] and new[url] else "added" if new[url] else "removed"
        entries = [
            row.entry for row in reader.logged.versions(url) if is_version(row) and start < row.entry.time <= end
        ]
        found.times[url] = [(entry.since or start, entry.time) for entry in entries]
        others = {entry.time: "not shown here" for entry in entries[:-1]} | unshown_versions(reader, url)
        found.between.extend((url, time, fate) for time, fate in sorted(others.items()) if start < time <= end)
    return found


def state_of(row: Row) -> tuple[object, ...]:
    entry = row.entry
    return (entry.kind == "deleted" or entry.location or (entry.status, entry.mime, entry.reading, entry.sha256),)


def _states(embeds: Embeds) -> dict[str, tuple[object, ...]]:
    """Of the files whose state is known. That the site lacked one is a state too."""
    used = {row.entry.url: state_of(row) for row in embeds.used.values()}
    return dict.fromkeys(sorted(embeds.broken), ()) | used


def why_no_change(subject: Subject, before: Embeds, after: Embeds, files: ChangedFiles) -> str:
    """What cannot be shown, or lies in between, must not pass for no change."""
    same = f"{subject.url} was the same at {shown(before.view.at)} and {shown(after.view.at)}"
    if subject.between:
        return f"{same}, but had {counted(subject.between, 'version')} in between; `harvester history` gives the times"
    if files.between:
        return f"{same}, but its file {files.between[0][0]} changed in between; `harvester history` gives the times"
    if unknown := {url: why for each in (after, before) for url, why in each.missing.items() if url not in each.broken}:
        url = min(unknown, key=lambda url: (unknown[url] == NEVER_CAPTURED, url))
        others = f"; nor can {len(unknown) - 1:,} more" * (len(unknown) > 1)
        return f"{same}, but its file {url} cannot be shown at both times ({unknown[url]}){others}"
    return f"{same}, and so were its files; for the page, give --at"
