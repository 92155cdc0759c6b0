import getpass
import secrets
import sys
from pathlib import Path
from typing import Annotated

import typer

from harvester.cli.options import Json, SitesOption, open_sites
from harvester.cli.output import emit, say, table
from harvester.errors import UsageError
from harvester.times import shown

users = typer.Typer(help="Accounts for `serve --manage`.", rich_markup_mode=None)

Name = Annotated[str, typer.Argument(metavar="NAME")]


@users.command()
def add(
    name: Name,
    role: Annotated[
        str | None, typer.Option("--role", metavar="ROLE", help="viewer (the default), curator or admin.")
    ] = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", metavar="TAG", help="Only the sites with this tag. Repeatable.")
    ] = None,
    all_sites: Annotated[bool, typer.Option("--all-sites", help="Lift an account's limit to tags.")] = False,
    password_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: ask on a terminal, or else make one up.")
    ] = None,
    no_password: Annotated[
        bool, typer.Option("--no-password", help="Set none: for a proxy's sign-in, or to keep the present one.")
    ] = False,
    archive: SitesOption = None,
    json: Json = False,
) -> None:
    """Add an account, or change one. With --role or --tag, one that exists keeps its password."""
    from harvester.config.secrets import read_secret

    if (password_file and no_password) or (tags and all_sites):
        raise UsageError("give either --password-file or --no-password, and either --tag or --all-sites")
    opened, password, made = open_sites(archive), None, None
    exists = opened.has_user(name)
    if password_file:
        password = read_secret(str(password_file), "", strip=False).strip("\r\n")
    elif not no_password and not (exists and (role or tags or all_sites)):
        password = _asked() if sys.stdin.isatty() else (made := secrets.token_urlsafe(12))
    user = opened.add_user(name, role, () if all_sites else tags, password)
    if json:
        emit([user], password=made)
        return
    limit = f", limited to {', '.join(user.tags)}" * bool(user.tags)
    say(f"{'Changed' if exists else 'Added'} {user.name}: {user.role}{limit}.")
    if exists and password:
        say("Its sessions and tokens have ended.")
    if made:
        say(f"The password, which is not shown again: {made}")


def _asked() -> str:
    if (password := getpass.getpass()) != getpass.getpass("Again: "):
        raise UsageError("the two passwords differ")
    return password


@users.command("list")
def list_(archive: SitesOption = None, json: Json = False) -> None:
    """List the accounts."""
    found = open_sites(archive).users()
    if json:
        emit(found)
    else:
        rows = ((u.name, u.role, ", ".join(u.tags) or "all", "yes" if u.has_password else "no") for u in found)
        table(
            ("NAME", "ROLE", "TAGS", "PASSWORD"), rows, "there is no account; add one with `harvester users add NAME`"
        )


@users.command()
def remove(name: Name, archive: SitesOption = None, json: Json = False) -> None:
    """Remove an account, with its sessions and tokens."""
    open_sites(archive).remove_user(name)
    emit([{"name": name}]) if json else say(f"Removed {name}.")


@users.command()
def token(
    name: Name,
    label: Annotated[str, typer.Option(metavar="TEXT", help="What it is for.")] = "",
    listing: Annotated[bool, typer.Option("--list", help="List the account's tokens instead.")] = False,
    revoke: Annotated[int | None, typer.Option(metavar="ID", help="Revoke this one instead.")] = None,
    archive: SitesOption = None,
    json: Json = False,
) -> None:
    """Make a token for the API, with an account's rights. It is shown once."""
    opened = open_sites(archive)
    if revoke is None and not listing:
        made = opened.add_token(label, name)
        emit([{"name": name, "token": made}]) if json else say(made)
        return
    if revoke is not None:
        opened.revoke_token(revoke, name)
    found = opened.tokens(name)
    rows = ((each.id, shown(each.made), each.label) for each in found)
    emit(found) if json else table((">ID", "MADE", "LABEL"), rows, "it has no token")
