"""A progress bar on standard error, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Reading = tuple[str, int, int, str]
"""What is being done, how many of how many, and a remark."""


@contextmanager
def polled_bar(read: Callable[[], Reading]) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich import progress
    from rich.console import Console
    from rich.live import Live

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[remark]}"),
    )
    bar = progress.Progress(*columns)
    task = bar.add_task("", total=None, remark="")

    def render() -> Any:
        doing, done, total, remark = read()
        bar.update(task, description=doing, completed=done, total=total or None, remark=remark)
        bar.tasks[0].finished_time = None  # The total can still grow.
        return bar.get_renderable()

    console = Console(stderr=True)
    with Live(console=console, get_renderable=render, transient=True, redirect_stdout=False, refresh_per_second=5):
        yield


@contextmanager
def counting_bar(doing: str) -> Iterator[Callable[[int, int], None]]:
    counts = [0, 0]

    def advance(done: int, total: int) -> None:
        counts[:] = done, total

    with polled_bar(lambda: (doing, counts[0], counts[1], "")):
        yield advance
