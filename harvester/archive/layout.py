"""Where things lie in an archive folder."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from harvester.errors import UsageError

_MANIFEST = re.compile(r"r(\d{6,})\.manifest\.json")
INCOMING = ".incoming"
"""Ends the name of a mark in log/: the runs from its number on are being copied here, and do not count yet."""
_MARK = re.compile(r"r(\d{6,12})" + re.escape(INCOMING), re.ASCII)
_RUN_ID = re.compile(r"r(\d{1,12})", re.ASCII)
LITTER = {"lost+found", ".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", ".keep"}
_OURS = {"work", "cache", "harvester.partial"}


def run_id(number: int) -> str:
    return f"r{number:06}"


def run_number(text: str) -> int | None:
    match = _RUN_ID.fullmatch(text.strip())
    return int(match[1]) if match else None


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def config(self) -> Path:
        return self.root / "harvester.toml"

    @property
    def warcs(self) -> Path:
        return self.root / "warcs"

    @property
    def log(self) -> Path:
        return self.root / "log"

    @property
    def seals(self) -> Path:
        return self.root / "seals"

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    def manifest(self, number: int) -> Path:
        return self.log / f"{run_id(number)}.manifest.json"

    def run_numbers(self) -> list[int]:
        """The committed runs, oldest first."""
        return self._numbers()[0]

    def incoming(self) -> int | None:
        """The first run that a copy or a restore has yet to finish bringing."""
        return self._numbers()[1]

    def _numbers(self) -> tuple[list[int], int | None]:
        names = os.listdir(self.log) if self.log.is_dir() else []  # noqa: PTH208 - a Path for each is slow
        marks = (_MARK.fullmatch(name) for name in names if name.endswith(INCOMING))
        incoming = min((int(match[1]) for match in marks if match), default=None)
        numbers = sorted(int(match[1]) for name in names if (match := _MANIFEST.fullmatch(name)))
        return [number for number in numbers if number < incoming] if incoming else numbers, incoming

    def last_number(self) -> int:
        """The last run, even if its manifest is lost and only its other log files tell of it."""
        numbers, incoming = self._numbers()
        if incoming:
            return incoming - 1
        last = max(numbers, default=0)
        while not all(map(self.is_under_way, self.log.glob(f"{run_id(last + 1)}-*"))):
            last += 1
        return last

    def name_of(self, path: Path) -> str:
        """As a manifest gives it."""
        return path.relative_to(self.root).as_posix()

    def run_of(self, path: Path) -> int | None:
        return run_number(path.name.partition("-")[0])

    def files_of(self, number: int) -> list[Path]:
        """By their names, for a run whose manifest cannot be read."""
        return [path for folder in (self.warcs, self.log) for path in sorted(folder.glob(f"{run_id(number)}-*"))]

    def is_under_way(self, path: Path) -> bool:
        """Whether a commit that has not ended put the file in place."""
        return (self.work / "-".join(path.name.partition(".")[0].split("-")[:3])).is_dir()

    def exists(self) -> bool:
        return self.config.is_file() or bool(self.last_number())

    def require(self) -> None:
        if not self.exists():
            self._refuse_folder_of_sites()
            state = "is not a Harvester archive" if self.root.exists() else "does not exist"
            raise UsageError(
                f"{self.root} {state}; name an archive with --archive, or start one with `harvester crawl URL`"
            )

    def outside(self, output: str | os.PathLike[str]) -> Path:
        """The path of an output, which must not land among the archive's own files."""
        own = (self.warcs, self.log, self.seals, self.work)
        if any(Path(output).resolve().is_relative_to(each.resolve()) for each in own):
            raise UsageError(f"{output} lies in a folder that belongs to the archive; name another")
        return Path(output)

    def require_usable(self) -> None:
        """A new archive starts only where it cannot mix with other files."""
        if self.exists() or not self.root.exists():
            return
        self._refuse_folder_of_sites()
        if not self.root.is_dir() or {path.name for path in self.root.iterdir()} - LITTER - _OURS:
            raise UsageError(
                f"{self.root} is not a Harvester archive and is not empty; name a new folder with --archive"
            )

    def _refuse_folder_of_sites(self) -> None:
        from harvester.config.folder import FILE

        if (self.root / FILE).is_file():
            raise UsageError(
                f"{self.root} is a folder of sites; name one of them, as in --archive {self.root / 'NAME'}"
            )
