"""Accounts, their passwords, and the tokens that stand for them. Only hashes are kept."""

import hashlib
import json
import secrets
import sqlite3
import threading
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

from harvester.errors import BusyError, UsageError
from harvester.sites.layout import SitesLayout
from harvester.sites.roles import User
from harvester.sites.store import account_store
from harvester.times import stamp

SESSION, API = "session", "api"
SHORTEST_PASSWORD = 10
_LONGEST_PASSWORD = 1000
_SESSION_LASTS = timedelta(hours=12)
_WINDOW = timedelta(minutes=15)
# One guesser cannot lock a colleague out everywhere, and many cannot guess for long.
_MOST_TRIES = {"name = :name AND address = :address": 5, "name = :name": 30, "address = :address": 100}
_HASHING = threading.Semaphore(2)
"""Each hash takes 64 MB."""


@dataclass(frozen=True)
class Token:
    id: int
    label: str
    made: datetime


class Accounts:
    def __init__(self, folder: SitesLayout) -> None:
        self._store = account_store(folder)

    def all(self) -> list[User]:
        return self._where("1 ORDER BY name")

    def named(self, name: str) -> User | None:
        return next(iter(self._where("name = ?", _storable(name))), None)

    def numbered(self, number: int) -> User | None:
        return next(iter(self._where("id = ?", number)), None)

    def holder_of(self, token: str, kind: str) -> User | None:
        held = "id = (SELECT user FROM tokens WHERE hash = ? AND kind = ? AND ifnull(expires > ?, 1))"
        return next(iter(self._where(held, _hashed(token), kind, stamp(datetime.now(UTC)))), None)

    def put(self, name: str, role: str, tags: tuple[str, ...], password: str | None) -> None:
        """Without a password, an account keeps the one that it has. A new one ends its sessions and tokens."""
        hashed = None if password is None else _password_hash(password)
        with self._store.writing() as db:
            db.execute(
                "INSERT INTO users (name, role, tags, password) VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE"
                " SET role = excluded.role, tags = excluded.tags, password = ifnull(excluded.password, password)",
                (name, role, json.dumps(tags), hashed),
            )
            if hashed:
                # Whoever knew the old one may have made a token with it.
                db.execute("DELETE FROM tokens WHERE user = (SELECT id FROM users WHERE name = ?)", (name,))
                db.execute("DELETE FROM attempts WHERE name = ?", (name,))

    def delete(self, user: User) -> None:
        with self._store.writing() as db:
            db.execute("DELETE FROM users WHERE id = ?", (user.id,))

    def with_password(self, name: str, password: str, address: str) -> User | None:
        """A try is counted before it is checked, so that many at once get no further."""
        from argon2 import PasswordHasher
        from argon2.exceptions import InvalidHashError, VerificationError

        # What is typed as a name is sometimes a password, so an unknown one is counted under a stub of its hash.
        counted = known.name if (known := self.named(name)) else f"? {_hashed(name.lower())[:4]}"
        now, which = datetime.now(UTC), {"name": counted, "address": address}
        with self._store.writing() as db:
            db.execute("DELETE FROM attempts WHERE time < ? OR time > ?", (stamp(now - _WINDOW), stamp(now + _WINDOW)))
            for condition, most in _MOST_TRIES.items():
                if db.execute(f"SELECT count(*) FROM attempts WHERE {condition}", which).fetchone()[0] >= most:
                    raise BusyError("there have been too many wrong passwords; try again in 15 minutes")
            db.execute("INSERT INTO attempts VALUES (:name, :address, :time)", which | {"time": stamp(now)})
            row = db.execute("SELECT * FROM users WHERE name = :name AND password NOT NULL", which).fetchone()
        try:
            with _HASHING:  # An unknown name takes as long as a known one.
                PasswordHasher().verify(row["password"] if row else _decoy(), _bytes(password[: _LONGEST_PASSWORD + 1]))
        except (VerificationError, InvalidHashError):
            return None
        with self._store.writing() as db:
            db.execute("DELETE FROM attempts WHERE name = :name AND address = :address", which)
        return _user(row)

    def new_token(self, user: User, kind: str, label: str = "") -> str:
        token, now = secrets.token_urlsafe(32), datetime.now(UTC)
        expires = stamp(now + _SESSION_LASTS) if kind == SESSION else None
        with self._store.writing() as db:
            db.execute("DELETE FROM tokens WHERE expires < ?", (stamp(now),))
            row = _hashed(token), kind, _storable(label), user.id, stamp(now), expires
            db.execute("INSERT INTO tokens (hash, kind, label, user, made, expires) VALUES (?, ?, ?, ?, ?, ?)", row)
        return token

    def tokens_of(self, user: User) -> list[Token]:
        with self._store.reading() as db:
            rows = db.execute("SELECT id, label, made FROM tokens WHERE user = ? AND kind = ?", (user.id, API))
            return [Token(number, label, datetime.fromisoformat(made)) for number, label, made in rows]

    def revoke(self, number: int) -> None:
        with self._store.writing() as db:
            db.execute("DELETE FROM tokens WHERE id = ?", (number,))

    def end_session(self, token: str) -> None:
        with self._store.writing() as db:
            db.execute("DELETE FROM tokens WHERE hash = ?", (_hashed(token),))

    def secret(self) -> bytes:
        """For the console's forms, which then outlast a restart."""
        with self._store.writing() as db:
            db.execute(
                "INSERT INTO secret SELECT ? WHERE NOT EXISTS (SELECT 1 FROM secret)", (secrets.token_bytes(32),)
            )
            return bytes(db.execute("SELECT value FROM secret").fetchone()[0])

    def _where(self, condition: str, *values: object) -> list[User]:
        with self._store.reading() as db:
            return [_user(row) for row in db.execute(f"SELECT * FROM users WHERE {condition}", values)]


def _user(row: sqlite3.Row) -> User:
    return User(row["name"], row["role"], tuple(json.loads(row["tags"])), bool(row["password"]), row["id"])


def check_password(password: str) -> None:
    """No form could send a line break."""
    if not SHORTEST_PASSWORD <= len(password) <= _LONGEST_PASSWORD or "\n" in password or "\r" in password:
        raise UsageError(f"a password is one line of {SHORTEST_PASSWORD} to {_LONGEST_PASSWORD:,} characters")


def _password_hash(password: str) -> str:
    from argon2 import PasswordHasher

    check_password(password)
    with _HASHING:
        return PasswordHasher().hash(_bytes(password))


@cache
def _decoy() -> str:
    from argon2 import PasswordHasher

    return PasswordHasher().hash(secrets.token_bytes(16))


def _bytes(password: str) -> bytes:
    """Keyboards differ in how they spell an accent."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _storable(text: str) -> str:
    return text[:200].encode(errors="replace").decode()
