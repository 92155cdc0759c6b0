"""Writing files so that a crash leaves either all or nothing, and reading them as editors save them."""

import codecs
import errno
import hashlib
import io
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Protocol

from harvester.errors import UsageError

CHUNK = 1 << 18
_NO_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EXDEV)


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def chunks_of(stream: Readable) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK):
        yield chunk


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sync(path: Path) -> None:
    """Forces a file, or the names in a folder, to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Some network file systems cannot sync a folder.
            raise
    finally:
        os.close(descriptor)


def link_exclusively(source: Path, target: Path) -> None:
    """Gives a finished file a second name. Raises FileExistsError rather than replace anything."""
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno not in _NO_LINKS:
            raise
        # FAT has no hard links, nor have separate mounts. There the writer's lock has to do.
        if target.exists():
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target)) from None
        copy = target.with_name(f"{target.name}.partial")
        shutil.copyfile(source, copy)
        sync(copy)
        copy.rename(target)


@contextmanager
def new_output(target: Path, *, folder: bool = False, replace: bool = False) -> Iterator[Path]:
    """Yields a temporary path that takes the target's name only once the block has succeeded."""
    empty_folder = folder and target.is_dir() and not any(target.iterdir())
    if os.path.lexists(target) and not empty_folder and (not replace or target.is_dir()):
        raise UsageError(f"{target} already exists; name another output, or remove it first")
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # An existing folder may be a mount point or somebody's working directory, so it is filled, not replaced.
    draft = (target if empty_folder else target.parent) / f".harvester-{secrets.token_hex(4)}.partial"
    try:
        if folder:
            draft.mkdir()
        yield draft
        if empty_folder:
            for child in list(draft.iterdir()):
                child.rename(target / child.name)
        elif folder:
            draft.rename(target)
        else:
            sync(draft)
            (os.replace if replace else link_exclusively)(draft, target)
    finally:
        if folder:
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


def as_text(file: IO[bytes]) -> IO[str]:
    """A file as people save it: UTF-8, UTF-16, UTF-32 or Windows-1252, with or without a mark, with any line ends.

    JSON's rule for telling these apart is exact. Detectors that guess read some passwords as Chinese.
    """
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    return io.TextIOWrapper(file, encoding, "windows-1252")


def users_path(path: str | os.PathLike[str]) -> Path:
    """With a leading ~ or ~NAME read as a shell reads it."""
    try:
        return Path(path).expanduser()
    except (RuntimeError, ValueError):
        raise UsageError(f"{path}: no home folder is known for {Path(path).parts[0]}; give the full path") from None


def read_users_text(path: Path) -> str:
    return users_text(path.read_bytes(), str(path))  # It may be a pipe, in which one cannot go back.


def users_text(data: bytes, name: str) -> str:
    if "\0" in (text := as_text(io.BytesIO(data)).read()):
        raise UsageError(f"{name} is not a text file; save it as {'CSV' if data.startswith(b'PK') else 'UTF-8'}")
    return text.lstrip("\ufeff").rstrip("\x1a")
