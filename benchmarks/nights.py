"""Edits 1% of the generated site's pages each night, honestly dated."""

import random
import re
import sys
from datetime import timedelta
from hashlib import sha256
from pathlib import Path

from benchmarks.site import edited_at, path_of, write_sitemap
from harvester import Archive


class Nights:
    def __init__(self, folder: Path, origin: str, pages: int) -> None:
        self._root, self._origin, self._rng, self._count = folder / "www", origin, random.Random(1), 0
        self._dates = {path_of(number): edited_at(number) for number in range(pages)}

    def edit(self) -> None:
        """Each edit keeps the size of its page."""
        self._count += 1
        for path in self._rng.sample(list(self._dates)[1:], len(self._dates) // 100):
            file = self._root / path[1:]
            file.write_text(re.sub(r"<p>.{10}", f"<p>Night {self._count:04}", file.read_text(), count=1))
            self._dates[path] += timedelta(hours=1)
        write_sitemap(self._root / "sitemap.xml", self._origin, self._dates)

    def check(self, archive: Archive) -> None:
        held = {each.url: each.sha256 for each in archive.ls()}
        for path in self._dates:
            if (
                held.get(self._origin + path)
                != sha256((self._root / (path[1:] or "index.html")).read_bytes()).hexdigest()
            ):
                sys.exit(f"{path} is wrong in the archive")
