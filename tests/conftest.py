import gc
import os
import socket
import ssl
import subprocess
from contextlib import ExitStack, closing, contextmanager
from functools import cache

import pytest
import trustme
import typer.main
from hypothesis import HealthCheck, settings

from tests.support.driver import Driver, program
from tests.support.server import Site
from tests.support.serving import free_port, wait_for

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SLOW = (
    "console/test_curating.py",
    "database/test_servers.py",
    "fleet/test_celery.py",
    "research/test_corpus.py::test_spark",
    "spiders/test_real_platforms.py",
    "spiders/test_rendering.py",
    "test_platforms.py",
    "web/test_real_sites.py",
)
"""These keep large outside programs busy. `make test` leaves them to `make test-slow`."""


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="treat a missing outside program as a failure")


def pytest_configure():
    # At its default pace the collector keeps walking the modules and the collected tests. The commands slow it too.
    gc.set_threshold(50_000, 10, 10)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(SLOW):
            item.add_marker("slow")
    # The longest go first, or one process would still be at them when the others are done.
    items.sort(key=lambda item: item.path.name != "test_real_platforms.py")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--fail-on-skip"):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(scope="session", autouse=True)
def _quick_starts(tmp_path_factory):
    """What each command and each browser would make anew is made once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typer.main, "get_command", cache(typer.main.get_command))  # The parser of all the verbs.
        patch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.mktemp("node")))  # Playwright's driver, compiled.
        yield


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("HARVESTER_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setattr("spiders.inspect.second_look.PAUSE_SECONDS", 0)
    monkeypatch.setattr("spiders.inspect.observer.PAUSE_SECONDS", 0)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))


@pytest.fixture
def new_site():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(Site(**options)))


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def driver(tmp_path, site):
    return Driver(tmp_path / "archive", site)


@pytest.fixture
def tls(tmp_path):
    """A server's TLS context, and the file of the authority that signed it."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return context, str(tmp_path / "ca.pem")


@pytest.fixture
def closed_port():
    """Bound, so that nothing else takes it, but not listening."""
    with socket.socket() as sock:
        sock.bind(("127.0.0.1", 0))
        yield sock.getsockname()[1]


@contextmanager
def _redis_server(folder):
    port = free_port()
    line = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", str(folder)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(port, server)
            server.url = f"redis://127.0.0.1:{port}/0"
            yield server
        finally:
            server.kill()


@pytest.fixture
def redis_server(tmp_path):
    with _redis_server(tmp_path) as server:
        yield server
