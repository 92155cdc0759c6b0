from collections import deque
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.options import IgnoredArchive, Json
from harvester.cli.output import emit, say, warn
from harvester.errors import Exit, HarvesterError, UsageError
from harvester.times import stamp

if TYPE_CHECKING:
    from sitemaps import Entry


def sitemap(
    source: Annotated[str, typer.Argument(metavar="URL|FILE")],
    base: Annotated[str | None, typer.Option(metavar="URL", help="Resolve relative entries against this URL.")] = None,
    recursive: Annotated[bool, typer.Option("--recursive", help="Also read the sitemaps that an index names.")] = False,
    archive: IgnoredArchive = None,
    json: Json = False,
) -> int:
    """Print the entries of a sitemap, an index, a feed or a list of URLs."""
    from harvester.config.settings import Limits
    from harvester.urls import normalise, parse_url
    from sitemaps import DamagedSitemapError, NotASitemapError

    named = None if _is_file(source) else parse_url(source)
    base = base and parse_url(base)
    queue, seen, status = deque([(named or source, 0)]), {named or base}, Exit.DONE
    while queue:
        name, depth = queue.popleft()
        try:
            if depth > Limits().sitemap_depth:
                raise HarvesterError(f"{name} lies more than {depth - 1} indexes deep")
            for entry in (
                _from_web(name, named or base, None if depth else base) if depth or named else _from_file(name, base)
            ):
                _print(entry, json=json)
                if recursive and entry.kind == "sitemap" and (child := normalise(entry.url)) and child not in seen:
                    seen.add(child)
                    queue.append((child, depth + 1))
        except (DamagedSitemapError, NotASitemapError, HarvesterError) as error:
            what = "is no sitemap" if isinstance(error, NotASitemapError) else "was read only in part"
            warn(str(error) if isinstance(error, HarvesterError) else f"{name} {what}: {error}")
            status = Exit.PARTIAL if depth or isinstance(error, DamagedSitemapError) else Exit.FAILED
    return status


def _is_file(source: str) -> bool:
    from harvester.urls import has_scheme

    if has_scheme(source) and "://" in source:
        return False
    if Path(source).exists():
        return True
    host, slash, _ = source.partition("/")
    if slash and host.strip(".") and ("." in host or ":" in host or host == "localhost"):
        return False
    raise UsageError(f"{source}: no such file; for a site, give the sitemap's whole URL")


def _from_file(name: str, base: str | None) -> Iterator["Entry"]:
    from harvester.files import chunks_of
    from sitemaps import read

    with Path(name).open("rb") as file:
        yield from read(chunks_of(file), base)


def _from_web(url: str, named: str | None, base: str | None) -> Iterator["Entry"]:
    from harvester.http.head import MessageError
    from sitemaps import DamagedSitemapError, read
    from spiders.fetch.fetch_one import fetch_one

    with closing(fetch_one(url, named)) as exchange:
        try:
            yield from read(exchange.decoded(), base or exchange.url)
        except MessageError as error:
            raise DamagedSitemapError(str(error)) from None


def _print(entry: "Entry", *, json: bool) -> None:
    lastmod = entry.lastmod
    if json:
        start, precision = (stamp(lastmod.start), lastmod.precision) if lastmod else (None, None)
        emit([{"url": entry.url, "lastmod": start, "precision": precision, "kind": entry.kind}])
    else:
        say(f"{entry.kind:<7}  {lastmod or '-'!s:<20}  {entry.url}")
