"""Fills the console's templates, which build on those of a single site."""

from collections.abc import Mapping
from datetime import UTC, datetime

from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup

from harvester.reports.wording import duration, rough
from harvester.sites.listing import HEALTH
from harvester.times import shown
from harvester.urls import origin_of
from harvester.web.pages import TEMPLATES, short

JOBS = {
    "harvest": "Harvest",
    "save": "Save a page",
    "preview": "Preview",
    "qa": "Quality check",
    "export": "Export",
    "noise": "Trial of a noise rule",
}


def relative(moment: datetime) -> Markup:
    gap = datetime.now(UTC) - moment
    seconds = gap.total_seconds()
    text = "just now" if 0 <= seconds < 45 else f"{rough(gap)} ago" if seconds > 0 else f"in {rough(-gap)}"
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(shown(moment), text)


def sentence(text: str) -> str:
    """An error's message, as the screens give it."""
    first = text.partition(" ")[0]
    return (text[:1].upper() + text[1:] if first.isalpha() else text) + "." * (not text.endswith((".", "?", "…")))


_TEMPLATES = TEMPLATES.overlay(
    loader=ChoiceLoader([PackageLoader("harvester.console"), PackageLoader("harvester.web")]), cache_size=100
)
_TEMPLATES.filters = TEMPLATES.filters | {"relative": relative, "sentence": sentence, "duration": duration}
_TEMPLATES.filters |= {"within": lambda url, home: short(url, origin_of(home) if home else "")}
_TEMPLATES.tests = TEMPLATES.tests | {"past": lambda moment: moment <= datetime.now(UTC)}
_TEMPLATES.globals = {**TEMPLATES.globals, "healths": HEALTH, "job_names": JOBS}


def filled(name: str, values: Mapping[str, object]) -> bytes:
    return _TEMPLATES.get_template(f"{name}.html").render(values).encode(errors="replace")
