"""Brings a store level with a chain.

Invariant: at any instant the store holds a whole earlier archive. Runs arrive behind a mark, which says that they
do not count yet: first each run's files, then its manifest. The mark moves on only where `verify` would pass, so a run
whose files an erasure has replaced waits behind it until the erasure's own run is there.
"""

import io
import shutil

from harvester.archive.caches import cache_folders
from harvester.archive.layout import Layout
from harvester.copies.chain import File, Link
from harvester.copies.holdings import Holdings, mark_name, run_of
from harvester.copies.transfer import Transfer


class Sender:
    def __init__(self, transfer: Transfer, held: Holdings, *, as_found: bool = False) -> None:
        """`as_found` is for a restore: damaged files are better than none, and the runs count only all together."""
        self._transfer, self._held, self._as_found = transfer, held, as_found
        self._chain, self._target = transfer.chain, transfer.target
        self._marks = set(held.marks)
        self.reached = held.last
        """The last run that counts in the target."""
        self.stopped_at: str | None = None
        """The source's damaged file, which no repair has put on record."""

    def send_runs(self) -> None:
        chain = self._chain
        for name in self._held.sizes if self._held.marks else ():
            if run_of(name) > chain.last:
                self._target.remove(name)
        # The mark also tells an archive that has no run yet from somebody else's.
        if self.reached < chain.last or not chain.last:
            self._mark(self.reached + 1)
        whole_with = chain.last if self._as_found else 0
        for link in chain.links(self.reached + 1):
            if not self._send_run(link):
                return
            whole_with = max(whole_with, chain.whole_with(link.number))
            if whole_with == link.number < chain.last:
                self._mark(link.number + 1)
                self.reached = link.number
        if chain.last or self._as_found:
            self._mark(None)
            self.reached = chain.last

    def remove_retired(self) -> list[str]:
        """Only once the run that retired them counts. Returns their names."""
        gone = [name for name in self._chain.retired if self._is_retired_here(name) and name in self._held.sizes]
        if gone and self._target.folder:  # Whoever has read the copy has left an index there.
            for folder in cache_folders(Layout(self._target.folder)):
                shutil.rmtree(folder, ignore_errors=True)
        for name in gone:
            self._target.remove(name)
        return gone

    def _is_retired_here(self, name: str) -> bool:
        return self._chain.retired[name] <= self.reached or run_of(name) > self.reached

    def _send_run(self, link: Link) -> bool:
        if not (link.own.sha256 or self._as_found or self._transfer.is_on_record(link.own.name)):
            self.stopped_at = link.own.name
            return False
        if link.own.name in self._held.sizes:
            self._target.remove(link.own.name)
        # A copy that was cut off may have been of a run that the source has since made anew.
        for name in self._held.files_of(link.number) if self._held.marks else ():
            if link.manifest and name not in link.manifest.files:
                self._target.remove(name)
        for file in (*link.files, link.own):
            if not self._send(file, is_manifest=file is link.own):
                self.stopped_at = file.name
                return False
        return True

    def _send(self, file: File, *, is_manifest: bool) -> bool:
        transfer = self._transfer
        there = None if is_manifest else self._held.sizes.get(file.name)
        if (there is not None and there == file.size) or transfer.send_whole(file, is_new=is_manifest):
            return True
        if file.sha256 and not (self._as_found or transfer.is_on_record(file.name)):
            return False
        if there is None:
            transfer.send(file.name, None, is_new=is_manifest)
        return True

    def _mark(self, number: int | None) -> None:
        """The lowest mark holds, so the new one goes in first."""
        wanted = {mark_name(number)} if number else set()
        for name in wanted - self._marks:
            self._target.write(name, io.BytesIO(self._chain.head.archive.encode() if self._chain.head else b""))
        for name in sorted(self._marks - wanted, reverse=True):
            self._target.remove(name)
        self._marks = wanted
