from harvester.cli.options import ArchiveOption, Json, open_archive
from harvester.cli.redact import Lift, Reason, Target, show


def hold(
    target: Target = None, reason: Reason = None, lift: Lift = None, archive: ArchiveOption = None, json: Json = False
) -> int:
    """Forbid erasure, of some URLs or of all, until it is lifted. With no argument, list the holds."""
    opened = open_archive(archive)
    if lift:
        return show([opened.lift(lift, kind="hold")], json=json)
    if target or reason:
        return show([opened.hold(reason or "", target or "*")], json=json)
    return show([order for order in opened.orders() if order.kind == "hold"], json=json)
