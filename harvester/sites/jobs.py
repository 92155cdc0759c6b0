"""The queue of jobs. Each has an owner, which runs it: the console, or one `sites harvest`.

A running job's lock is held by its process and by its runner, so a free lock means that both have died.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from harvester.errors import Exit
from harvester.sites.launching import runner_lock
from harvester.sites.layout import SitesLayout
from harvester.sites.locks import is_held, take
from harvester.sites.store import work_store
from harvester.times import stamp

CONSOLE, SCHEDULE = "console", "the schedule"
QUEUED, RUNNING, DONE = "queued", "running", "done"
_MOST_TRIES = 3
_FOR_PEOPLE = 2
"""Further places, so that a preview need not wait for a night's harvests."""


@dataclass(frozen=True)
class Job:
    id: int
    site: str
    kind: str
    """harvest, save, preview, qa, export or noise."""
    arguments: dict[str, Any]
    who: str
    state: str
    """queued, running or done."""
    asked: datetime
    started: datetime | None
    finished: datetime | None
    is_stopping: bool
    status: int | None
    """As the exit status of the command that does the same."""
    error: str | None
    result: dict[str, Any]
    progress: dict[str, Any] = field(default_factory=dict)

    @property
    def run(self) -> str | None:
        """The id of the run that it made."""
        return str(self.result["run"]["run"]) if self.result.get("run") else None


@dataclass(frozen=True)
class Wish:
    site: str
    kind: str
    arguments: Mapping[str, object]
    asked: datetime
    host: str = ""
    is_scheduled: bool = False

    @property
    def is_writer(self) -> bool:
        return self.kind in ("harvest", "save") or bool(self.arguments.get("patch"))


class Jobs:
    def __init__(self, folder: SitesLayout) -> None:
        self._folder, self._store = folder, work_store(folder)

    def lock_of(self, name: int | str) -> Path:
        """Of a job, which also keeps its progress there; or of an owner."""
        return self._folder.locks / str(name)

    def where(self, condition: str, *values: object) -> list[Job]:
        with self._store.reading() as db:
            return [self._job(row) for row in db.execute(f"SELECT * FROM jobs WHERE {condition}", values)]

    def get(self, number: int) -> Job | None:
        return next(iter(self.where("id = ?", number)), None) if 0 < number < 2**63 else None

    def last_harvests(self) -> dict[str, Job]:
        """One that a shutdown cut off, or whose stop does not count, is not among them."""
        last = "SELECT max(id) FROM jobs WHERE kind = 'harvest' AND state = 'done' AND NOT is_cut GROUP BY site"
        return {job.site: job for job in self.where(f"id IN ({last})")}

    def add(self, wishes: list[Wish], who: str, owner: str) -> list[tuple[int, bool]]:
        """Each job's number, and whether it is the owner's. The same work is never queued twice."""
        with self._store.writing() as db:
            self._recover(db)
            return [self._add(db, wish, SCHEDULE if wish.is_scheduled else who, owner) for wish in wishes]

    def _add(self, db: sqlite3.Connection, wish: Wish, who: str, owner: str) -> tuple[int, bool]:
        what = wish.site, wish.kind, json.dumps(wish.arguments, sort_keys=True)
        query = "SELECT id, owner, state FROM jobs WHERE site = ? AND kind = ? AND arguments = ? AND state != 'done'"
        twin, how = db.execute(query, what).fetchone(), (who, owner, stamp(wish.asked), wish.is_scheduled)
        if not twin:
            columns = "site, kind, arguments, who, owner, asked, is_scheduled, host, is_writer"
            row = (*what, *how, wish.host, wish.is_writer)
            return db.execute(f"INSERT INTO jobs ({columns}) VALUES ({', '.join('?' * 9)})", row).lastrowid or 0, True
        is_left = twin["owner"] != owner and not is_held(self.lock_of(twin["owner"]))
        if twin["state"] == QUEUED and (is_left or (twin["owner"] == owner and not wish.is_scheduled)):
            change = "UPDATE jobs SET who = ?, owner = ?, asked = ?, is_scheduled = ? WHERE id = ?"
            db.execute(change, (*how, twin["id"]))
            return twin["id"], True
        return twin["id"], twin["owner"] == owner

    def recover(self) -> None:
        if any(not is_held(self.lock_of(job.id)) for job in self.where("state = 'running'")):
            with self._store.writing() as db:
                self._recover(db)

    def _recover(self, db: sqlite3.Connection) -> None:
        """Queues again what died with its machine."""
        for (number,) in db.execute("SELECT id FROM jobs WHERE state = 'running'").fetchall():
            if not is_held(self.lock_of(number)):
                self._again(db, number)
                self.lock_of(number).unlink(missing_ok=True)

    def again(self, number: int) -> None:
        """After an orderly shutdown, which is not held against the job."""
        with self._store.writing() as db:
            db.execute("UPDATE jobs SET tries = tries - 1 WHERE id = ? AND state = 'running'", (number,))
            self._again(db, number)

    def _again(self, db: sqlite3.Connection, number: int) -> None:
        again = "UPDATE jobs SET state = 'queued' WHERE id = ? AND state = 'running' AND tries < ? AND NOT is_stopping"
        db.execute(again, (number, _MOST_TRIES))
        _finish(db, number, Exit.FAILED, "it was cut off, and is given up", {}, is_cut=False)

    def claim(self, owner: str, places: int) -> tuple[Job, IO[bytes]] | None:
        """The next job that may start, and its lock. People come first, and then hosts that are being left alone."""
        with self._store.writing() as db:
            running = db.execute("SELECT site, host, is_writer FROM jobs WHERE state = 'running'").fetchall()
            if len(running) >= places + _FOR_PEOPLE * (owner == CONSOLE):
                return None
            written, hosts = {row[0] for row in running if row[2]}, Counter(row[1] for row in running)
            query = "SELECT id, site, host, is_writer, is_scheduled FROM jobs WHERE state = 'queued' AND owner = ?"
            ready = [
                (is_scheduled, hosts[host], number)
                for number, site, host, is_writer, is_scheduled in db.execute(query, (owner,))
                if not (is_writer and site in written)
                and (
                    (owner == CONSOLE and not is_scheduled)
                    # One slow host must not take every place.
                    or (len(running) < places and hosts[host] < max(1, places // 2))
                )
            ]
            # A job that has just queued itself again holds its lock until its runner, which may be us, has buried it.
            if not ready or not (lock := take(self.lock_of(number := min(ready)[2]))):
                return None
            lock.truncate(0)
            change = "UPDATE jobs SET state = 'running', started = ?, tries = tries + 1 WHERE id = ?"
            db.execute(change, (stamp(datetime.now(UTC)), number))
            return self._job(db.execute("SELECT * FROM jobs WHERE id = ?", (number,)).fetchone()), lock

    def unfinished(self) -> set[int]:
        with self._store.reading() as db:
            return {number for (number,) in db.execute("SELECT id FROM jobs WHERE state IN ('queued', 'running')")}

    def sites_in_hand(self) -> set[str]:
        """Those whose harvest is running, or waits with an owner that is alive."""
        with self._store.reading() as db:
            query = "SELECT site, owner, state FROM jobs WHERE kind = 'harvest' AND state IN ('queued', 'running')"
            rows = db.execute(query).fetchall()
        alive = {owner for owner in {row["owner"] for row in rows} if is_held(self.lock_of(owner))}
        return {site for site, owner, state in rows if state == RUNNING or owner in alive}

    def live_harvests(self) -> dict[str, Job]:
        """By site. What a command that was killed has left is not among them; the console takes its own up again."""
        with self._store.reading() as db:
            owners = [owner for (owner,) in db.execute("SELECT DISTINCT owner FROM jobs WHERE state = 'queued'")]
        locks = {owner: (self.lock_of(owner), runner_lock(self._folder, owner)) for owner in owners}
        gone = json.dumps([owner for owner in owners if owner != CONSOLE and not any(map(is_held, locks[owner]))])
        waiting = "state = 'queued' AND owner NOT IN (SELECT value FROM json_each(?))"
        found = self.where(f"kind = 'harvest' AND (state = 'running' OR {waiting})", gone)
        return {job.site: job for job in found if job.state == QUEUED or is_held(self.lock_of(job.id))}

    def has_queued(self, owner: str) -> bool:
        return bool(self.where("state = 'queued' AND owner = ? LIMIT 1", owner))

    def finish(
        self, number: int, status: int, error: str | None, result: Mapping[str, object], *, is_cut: bool = False
    ) -> None:
        """The first word stands."""
        with self._store.writing() as db:
            _finish(db, number, status, error, result, is_cut=is_cut)

    def stop(self, condition: str, *values: object, counts: bool = True) -> None:
        """If it `counts`, the schedule does not make up for it."""
        with self._store.writing() as db:
            running = f"UPDATE jobs SET is_stopping = 1, is_cut = ? WHERE state = 'running' AND {condition}"
            db.execute(running, (not counts, *values))
            db.execute(
                "UPDATE jobs SET state = 'done', is_stopping = 1, is_told = 1, finished = ?, is_cut = ?, status = ?,"
                f" error = 'it was stopped before it began' WHERE state = 'queued' AND {condition}",
                (stamp(datetime.now(UTC)), not counts, Exit.PARTIAL, *values),
            )

    def progress_of(self, number: int) -> dict[str, Any]:
        with suppress(OSError, ValueError):  # It may be half written.
            return dict(json.loads(self.lock_of(number).read_bytes()))
        return {}

    def _job(self, row: sqlite3.Row) -> Job:
        asked = datetime.fromisoformat(row["asked"])
        started, finished = (row[name] and datetime.fromisoformat(row[name]) for name in ("started", "finished"))
        return Job(
            *(row["id"], row["site"], row["kind"], json.loads(row["arguments"]), row["who"], row["state"]),
            *(asked, started, finished, bool(row["is_stopping"]), row["status"], row["error"]),
            result=json.loads(row["result"]),
            progress=self.progress_of(row["id"]) if row["state"] == RUNNING else {},
        )


def _finish(
    db: sqlite3.Connection, number: int, status: int, error: str | None, result: Mapping[str, object], *, is_cut: bool
) -> None:
    text = error and error.encode(errors="replace").decode()
    db.execute(
        "UPDATE jobs SET state = 'done', finished = ?, status = ?, error = ?, result = ?, is_cut = is_cut OR ?"
        " WHERE id = ? AND state = 'running'",
        (stamp(datetime.now(UTC)), int(status), text, json.dumps(result), is_cut, number),
    )
