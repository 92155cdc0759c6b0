"""The Python interface. The command line is built on it."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from harvester.archive.layout import Layout
from harvester.archive.reader import Reader, When
from harvester.archive.views import Capture, Change, Run
from harvester.errors import NotHeldError

if TYPE_CHECKING:
    from harvester.exchange.export import Export
    from harvester.harvest.progress import Progress, Report
    from harvester.snapshot.writer import Snapshot

PathLike = str | os.PathLike[str]
OnProgress = Callable[[int, int], None] | None


class HarvesterWarning(UserWarning):
    pass


def _python_warning(message: str) -> None:
    warnings.warn(message, HarvesterWarning, stacklevel=2)


class Archive:
    """An archive folder. It keeps nothing open, and each call sees the runs committed by then.

    A time is a `datetime` (UTC if naive) or a string as on the command line; None means the latest.
    """

    def __init__(self, path: PathLike | None = None, *, warn: Callable[[str], None] = _python_warning) -> None:
        self.path = Path(path or os.environ.get("HARVESTER_ARCHIVE") or "archive").expanduser()
        self.damage: list[str] = []
        """What the last call found wrong with the log. Answers from the damaged run on may be incomplete."""
        self._layout = Layout(self.path)
        self._warn = warn

    def __repr__(self) -> str:
        return f"Archive({str(self.path)!r})"

    def __enter__(self) -> "Archive":
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def crawl(
        self,
        *seeds: str,
        progress: "Progress | None" = None,
        scrapy_settings: Mapping[str, object] | None = None,
        **settings: object,
    ) -> "Report":
        """One harvest. Keywords are the keys of harvester.toml. Call it outside any running event loop."""
        from harvester.harvest.progress import Progress
        from harvester.harvest.session import harvest_site

        given = {name: value for name, value in settings.items() if value is not None}
        return harvest_site(
            self._layout, {**given, "seeds": seeds}, progress or Progress(), self._warn, scrapy_settings
        )

    def runs(self) -> list[Run]:
        """The committed runs, oldest first."""
        with self._reader() as reader:
            return reader.index.runs()

    def changes(self, start: When = None, end: When = None, *, run: str | None = None) -> Iterator[Change]:
        """The changes in (start, end], oldest first."""
        with self._reader() as reader:
            yield from reader.changes(start, end, run)

    def ls(self, at: When = None) -> Iterator[Capture]:
        """The URLs that answered 2xx or redirected at that time, in order."""
        with self._reader() as reader:
            time = reader.time_held(at)
            for row in reader.index.state(time):
                yield reader.capture(row, time)

    def find(self, key: str, at: When = None) -> Capture:
        """A key is a URL, FILE:OFFSET, sha256:HEX or sha1:BASE32. Raises NotHeldError with the reason."""
        with self._reader() as reader:
            time = reader.time_held(at)
            return reader.capture(reader.find(key, time), time)

    def stream(self, capture: Capture) -> Iterator[bytes]:
        """The decoded body in pieces. Raises DamageError before the last piece if it does not match its hash."""
        with closing(Reader(self._layout)) as reader:
            row = reader.index.entry(capture.entry)
        if row is None or row.entry.sha256 != capture.sha256:
            raise NotHeldError(f"{self.path} does not hold that capture of {capture.url}")
        return reader.bodies.decoded(row)

    def cat(self, key: str, at: When = None) -> bytes:
        """The decoded body."""
        return b"".join(self.stream(self.find(key, at)))

    def snapshot(self, out: PathLike, at: When = None, *, raw: bool = False, progress: OnProgress = None) -> "Snapshot":
        """Writes a folder that browses offline."""
        from harvester.snapshot.writer import write_snapshot

        with self._reader() as reader:
            return write_snapshot(reader, Path(out), reader.time_held(at), raw=raw, progress=progress)

    def export(self, out: PathLike, at: When = None, *, progress: OnProgress = None) -> "Export":
        """Writes a WARC file that needs no other."""
        from harvester.exchange.export import export_state

        with self._reader() as reader:
            return export_state(reader, Path(out), reader.time_held(at), progress)

    def rebuild(self, *, redis: str | None = None) -> list[Run]:
        """Remakes the index from the log and the WARCs, and refills the Redis server if there is one."""
        from harvester.harvest.rebuild import refill_redis

        with self._reader(rebuild=True) as reader:
            refill_redis(self._layout, reader.index, redis)
            return reader.index.runs()

    @contextmanager
    def _reader(self, *, rebuild: bool = False) -> Iterator[Reader]:
        with closing(Reader(self._layout, rebuild=rebuild)) as reader:
            self.damage = [message for _, message in reader.index.damage()]
            for message in self.damage:
                self._warn(f"{message}; answers from that run on may be incomplete")
            yield reader
