"""What became of an old link."""

from starlette.responses import Response

from harvester.archive.pasted_links import nearest_known
from harvester.reports.url_outcome import other_stays, url_outcome
from harvester.web.pages import page
from harvester.web.visit import Visit


def link(visit: Visit) -> Response:
    """`at` chooses among the pages that have had the address. Without it, the latest is meant."""
    if not visit.given("url"):
        return page(visit, "ask", screen="link")
    reader, asked, now = visit.reader, visit.url_in_query(), visit.reader.time(None)
    url, of = nearest_known(reader, asked) or asked, reader.time(visit.time(visit.given("at") or "latest"))
    found = url_outcome(reader, url, now, of)
    return page(
        visit,
        "link",
        200 if found else 404,
        asked=asked,
        url=url,
        at=now,
        url_outcome=found,
        reason=None if found else reader.absence(url, of),
        others=other_stays(reader, url, now, of),
        is_withheld=reader.index.withholds_from(url),
    )
