"""How a harvest is getting on, and how it ended."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from harvester.archive.quality import Quality
from harvester.archive.views import Run
from harvester.config.settings import Settings
from harvester.errors import Exit

Warn = Callable[[str], None]

_KEPT_FAILURES = 1000


@dataclass
class Progress:
    """Written by the run; a display may read it from another thread."""

    phase: str = "starting"
    planned: int = 0
    done: int = 0
    requests: int = 0
    downloaded: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def has_changes(self) -> bool:
        return any(self.counts[name] for name in ("added", "modified", "deleted", "plumbing_changed"))

    def reset(self) -> None:
        vars(self).update(vars(Progress()))

    def fail(self, url: str, reason: str) -> None:
        if len(self.failures) < _KEPT_FAILURES:
            self.failures[url] = reason


@dataclass(frozen=True)
class Report:
    run: Run
    status: Exit
    error: str | None
    """Why the run failed or stopped early."""
    failures: dict[str, str]
    """URL to reason, for the first thousand."""
    scope: list[str]
    settings: Settings = field(repr=False)
    quality: Quality | None = None
    """How its pages replay, if the setting `qa` is on."""
