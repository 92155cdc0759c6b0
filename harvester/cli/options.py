"""Options that several verbs share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.output import warn
from harvester.errors import Exit, Remark

if TYPE_CHECKING:
    from harvester.api import Archive
    from harvester.sites import Sites

ArchiveOption = Annotated[
    Path | None,
    typer.Option("--archive", "-a", metavar="DIR", help="The archive. Default: $HARVESTER_ARCHIVE, else ./archive."),
]
SitesOption = Annotated[
    Path | None,
    typer.Option(
        "--archive", "-a", metavar="DIR", help="The folder of sites. Default: $HARVESTER_ARCHIVE, else ./archive."
    ),
]
IgnoredArchive = Annotated[Path | None, typer.Option("--archive", "-a", hidden=True)]
"""For a verb that needs no archive, so that a script can give the flag to every verb."""
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print nothing when all is well.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines, and nothing else, on standard output.")]
At = Annotated[
    str, typer.Option(metavar="TIME", help="RFC 3339, a date, 14 digits, an age such as 7d, a run id, or latest.")
]
From = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="After this time; a date counts from its start.")
]
To = Annotated[str, typer.Option(metavar="TIME", help="Up to and including this time.")]
RangeEnd = Annotated[str | None, typer.Option(metavar="TIME", help="The end of a range.")]
Urls = Annotated[
    list[str] | None, typer.Option("--url", metavar="PATTERN", help="A URL, or a pattern such as /news/*. Repeatable.")
]
Categories = Annotated[
    list[str] | None,
    typer.Option("--category", metavar="NAMES", help="Of page, document, asset, alternate, tool and plumbing."),
]
WithTitles = Annotated[bool, typer.Option("--titles/--no-titles", help="For --json. Reads every page.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a file of that name.")]
Redis = Annotated[
    str | None, typer.Option(metavar="URL", envvar="HARVESTER_REDIS_URL", help="A Redis server. Default: embedded.")
]


def open_archive(path: Path | None, *, quiet: bool = False) -> "Archive":
    from harvester.api import Archive

    return Archive(path, warn=lambda message: None if quiet and isinstance(message, Remark) else warn(message))


def open_sites(path: Path | None) -> "Sites":
    from harvester.sites import Sites

    return Sites(path, warn=warn)


def is_folder_of_sites(path: Path | None) -> bool:
    from harvester.archive.layout import Layout

    if Layout(root := open_archive(path).path).exists():
        return False
    from harvester.sites.layout import SitesLayout

    return SitesLayout(root).exists()


def no_change(archive: "Archive", plain: str) -> str:
    """What to say once the archive has answered with no change."""
    doubt = "no change was found, but the answer is not whole, so there may have been some"
    return doubt if archive.left_out or archive.damage else plain


def read_status(archive: "Archive") -> Exit:
    """An answer from a damaged log is printed, but never passes for a whole one."""
    return Exit.FAILED if archive.damage else Exit.DONE
