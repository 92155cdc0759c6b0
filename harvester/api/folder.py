"""What every part of `Archive` shares."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import datetime
from typing import Self

from harvester.archive.layout import Layout
from harvester.archive.reader import Reader
from harvester.arguments import PathLike
from harvester.errors import python_warning
from harvester.files import users_path


class Folder:
    def __init__(self, path: PathLike | None = None, *, warn: Callable[[str], None] = python_warning) -> None:
        self.path = users_path(path or os.environ.get("HARVESTER_ARCHIVE") or "archive")
        self.damage: list[str] = []
        """What the last call found wrong with the log. Answers from the damaged run on may be incomplete."""
        self.left_out: list[str] = []
        """The last call's warnings that something was withheld, pruned or missed, so that its answer is not whole."""
        self._layout = Layout(self.path)
        self._warn = warn

    def __repr__(self) -> str:
        return f"Archive({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def _sealing(self, given: Mapping[str, object] | None = None) -> AbstractContextManager[None]:
        """Around whatever may commit a run, which is then sealed if the settings ask for that."""
        from harvester.harvest.sealing import sealing

        return sealing(self._layout, self._warn, given)

    @contextmanager
    def _reader(self, *, rebuild: bool = False) -> Iterator[Reader]:
        with closing(Reader(self._layout, rebuild=rebuild)) as reader:
            self.damage = [message for _, message in reader.index.damage()]
            self.left_out = []
            unread = reader.index.unread()
            for message in self.damage:
                advice = "; answers from that run on may be incomplete: run `harvester verify`"
                self._warn(message + advice * (message not in unread))
            try:
                yield reader
            finally:
                for message in sorted(reader.index.doubted):
                    self.damage.append(message)
                    self._warn(message)

    @contextmanager
    def _listing(self) -> Iterator[Reader]:
        """A reader for an answer that would pass for the whole site. It never says which URLs were left out."""
        with self._reader() as reader:
            yield reader
            if orders := [f"the {order.kind} {order.id}" for order in reader.index.applied.values()]:
                self._warn_of([f"what is withheld by {', '.join(orders)} is left out"])

    def _warn_of_failure(self, reader: Reader, end: datetime) -> None:
        """Or a harvest that saw nothing would pass for one that found no change."""
        from harvester.reports.summary.runs import failure_of

        if (run := reader.index.run_by(end)) and (failure := failure_of(reader, run)):
            self._warn_of([f"the harvest {run.run} {failure}, so it may have missed changes"])

    def _warn_of_holes(self, reader: Reader, start: datetime, end: datetime) -> None:
        self._warn_of(reader.told_holes(start, end) + reader.told_pruned(start, end))

    def _warn_of(self, messages: Iterable[str]) -> None:
        for message in messages:
            self.left_out.append(message)
            self._warn(message)
