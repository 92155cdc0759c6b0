"""Hands harvests to the fleet, and waits for them."""

import re
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import redis
from celery.exceptions import OperationalError  # type: ignore[import-untyped]

from harvester.archive.layout import Layout
from harvester.config.site_lists import listed_urls
from harvester.config.values import without_password
from harvester.errors import Exit, HarvesterError, Remark, UsageError
from harvester.files import read_users_text
from harvester.fleet.jobs import Job
from harvester.fleet.secrecy import refuse_settings
from harvester.fleet.tasks import HARVEST, fleet_at
from harvester.harvest.setup import absolute, saved_settings, settings_for
from harvester.urls import parse_url, site_of

_POLL_SECONDS = 0.2
_QUIET_SECONDS = 15
_OUTAGE_SECONDS = 600
_BROKER_ERRORS = (redis.RedisError, OperationalError)


@dataclass(frozen=True)
class Outcome:
    archive: Path
    status: Exit
    error: str | None
    warnings: list[str] = field(default_factory=list)
    run: dict[str, Any] | None = None
    """The fields of `crawl`."""


def sites_in(path: Path, root: Path) -> dict[Path, list[str]]:
    """A URL on each line. Each site gets the archive named for it in `root`."""
    try:
        text = read_users_text(path)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    sites: dict[Path, list[str]] = {}
    for each in listed_urls(text, str(path)):
        sites.setdefault(root / re.sub(r"[^\w.-]", "_", site_of(parse_url(each.url))), []).append(each.url)
    if not sites:
        raise UsageError(f"{path} names no site")
    return sites


def distribute(
    sites: Mapping[Path, list[str]], given: Mapping[str, Any], warn: Callable[[str], None]
) -> Iterator[Outcome]:
    """Each outcome as it comes. The harvests go on if the caller leaves."""
    settings: dict[str, Any] = {name: absolute(name, value) for name, value in given.items() if value is not None}
    if not (url := settings.pop("redis", None) or saved_settings(Layout(next(iter(sites)))).redis):
        raise UsageError("--distributed needs the fleet's Redis: give --redis, or set $HARVESTER_REDIS_URL")
    refuse_settings(settings, many=len(sites) > 1)
    # A mistake is told here and now, and not by ten thousand tasks.
    limits = {
        path: settings_for(Layout(path), settings | {"seeds": seeds, "redis": url}).limits
        for path, seeds in sites.items()
    }
    try:
        with redis.from_url(url, socket_connect_timeout=10, socket_timeout=60) as client, fleet_at(url) as app:
            client.ping()
            jobs = {path: Job(client, uuid.uuid4().hex) for path in sites}

            sent: set[Path] = set()

            def send(path: Path) -> None:
                jobs[path].note_asked()
                if path in sent:
                    jobs[path].note_maybe_begun()
                sent.add(path)
                what = [jobs[path].name, str(path.absolute()), settings | {"seeds": sites[path]}]
                app.send_task(HARVEST, [*what, limits[path].lease, limits[path].stall])

            # A worker that ends itself, or waits for one that hangs, gets there first.
            patience = max(2 * each.stall + each.lease for each in limits.values())
            yield from _awaited(dict(jobs), send, warn, _Vigil(patience))
    except _BROKER_ERRORS as error:
        raise HarvesterError(f"cannot use Redis at {without_password(url)}: {error}") from None


class _Vigil:
    """Gives up what is left when the whole fleet has gone silent. Before any worker has come, it waits."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._alive_at: float | None = None

    def note_life(self) -> None:
        self._alive_at = time.monotonic()

    def keep(self, jobs: list[Job]) -> None:
        if not jobs or jobs[0].fleet_has_pulse():
            self.note_life()
        elif self._alive_at and time.monotonic() - self._alive_at > self._patience:
            error = f"given up: no worker has given a sign of life for {self._patience:g} s (see limits.stall)"
            for job in jobs:
                job.finish({"status": Exit.FAILED, "error": error, "warnings": []})


def _awaited(
    jobs: dict[Path, Job], send: Callable[[Path], None], warn: Callable[[str], None], vigil: _Vigil
) -> Iterator[Outcome]:
    doubt_at: float | None = time.monotonic() + _QUIET_SECONDS
    unsent, down_since = set(jobs), None
    while jobs:
        try:
            for path, job in list(jobs.items()):
                if result := job.result():
                    del jobs[path]
                    doubt_at = None
                    vigil.note_life()
                    yield Outcome(path, Exit(result["status"]), result["error"], result["warnings"], result.get("run"))
                elif path in unsent or _is_dropped(path, job, warn):
                    unsent.add(path)
                    send(path)
                    unsent.remove(path)
            if doubt_at and time.monotonic() > doubt_at:
                doubt_at = None
                if not any(job.was_begun() for job in jobs.values()):
                    warn(Remark("no worker has taken this up yet; waiting for a free `harvester worker`"))
            if down_since:
                vigil.note_life()
            vigil.keep(list(jobs.values()))
            down_since = None
        except _BROKER_ERRORS as error:
            if down_since is None:
                down_since = time.monotonic()
                warn(f"lost Redis ({error}); waiting up to {_OUTAGE_SECONDS // 60} minutes for it")
            elif time.monotonic() - down_since > _OUTAGE_SECONDS:
                raise
        time.sleep(_POLL_SECONDS + len(jobs) / 1000)


def _is_dropped(path: Path, job: Job, warn: Callable[[str], None]) -> bool:
    if job.note_asked():
        warn(f"Redis has lost the harvest of {path}; handing it out again")
    elif job.take_if_orphaned():  # The broker would deliver it again too, but only after its timeout.
        warn(f"the worker that had {path} has gone; another takes it up")
    else:
        return False
    return True
