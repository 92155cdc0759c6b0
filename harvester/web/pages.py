"""Fills the interface's templates, and sends them with the headers that keep archived pages away from them."""

from datetime import date, datetime
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import Response

from harvester.reports.overview import reach
from harvester.reports.wording import by_category, category_name, copy_age, counted, platform_name, readable, size
from harvester.times import shown, stamp
from harvester.web.addresses import Addresses, digits
from harvester.web.glossary import CHOICES, MEANINGS
from harvester.web.responses import plain
from harvester.web.visit import Visit

_POLICY = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; script-src 'self'; img-src 'self'; frame-src {frames};"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
PRIVATE = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def when(moment: datetime) -> Markup:
    text = f"{moment.day} {moment:%b} {moment.year} {moment:%H:%M:%S}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(shown(moment), stamp(moment), text)


def short(url: str, site: str) -> str:
    """Without the site's origin, and readable."""
    return readable(url.removeprefix(site) if site and url.startswith(site + "/") else url)


def is_date(text: str) -> bool:
    """Whether a browser's date field can hold it. Anything else would be dropped there."""
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


TEMPLATES = Environment(
    loader=PackageLoader("harvester.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
)
TEMPLATES.filters |= {"when": when, "size": size, "counted": counted, "digits": digits, "number": "{:,}".format}
TEMPLATES.filters |= {"by_category": by_category, "category_name": category_name, "platform_name": platform_name}
TEMPLATES.filters |= {"copy_age": copy_age, "readable": readable}
TEMPLATES.tests |= {"date": is_date}
TEMPLATES.globals |= {"choices": CHOICES, "meanings": MEANINGS}


def filled(name: str, **values: Any) -> bytes:
    return TEMPLATES.get_template(f"{name}.html").render(values).encode(errors="replace")


def bare_page(to: Addresses, name: str, status: int = 200, /, **values: Any) -> Response:
    """Frames are allowed only for replay, which also stops a replayed page from going anywhere else."""
    frames = " ".join(filter(None, (sources(to, f"{to.keyed}/"), sources(to, f"{to.prefix}/web/"))))
    return as_screen(filled(name, to=to, **values), status, frames)


def as_screen(body: bytes, status: int, frames: str = "'none'") -> Response:
    return Response(body, status, PRIVATE | {"Content-Security-Policy": _POLICY.format(frames=frames)}, "text/html")


def page(visit: Visit, name: str, status: int = 200, /, **values: Any) -> Response:
    site, reader = visit.site, visit.reader
    shared = {
        "site": site,
        "short": lambda url: short(url, site),
        "damage": reader.index.damage(),
        "span": visit.once(reach),
        "has_token": bool(visit.options.token),
        "console": getattr(visit.request.state, "console", None),
    }
    return bare_page(visit.to, name, status, given=visit.given, **shared, **values)


def sources(to: Addresses, path: str) -> str:
    """For a Content-Security-Policy. 'self' is too wide behind a proxy, where it can be the live site's own host."""
    host = to.origin.partition("//")[2]
    return "'self'" if host.startswith("[") else host + path  # A policy cannot name an IPv6 address.


@cache
def _static(package: str) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in files(package).joinpath("static").iterdir()}


def static(name: str, package: str = "harvester.web") -> Response:
    if name not in _static(package):
        return plain("There is no such file.", 404)
    headers = {"Cache-Control": "max-age=600", "X-Content-Type-Options": "nosniff"}
    return Response(_static(package)[name], 200, headers, _TYPES[name.rpartition(".")[2]])
