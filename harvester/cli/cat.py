import sys
from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.options import ArchiveOption, At, open_archive, read_status
from harvester.cli.output import emit, plain, reader_may_leave, say, warn
from harvester.errors import NotHeldError
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.archive.connections import Connection


def cat(
    key: Annotated[str, typer.Argument(help="A URL, FILE:OFFSET, sha256:HEX or sha1:BASE32.")],
    at: At = "latest",
    rendered: Annotated[bool, typer.Option("--rendered", help="The DOM that scripts made of the page.")] = False,
    screenshot: Annotated[bool, typer.Option("--screenshot", help="The rendered page's picture, as PNG.")] = False,
    connection: Annotated[bool, typer.Option("--connection", help="Its TLS version, cipher and certificates.")] = False,
    archive: ArchiveOption = None,
    json: Annotated[bool, typer.Option("--json", help="Print the capture's details, not its body.")] = False,
) -> int:
    """Print a capture's decoded body."""
    opened = open_archive(archive)
    capture = opened.find(key, at, titles=json)
    if connection:
        if (found := opened.connection(key, at)) is None:
            why = "its record names none" if capture.url.startswith("https:") else "it was fetched over plain HTTP"
            raise NotHeldError(f"no TLS connection is known for {capture.url}: {why}")
        if json:
            emit([found])
        else:
            say(f"{capture.url}, captured at {shown(capture.captured)}")
            _show_connection(found)
        return read_status(opened)
    if json:
        emit([capture])
        return read_status(opened)
    if capture.location:
        warn(f"{capture.url} redirected to {capture.location}")
    if capture.check in ("assumed", "failed", "excluded", "deferred"):
        since = capture.problem or ("assumed unchanged" if capture.check == "assumed" else "not asked for")
        warn(f"last confirmed at {shown(capture.checked)}; since then: {since}")
    is_derived = rendered or screenshot
    pieces = [opened.rendered(capture.url, at, screenshot=screenshot)] if is_derived else opened.stream(capture)
    with reader_may_leave():
        if sys.stdout.isatty():
            _show(b"".join(pieces))
        else:
            sys.stdout.buffer.writelines(pieces)
    return read_status(opened)


def _show_connection(found: "Connection") -> None:
    """openssl reads the certificates from this as from any PEM file."""
    for name, value in (("Version", found.version), ("Cipher", found.cipher), ("Address", found.address)):
        say(f"{name + ':':<10}{value or 'not known'}")
    for each in found.certificates:
        valid = " to ".join(shown(time) for time in (each.not_before, each.not_after) if time)
        facts = {"Subject": each.subject, "Names": ", ".join(each.names), "Issuer": each.issuer, "Valid": valid}
        say()
        for name, value in (facts | {"SHA-256": each.sha256}).items():
            if value:
                say(f"{name + ':':<10}{value}")
        for line in each.pem.splitlines():
            say(line)


def _show(body: bytes) -> None:
    """A terminal would obey escape sequences in the body; a pipe or a file gets the exact bytes."""
    for line in body.decode(errors="backslashreplace").replace("\r\n", "\n").removesuffix("\n").split("\n"):
        print(plain(line.expandtabs()))
