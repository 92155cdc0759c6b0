"""What a list of sites needs of each archive. It is cached, since opening a thousand would take many seconds."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from harvester.archive.disposable import open_disposable
from harvester.archive.layout import Layout
from harvester.config.folder import read_folder
from harvester.config.site import FILE, SiteRecord, read_record
from harvester.errors import HarvesterError, one_line
from harvester.reports.verdict import Condition
from harvester.sites.layout import SitesLayout, leads_nowhere
from harvester.version import VERSION

if TYPE_CHECKING:
    from harvester.archive.reader import Reader

_TABLES = f"""CREATE TABLE sites (name TEXT PRIMARY KEY, mark TEXT, standing TEXT) /* {VERSION} */;
CREATE TABLE news (site TEXT, run TEXT, finished TEXT, manifest TEXT, is_news INTEGER, PRIMARY KEY (site, run));
CREATE INDEX news_by_time ON news (is_news, finished)"""


@dataclass(frozen=True)
class Standing:
    """It holds none of the site's text, so an erasure need not reach it."""

    record: SiteRecord
    seeds: tuple[str, ...] = ()
    added: datetime | None = None
    problem: str | None = None
    """Why its settings or its archive cannot be read."""
    condition: Condition = Condition(is_damaged=False, has_runs=False)  # noqa: RUF009
    runs: int = 0
    last_run: str | None = None
    last_order: str | None = None
    good_started: datetime | None = None
    changes: int = 0
    verdict: str = ""
    size: int = 0
    figures: dict[str, float] = field(default_factory=dict)
    head: str = ""
    """The mark of the files by which any reader would notice damage."""
    copies: Sequence[str] = ()
    copy_max_age: float = 0.0
    unstamped: datetime | None = None
    """The end of the first run that should have a timestamp and has none."""


def standings(folder: SitesLayout, names: Iterable[str]) -> dict[str, Standing]:
    found, shared = {}, _defaults(folder)
    with cache(folder) as db:
        for name in names:
            root = f"{folder.root}/{name}"
            mark = repr([shared, *(_stat(f"{root}/{each}") for each in ("log", "seals", "harvester.toml", FILE))])
            row = db.execute("SELECT standing FROM sites WHERE name = ? AND mark = ?", (name, mark)).fetchone()
            known = _from_json(row[0]) if row else None
            # A folder's time can be too coarse to show a commit.
            if not known or _stat(_manifest(root, known.runs + 1)) or known.head != _head(root, known.runs):
                known = _renewed(db, name, Layout(folder.root / name), mark)
            found[name] = known
    return found


@contextmanager
def cache(folder: SitesLayout) -> Iterator[sqlite3.Connection]:
    """In the user's own cache if the folder cannot be written."""
    path = folder.own / "cache.sqlite"
    if not os.access(path if path.exists() else folder.own, os.W_OK):
        from harvester.archive.caches import cache_folders

        path = cache_folders(Layout(folder.root))[1] / "sites.sqlite"
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
    with closing(open_disposable(path, _TABLES)) as db:
        db.execute("PRAGMA synchronous = NORMAL")
        yield db


def _defaults(folder: SitesLayout) -> list[object]:
    """No other setting of the folder bears on a standing."""
    with suppress(HarvesterError, OSError):
        defaults = read_folder(folder.root).defaults or {}
        return [defaults.get(key) for key in ("copies", "copy_max_age", "tsa", "seal")]
    return []


def _stat(path: str) -> tuple[int, int, int] | None:
    try:
        found = os.stat(path)  # noqa: PTH116 - a Path for each is slow
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns


def _manifest(root: object, number: int) -> str:
    return f"{root}/log/r{number:06}.manifest.json"


def _head(root: object, last: int) -> str:
    return repr([_stat(_manifest(root, last)), _stat(f"{root}/cache/index.sqlite")])


def _renewed(db: sqlite3.Connection, name: str, layout: Layout, mark: str) -> Standing:
    from harvester.harvest.setup import saved_settings

    found = Standing(SiteRecord())
    try:
        if leads_nowhere(layout):
            raise HarvesterError(f"its archive is not there: {layout.root} is a link that leads nowhere")
        found = Standing(read_record(layout.root))
        made = layout.config if layout.config.exists() else layout.root
        added = datetime.fromtimestamp(made.stat().st_mtime, UTC)
        own = saved_settings(layout)
        found = replace(found, seeds=own.seeds, added=added, copies=list(own.copies), copy_max_age=own.copy_max_age)
        news = []
        if layout.last_number():
            from harvester.archive.reader import Reader

            with closing(Reader(layout)) as reader:
                found, news = _with_runs(found, reader), _news(db, name, reader)
    except (HarvesterError, OSError, sqlite3.DatabaseError) as error:
        return replace(found, problem=one_line(error))  # Not cached: it may pass with no change of a file.
    found = replace(found, head=_head(layout.root, found.runs))
    with db:
        db.execute("DELETE FROM news WHERE site = ? AND run > ?", (name, f"r{found.runs:06}"))
        db.executemany("REPLACE INTO news VALUES (?, ?, ?, ?, ?)", news)
        if not found.condition.is_damaged:
            db.execute("REPLACE INTO sites VALUES (?, ?, ?)", (name, mark, _to_json(found)))
    return found


def _with_runs(found: Standing, reader: "Reader") -> Standing:
    from harvester.archive.views import stored_bytes
    from harvester.reports.folding import ORDER
    from harvester.reports.health import condition, first_unstamped, last_good_run
    from harvester.reports.metrics import figures
    from harvester.reports.summary.runs import summary_of
    from harvester.reports.summary.teller import Teller

    runs, good, last = reader.index.runs(), last_good_run(reader), reader.index.run_by(reader.time(None))
    summary = summary_of(Teller(reader), last, int(last.run != "r000001")) if last else None
    return replace(
        found,
        condition=condition(reader, summary, good),
        runs=max(reader.index.run_numbers(), default=0),
        last_run=last.run if last else None,
        last_order=next((run.run for run in reversed(runs) if run.kind not in ("crawl", "patch")), None),
        good_started=good.started if good else None,
        changes=summary.count(*ORDER) if summary else 0,
        verdict=summary.verdict if summary else "",
        size=stored_bytes(runs),
        figures=dict(figures(reader)),
        unstamped=first.finished if (first := first_unstamped(reader)) else None,
    )


def _news(db: sqlite3.Connection, name: str, reader: "Reader") -> list[tuple[object, ...]]:
    """For each run that is new to the cache, whether it belongs in the inbox."""
    from harvester.reports.summary.runs import summary_of
    from harvester.reports.summary.teller import Teller
    from harvester.times import stamp

    known, teller = {row[0] for row in db.execute("SELECT manifest FROM news WHERE site = ?", (name,))}, Teller(reader)
    rows: list[tuple[object, ...]] = []
    for run in (run for run in reader.index.runs() if run.manifest not in known):
        is_news = run.kind in ("crawl", "patch", "import") and (
            bool(run.alarms) or bool((run.has_changes or run.answered_otherwise) and summary_of(teller, run, 0).is_news)
        )
        rows.append((name, run.run, stamp(run.finished), run.manifest, is_news))
    return rows


def _to_json(found: Standing) -> str:
    return json.dumps(
        asdict(found), default=lambda each: each.isoformat() if isinstance(each, datetime) else each.total_seconds()
    )


def _from_json(text: str) -> Standing:
    data: dict[str, Any] = json.loads(text)
    is_damaged, has_runs, last, good, *rest, usual = data["condition"]
    data |= {
        "record": SiteRecord(**data["record"] | {"tags": tuple(data["record"]["tags"])}),
        "seeds": tuple(data["seeds"]),
        "added": _time(data["added"]),
        "good_started": _time(data["good_started"]),
        "unstamped": _time(data["unstamped"]),
        "condition": Condition._make((is_damaged, has_runs, _time(last), _time(good), *rest, timedelta(seconds=usual))),
    }
    return Standing(**data)


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
