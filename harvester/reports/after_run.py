"""What follows a harvest: the copies, feed, metrics, report and notification. None of them can fail it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from harvester.archive.layout import Layout
from harvester.archive.reader import Reader
from harvester.config.settings import Settings
from harvester.errors import Exit, HarvesterError, one_line, worst
from harvester.files import new_output
from harvester.harvest.progress import Progress, Report, Warn
from harvester.reports import notifications
from harvester.reports.summary.runs import summary_of
from harvester.reports.summary.teller import Teller


def write_file(out: Path, data: bytes) -> None:
    """Replaces it at a stroke, since a web server or a collector may be reading it."""
    with new_output(out, replace=True) as draft:
        draft.write_bytes(data)


@contextmanager
def harmless(what: str, warn: Warn) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        foreseen = isinstance(error, HarvesterError | OSError)
        warn(f"{what} failed: {one_line(error) if foreseen else type(error).__name__}")


def renew_copies(layout: Layout, settings: Settings, warn: Warn, progress: Progress | None) -> list[str]:
    """Returns the trouble."""
    if not settings.copies:
        return []
    from harvester.copies.following import follow

    with harmless("copying", warn):
        return follow(layout, settings, warn, progress or Progress())
    return ["copying failed"]


def tell(layout: Layout, settings: Settings, report: Report, warn: Warn, progress: Progress | None = None) -> None:
    if trouble := renew_copies(layout, settings, warn, progress):
        # Only for the notification. The harvest's own status stays.
        said = "; ".join(filter(None, (report.error, *trouble)))
        report = replace(report, status=worst((report.status, Exit.ALARM)), error=said)
    if settings.feed:
        from harvester.reports.feed import feed

        with harmless("writing the feed", warn), closing(Reader(layout)) as reader:
            write_file(layout.outside(settings.feed), feed(reader))
    if settings.metrics:
        from harvester.reports.metrics import metrics

        with harmless("writing the metrics", warn), closing(Reader(layout)) as reader:
            write_file(layout.outside(settings.metrics), metrics(reader))
    if settings.report:
        from harvester.reports.run_report import write_report

        with harmless("writing the report", warn), closing(Reader(layout)) as reader:
            write_report(
                reader, report.run, layout.outside(settings.report.replace("{run}", report.run.run)), replace=True
            )
    with harmless("the notification", warn):
        if (urls := notifications.targets(settings)) and (report.status or settings.notify_on != "trouble"):
            summary = None
            with harmless("the summary", warn), closing(Reader(layout)) as reader:
                summary = summary_of(Teller(reader), report.run, notifications.MOST_LINES)
            if notifications.is_news(report, settings, summary):
                notifications.send(urls, settings.seeds[0], report.status, notifications.describe(report, summary))


def tell_failure(settings: Settings, error: Exception, warn: Warn) -> None:
    with harmless("the notification", warn):
        if urls := notifications.targets(settings):
            notifications.send(urls, settings.seeds[0], Exit.FAILED, [one_line(error)])
