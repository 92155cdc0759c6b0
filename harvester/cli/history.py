from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.options import ArchiveOption, Json, open_archive, read_status
from harvester.cli.output import emit, table
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.reports.history import Event


def history(url: Annotated[str, typer.Argument()], archive: ArchiveOption = None, json: Json = False) -> int:
    """List a URL's versions and gaps, with the URLs that it had before and after.

    Each change happened after AFTER and by SEEN. LAST is when the site last confirmed that version.
    """
    from harvester.reports.history import moves_once

    opened = open_archive(archive)
    events = opened.history(url)
    if json:
        emit(events)
    else:
        several = len({event.url for event in events}) > 1
        rows = (
            (event.run, event.since and shown(event.since), shown(event.time), shown(event.last), _told(event, several))
            for event in moves_once(events)
        )
        table(("RUN", "AFTER", "SEEN", "LAST", "WHAT"), rows, "")
    return read_status(opened)


def _told(event: "Event", name_url: bool) -> str:
    what = event.kind + (f" ({event.extent})" if event.extent else "")
    if event.from_ or event.to:
        what = f"moved here from {event.from_}" if event.from_ else f"moved to {event.to}"
    elif event.location or event.reason:
        what += f": {event.reason or f'redirects to {event.location}'}"
    what += f" (pruned by {event.pruned})" if event.pruned else ""
    return f"{event.url}: {what}" if name_url else what
