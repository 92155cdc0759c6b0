"""What a check of replay found. Field names are those of the JSON output."""

from dataclasses import dataclass
from datetime import datetime

from harvester.archive.views import Run

ANALYTICS, BROKEN = "analytics", "broken"
"""The causes of what is left out."""
PATCHABLE = ("unseen", "failed")
_CHOSEN = ("scope", "withheld")


@dataclass(frozen=True)
class Lack:
    url: str
    kind: str
    """What it is to the page: a script, a picture and so on."""
    cause: str
    reason: str


@dataclass(frozen=True)
class CheckedPage:
    url: str
    title: str | None
    missing: list[str]
    blank: bool
    errors: list[str]
    failure: str | None
    """Why the check did not reach its end."""
    causes: list[Lack]
    """Of each that is missing."""
    left_out: list[Lack]
    """Analytics, and what the site did not have either."""
    own_errors: list[str]
    """Those that the page also has at its own address, with nothing rewritten."""

    @property
    def is_whole(self) -> bool:
        return not (self.missing or self.blank or self.errors or self.failure)


@dataclass(frozen=True)
class Quality:
    run: str
    at: datetime
    """The time as of which the pages were replayed."""
    made: datetime
    whole_site: bool
    """It drew on all pages that stood, and not only on the run's."""
    candidates: int
    templates: int
    unsampled: int
    """Templates of which no page was replayed."""
    pages: list[CheckedPage]
    patches: list[Run]

    @property
    def is_whole(self) -> bool:
        return all(page.is_whole for page in self.pages)

    @property
    def is_trouble(self) -> bool:
        """What the archive's keeper has chosen to leave out is not, nor what comes of that."""
        return any(
            not (page.is_whole or (page.causes and all(each.cause in _CHOSEN for each in page.causes)))
            for page in self.pages
        )
