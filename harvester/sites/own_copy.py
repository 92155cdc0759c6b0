"""The copy of what a folder of sites has besides its sites: its settings and its two databases."""

import io
import secrets
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from harvester.archive.layout import Layout
from harvester.config.folder import FILE, OWN_FOLDER, read_folder
from harvester.copies.folder_store import FolderStore
from harvester.copies.kinship import refuse_other_files, require_apart, require_outside_archives
from harvester.copies.records import in_hand, read_records, save
from harvester.copies.replicating import Copied
from harvester.copies.settings_files import fetch_settings, send_settings
from harvester.copies.standing import targets_of
from harvester.copies.store import Store, content, digest, open_store
from harvester.errors import Exit, HarvesterError, UsageError, one_line
from harvester.files import sha256_of
from harvester.sites.jobs import Jobs
from harvester.sites.layout import SitesLayout
from harvester.sites.store import work_store

Warn = Callable[[str], None]

_ID = f"{OWN_FOLDER}/id"
_LONGEST_WAIT = timedelta(hours=3)
_LAST_ACTION = "SELECT ifnull(max(id), 0) FROM actions"


class _Database(NamedTuple):
    name: str
    age: str
    """A number that only grows."""
    left_out: str


_DATABASES = (
    _Database(f"{OWN_FOLDER}/sites.sqlite", _LAST_ACTION, "DELETE FROM jobs WHERE state != 'done'"),
    _Database(
        f"{OWN_FOLDER}/accounts.sqlite",
        "SELECT ifnull(max(seq), 0) FROM sqlite_sequence WHERE name = 'users'",
        "DELETE FROM secret; DELETE FROM attempts; DELETE FROM tokens WHERE kind = 'session'",
    ),
)


def named_targets(folder: SitesLayout) -> list[str]:
    return targets_of(Layout(folder.root), read_folder(folder.root).copies(folder.root))


def own_troubles(folder: SitesLayout) -> list[str]:
    failed = (each for each in read_records(Layout(folder.own)).values() if each.error)
    return [f"the folder's settings and databases were not copied to {each.target}: {each.error}" for each in failed]


def require_ours(folder: SitesLayout, store: Store) -> None:
    """Sites that follow their harvests may have got there first."""
    require_apart(Layout(folder.root), store)
    require_outside_archives(store)
    if (theirs := content(store, _ID)) is None:
        refuse_other_files(store, store.sizes().keys() - {f"{name}/" for name in (*folder.names(), OWN_FOLDER)})
        refuse_other_files(store, set(store.sizes(OWN_FOLDER)))
    elif theirs != content(FolderStore(folder.root), _ID):
        raise UsageError(
            f"{store.address} holds another folder of sites; name a new place, or `harvester restore` from it first"
        )


def send_own(folder: SitesLayout, target: str, warn: Warn, *, unasked: bool = False) -> Copied:
    folder.create()
    with in_hand(Layout(folder.own), target) as record:
        record.last, record.error = _last_action(folder), None
        try:
            require_ours(folder, store := open_store(target))
            if unasked and record.copied and content(store, _ID) is None:
                raise HarvesterError("the copy is gone; is its disk mounted? `harvester replicate` starts it again")
            sizes = list(_send(folder, store, warn))
            done, record.copied = Copied(target, files=len(sizes), bytes=sum(sizes)), datetime.now(UTC)
        except (HarvesterError, OSError) as error:
            record.error = one_line(error)
            done = Copied(target, error=record.error, status=getattr(error, "status", Exit.FAILED))
        if record.copied or unasked:
            save(Layout(folder.own), record)
    return done


def follow_batch(folder: SitesLayout, warn: Warn) -> None:
    """Only once something has been done: the schedule asks far more often."""
    if not (targets := named_targets(folder)):
        return
    records, action, is_busy = read_records(Layout(folder.own)), _last_action(folder), Jobs(folder).sites_in_hand()
    for target in targets:
        record = records.get(target)
        can_wait = is_busy and not (record and record.copied and datetime.now(UTC) - record.copied > _LONGEST_WAIT)
        is_due = not can_wait and not (record and record.last == action)
        if is_due and (error := send_own(folder, target, warn, unasked=True).error):
            warn(f"copying the folder's settings and databases to {target} failed: {error}")


def fetch_own(folder: SitesLayout, store: Store, warn: Warn) -> list[str]:
    """What is missing or damaged here. Returns the names."""
    own = FolderStore(folder.root)
    if None not in (ids := {content(own, _ID), content(store, _ID)}) and len(ids) > 1:
        raise UsageError(f"{store.address} holds another folder of sites; nothing was changed")
    taken = [name for name in (_ID, FILE) if fetch_settings(store, own, name)]
    for each in _DATABASES:
        with _fetched(store, each.name) as path:
            ours, theirs = _age(folder.root / each.name, each), _age(path, each)
            if ours is None and theirs is not None:
                (folder.root / f"{each.name}-journal").unlink(missing_ok=True)
                with path.open("rb") as file:
                    own.write(each.name, file, private="accounts" in each.name)
                taken.append(each.name)
            elif ours is None and (path.exists() or (folder.root / each.name).exists()):
                warn(f"{each.name} could not be restored: the copy has no sound one")
            elif (ours or 0) < (theirs or 0):
                warn(f"the copy's {each.name} has more than the one here; to take it, move this one away and run again")
    return [name for name in taken if name != _ID]


def _send(folder: SitesLayout, store: Store, warn: Warn) -> Iterator[int]:
    own = FolderStore(folder.root)
    if content(own, _ID) is None:
        own.write(_ID, io.BytesIO(secrets.token_hex(16).encode()))
    fetch_settings(own, store, _ID)
    for each in (each for each in _DATABASES if (folder.root / each.name).exists()):
        with _snapshot(folder.root / each.name, each) as path:
            if sha256_of(path) == digest(store, each.name):
                continue
            with _fetched(store, each.name) as there:
                if (_age(there, each) or 0) > (_age(path, each) or 0):
                    raise UsageError(
                        f"{store.address}/{each.name} is ahead of the folder's own, and was kept; "
                        "restore it, or remove it there"
                    )
            with path.open("rb") as file:
                store.write(each.name, file, private="accounts" in each.name)
            yield path.stat().st_size
    send_settings(own, store, FILE, warn)


@contextmanager
def _snapshot(source: Path, database: _Database) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="harvester-") as folder:
        path = Path(folder, source.name)
        try:
            with closing(sqlite3.connect(source, timeout=60)) as live, closing(sqlite3.connect(path)) as db:
                live.backup(db)
                db.executescript(f"{database.left_out}; VACUUM")
        except sqlite3.DatabaseError as error:
            raise HarvesterError(f"{source} cannot be used, and was not copied: {error}") from None
        if _age(path, database) is None:
            raise HarvesterError(f"{source} is damaged, and was not copied")
        yield path


@contextmanager
def _fetched(store: Store, name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="harvester-") as folder:
        with suppress(FileNotFoundError), store.open(name) as stream:
            FolderStore(Path(folder)).write(name, stream)
        yield Path(folder, name)


def _age(path: Path, database: _Database) -> int | None:
    """None if it is missing or damaged."""
    if not (path.exists() and path.stat().st_size):
        return None
    try:
        with closing(sqlite3.connect(path, timeout=60)) as db:
            is_sound = db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            return int(db.execute(database.age).fetchone()[0]) if is_sound else None
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            return None
        raise HarvesterError(f"{path} cannot be used: {error}") from None


def _last_action(folder: SitesLayout) -> int:
    with suppress(HarvesterError), work_store(folder).reading() as db:
        return int(db.execute(_LAST_ACTION).fetchone()[0])
    return 0
