"""site.toml: what a site is called, whose it is, and when it is harvested."""

import re
from dataclasses import dataclass
from pathlib import Path

from harvester.config import schedule, values
from harvester.config.file import read_section
from harvester.config.folder import FolderSettings, folder_around
from harvester.config.schedule import Schedule
from harvester.config.settings import key

FILE = "site.toml"
_LONGEST = 2000


def _prose(value: object) -> str:
    """A spreadsheet's cell may hold line breaks, no-break spaces and the marks that some scripts need."""
    if not isinstance(value, str) or len(value) > _LONGEST:
        raise ValueError(f"text of at most {_LONGEST:,} characters")
    if re.search(r"[\0-\x08\x0e-\x1b\x7f\ud800-\udfff]", value):
        raise ValueError("text without control characters")
    return " ".join(value.split())


def tags(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    found = (tag.strip() for each in items for tag in re.split(r"[,;|\n]", each if isinstance(each, str) else "\0"))
    return tuple(dict.fromkeys(_prose(tag).lower() for tag in found if tag))


@dataclass(frozen=True)
class SiteRecord:
    title: str | None = key(None, _prose, "Its name for people, and the title of its exports.", "Department of Physics")
    owner: str | None = key(None, _prose, "Whose site it is. Exports give this as their creator.", "Faculty of Science")
    rights: str | None = key(None, _prose, "The terms on which exports may be used.", "CC BY 4.0")
    tags: tuple[str, ...] = key((), tags, "For filtering, and for limiting accounts.", ["science"])
    every: str | None = key(None, schedule.interval, "How often it is harvested.", "1d")
    cron: str | None = key(None, schedule.cron, "Or when, as in a crontab.", "30 2 * * 1-5")
    timezone: str | None = key(None, schedule.timezone, "The time zone of its schedule.", "Europe/Berlin")
    paused: bool = key(False, values.boolean, "It is harvested only when somebody asks.")
    removed: bool = key(False, values.boolean, "It is no longer one of the folder's sites.")

    def schedule(self, folder: FolderSettings) -> Schedule:
        own = self if self.every or self.cron else folder
        return Schedule(own.every or "1d", own.cron, self.timezone or folder.timezone, self.paused or self.removed)


def read_record(archive: Path) -> SiteRecord:
    return read_section(archive / FILE, SiteRecord()) if (archive / FILE).is_file() else SiteRecord()


def schedule_of(archive: Path) -> Schedule | None:
    """None for an archive that is in no folder of sites."""
    found = folder_around(archive)
    return read_record(archive).schedule(found[1]) if found else None
