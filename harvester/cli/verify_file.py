"""`verify FILE`: an export or an exhibit, by itself."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import open_archive
from harvester.cli.output import emit, say, warn
from harvester.errors import Exit, UsageError
from harvester.reports.wording import counted

if TYPE_CHECKING:
    from harvester.exchange.checking.result import FileVerification

File = Annotated[Path | None, typer.Argument(help="An export or an exhibit, to check by itself with no archive.")]
SignedBy = Annotated[
    str | None, typer.Option(metavar="KEY", help="The key that must have signed it: its fingerprint or its file.")
]

_SHOWN_PROBLEMS = 20


def verify_file(
    file: Path, tsa_ca: Path | None, signed_by: str | None, head: str | None, *, quiet: bool, json: bool
) -> int:
    if head is not None:
        raise UsageError("--head checks an archive's history, which a file does not hold")
    with counting_bar("verifying megabytes") as progress:
        found = open_archive(None).verify_file(file, tsa_ca=tsa_ca, signed_by=signed_by, progress=progress)
    for message in found.warnings:
        warn(message)
    if json:
        emit([found], ok=not found.damage)
    elif found.damage:
        for damage in found.damage[:_SHOWN_PROBLEMS]:
            say(f"FAILED: {damage.file} {damage.problem}")
        if len(found.damage) > _SHOWN_PROBLEMS:
            say("... and more; --json lists them")
        warn(f"{file} did not pass the check; do not rely on it, and ask for another copy")
    elif not quiet:
        _print_findings(found)
    if not found.damage and tsa_ca and found.format == "exhibit" and not found.sealed_at:
        # Or a forger could take the proof out, and a script would not notice.
        warn(f"{file} is not proven by that authority, since not all of its captures have a timestamp")
        return Exit.PARTIAL
    return Exit.FAILED if found.damage else Exit.DONE


def _print_findings(found: "FileVerification") -> None:
    say(f"Checked {counted(found.files, 'file')} and {counted(found.records, 'record')}: no damage.")
    for heading, sentences in (("This shows:", found.proves), ("It does not show:", found.does_not_prove)):
        say(heading if sentences else "This shows nothing but that it can be read.")
        for sentence in sentences:
            say(f"  {sentence}")
    for name, value in (("Key", found.signed_by), ("Head of the archive that it says it is from", found.head)):
        if value:
            say(f"{name}: {value}")
