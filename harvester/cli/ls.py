from typing import TYPE_CHECKING

from harvester.cli.options import ArchiveOption, At, Categories, Json, Urls, WithTitles, open_archive, read_status
from harvester.cli.output import emit, table
from harvester.reports.wording import size
from harvester.times import shown

if TYPE_CHECKING:
    from harvester.archive.views import Capture


def ls(
    at: At = "latest",
    urls: Urls = None,
    categories: Categories = None,
    titles: WithTitles = True,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """List the site as it stood at a time.

    CHECKED is when the site last confirmed a capture. LAST RUN is how the latest run up to that time dealt with it.
    """
    opened = open_archive(archive)
    found = opened.ls(at, url=urls or (), category=categories or (), titles=titles and json)
    if json:
        emit(found)
    else:
        table(
            ("STATUS", ">SIZE", "CAPTURED", "CHECKED", "LAST RUN", "CATEGORY", "URL"), map(_row, found), "nothing stood"
        )
    return read_status(opened)


def _row(capture: "Capture") -> tuple[str, ...]:
    url = capture.url + (f" -> {capture.location}" if capture.location else "")
    url += f" ({capture.problem})" if capture.problem else ""
    times = shown(capture.captured), shown(capture.checked)
    return str(capture.status), size(capture.size), *times, capture.check, capture.category, url
