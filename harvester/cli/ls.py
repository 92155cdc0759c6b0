from typing import TYPE_CHECKING

from harvester.cli.options import ArchiveOption, At, Json, open_archive, read_status
from harvester.cli.output import emit, table
from harvester.reports.wording import size
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.archive.views import Capture


def ls(at: At = "latest", archive: ArchiveOption = None, json: Json = False) -> int:
    """List the site as it stood at a time.

    CHECKED is when the site last confirmed a capture. LAST RUN is how the latest run up to that time dealt with it.
    """
    opened = open_archive(archive)
    if json:
        emit(opened.ls(at))
    else:
        table(("STATUS", ">SIZE", "CAPTURED", "CHECKED", "LAST RUN", "URL"), map(_row, opened.ls(at)), "nothing stood")
    return read_status(opened)


def _row(capture: "Capture") -> tuple[str, ...]:
    url = capture.url + (f" -> {capture.location}" if capture.location else "")
    url += f" ({capture.problem})" if capture.problem else ""
    return str(capture.status), size(capture.size), shown(capture.captured), shown(capture.checked), capture.check, url
