"""A page's timeline."""

from starlette.responses import Response

from harvester.archive.browsing import stood, viewing_time
from harvester.errors import NotHeldError
from harvester.reports.history import history
from harvester.web.pages import page
from harvester.web.visit import Visit

_LISTED = 200


def timeline(visit: Visit) -> Response:
    if not visit.given("url"):
        return page(visit, "ask", screen="timeline")
    reader, url = visit.reader, visit.url_in_query()
    is_withheld = any(order.names(url) for order in reader.index.orders)
    try:
        events = history(reader, url)[::-1]
    except NotHeldError:
        if is_withheld:
            raise NotHeldError(f"{url} is withheld") from None
        raise
    rows = {
        (row.entry.url, row.entry.time): row
        for each in {event.url for event in events}
        for row in reader.index.versions(each)
        if stood(row)
    }
    skip = visit.count("skip")
    listed = [(event, None if event.kind == "gap" else rows.get((event.url, event.time))) for event in events]
    standing = reader.index.at(url, reader.time(None))
    return page(
        visit,
        "timeline",
        url=url,
        events=[(event, row, row and viewing_time(reader, row)) for event, row in listed[skip : skip + _LISTED]],
        versions=[row for event, row in listed if row and event.kind != "confirmed"],
        now=standing and standing.entry.kind != "deleted" and reader.capture(standing, reader.time(None)),
        older=skip + _LISTED if len(events) > skip + _LISTED else None,
        is_withheld=is_withheld,
        ended=lambda time: run.finished if (run := reader.index.run_by(time)) else time,
    )
