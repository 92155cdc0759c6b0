import inspect
import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harvester.cli.crawl import crawl
from harvester.cli.distributed import tell_outcome
from harvester.cli.options import Json, Quiet, Redis, SitesOption, open_sites
from harvester.cli.output import emit, say, table, warn
from harvester.errors import Exit, UsageError, worst
from harvester.reports.wording import copy_age, counted, size
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.sites import Sites
    from harvester.sites.adding import Added
    from harvester.sites.harvesting import Harvested
    from harvester.sites.listing import Site

sites = typer.Typer(help="Look after a folder of sites: add, list, pause and harvest them.", rich_markup_mode=None)

Name = Annotated[str, typer.Argument(metavar="NAME")]
_NOT_FOR_A_SITE = ("seeds", "archive", "distributed", "sites", "redis", "quiet", "json")
_SHOWN_NAMES = 20


def _option(metavar: str, help_: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help_, show_default=False)


def add(
    sources: Annotated[list[str] | None, typer.Argument(metavar="URL|FILE|FOLDER...", show_default=False)] = None,
    name: Annotated[
        str | None, _option("NAME", "Of one site, with all the URLs. Default: from its address.", "--name")
    ] = None,
    every: Annotated[str | None, _option("TIME", "How often to harvest it, e.g. 6h or 1w. Default: 1d.")] = None,
    cron: Annotated[str | None, _option("EXPR", "Or when, e.g. '30 2 * * 1-5'.")] = None,
    timezone: Annotated[str | None, _option("ZONE", "Of its schedule, e.g. Europe/Berlin.")] = None,
    title: Annotated[str | None, _option("TEXT", "Its name for people, and for exports.")] = None,
    owner: Annotated[str | None, _option("TEXT", "Whose site it is.")] = None,
    rights: Annotated[str | None, _option("TEXT", "The terms on which its exports may be used.")] = None,
    tags: Annotated[list[str] | None, _option("TAG", "Repeatable.", "--tag")] = None,
    listed: Annotated[Path | None, _option("FILE", "A URL a line, or CSV with headings.", "--from", "--sites")] = None,
    archive: SitesOption = None,
    quiet: Quiet = False,
    json: Json = False,
    **flags: Any,
) -> int:
    """Add sites by URL, from a list or CSV file, or from an archive's folder. It takes the flags of crawl.

    A site that is there already takes the flags that are given, and is otherwise left as it is.
    """
    own = {"every": every, "cron": cron, "timezone": timezone, "title": title, "owner": owner, "rights": rights}
    opened, given = open_sites(archive), flags | own | {"tags": tags}
    added = _added(opened, [*(sources or ()), *([str(listed.absolute())] if listed else [])], name, given)
    if json:
        emit(added)
    elif not quiet:
        for each in added[:_SHOWN_NAMES]:
            say(f"{'Added' if each.is_new else 'Took in'} {each.name}: {each.url or 'imported captures'}")
        if len(added) > _SHOWN_NAMES:
            say(f"... {counted(len(added), 'site')} in all, {sum(each.is_new for each in added):,} of them new")
        say(f"To harvest what is due: harvester sites harvest --due -a {opened.path}")
    return Exit.DONE


def _added(opened: "Sites", sources: list[str], name: str | None, given: dict[str, Any]) -> "list[Added]":
    from harvester.archive.layout import Layout
    from harvester.config.site_lists import LARGEST
    from harvester.files import read_users_text, users_path

    # As a URL, sites.csv would pass for a host, and so would an archive that is named for its host.
    local = [
        users_path(each)
        for each in sources
        if each.startswith(("/", "./", "../", "~"))
        or re.fullmatch(r"(?i)[^/]*\.(?:csv|tsv|txt|xlsx?|ods)", each)
        or ("://" not in each and (Path(each).is_file() or Layout(Path(each)).exists()))
    ]
    if not local:
        return opened.add(*sources, name=name, **given)
    if len(sources) > 1:
        raise UsageError("give either URLs, or one file or folder")
    if (path := local[0]).is_dir():
        return [opened.take_in(path, name, **given)]
    if name:
        raise UsageError('--name is for one site; in a file, give each its name in a column "name"')
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UsageError(f"{path} is a workbook; save it as CSV")
    try:
        if path.stat().st_size > 4 * LARGEST:
            raise UsageError(f"{path} is longer than {LARGEST:,} characters; split it")
        text = read_users_text(path)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    return opened.add_list(text, str(path), **given)


def _with_the_flags_of_crawl(command: Any) -> Any:
    own = list(inspect.signature(command).parameters.values())[:-1]
    more = [each for each in inspect.signature(crawl).parameters.values() if each.name not in _NOT_FOR_A_SITE]
    command.__signature__ = inspect.Signature([*own, *more])
    command.__annotations__ = {each.name: each.annotation for each in (*own, *more)}
    return command


sites.command()(_with_the_flags_of_crawl(add))


@sites.command("list")
def list_(
    tag: Annotated[str | None, _option("TAG", "Only the sites that have it.", "--tag")] = None,
    archive: SitesOption = None,
    quiet: Quiet = False,
    json: Json = False,
) -> int:
    """List the sites, with their health and their last and next run. Exits 4 if one needs attention."""
    found, troubles = (opened := open_sites(archive)).sites(tag), opened.copy_troubles()
    bad = [site for site in found if site.health == "bad"]
    if json:
        emit(found)
    elif not quiet:
        headings = "NAME", "HEALTH", "LAST RUN", "FOUND", "NEXT RUN", ">SIZE", "TAGS"
        has_copies = any(site.copies for site in found)
        rows = ((*_cells(site), *[_copies(site)] * has_copies) for site in found)
        table(
            (*headings, *["COPIES"] * has_copies), rows, "there is no such site; add one with `harvester sites add URL`"
        )
    for site in bad:
        warn(f"{site.name}: {site.health_reason}")
    for trouble in troubles:
        warn(trouble)
    return Exit.ALARM if bad or troubles else Exit.DONE


def _copies(site: "Site") -> str:
    return "; ".join(copy_age(each.age, each.behind) for each in site.copies)


def _cells(site: "Site") -> tuple[object, ...]:
    from harvester.sites.listing import HEALTH

    due = site.next_run and ("due" if site.next_run <= datetime.now(UTC) else shown(site.next_run))
    last = site.last_run and shown(site.last_run)
    health = HEALTH[site.health].lower()
    return site.name, health, last, site.verdict.lower(), site.activity or due, size(site.size), ", ".join(site.tags)


@sites.command()
def pause(name: Name, archive: SitesOption = None, json: Json = False) -> None:
    """Take a site off the schedule."""
    (opened := open_sites(archive)).pause(name)
    emit([opened.site(name)]) if json else say(f"Paused {name}. To undo: harvester sites resume {name}")


@sites.command()
def resume(name: Name, archive: SitesOption = None, json: Json = False) -> None:
    """Put a site back on the schedule."""
    (opened := open_sites(archive)).resume(name)
    site = opened.site(name)
    emit([site]) if json else say(f"Resumed {name}, {site.schedule}.")


@sites.command()
def remove(name: Name, archive: SitesOption = None, json: Json = False) -> None:
    """Take a site off the list. No capture is deleted."""
    (opened := open_sites(archive)).remove(name)
    kept = opened.path / name
    if json:
        emit([{"name": name, "archive": str(kept) if kept.exists() else None}])
    elif not kept.exists():
        say(f"Removed {name}, which was a link that led nowhere.")
    else:
        say(f"Removed {name}. Its archive stays in {kept}; to bring it back: harvester sites add {kept.absolute()}")


@sites.command()
def harvest(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", show_default=False)] = None,
    due: Annotated[bool, typer.Option("--due", help="Only those whose time has come. This is the cron line.")] = False,
    jobs: Annotated[str | None, _option("N", "How many at once. Default: 4.")] = None,
    distributed: Annotated[
        bool | None, typer.Option("--distributed/--no-distributed", help="Hand them to the fleet.", show_default=False)
    ] = None,
    redis: Redis = None,
    archive: SitesOption = None,
    quiet: Quiet = False,
    json: Json = False,
) -> int:
    """Harvest the named sites, or all that are not paused. Exits with the worst status."""

    def told(done: "Harvested") -> None:
        if done.status or not quiet:
            tell_outcome(done.name, done.run, done.warnings, done.error, json=json)
        if json:
            emit([{"name": done.name, "status": done.status, "error": done.error} | (done.run or {})])

    with _signals_noted() as signalled:
        how: dict[str, Any] = {"due": due, "jobs": jobs, "distributed": distributed, "redis": redis}
        done = open_sites(archive).harvest(names or (), told=told, should_stop=signalled.is_set, **how)
    if not (done or quiet or json):
        say("No site is due." if due else "There is no site to harvest.")
    return worst(each.status for each in done)


@contextmanager
def _signals_noted() -> Iterator[threading.Event]:
    signalled = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    wanted = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_main else ()
    caught = [each for each in wanted if signal.getsignal(each) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: signalled.set()) for number in caught}
    try:
        yield signalled
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@sites.command()
def log(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", show_default=False)] = None,
    most: Annotated[int, typer.Option("--last", metavar="N", min=1, max=2**31, help="How many.")] = 100,
    archive: SitesOption = None,
    json: Json = False,
) -> None:
    """List who did what, and when."""
    found = open_sites(archive).actions(name, most=most)[::-1]
    if json:
        emit(found)
    else:
        rows = ((shown(each.time), each.who, each.action, each.site, each.detail) for each in found)
        table(("TIME", "WHO", "ACTION", "SITE", "DETAIL"), rows, "nothing has been done yet")
