"""What every part of `Sites` shares: finding a site, checking the user's right to it, and the log of actions."""

import getpass
import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from harvester.archive.layout import Layout
from harvester.arguments import PathLike
from harvester.config.site import SiteRecord, read_record
from harvester.errors import ForbiddenError, UnknownError, UsageError, python_warning
from harvester.files import users_path
from harvester.sites.layout import SitesLayout
from harvester.sites.roles import VIEWER, User
from harvester.sites.store import work_store
from harvester.times import stamp

if TYPE_CHECKING:
    from harvester.api import Archive

_LONGEST_DETAIL = 2000


def without_folder(text: str, root: Path) -> str:
    """Only where a path starts with it: a folder such as /data is also part of many URLs."""
    return re.sub(rf"(?<![^\s\"'(]){re.escape(str(root))}/", "", text)


class Acting:
    def __init__(
        self, path: PathLike | None = None, *, user: User | None = None, warn: Callable[[str], None] = python_warning
    ) -> None:
        self.path = users_path(path or os.environ.get("HARVESTER_ARCHIVE") or "archive")
        self.user = user
        self._layout = SitesLayout(self.path.absolute())
        self._store = work_store(self._layout)
        self._warn = warn

    def __repr__(self) -> str:
        return f"Sites({str(self.path)!r})"

    def archive(self, name: str) -> "Archive":
        """The site as an ordinary archive, which knows nothing of roles."""
        from harvester.api import Archive

        return Archive(self._site(name).root, warn=self._warn)

    def record(self, name: str) -> SiteRecord:
        """Its title, owner, tags, rights and schedule."""
        return _record_or_blank(self._site(name))

    def _site(self, name: str, role: str = VIEWER, action: str = "") -> Layout:
        """Another tag's site is answered for as one that does not exist."""
        layout = self._layout.archive(name)
        record = _record_or_blank(layout) if layout else None
        if not layout or not record or record.removed or not self._sees(record.tags):
            if not self.user:
                self._layout.require()
            raise UnknownError(f'there is no site "{name}"')
        self.require(role, action, name)
        return layout

    def without_place(self, text: str) -> str:
        """An account need not know where the folder lies."""
        return without_folder(text, self._layout.root) if self.user else text

    def _sees(self, tags: tuple[str, ...]) -> bool:
        return not self.user or self.user.sees(tags)

    def require(self, role: str, action: str, site: str | None = None) -> None:
        """Raises ForbiddenError, and logs the attempt, unless the user has that role or a higher one."""
        if self.user and not self.user.is_at_least(role):
            self._refuse(action, site, f"that needs the role {role}")

    def _require_whole_folder(self, action: str) -> None:
        if self.user and not self.user.runs_the_folder:
            self._refuse(action, None, "that needs an admin who is not limited to tags")

    def _refuse(self, action: str, site: str | None, reason: str) -> NoReturn:
        self._log(f"refused: {action}", site, reason)
        raise ForbiddenError(reason)

    @property
    def _who(self) -> str:
        """No account's name has a space, so none can pass for the shell or the schedule."""
        if self.user:
            return self.user.name
        with suppress(KeyError, OSError):
            return f"{getpass.getuser()} (shell)"
        return f"user {os.getuid()} (shell)"

    def _log(self, action: str, site: str | None = None, detail: str = "", who: str | None = None) -> None:
        text = detail[:_LONGEST_DETAIL].encode(errors="replace").decode()
        with self._store.writing() as db:
            row = stamp(datetime.now(UTC)), who or self._who, action, site, text
            db.execute("INSERT INTO actions (time, who, action, site, detail) VALUES (?, ?, ?, ?, ?)", row)


def _record_or_blank(layout: Layout) -> SiteRecord:
    """With its tags unknown, only users without a limit see it. The list of sites shows the error."""
    with suppress(UsageError, OSError):
        return read_record(layout.root)
    return SiteRecord()
