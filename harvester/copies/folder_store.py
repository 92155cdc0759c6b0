"""A copy in a folder."""

import errno
import io
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from harvester.copies.store import Stream
from harvester.errors import UsageError
from harvester.files import CHUNK, link_exclusively, sync

_DRAFT = ".harvester-copy.partial"
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class FolderStore:
    def __init__(self, root: Path) -> None:
        self.address = str(root)
        self.folder: Path | None = root
        self._root = root

    def sizes(self, folder: str = "") -> dict[str, int]:
        found, lead = {}, f"{folder}/" if folder else ""
        try:
            entries = os.scandir(self._root / folder)
        except FileNotFoundError:
            return {}
        except NotADirectoryError:
            raise UsageError(f"{self._root / folder} is not a folder") from None
        with entries:
            for entry in entries:
                try:
                    if entry.is_dir():
                        found[f"{lead}{entry.name}/"] = 0
                    elif not entry.name.startswith(_DRAFT):
                        found[lead + entry.name] = entry.stat().st_size
                except FileNotFoundError:  # A writer has just removed it.
                    continue
        return found

    def open(self, name: str) -> IO[bytes]:
        return (self._root / name).open("rb")

    def write(self, name: str, stream: Stream, *, private: bool = False) -> None:
        with self._drafted(name, stream, 0o600 if private else 0o666) as draft:
            draft.replace(self._root / name)

    def create(self, name: str, data: bytes) -> None:
        with self._drafted(name, io.BytesIO(data), 0o666) as draft:
            link_exclusively(draft, self._root / name)

    def remove(self, name: str) -> None:
        if (path := self._root / name).exists():
            path.unlink(missing_ok=True)
            sync(path.parent)

    def purge(self, names: Collection[str]) -> list[str]:
        return []

    def tidy(self) -> None:
        for folder in ("", "log", "warcs", "seals"):
            (self._root / folder / _DRAFT).unlink(missing_ok=True)

    def below(self, folder: str) -> "FolderStore":
        return FolderStore(self._root / folder)

    @contextmanager
    def _drafted(self, name: str, stream: Stream, mode: int) -> Iterator[Path]:
        draft = (self._root / name).with_name(_DRAFT)
        if not draft.parent.is_dir():
            draft.parent.mkdir(parents=True)
            sync(draft.parent.parent)
        # One that a kill has left may be a second name of a finished file.
        draft.unlink(missing_ok=True)
        try:
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
                shutil.copyfileobj(stream, file, CHUNK)
            sync(draft)
            yield draft
        except OSError as error:
            if error.errno in _NO_ROOM:  # A write's error names no file, and there are two disks that it could mean.
                error.filename = str(self._root / name)
            raise
        finally:
            draft.unlink(missing_ok=True)
        sync(draft.parent)
