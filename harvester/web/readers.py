"""Open readers for the server's threads, replaced as soon as the archive has another run."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from harvester.archive.layout import Layout
from harvester.archive.reader import Reader

_T = TypeVar("_T")
_MOST_IDLE = 8


class TakesLongError(Exception):
    """The request has to leave the event loop for a thread."""


@dataclass
class Edition:
    """The archive between two commits, and what has been worked out for it."""

    mark: object
    next_manifest: Path
    idle: list[Reader] = field(default_factory=list)
    _known: dict[object, Any] = field(default_factory=dict)

    def once(self, work: Callable[..., _T], reader: Reader, *more: Hashable) -> _T:
        if (work, more) not in self._known:
            self._known[work, more] = work(reader, *more)
        return cast("_T", self._known[work, more])


class Readers:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._lock = threading.Lock()
        self._edition = Edition(object(), layout.manifest(1))

    @contextmanager
    def borrowed(self, *, in_a_hurry: bool = False) -> Iterator[tuple[Reader, Edition]]:
        with self._lock:
            # A folder's time can be too coarse to show a commit, and a manifest cannot show a restored backup.
            mark = self._mark()
            if mark != self._edition.mark or self._edition.next_manifest.exists():
                self.close()
                self._edition = Edition(mark, self.layout.manifest(max(self.layout.run_numbers(), default=0) + 1))
            edition = self._edition
            spare = edition.idle.pop() if edition.idle else None
        if in_a_hurry and not spare:
            raise TakesLongError
        reader = spare or Reader(self.layout)
        try:
            yield reader, edition
        finally:
            with self._lock:
                if edition is self._edition and len(edition.idle) < _MOST_IDLE:
                    edition.idle.append(reader)
                else:
                    reader.close()

    def close(self) -> None:
        while self._edition.idle:
            self._edition.idle.pop().close()

    def _mark(self) -> object:
        try:
            found = self.layout.log.stat()
        except FileNotFoundError:
            return None
        return found.st_ino, found.st_mtime_ns
