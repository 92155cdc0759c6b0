"""Three of our packages have names that a Scrapy user's own modules may well have too."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

PACKAGES = ("pipelines", "sitemaps", "spiders")
_HOME = Path(__file__).parents[1]
_set_aside: dict[str, dict[str, ModuleType]] = {}


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(_HOME)]) if name in PACKAGES else None


@contextmanager
def own_packages() -> Iterator[None]:
    """Within it, those names are ours. Afterwards a user's modules of the same names are back."""
    theirs = {name: _take(name) for name in PACKAGES if _is_shadowed(name)}
    for name in theirs:
        sys.modules.update(_set_aside.pop(name, {}))
    sys.meta_path.insert(0, finder := _Finder())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        for name, modules in theirs.items():
            _set_aside[name] = _take(name)
            sys.modules.update(modules)


def _is_shadowed(name: str) -> bool:
    spec = sys.modules[name].__spec__ if name in sys.modules else PathFinder.find_spec(name)
    return spec is not None and (spec.origin is None or Path(spec.origin).resolve().parent != (_HOME / name).resolve())


def _take(package: str) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == package}
