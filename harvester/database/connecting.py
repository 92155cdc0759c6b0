"""From a database's URL to a connection. No message here holds a password."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from harvester.config.secrets import read_secret
from harvester.config.settings import Settings
from harvester.errors import HarvesterError, UsageError, how_to_install

_BACKENDS = {
    "sqlite": "sqlite",
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
}
# The usual drivers of both are copyleft. They can be named in the URL.
_DRIVERS = {"sqlite": "pysqlite", "postgresql": "pg8000", "mysql": "pymysql"}
_CONNECT_SECONDS, _READ_SECONDS = 15, 600

TROUBLE = (sa.exc.SQLAlchemyError, OSError, UnicodeError, TypeError, MemoryError)
"""What a database and its driver raise."""


def parsed(text: str, password: str = "") -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError("that is no database URL; write it as postgresql://user@host/name or sqlite:///file") from None
    named, _, driver = url.drivername.partition("+")
    if not (backend := _BACKENDS.get(named)):
        raise UsageError(f'"{named}" is not supported; sqlite, postgresql, mysql and mariadb are')
    if not url.database or url.database == ":memory:":
        raise UsageError("the URL names no database")
    url = url.set(drivername=f"{backend}+{driver or _DRIVERS[backend]}")
    url = url.set(password=password) if password and not url.password and backend != "sqlite" else url
    try:
        url.get_dialect().import_dbapi()
    except (ImportError, sa.exc.NoSuchModuleError):
        raise HarvesterError(f"the driver {url.drivername} is missing: {how_to_install('database')}") from None
    return url


def source_url(settings: Settings) -> sa.URL:
    return parsed(settings.database or "", read_secret(settings.database_password_file, "HARVESTER_DATABASE_PASSWORD"))


@contextmanager
def connected(url: sa.URL, *, read_only: bool) -> Iterator[sa.Connection]:
    """The driver starts no transaction of its own: the caller says BEGIN, in the way that it needs."""
    options: dict[str, Any] = {}
    if url.get_backend_name() == "sqlite":
        path = quote(os.fsencode(Path(url.database or "").absolute()))
        url = url.set(
            database=f"file:{path}", query={"uri": "true", "mode": "ro" if read_only else "rwc", "timeout": "30"}
        )
    elif url.get_driver_name() == "pg8000":
        url, options = _for_pg8000(url)
    elif url.get_driver_name() == "pymysql":
        options = {"connect_timeout": _CONNECT_SECONDS, "read_timeout": _READ_SECONDS, "charset": "utf8mb4"}
    engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=options, isolation_level="AUTOCOMMIT")
    try:
        with engine.connect() as connection:
            yield connection.execution_options(no_parameters=True)
    finally:
        engine.dispose()


def _for_pg8000(url: sa.URL) -> tuple[sa.URL, dict[str, Any]]:
    """It has other names for what the URLs of libpq say."""
    mode, authority, host = (str(url.query.get(name, "")) for name in ("sslmode", "sslrootcert", "host"))
    options: dict[str, Any] = {"timeout": _READ_SECONDS, "application_name": "Harvester"}
    if mode.startswith("verify"):
        options["ssl_context"] = context = ssl.create_default_context(cafile=authority or None)
        context.check_hostname = mode == "verify-full"
    elif mode in ("disable", "require"):
        options["ssl_context"] = mode == "require"
    if host.startswith("/"):
        options["unix_sock"] = f"{host}/.s.PGSQL.{url.port or 5432}"
    return url.difference_update_query(["sslmode", "sslrootcert", "host"]), options


def reason_of(error: BaseException, url: sa.URL) -> str:
    """The driver's first line. SQLAlchemy's own message would add the statement and its values."""
    cause = getattr(error, "orig", None) or error
    said = next((each.get("M") if isinstance(each, dict) else each for each in reversed(cause.args) if each), None)
    text = str(said or type(cause).__name__).strip().splitlines()[0][:300]
    for secret in filter(None, (url.password, url.query.get("password"))):
        text = text.replace(str(secret), "…")
    return text
