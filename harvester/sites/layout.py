"""Where things lie in a folder of sites."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from harvester.archive.layout import LITTER, Layout
from harvester.config.file import write_settings
from harvester.config.folder import FILE, OWN_FOLDER, FolderSettings
from harvester.errors import UsageError
from harvester.sites.locks import locked

_HEADING = "# Settings of this folder of sites. Edit them freely.\n"
_NEW_NAME = re.compile(r"[A-Za-z0-9](?:[\w.-]{0,98}[A-Za-z0-9])?", re.ASCII)


def leads_nowhere(site: Layout) -> bool:
    return site.root.is_symlink() and not site.root.exists()


@dataclass(frozen=True)
class SitesLayout:
    root: Path

    @property
    def config(self) -> Path:
        return self.root / FILE

    @property
    def own(self) -> Path:
        return self.root / OWN_FOLDER

    @property
    def locks(self) -> Path:
        return self.own / "locks"

    def names(self) -> list[str]:
        """Of every archive in it, removed or not."""
        entries = os.listdir(self.root) if self.root.is_dir() else []  # noqa: PTH208 - a Path for each is slow
        return sorted((name for name in entries if self.archive(name)), key=str.lower)

    def archive(self, name: str) -> Layout | None:
        """The only way from a name to a path."""
        if not name or name.startswith(".") or "/" in name or not name.isprintable() or name == OWN_FOLDER:
            return None
        layout = Layout(self.root / name)
        try:
            # A link to storage that is not mounted is listed with its error.
            return layout if layout.exists() or leads_nowhere(layout) else None
        except OSError:
            # One that cannot be read is listed with its error, and not left out.
            return layout if name not in LITTER and os.path.isdir(layout.root) else None  # noqa: PTH112 - never raises

    def new_archive(self, name: str) -> Layout:
        if not _NEW_NAME.fullmatch(name):
            raise UsageError(
                f'"{name}" cannot be the name of a site: use at most 100 letters, digits and . _ -, '
                "with a letter or digit at each end"
            )
        return Layout(self.root / name)

    def exists(self) -> bool:
        """A fleet's folder has no file of ours."""
        return self.config.is_file() or (not Layout(self.root).exists() and bool(self.names()))

    def require(self) -> None:
        if not self.exists():
            self._refuse_archive()
            state = "is not a folder of sites" if self.root.exists() else "does not exist"
            raise UsageError(
                f"{self.root} {state}; name one with --archive, or start it with `harvester sites add URL`"
            )

    def require_usable(self) -> None:
        if not self.exists():
            self._refuse_archive()
            if self.root.exists() and not self.root.is_dir():
                raise UsageError(f"{self.root} is not a folder")

    def create(self) -> None:
        self.require_usable()
        self.locks.mkdir(parents=True, exist_ok=True)
        if not self.config.exists():
            with locked(self.locks / "creation"):
                if not self.config.exists():
                    write_settings(self.config, FolderSettings(), {}, _HEADING)

    def _refuse_archive(self) -> None:
        if Layout(self.root).exists():
            raise UsageError(f"{self.root} is one site's archive; name a folder of sites with --archive")
