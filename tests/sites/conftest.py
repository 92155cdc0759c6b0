import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from harvester import Archive, Sites
from harvester.sites.after_batch import after_harvests
from harvester.sites.jobs import Jobs
from harvester.sites.layout import SitesLayout
from tests.sites.working import work_off
from tests.support.driver import QUICK, Driver, command
from tests.support.pages import Publisher


def until(found, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := found()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return value


class Gate:
    """Holds back the answer for one page, so that a harvest is caught in mid-run."""

    def __init__(self, site, path):
        self.reached, self.opened, self._path = threading.Event(), threading.Event(), path
        site.intercept = self._hold

    def _hold(self, hit):
        if hit.path == self._path:
            self.reached.set()
            self.opened.wait(120)

    def wait(self):
        assert self.reached.wait(120)


class Folder:
    def __init__(self, path, new_site, stack):
        self.path, self.layout, self._new_site, self._stack = path, SitesLayout(path), new_site, stack
        self.warnings, self.servers = [], {}
        self.sites, self.jobs = Sites(path, warn=self.warnings.append), Jobs(self.layout)

    def command(self, *arguments):
        return command("sites", *arguments, "-a", self.path)

    def configure(self, text):
        self.path.mkdir(exist_ok=True)
        self.layout.config.write_text(text)

    def publish(self, name, pages=2, **settings):
        self.servers[name] = site = self._new_site()
        self.sites.add(site.home, name=name, **QUICK | {"learn_noise": False} | settings)
        return Publisher(site, [("docs", pages)])

    def rows(self):
        return {row["name"]: row for row in self.command("list", "--json").rows}

    def health(self):
        return {name: row["health"] for name, row in self.rows().items()}

    def outcomes(self, name):
        return [run.outcome for run in Archive(self.path / name).runs()]

    def harvest_here(self, *names):
        """As `sites harvest`, without the second that a runner takes to start."""
        self.sites._queue_harvests(list(names), "test", due=False)
        work_off(self.layout, "test")
        after_harvests(self.layout, self.warnings.append)

    def spawn(self, *arguments):
        line = [sys.executable, "-m", "harvester", *map(str, arguments), "-a", str(self.path)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        # A suite that was started with & ignores SIGINT, and its children would too.
        self._stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        process = self._stack.enter_context(subprocess.Popen(line, text=True, start_new_session=True, **pipes))
        self._stack.callback(_end_session, process.pid)
        return process

    def writer(self, name):
        return int((self.path / name / "work/lock").read_text().split()[1])

    def assert_exact(self, name):
        driver = Driver(self.path / name, self.servers[name])
        assert driver.state() == driver.site.truth()
        assert set(Counter(change.url for change in driver.archive.changes()).values()) == {1}
        assert driver.archive.verify().damage == []


def _stat(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def parent_of(pid):
    return int(_stat(pid)[1])


def left_of(leader):
    """The live processes of the session that it began, orphans included."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            state, _, _, session, *_ = _stat(path.name)
            found += [int(path.name)] * (state != "Z" and int(session) == leader)
    return found


def _end_session(leader):
    for pid in left_of(leader):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@pytest.fixture
def folder(tmp_path, new_site):
    with ExitStack() as stack:
        yield Folder(tmp_path / "sites", new_site, stack)
