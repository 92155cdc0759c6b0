"""Real PostgreSQL and MariaDB servers on loopback."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from harvester.database.connecting import connected, parsed
from tests.support.driver import program
from tests.support.serving import free_port

_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def sql(url, *statements):
    """The rows of the last statement."""
    with connected(parsed(url), read_only=False) as db:
        for statement in statements:
            result = db.exec_driver_sql(statement)
        return [tuple(row) for row in result] if result.returns_rows else None


@contextmanager
def _running(line, url, **options):
    with subprocess.Popen(line, **_QUIET, **options) as server:
        try:
            while True:
                try:
                    sql(url, "SELECT 1")
                    break
                except sa.exc.DBAPIError:
                    assert server.poll() is None
                    time.sleep(0.1)
            yield url.rpartition("/")[0]
        finally:
            server.terminate()


@contextmanager
def postgresql():
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    folder = Path(initdb or pytest.skip("needs PostgreSQL: apt install postgresql")).resolve().parent
    user, port = {"user": "nobody"} if os.geteuid() == 0 else {}, free_port()  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as data:
        if user:
            shutil.chown(data, "nobody")
        first = [folder / "initdb", data, "-U", "admin", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(first, check=True, cwd=data, **_QUIET, **user)
        line = [folder / "postgres", "-D", data, "-p", str(port), "-h", "127.0.0.1", "-k", "", "-F"]
        with _running(
            [*line, "-c", "TimeZone=Asia/Tokyo"], f"postgresql://admin@127.0.0.1:{port}/postgres", cwd=data, **user
        ) as url:
            yield url


@contextmanager
def mariadb():
    port = free_port()
    with tempfile.TemporaryDirectory() as data:
        shared = [
            "--no-defaults",
            f"--datadir={data}",
            "--innodb-log-file-size=8M",
            *["--user=root"] * (os.geteuid() == 0),
        ]
        first = [program("mariadb-install-db", "mariadb-server"), *shared, "--auth-root-authentication-method=normal"]
        subprocess.run([*first, "--skip-test-db"], check=True, **_QUIET)
        line = [program("mariadbd", "mariadb-server"), *shared, f"--port={port}", "--bind-address=127.0.0.1"]
        with _running(
            [*line, f"--socket={data}/s", "--default-time-zone=+09:00"], f"mysql://root@127.0.0.1:{port}/mysql"
        ) as url:
            yield url
