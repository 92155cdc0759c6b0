"""Where disposable files lie. Those that hold a site's text must not outlive an erasure or a prune."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from harvester.archive.layout import Layout
from harvester.archive.prunes import LAST
from harvester.archive.restrictions import in_force


def users_cache() -> Path:
    return platformdirs.user_cache_path("harvester")


def cache_folders(layout: Layout) -> tuple[Path, Path]:
    """The archive's own, and one for a user who cannot write there."""
    return layout.cache, users_cache() / hashlib.sha256(os.fsencode(layout.root.resolve())).hexdigest()[:24]


def research_folder(layout: Layout, site: Mapping[str, Any]) -> Path | None:
    """It is named for the last erasure or prune, so each user's copy goes at their next look. None if unwritable."""
    erasure = max([site.get(LAST, "r000000"), *(order.id for order in in_force(site, "erasure"))])
    forget_texts(layout, before=erasure)
    name = f"research-{erasure}"
    for folder in cache_folders(layout):
        with suppress(OSError):
            (folder / name).mkdir(parents=True, exist_ok=True)
            if all(os.access(path, os.W_OK) for path in (folder / name, *(folder / name).iterdir())):
                return folder / name
    return None


def forget_texts(layout: Layout, *, before: str) -> None:
    for folder in cache_folders(layout):
        for path in folder.glob("research-*"):
            if path.name < f"research-{before}":
                shutil.rmtree(path, ignore_errors=True)
