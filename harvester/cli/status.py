from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.options import ArchiveOption, Json, Quiet, open_archive, read_status
from harvester.cli.output import emit, say, warn
from harvester.cli.seal import seal_lines
from harvester.errors import Exit
from harvester.reports.wording import by_category, copy_age, counted, platform_name, size
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.archive.views import Run
    from harvester.copies.standing import CopyState
    from harvester.reports.status import Coverage, HintHonesty, LastmodHonesty, Status

_EXAMPLES, _FAMILIES = 3, 10


def status(
    max_age: Annotated[
        str | None, typer.Option(metavar="AGE", help="Exit 4 if the last good run is older, e.g. 26h.")
    ] = None,
    coverage: Annotated[
        bool | None,
        typer.Option(
            "--coverage/--no-coverage",
            help="Reads every page. Default: on, unless --max-age is given.",
            show_default=False,
        ),
    ] = None,
    archive: ArchiveOption = None,
    quiet: Quiet = False,
    json: Json = False,
) -> int:
    """Show the archive's health, and how far the site's hints and sitemaps can be relied on."""
    opened = open_archive(archive)
    found = opened.status(max_age, coverage=max_age is None if coverage is None else coverage)
    if json:
        emit([found])
    elif found.alarm or not quiet:
        for label, lines in _sections(found).items():
            for number, line in enumerate(lines):
                say(f"{'' if number else label:<11} {line}")
    if found.alarm:
        warn(f"alarm: {found.alarm}")
    return read_status(opened) or (Exit.ALARM if found.alarm else Exit.DONE)


def _sections(found: "Status") -> dict[str, list[str]]:
    from harvester.reports.verdict import LEVELS

    last, good, validators, assets = found.last_run, found.last_good_run, found.validators, found.assets
    return {
        "Health": [f"{LEVELS[found.health]}. {found.health_reason}"],
        "Archive": [f"{counted(found.urls, 'URL')}, {counted(found.runs, 'run')}, {size(found.warc_bytes)} of WARC"],
        "Contains": [by_category(found.categories)] * any(found.categories.values()),
        "Pruned": [f"{counted(found.pruned, 'version')}, last by {found.last_prune}"] * bool(found.last_prune),
        "Platform": [platform_name(found.platform.name, found.platform.tested)] if found.platform else [],
        "Last run": [_run(last), *last.alarms] if last else [],
        "Last good": [f"{good.run}, ended at {shown(good.finished)}" if good else "none"] if good != last else [],
        "Seals": seal_lines(found.seals),
        "Copies": [line for each in found.copies for line in _copy(each)],
        "lastmod": ["the date that a sitemap gives for a page's last change", *_lastmod(found.lastmod)],
        "Hints": [f"{source.name}: {_hints(source)}" for source in found.hint_sources],
        "Assets": [f"sampled, and had changed: {_share(assets.changed_silently, assets.checked)}"]
        if assets.checked
        else [],
        "Validators": [
            "the server's own word that a file has not changed",
            f"wrong in {_share(validators.false_304, validators.checked)}" if validators.checked else "not yet tested",
            *(
                f"{origin} last answered 304 for a changed body at {time[:19]}Z"
                for origin, time in validators.caught.items()
            ),
        ],
        "Sitemaps": _coverage(found.coverage) if found.coverage else [],
        "Refused": [_listed("still answering 401, 403 or an error", found.refused)] if found.refused else [],
        "Cut off": [_listed("families of tools and traps", found.cut_off, _FAMILIES)] if found.cut_off else [],
    }


def _run(run: "Run") -> str:
    """A complete import or restriction must not pass for a complete harvest."""
    kind = f" ({run.kind})" if run.kind != "crawl" else ""
    return f"{run.run}{kind}, {run.outcome}, ended at {shown(run.finished)}"


def _copy(copy: "CopyState") -> list[str]:
    checked = f"; all of it checked since {shown(copy.checked)}" if copy.checked else ""
    details = (copy.problem and f"it {copy.problem}", copy.error, *copy.kept[:_EXAMPLES])
    return [f"{copy.target}: {copy_age(copy.age, copy.behind)}{checked}", *(f"  {each}" for each in details if each)]


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {counted(whole, 'check')} ({part / whole:.0%})"


def _checks(honesty: "LastmodHonesty | HintHonesty") -> list[str]:
    shares = {
        "unmoved, but the page had changed": (honesty.changed_silently, honesty.unmoved_checked),
        "moved, and the page had changed": (honesty.moved_and_changed, honesty.moved_checked),
    }
    return [f"{label}: {_share(part, whole)}" for label, (part, whole) in shares.items() if whole]


def _hints(source: "HintHonesty") -> str:
    problem = source.problem if source.in_use else "no longer in use"
    return "; ".join([*filter(None, [problem]), *_checks(source)]) or "not yet tested"


def _lastmod(honesty: "LastmodHonesty") -> list[str]:
    lines = [
        *_checks(honesty),
        honesty.went_backwards and f"went backwards {counted(honesty.went_backwards, 'time')}",
        honesty.in_the_future and f"in the future on {counted(honesty.in_the_future, 'page')}",
        honesty.stamped_at_build and "the same on every page, as if stamped when the site is built",
        honesty.always_asked and _listed("asked for in every run, since they change silently", honesty.always_asked),
    ]
    return [line for line in lines if isinstance(line, str)] or ["not yet tested"]


def _coverage(coverage: "Coverage") -> list[str]:
    if not coverage.listed:
        return ["none lists any page"]
    return [
        f"{counted(coverage.listed, 'URL')} listed",
        _listed("listed but dead", coverage.listed_but_dead),
        _listed("linked but unlisted", coverage.linked_but_unlisted),
        _listed("listed but unlinked", coverage.listed_but_unlinked),
    ]


def _listed(label: str, urls: list[str], most: int = _EXAMPLES) -> str:
    examples = ", ".join(urls[:most]) + (", ..." if len(urls) > most else "")
    return f"{label}: {len(urls):,}" + (f" ({examples})" if urls else "")
