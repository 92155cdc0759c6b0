"""The files of an archive that lie in a store, as a listing shows them."""

import re
from collections import defaultdict
from functools import cached_property

from harvester.archive.layout import INCOMING, run_id
from harvester.copies.store import Store

_RUN = re.compile(r"(?:warcs|log)/r(\d{6,12})(?:-[\w.-]+|\.manifest\.json)", re.ASCII)
_MARK = re.compile(rf"log/r(\d{{6,12}}){re.escape(INCOMING)}", re.ASCII)


def manifest_name(number: int) -> str:
    return f"log/{run_id(number)}.manifest.json"


def mark_name(number: int) -> str:
    return f"log/{run_id(number)}{INCOMING}"


def run_of(name: str) -> int:
    """0 for a file that is no run's."""
    return int(found[1]) if (found := _RUN.fullmatch(name)) else 0


class Holdings:
    def __init__(self, store: Store) -> None:
        self.sizes = store.sizes("log")
        self.sizes |= store.sizes("warcs")
        self.marks = {name: int(found[1]) for name in self.sizes if (found := _MARK.fullmatch(name))}
        """Each says that the runs from its number on do not count yet."""
        manifests = (run_of(name) for name in self.sizes if name.endswith(".manifest.json"))
        self.last = min(self.marks.values()) - 1 if self.marks else max(manifests, default=0)

    def files_of(self, number: int) -> list[str]:
        """Without its manifest."""
        return self._by_run.get(number, [])

    def stems_of(self, number: int) -> set[str]:
        """A run's files are named by its start and a random part, which no other run shares."""
        return {stem_of(name) for name in self.files_of(number)}

    @cached_property
    def _by_run(self) -> dict[int, list[str]]:
        found = defaultdict(list)
        for name in sorted(self.sizes):
            if not name.endswith((".manifest.json", ".partial")):
                found[run_of(name)].append(name)
        return found


def stem_of(name: str) -> str:
    return "-".join(name.partition("/")[2].partition(".")[0].split("-")[:3])


def seals_in(store: Store) -> dict[str, int]:
    """Their sizes, in the order in which they were made."""
    if not (sizes := store.sizes("seals")):
        return {}
    from harvester.seals.store import is_name

    return {name: sizes[name] for name in sorted(sizes) if is_name(name.removeprefix("seals/"))}
