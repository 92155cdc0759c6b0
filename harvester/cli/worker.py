import os
from typing import Annotated

import typer

from harvester.arguments import checking
from harvester.cli.options import IgnoredArchive
from harvester.errors import UsageError, require


def worker(
    redis: Annotated[
        str | None, typer.Option(metavar="URL", envvar="HARVESTER_REDIS_URL", help="The fleet's Redis server.")
    ] = None,
    concurrency: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Tasks at once. Default: one a core.")
    ] = None,
    visibility_timeout: Annotated[
        str, typer.Option(metavar="TIME", help="After this long, the broker delivers an unfinished task again.")
    ] = "1h",
    archive: IgnoredArchive = None,
) -> None:
    """Join a fleet, and do the harvests that `crawl --distributed` hands to it."""
    from harvester.config import values

    if not redis:
        raise UsageError("a worker needs the fleet's Redis: give --redis, or set $HARVESTER_REDIS_URL")
    with checking():
        url, timeout = values.redis_url(redis), values.positive_duration(visibility_timeout)
    require("celery", "fleet", "a worker")
    from harvester.fleet.secrecy import refuse_variables
    from harvester.fleet.tasks import fleet_at

    refuse_variables("would go to every site")
    flags = [
        "--without-gossip",
        "--without-mingle",
        "--loglevel=INFO",
        *[f"--concurrency={concurrency}"] * bool(concurrency),
    ]
    fleet_at(url, timeout).worker_main(["--quiet", "worker", f"--hostname=harvester-{os.getpid()}@%h", *flags])
