from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.options import ArchiveOption, Json, Quiet, open_archive
from harvester.cli.output import emit, say
from harvester.errors import Exit
from harvester.reports.wording import counted
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.archive.findings import Verification
    from harvester.seals.extent import SealExtent

TsaCa = Annotated[
    Path | None,
    typer.Option("--tsa-ca", metavar="FILE", help="The root certificate of a timestamp authority that you trust."),
]
_SHOWN_SPANS = 4


def seal(
    tsa: Annotated[
        str | None, typer.Option(metavar="URL", help="An RFC 3161 timestamp authority. It is sent only a hash.")
    ] = None,
    tsa_ca: TsaCa = None,
    key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The signing key, made if need be. Default: the archive's signing-key.pem."),
    ] = None,
    sign: Annotated[bool | None, typer.Option("--sign/--no-sign", help="Default: sign.", show_default=False)] = None,
    renew: Annotated[bool, typer.Option("--renew", help="Seal every run anew, even if it is sealed already.")] = False,
    archive: ArchiveOption = None,
    quiet: Quiet = False,
    json: Json = False,
) -> int:
    """Sign the archive's state, and have it timestamped if an authority is named."""
    done = open_archive(archive, quiet=quiet).seal(tsa=tsa, tsa_ca=tsa_ca, key=key, sign=sign, renew=renew)
    if json:
        emit([done])
    elif done.file and not quiet:
        say(f"{'Sealed' if done.new else 'Already sealed'} up to {done.run}: {done.file}")
        if done.stamped_at:
            say(f"Timestamped at {shown(done.stamped_at)} by {done.authority}")
        if done.signer:
            say(f"Signed with the key {done.signer}")
        if not (done.stamped_at or done.problem):
            say("A signature proves no time. For that, name an authority with --tsa.")
    return Exit.DONE if not done.problem else Exit.PARTIAL if done.file else Exit.FAILED


def print_seals(found: "Verification") -> None:
    """For `verify`. Only proven runs are ever left out."""
    proven = [span for span in found.seals if span.proven_at]
    hidden = proven[_SHOWN_SPANS // 2 : -_SHOWN_SPANS // 2] if len(proven) > _SHOWN_SPANS + 1 else []
    left_out = {span.first for span in hidden}
    for span in found.seals:
        runs = span.first if span.first == span.last else f"{span.first} to {span.last}"
        if hidden and span is hidden[0]:
            say(f"... and {len(hidden):,} more timestamps; --json lists them")
        elif span.proven_at and span.first not in left_out:
            say(f"{runs}: proven from {shown(span.proven_at)} by {span.authority}")
        elif not span.proven_at:
            say(f"{runs}: no time is proven: {span.doubt}")
    for signer, last in found.signed_through.items():
        say(f"Signed up to {last} with the key {signer}")


def seal_lines(extent: "SealExtent | None") -> list[str]:
    """For `status`."""
    if not (extent and extent.sealed_through):
        return ["none"]
    lines = [f"signed up to {extent.sealed_through}"] * (extent.sealed_through != extent.stamped_through)
    if extent.stamped_at:
        lines.append(f"timestamped up to {extent.stamped_through} at {shown(extent.stamped_at)} by {extent.authority}")
    return lines + [f"{counted(extent.runs_unstamped, 'run')} without a timestamp"] * bool(extent.runs_unstamped)
