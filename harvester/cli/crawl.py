from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harvester.cli.bars import Reading, polled_bar
from harvester.cli.options import ArchiveOption, Json, Quiet, Redis, open_archive
from harvester.cli.output import emit, say, warn, warn_each
from harvester.errors import UsageError
from harvester.reports.wording import counted, duration, size

if TYPE_CHECKING:
    from harvester.api import Archive
    from harvester.harvest.progress import Progress, Report

OF_THE_COMMAND = ("archive", "quiet", "json", "distributed", "sites")
_SHOWN_CHANGES = 20
_SHOWN_LACKS = 3
_CHANGES = ("added", "modified", "moved", "deleted")


def _option(metavar: str, help_: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help_, show_default=False)


def _switch(names: str, help_: str) -> Any:
    return typer.Option(names, help=help_, show_default=False)


def crawl(
    seeds: Annotated[
        list[str] | None, typer.Argument(metavar="[URL]...", help="A site, a section or a sitemap.")
    ] = None,
    archive: ArchiveOption = None,
    sitemaps: Annotated[list[str] | None, _option("URL", "A further sitemap. Repeatable.", "--sitemap")] = None,
    include: Annotated[list[str] | None, _option("PATTERN", "Harvest only pages that match. Repeatable.")] = None,
    exclude: Annotated[list[str] | None, _option("PATTERN", "Never ask for URLs that match. Repeatable.")] = None,
    depth: Annotated[str | None, _option("N", "Follow links this far from the seeds and sitemaps.")] = None,
    external: Annotated[
        bool | None, _switch("--external/--no-external", "Capture what pages embed from other hosts (default).")
    ] = None,
    categories: Annotated[
        list[str] | None, _option("NAME=PATTERN", "Overrule a category, e.g. tool=/search*.", "--category")
    ] = None,
    all_tools: Annotated[
        bool | None, _switch("--all-tools/--no-all-tools", "Take every tool page, such as old revisions.")
    ] = None,
    platform: Annotated[str | None, _option("NAME", "The site's platform, or none. Default: recognised.")] = None,
    profile: Annotated[Path | None, _option("FILE", "A platform profile of your own.")] = None,
    lastmod: Annotated[str | None, _option("MODE", "Sitemap dates: audit (default), trust or ignore.")] = None,
    max_age: Annotated[str | None, _option("AGE", "The longest that a page stays assumed. Default: 30d.")] = None,
    budget: Annotated[str | None, _option("N", "At most N requests, spent where change is likeliest.")] = None,
    max_time: Annotated[str | None, _option("TIME", "Stop after this long, e.g. 6h.")] = None,
    max_pages: Annotated[str | None, _option("N", "Stop after this many URLs.")] = None,
    max_bytes: Annotated[str | None, _option("SIZE", "Stop after downloading this much, e.g. 20GB.")] = None,
    full: Annotated[bool | None, _switch("--full", "Fetch every URL without conditions.")] = None,
    keep_noise: Annotated[
        bool | None, _switch("--keep-noise/--no-keep-noise", "Store every capture whose bytes differ.")
    ] = None,
    detect_impostors: Annotated[
        bool | None,
        _switch(
            "--detect-impostors/--no-detect-impostors", "Look for not-found pages and walls that answer 200 (default)."
        ),
    ] = None,
    concurrency: Annotated[str | None, _option("N", "Connections per host. Default: 2.")] = None,
    delay: Annotated[str | None, _option("SECONDS", "Between requests to a host. Default: adapts to the host.")] = None,
    retries: Annotated[str | None, _option("N", "Further tries after a failure. Default: 2.")] = None,
    contact: Annotated[str | None, _option("ADDRESS", "An e-mail address or URL for the user agent.")] = None,
    cookies: Annotated[bool | None, _switch("--cookies/--no-cookies", "Send a site's cookies back to it.")] = None,
    ca_file: Annotated[Path | None, _option("FILE", "Also trust the certificates in this PEM file.")] = None,
    proxy: Annotated[str | None, _option("URL", "An HTTP proxy. Also $HARVESTER_PROXY.")] = None,
    auth_file: Annotated[Path | None, _option("FILE", "Holds user:password. Also $HARVESTER_BASIC_AUTH.")] = None,
    token_file: Annotated[Path | None, _option("FILE", "Holds a bearer token. Also $HARVESTER_BEARER_TOKEN.")] = None,
    headers: Annotated[list[str] | None, _option("'NAME: VALUE'", "An extra header. Never saved.", "--header")] = None,
    headers_file: Annotated[Path | None, _option("FILE", "Holds extra headers. Also $HARVESTER_HEADERS.")] = None,
    cookies_file: Annotated[Path | None, _option("FILE", "A cookies.txt file.")] = None,
    logged_in_text: Annotated[str | None, _option("TEXT", "A page without this is a lapsed login.")] = None,
    alarm_deleted: Annotated[
        str | None, _option("PERCENT", "Exit 4 if more of the site vanished. Default: 20.")
    ] = None,
    watch_urls: Annotated[list[str] | None, _option("PATTERN", "Exit 4 if its content changes.", "--watch-url")] = None,
    watch_phrases: Annotated[list[str] | None, _option("TEXT", "Exit 4 if it comes or goes.", "--watch-phrase")] = None,
    notify: Annotated[list[str] | None, _option("URL", "An Apprise URL. Never saved. Also $HARVESTER_NOTIFY.")] = None,
    notify_file: Annotated[Path | None, _option("FILE", "Holds Apprise URLs.")] = None,
    notify_on: Annotated[str | None, _option("WHEN", "trouble (default), change or always.")] = None,
    feed: Annotated[Path | None, _option("FILE", "Keep an Atom feed of changes here.")] = None,
    metrics: Annotated[Path | None, _option("FILE", "Keep metrics for Prometheus here.")] = None,
    report: Annotated[Path | None, _option("FILE", "Write an HTML report here; {run} stands for the run's id.")] = None,
    render: Annotated[bool | None, _switch("--render/--no-render", "Also load changed pages in a browser.")] = None,
    render_urls: Annotated[list[str] | None, _option("PATTERN", "Render only these pages.", "--render-url")] = None,
    render_allow: Annotated[list[str] | None, _option("PATTERN", "Let scripts POST and the like to these.")] = None,
    render_reveal: Annotated[
        bool | None,
        _switch("--render-reveal/--no-render-reveal", "Press consent banners, load more and tabs (default)."),
    ] = None,
    render_press: Annotated[list[str] | None, _option("SELECTOR", "Also press what matches. Repeatable.")] = None,
    screenshots: Annotated[bool | None, _switch("--screenshots/--no-screenshots", "Of rendered pages.")] = None,
    qa: Annotated[bool | None, _switch("--qa/--no-qa", "Then check in a browser how its pages replay.")] = None,
    browser: Annotated[str | None, _option("PROGRAM", "Default: Chromium or Chrome on the path.")] = None,
    database: Annotated[str | None, _option("URL", "Also record this database's changed rows.")] = None,
    database_exclude: Annotated[list[str] | None, _option("NAME", "A TABLE or TABLE.COLUMN to leave out.")] = None,
    database_password_file: Annotated[Path | None, _option("FILE", "Also $HARVESTER_DATABASE_PASSWORD.")] = None,
    workers: Annotated[str | None, _option("N", "Share the run among N processes. Needs --redis.")] = None,
    distributed: Annotated[bool, _switch("--distributed", "Hand it to the fleet at --redis, and wait.")] = False,
    sites: Annotated[
        Path | None, _option("FILE", "With --distributed: a URL a line, each archived below --archive.")
    ] = None,
    redis: Redis = None,
    quiet: Quiet = False,
    json: Json = False,
) -> int:
    """Harvest a site, storing only what changed.

    The first crawl saves its URLs and flags in harvester.toml. Later crawls need none, and their flags hold for that
    run alone.
    """
    given = {name: value for name, value in locals().items() if name not in OF_THE_COMMAND}
    if distributed:
        from harvester.cli.distributed import distributed as hand_out

        return hand_out(archive, sites, given, json=json, quiet=quiet)
    if sites:
        raise UsageError("--sites needs --distributed")
    return harvest(archive, given, json=json, quiet=quiet)


def harvest(path: Path | None, given: dict[str, Any], *, json: bool = False, quiet: bool = False) -> int:
    from harvester.harvest.progress import Progress
    from harvester.process.supervisor import supervise

    archive, progress = open_archive(path, quiet=quiet), Progress()
    with nullcontext() if quiet else polled_bar(lambda: _reading(progress)):
        report = archive.crawl(*given.pop("seeds", None) or (), progress=progress, supervisor=supervise, **given)
    silent = quiet and not report.status
    if report.run.outcome != "failed" and not silent:
        warn_each(report.failures, "failed:", report.run.failed + report.run.failed_external)
    if json:
        emit([report.run])
    elif report.run.outcome != "failed" and not silent:
        _summarise(report, archive)
    if json and report.quality and report.quality.is_trouble:
        warn("some pages do not replay whole; run `harvester qa`")
    for alarm in report.run.alarms:
        warn(f"alarm: {alarm}")
    if report.error and not silent:
        warn(report.error)
    return report.status


def _reading(progress: "Progress") -> Reading:
    counts = [f"{progress.counts[name]:,} {name}" for name in (*_CHANGES, "failed") if progress.counts[name]]
    return progress.phase, progress.done, progress.planned, ", ".join(counts)


def _summarise(report: "Report", archive: "Archive") -> None:
    run = report.run
    took = duration((run.finished - run.started).total_seconds())
    say(f"Run {run.run} of {', '.join(report.scope)}: {counted(run.requests, 'request')} in {took}")
    # The whole of a first harvest is new.
    summary = archive.summary(run.run, most=0 if run.run == "r000001" else _SHOWN_CHANGES)
    say(f"  {'Changed':<10} {summary.headline}")
    for label, text in summary.lines:
        say(f"    {label:<9} {text}")
    lines = {
        "Unchanged": _listed({"confirmed": run.unchanged, "assumed": run.skipped}),
        "Gaps": _listed(
            {
                "failed": run.failed,
                "failed on other hosts": run.failed_external,
                "still refused": run.refused,
                "not found": run.broken,
                "ruled out": run.excluded,
                "left for the next run": run.deferred,
            }
        ),
        "Rendered": counted(run.rendered, "page") * bool(run.rendered)
        + f", {run.rendered_in_part:,} not whole" * bool(run.rendered_in_part),
        "Rows": _listed({"inserted": run.rows_inserted, "deleted": run.rows_deleted}),
        "Stored": f"{size(run.warc_bytes)} in {archive.path}" if run.warc_bytes else "",
    }
    for label, text in lines.items():
        if text:
            say(f"  {label:<10} {text}")
    if report.quality and report.quality.pages:
        from harvester.reports import qa

        say(f"  {'Replay':<10} {qa.headline(report.quality)}")
        for line in (*qa.lines(report.quality, _SHOWN_LACKS), *qa.notes(report.quality)):
            say(f"    {line}")


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
