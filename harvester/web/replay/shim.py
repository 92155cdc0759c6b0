"""replay.js, which runs first in every replayed page. It is for fidelity: the sandbox keeps a page in without it."""

from functools import cache
from importlib.resources import files

from starlette.responses import Response

_PARTS = ("requests", "start", "history", "navigation", "reports", "printing", "elements", "workers", "storage")


def shim() -> Response:
    headers = {"Cache-Control": "max-age=600", "X-Content-Type-Options": "nosniff"}
    return Response(_source(), 200, headers, "text/javascript")


@cache
def _source() -> str:
    """The parts share one scope."""
    folder = files("harvester.web.replay") / "in_page"
    return '(() => {\n"use strict";\n' + "\n".join((folder / f"{name}.js").read_text() for name in _PARTS) + "})();\n"
