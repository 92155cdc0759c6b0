"""The site as of a time, as one file."""

import logging
import re
import shutil
import tempfile
import threading
import zipfile
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from starlette.responses import Response, StreamingResponse

from harvester.archive.reader import Reader
from harvester.errors import BusyError, DamageError, NotHeldError, UsageError
from harvester.exchange.export import Options, export
from harvester.exchange.selection import Request
from harvester.harvest.sealing import existing_key
from harvester.snapshot.writer import write_snapshot
from harvester.urls import host_of
from harvester.web.pages import PRIVATE
from harvester.web.responses import whole_file
from harvester.web.screens.site import asked_time
from harvester.web.visit import Visit

# Each needs room for the whole site, twice, or a browser.
_ONE_AT_A_TIME = threading.Lock()


def download(visit: Visit) -> Response:
    if visit.rest not in ("zip", "wacz"):
        raise NotHeldError("a download is at /download/zip or /download/wacz")
    asked = asked_time(visit)
    at = visit.reader.time_held(asked)

    def write(path: Path) -> None:
        if damaged := (_write_zip if visit.rest == "zip" else _write_wacz)(visit.reader, at, path):
            raise DamageError(f"{len(damaged):,} captures cannot be read, such as {next(iter(damaged))}")

    return prepared(visit, f"{site_name(visit.home)}-{asked:%Y%m%d-%H%M%S}.{visit.rest}", write)


def site_name(url: str | None) -> str:
    return re.sub(r"[^\w.-]", "-", host_of(url).strip("[]"), flags=re.ASCII) if url else "site"


def prepared(visit: Visit, name: str, write: Callable[[Path], object]) -> Response:
    """A ZIP or a WACZ that is made for this request."""
    if visit.request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise UsageError("start a download from this server's own pages")
    headers = PRIVATE | {"Content-Disposition": f'attachment; filename="{name}"'}
    mime = f"application/{name.rpartition('.')[2]}"
    if visit.request.method == "HEAD":
        return StreamingResponse(iter(()), 200, headers, mime)
    if not _ONE_AT_A_TIME.acquire(timeout=20):
        raise BusyError("another download is being prepared; try again when it has started")
    try:
        with tempfile.TemporaryDirectory(prefix="harvester-") as folder:
            write(path := Path(folder, name))
            headers["Content-Length"] = str(path.stat().st_size)
            # The open file outlasts its folder, so nothing is left behind however the download ends.
            return whole_file(path.open("rb"), headers, mime)
    finally:
        _ONE_AT_A_TIME.release()


def _write_wacz(reader: Reader, at: datetime, out: Path) -> dict[str, str]:
    options = Options(key=lambda: existing_key(reader.layout, logging.getLogger(__name__).warning))
    return export(reader, out, Request(at), options).damaged


def _write_zip(reader: Reader, at: datetime, out: Path) -> dict[str, str]:
    folder = out.with_suffix("")
    damaged = write_snapshot(reader, folder, at).damaged
    with zipfile.ZipFile(out, "x", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False) as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            archive.write(path, path.relative_to(out.parent))
    shutil.rmtree(folder)
    return damaged
