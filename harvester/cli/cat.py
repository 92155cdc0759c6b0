import sys
from typing import Annotated

import typer

from harvester.cli.options import ArchiveOption, At, open_archive, read_status
from harvester.cli.output import emit, plain, reader_may_leave, warn
from harvester.times import shown


def cat(
    key: Annotated[str, typer.Argument(help="A URL, FILE:OFFSET, sha256:HEX or sha1:BASE32.")],
    at: At = "latest",
    rendered: Annotated[bool, typer.Option("--rendered", help="The DOM that scripts made of the page.")] = False,
    screenshot: Annotated[bool, typer.Option("--screenshot", help="The rendered page's picture, as PNG.")] = False,
    archive: ArchiveOption = None,
    json: Annotated[bool, typer.Option("--json", help="Print the capture's details, not its body.")] = False,
) -> int:
    """Print a capture's decoded body."""
    opened = open_archive(archive)
    capture = opened.find(key, at, titles=json)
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


def _show(body: bytes) -> None:
    """A terminal would obey escape sequences in the body; a pipe or a file gets the exact bytes."""
    for line in body.decode(errors="backslashreplace").replace("\r\n", "\n").removesuffix("\n").split("\n"):
        print(plain(line.expandtabs()))
