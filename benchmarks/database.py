"""A million rows: a first reading, one with 1% changed, and a restore."""

import argparse
import random
import sqlite3
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.measure import FAST, HARVESTER, measure
from benchmarks.site import require, serving
from tests.support.databases import mariadb, postgresql, sql

_TABLE = "CREATE TABLE orders (id int PRIMARY KEY, customer int, total decimal(12, 2), placed varchar(20), note text)"


def fill(url: str, rows: int) -> None:
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(2, 9))) for _ in range(5000)]

    def row(number: int) -> str:
        placed = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02} {rng.randint(0, 23):02}:{rng.randint(0, 59):02}"
        note = " ".join(rng.choices(words, k=15))
        return f"({number}, {rng.randrange(10**5)}, {rng.randrange(10**5) / 100}, '{placed}', '{note}')"

    sql(url, _TABLE)
    for at in range(0, rows, 20_000):
        sql(url, f"INSERT INTO orders VALUES {', '.join(map(row, range(at, min(rows, at + 20_000))))}")


def stored(archive: Path, run: str) -> int:
    return sum(path.stat().st_size for folder in ("warcs", "log") for path in (archive / folder).glob(f"{run}*"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--kind", choices=["sqlite", "postgresql", "mariadb"], default="postgresql")
    options = parser.parse_args()
    require("nginx")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        origin, url = stack.enter_context(serving(folder, 20, 3000)), f"sqlite:///{folder}/live.sqlite"
        if options.kind != "sqlite":
            server = stack.enter_context(postgresql() if options.kind == "postgresql" else mariadb())
            sql(f"{server}/{'postgres' if options.kind == 'postgresql' else 'mysql'}", "CREATE DATABASE shop")
            url = f"{server}/shop"
        fill(url, options.rows)
        crawl = (*HARVESTER, "crawl", f"{origin}/", "--database", url, *FAST)
        steps = {"first run": measure(crawl, folder)}
        sql(url, "UPDATE orders SET total = total + 1 WHERE id % 100 = 7")
        steps["1% changed"] = measure(crawl, folder)
        steps["restore"] = measure((*HARVESTER, "database", "restore", "out.sqlite"), folder)
        check = "SELECT count(*), sum(round(total * 100)) FROM orders"
        with closing(sqlite3.connect(folder / "out.sqlite")) as copy:
            if any(step.status for step in steps.values()) or copy.execute(check).fetchall() != sql(url, check):
                sys.exit("the restored database differs")
        for name, step in steps.items():
            print(f"{name:<11}{step.seconds:5.1f} s, {step.megabytes:.0f} MB")
        first, second = (stored(folder / "archive", run) for run in ("r000001", "r000002"))
        print(f"stored {first / 1e6:.1f} MB, then {second / first:.2%} of that")


if __name__ == "__main__":
    main()
