"""Moves single files from one store to another, checking them on the way, and keeps count."""

from harvester.arguments import OnProgress
from harvester.copies.chain import Chain, File
from harvester.copies.store import Checked, MismatchError, Store, digest

_MEGABYTE = 10**6


class Transfer:
    def __init__(self, chain: Chain, target: Store, progress: OnProgress) -> None:
        self.chain, self.source, self.target = chain, chain.store, target
        self.files = self.bytes = 0
        self._progress, self._read = progress, 0

    def send(self, name: str, sha256: str | None, *, is_new: bool = False) -> bool:
        """False, and the target is as it was, if the source has no file with that hash. None stands for any."""
        before = self._read
        try:
            with self.source.open(name) as stream:
                checked = Checked(stream, sha256, self.count)
                if is_new:
                    self.target.create(name, checked.read())
                else:
                    self.target.write(name, checked)
        except MismatchError:
            return False
        except FileNotFoundError:
            if digest(self.source, name):  # It is the target that has gone.
                raise
            return False
        self.files += 1
        self.bytes += self._read - before
        return True

    def send_whole(self, file: File, *, is_new: bool = False) -> bool:
        """Known damage is not sent in vain."""
        if not file.sha256 or self.chain.held.sizes.get(file.name) != file.size:
            return False
        if file.name in self.chain.lost and digest(self.source, file.name, self.count) != file.sha256:
            return False
        return self.send(file.name, file.sha256, is_new=is_new)

    def is_on_record(self, name: str) -> bool:
        """Whether a repair has recorded the file just as the source now has it."""
        return name in self.chain.lost and (name, digest(self.source, name, self.count)) in self.chain.losses

    def count(self, size: int) -> None:
        self._read += size
        if self._progress:
            self._progress(self._read // _MEGABYTE, 0)
