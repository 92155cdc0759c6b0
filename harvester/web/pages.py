"""Fills the interface's templates, and sends them with the headers that keep archived pages away from them."""

from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import unquote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import Response

from harvester.reports.overview import reach
from harvester.reports.wording import by_category, counted, platform_name, size
from harvester.times import shown, stamp
from harvester.web.addresses import Addresses, digits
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
    """Without the site's origin, and with escapes decoded where that hides nothing."""
    text = url.removeprefix(site) if site and url.startswith(site + "/") else url
    decoded = unquote(text, errors="replace")
    is_plain = (
        decoded.isprintable()
        and "\ufffd" not in decoded
        and sum(map(decoded.count, "/?#&% ")) == sum(map(text.count, "/?#&"))
    )
    return decoded if is_plain else text


_TEMPLATES = Environment(
    loader=PackageLoader("harvester.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
)
_TEMPLATES.filters |= {"when": when, "size": size, "counted": counted, "digits": digits, "number": "{:,}".format}
_TEMPLATES.filters |= {"by_category": by_category, "platform_name": platform_name}


def filled(name: str, **values: Any) -> bytes:
    return _TEMPLATES.get_template(f"{name}.html").render(values).encode(errors="replace")


def bare_page(to: Addresses, name: str, status: int = 200, /, **values: Any) -> Response:
    """Frames are allowed only for replay, which also stops a replayed page from going anywhere else."""
    frames = " ".join(filter(None, (sources(to, f"{to.keyed}/"), sources(to, f"{to.prefix}/web/"))))
    headers = PRIVATE | {"Content-Security-Policy": _POLICY.format(frames=frames)}
    return Response(filled(name, to=to, **values), status, headers, "text/html")


def page(visit: Visit, name: str, status: int = 200, /, **values: Any) -> Response:
    site, reader = visit.site, visit.reader
    shared = {
        "site": site,
        "short": lambda url: short(url, site),
        "damage": reader.index.damage(),
        "span": visit.once(reach),
    }
    return bare_page(visit.to, name, status, given=visit.given, **shared, **values)


def sources(to: Addresses, path: str) -> str:
    """For a Content-Security-Policy. 'self' is too wide behind a proxy, where it can be the live site's own host."""
    host = to.origin.partition("//")[2]
    return "'self'" if host.startswith("[") else host + path  # A policy cannot name an IPv6 address.


@cache
def _static() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in files("harvester.web").joinpath("static").iterdir()}


def static(name: str) -> Response:
    if name not in _static():
        return plain("There is no such file.", 404)
    headers = {"Cache-Control": "max-age=600", "X-Content-Type-Options": "nosniff"}
    return Response(_static()[name], 200, headers, _TYPES[name.rpartition(".")[2]])
