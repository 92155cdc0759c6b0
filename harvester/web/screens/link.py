"""What became of an old link."""

from starlette.responses import Response

from harvester.reports.url_outcome import url_outcome
from harvester.web.pages import page
from harvester.web.visit import Visit


def link(visit: Visit) -> Response:
    if not visit.given("url"):
        return page(visit, "ask", screen="link")
    url, now = visit.url_in_query(), visit.reader.time(None)
    found = url_outcome(visit.reader, url, now)
    reason = None if found else visit.reader.absence(url, now)
    return page(visit, "link", 200 if found else 404, url=url, url_outcome=found, reason=reason, at=now)
