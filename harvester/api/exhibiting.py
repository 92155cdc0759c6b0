"""Exhibits."""

from typing import TYPE_CHECKING

from harvester.api.folder import Folder
from harvester.archive.reader import When
from harvester.arguments import PathLike

if TYPE_CHECKING:
    from harvester.exhibits.bundle import Exhibit


class Exhibiting(Folder):
    def exhibit(
        self,
        url: str,
        out: PathLike,
        at: When = None,
        *,
        start: When = None,
        end: When = None,
        phrase: str | None = None,
        paper: str = "a4",
        browser: str | None = None,
        tsa_ca: PathLike | None = None,
        overwrite: bool = False,
    ) -> "Exhibit":
        """Writes a ZIP for the page `at` a time, its change from `start` to `end`, or a `phrase`'s period on it.

        Of several periods it takes the latest, or the one that `at` falls in. Timestamps that the roots in
        `tsa_ca`, or else in the setting of that name, vouch for are preferred to earlier ones.
        """
        from harvester.exhibits.bundle import write_exhibit
        from harvester.exhibits.subjects import Question
        from harvester.harvest.setup import checked, saved_settings

        question, target = Question(url, at, start, end, phrase), self._layout.outside(out)
        with self._reader() as reader:
            settings = checked(saved_settings(self._layout), {"browser": browser} if browser else {})
            written = write_exhibit(reader, question, target, settings, paper=paper, tsa_ca=tsa_ca, overwrite=overwrite)
        for message in written.warnings:
            self._warn(message)
        return written
