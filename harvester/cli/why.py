from typing import Annotated

import typer

from harvester.cli.options import ArchiveOption, Json, open_archive, read_status
from harvester.cli.output import emit, say, warn
from harvester.reports.wording import counted

_SHOWN = 20


def why(url: Annotated[str, typer.Argument()], archive: ArchiveOption = None, json: Json = False) -> int:
    """Say why a URL is or is not held, and which held pages link to it or embed it."""
    opened = open_archive(archive)
    found = opened.why(url)
    if json:
        emit([found])
    else:
        say(f"“{found.title}” {found.url}" if found.title else found.url)
        say(f"  {found.explanation}")
        if found.listed:
            say("  A sitemap lists it.")
        if found.linked_from:
            say(f"  Linked or embedded by {counted(len(found.linked_from), 'held URL')}:")
        for page in found.linked_from[:_SHOWN]:
            say(f"    {page}")
        if len(found.linked_from) > _SHOWN:
            say(f"    ... and {len(found.linked_from) - _SHOWN:,} more; --json has all")
    if not found.all_searched:
        warn("some captures are damaged or too large to be read, and may link to it too")
    return read_status(opened)
