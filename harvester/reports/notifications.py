"""Sends a run's news through Apprise. Its URLs hold secrets, so none is ever shown."""

import logging
import os
import re
from pathlib import Path

from harvester.config.settings import Settings
from harvester.errors import Exit, HarvesterError, how_to_install
from harvester.files import read_users_text
from harvester.harvest.progress import Report
from harvester.reports import qa
from harvester.reports.summary.runs import Summary

MOST_LINES = 15
# A site's title or URL must not be able to call anybody in a chat, or to pass for a link or markup of ours.
_ACTIVE = re.compile(r"<(?=\S)|@(?=[!@#]|everyone|here|channel)|(?<![\w/=])@(?=\w)|\](?=\()")


class UnsentError(HarvesterError):
    def __init__(self, failed: list[str], of: int) -> None:
        super().__init__(f"target number {', '.join(failed)} is not valid or did not answer")
        self.reached_some = len(failed) < of


def targets(settings: Settings) -> list[str]:
    text = (
        read_users_text(Path(settings.notify_file)) if settings.notify_file else os.environ.get("HARVESTER_NOTIFY", "")
    )
    return [
        *settings.notify,
        *(url for line in text.splitlines() if not line.lstrip().startswith("#") for url in line.split()),
    ]


def is_news(report: Report, settings: Settings, summary: Summary | None) -> bool:
    """Without a summary, any change may be one to tell."""
    changed = summary.is_news if summary else report.run.has_changes
    return bool(report.status or settings.notify_on == "always" or (settings.notify_on == "change" and changed))


def describe(report: Report, summary: Summary | None) -> list[str]:
    run, found = report.run, report.quality
    failures = [f"failed {url}: {reason}" for url, reason in report.failures.items()]
    headline = summary.sentence if summary else "Its changes could not be read; run `harvester verify`."
    return [
        *filter(None, [report.error]),
        *(f"Alarm: {alarm}" for alarm in run.alarms),
        f"Run {run.run}. {headline}",
        *(f"{label} {text}".strip() for label, text in (summary.lines if summary else ())),
        *failures[:5],
        *([f"Replay: {qa.headline(found)}", *qa.lines(found, 3)] if found and not found.is_whole else []),
        f"Head: {run.manifest}",
    ]


def send(urls: list[str], site: str, status: Exit, lines: list[str], word: str | None = None) -> None:
    """Raises HarvesterError unless every target took it."""
    try:
        import apprise
    except ImportError:
        raise HarvesterError(f'notifications need the extra "notify": {how_to_install("notify")}') from None
    logging.getLogger("apprise").disabled = True
    usual, kind = {
        Exit.DONE: ("harvested", apprise.NotifyType.SUCCESS),
        Exit.PARTIAL: ("partly harvested", apprise.NotifyType.WARNING),
        Exit.ALARM: ("alarm", apprise.NotifyType.WARNING),
    }.get(status, ("harvest failed", apprise.NotifyType.FAILURE))
    body = _ACTIVE.sub(lambda match: match[0] + "\u200b", "\n".join(lines))
    failed = []
    for number, url in enumerate(urls, 1):
        sender = apprise.Apprise()
        if not (sender.add(url) and sender.notify(body, f"{site}: {word or usual}", kind, apprise.NotifyFormat.TEXT)):
            failed.append(str(number))
    if failed:
        raise UnsentError(failed, len(urls))
