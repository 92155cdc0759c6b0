import secrets
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from harvester.copies.store import open_store
from tests.support import s3
from tests.support.driver import Driver
from tests.support.server import Site, links

SECRET = "the words that a court had erased"


@pytest.fixture(scope="session")
def endpoint(tmp_path_factory):
    with s3.s3_server(tmp_path_factory.mktemp("s3")) as found:
        yield found


@pytest.fixture
def bucket(endpoint, monkeypatch):
    """A new prefix in a plain bucket."""
    s3.use(monkeypatch, endpoint)
    return f"s3://plain/{secrets.token_hex(4)}/a copy"


@pytest.fixture(params=["folder", "s3"])
def target(request, tmp_path):
    return request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path / "copy")


@pytest.fixture(scope="session")
def stages(tmp_path_factory):
    """One archive after each of five runs. The fourth erases a page that the second captured."""
    folder = tmp_path_factory.mktemp("stages")
    with closing(Site()) as site, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        driver = Driver(folder / "archive", site)
        for number in range(1, 6):
            site["/"] = links("/news", *["/secret"] * (number == 2))
            site["/news"] = f"<p>News of day {number}</p>"
            if number == 2:
                site["/secret"] = f"<p>{SECRET}</p>"
            if number == 4:
                assert (
                    driver.command("redact", f"{site.origin}/secret", "--reason=order", "--erase", "--yes").status == 0
                )
            else:
                driver.crawl(learn_noise=False, full=True)
            shutil.copytree(driver.path, folder / str(number), ignore=shutil.ignore_patterns("cache", "work"))
    return folder


@pytest.fixture
def archive_at(stages, tmp_path):
    """Moves the test's archive to that stage, as if the runs had been made there."""

    def at(number, name="archive"):
        for folder in ("log", "warcs", "cache"):
            shutil.rmtree(tmp_path / name / folder, ignore_errors=True)
        return Path(shutil.copytree(stages / str(number), tmp_path / name, dirs_exist_ok=True))

    return at


def files_in(place):
    """The bytes of the archive's own files."""
    store, found = open_store(str(place)), {}
    for name in (*store.sizes("log"), *store.sizes("warcs"), *store.sizes("seals")):
        with store.open(name) as stream:
            found[name] = stream.read()
    return found


def one(root, pattern):
    [path] = root.glob(pattern)
    return path


def flipped(data):
    at = len(data) * 3 // 4
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def flip(path):
    path.write_bytes(flipped(path.read_bytes()))
