"""Starts a runner."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harvester.arguments import checking
from harvester.config import values
from harvester.config.folder import read_folder
from harvester.errors import UsageError, require
from harvester.fleet.secrecy import refuse_variables
from harvester.sites.layout import SitesLayout

FLEET, REDIS = "HARVESTER_FLEET_URL", "HARVESTER_REDIS_URL"
"""In the runner's environment, where no list of processes shows their passwords."""
_PLACES = 4
_PLACES_IN_A_FLEET = 32


@dataclass(frozen=True)
class Launcher:
    folder: SitesLayout
    places: int
    redis: str | None
    is_distributed: bool

    def start(self, owner: str) -> "subprocess.Popen[bytes]":
        # The digest goes to that address, so no site is to write there by itself.
        environment = {name: value for name, value in os.environ.items() if name not in ("HARVESTER_NOTIFY", FLEET)}
        environment |= {FLEET if self.is_distributed else REDIS: self.redis} if self.redis else {}
        environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        line = [sys.executable, "-P", "-m", "harvester.sites.runner", str(self.folder.root), owner, str(self.places)]
        return subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, env=environment)


def launcher_for(
    folder: SitesLayout, jobs: int | str | None = None, distributed: bool | None = None, redis: str | None = None
) -> Launcher:
    """What is not given comes from the folder's settings."""
    refuse_variables("would go to every site")
    settings = read_folder(folder.root)
    is_distributed = settings.distributed if distributed is None else distributed
    url = redis or settings.redis or os.environ.get(REDIS)
    if is_distributed:
        require("celery", "fleet", "a fleet")
        if not url:
            raise UsageError(f"a fleet needs its Redis: set redis in {folder.config}, or $HARVESTER_REDIS_URL")
    with checking("--jobs must be"):
        usual = settings.jobs or (_PLACES_IN_A_FLEET if is_distributed else _PLACES)
        return Launcher(folder, usual if jobs is None else values.integer(1, 256)(jobs), url, is_distributed)


def runner_lock(folder: SitesLayout, owner: str) -> Path:
    return folder.locks / f"{owner}-runner"
