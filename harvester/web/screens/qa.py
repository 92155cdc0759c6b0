"""What `qa` found. The server only shows it, and runs no browser."""

from starlette.responses import Response

from harvester.errors import NotHeldError, UsageError
from harvester.reports.qa import findings, headline, notes
from harvester.reports.qa_files import checked_runs, saved
from harvester.web.pages import page
from harvester.web.visit import Visit

_LISTED_RUNS = 10


def qa(visit: Visit) -> Response:
    reader, checked = visit.reader, checked_runs(visit.reader)
    last = next((run.run for run in reversed(reader.index.runs()) if run.kind in ("crawl", "import")), None)
    try:
        wanted = [reader.run(visit.rest).run] if visit.rest else checked
    except UsageError:
        raise NotHeldError("the archive has no such run") from None
    found = next(filter(None, (saved(reader, run) for run in wanted)), None)
    run = found.run if found else wanted[0] if visit.rest else last
    others, is_behind = [each for each in checked if each != run][:_LISTED_RUNS], not visit.rest and run != last
    told = {"headline": headline(found), "findings": findings(found), "notes": notes(found)} if found else {}
    return page(visit, "qa", quality=found, run=run, last=last, others=others, is_behind=is_behind, **told)
