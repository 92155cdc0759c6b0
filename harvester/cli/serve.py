import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harvester.cli.options import ArchiveOption, Json, open_archive, open_sites
from harvester.cli.output import emit, say
from harvester.errors import UsageError

if TYPE_CHECKING:
    from harvester.web.options import Options


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8080,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Beyond loopback, it asks for a token.")] = "127.0.0.1",
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where visitors reach it through a proxy, with any path.")
    ] = None,
    allow_host: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Answer to this name too.")] = None,
    token_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The token to ask for. Default: $HARVESTER_SERVE_TOKEN.")
    ] = None,
    no_token: Annotated[bool, typer.Option("--no-token", help="Let in everybody who can reach it.")] = False,
    memento: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="Of RFC 7089: 2.1 (the default), 2.2, 2.3 or 4.")
    ] = None,
    fallback_for: Annotated[
        str | None, typer.Option(metavar="ORIGIN", help="Serve this site instead, from the archive when it fails.")
    ] = None,
    fallback_site: Annotated[
        str | None, typer.Option(metavar="ORIGIN", help="The site's address in the archive, if that is another.")
    ] = None,
    fallback_timeout: Annotated[str, typer.Option(metavar="TIME", help="How long the origin may take.")] = "5s",
    standby: Annotated[bool, typer.Option("--standby", help="Never ask the origin: a proxy in front does.")] = False,
    archive: ArchiveOption = None,
    json: Json = False,
    manage: Annotated[
        bool, typer.Option("--manage", help="On a folder of sites: run its schedule, and let accounts act.")
    ] = False,
    user_header: Annotated[
        str | None, typer.Option(metavar="NAME", help="The header in which a trusted proxy names the user.")
    ] = None,
    trusted_proxy: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", help="That proxy's address or network. Repeatable.")
    ] = None,
) -> None:
    """Browse an archive or a folder of sites; also Memento, the CDX API, and a fallback for the live site."""
    from harvester.config.secrets import read_secret
    from harvester.sites.layout import SitesLayout

    opened = open_archive(archive)
    is_folder = manage or bool(user_header or trusted_proxy) or SitesLayout(opened.path).exists()
    usual = None if fallback_for or manage else os.environ.get("HARVESTER_SERVE_TOKEN")
    token = read_secret(str(token_file), "") if token_file else usual

    def ready(url: str, options: "Options") -> None:
        made = None if token else options.token
        if json:
            emit([{"url": url, "token": made}])
            return
        what = "the console" if manage else "the sites" if is_folder else "the archive"
        say(f"Serving {f'a fallback for {options.fallback_for}' if fallback_for else what} at {url}")
        if made:
            say(f"It asks for this token, until it stops: {made}")

    shared: dict[str, Any] = {"host": host, "port": port, "public_url": public_url, "allowed_hosts": allow_host or ()}
    shared |= {"token": token or None, "no_token": no_token, "memento": memento, "ready": ready}
    if not is_folder:
        fallback: dict[str, Any] = {"fallback_for": fallback_for, "fallback_site": fallback_site, "standby": standby}
        opened.serve(fallback_timeout=fallback_timeout, **fallback, **shared)
    elif fallback_for or fallback_site or standby:
        raise UsageError("a fallback stands in for one site; name that site's archive with --archive")
    else:
        sites = open_sites(archive)
        sites.serve(manage=manage, user_header=user_header, trusted_proxies=trusted_proxy or (), **shared)
