"""An exhibit, as a download."""

from starlette.responses import Response

from harvester.errors import NotHeldError
from harvester.exhibits.bundle import write_exhibit
from harvester.exhibits.subjects import Question
from harvester.harvest.setup import saved_settings
from harvester.web.screens.download import prepared, site_name
from harvester.web.visit import Visit


def exhibit(visit: Visit) -> Response:
    """Takes a `url`, with `at`, with `from` and `to`, or with the phrase `q`."""
    if visit.rest:
        raise NotHeldError("an exhibit is at /exhibit?url=")
    at, start, end = (
        visit.time(text, start=name == "from") if (text := visit.given(name)) else None for name in ("at", "from", "to")
    )
    reader, question = visit.reader, Question(visit.url_in_query(), at, start, end, visit.given("q") or None)
    settings, paper = saved_settings(reader.layout), visit.given("paper") or _usual_paper(visit)
    kind = "phrase" if question.phrase else "change" if start else "page"
    name = f"exhibit-{site_name(question.url)}-{kind}-{reader.time(at or end):%Y%m%d-%H%M%S}.zip"
    return prepared(visit, name, lambda path: write_exhibit(reader, question, path, settings, paper=paper))


def _usual_paper(visit: Visit) -> str:
    language = visit.request.headers.get("accept-language", "").partition(",")[0].lower()
    return "letter" if language.endswith(("-us", "-ca", "-mx")) else "a4"
