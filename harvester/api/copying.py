"""Keeping copies elsewhere, and getting the archive back from one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from harvester.api.keeping import Keeping
from harvester.arguments import OnProgress, PathLike, checking
from harvester.errors import UsageError

if TYPE_CHECKING:
    from harvester.archive.findings import Verification
    from harvester.copies.mending import Fetched
    from harvester.copies.replicating import Copied
    from harvester.copies.standing import CopyState


@dataclass(frozen=True)
class Mended:
    fetched: "Fetched"
    verification: "Verification"
    """Of the archive as it is now. Its damage is what the copy could not mend."""


class Copying(Keeping):
    def replicate(
        self,
        target: PathLike | None = None,
        *,
        check: bool = False,
        sample: float | str | None = None,
        progress: OnProgress = None,
    ) -> list["Copied"]:
        """Brings the copy in a folder or at s3://BUCKET/PREFIX up to date; without a target, every known copy.

        `check` then reads all of the copy, and `sample` that percentage of it. `progress` counts megabytes.
        """
        from harvester.config.values import percent
        from harvester.copies.replicating import replicate, replicate_each
        from harvester.copies.standing import known_targets
        from harvester.copies.store import address_of
        from harvester.harvest.setup import saved_settings

        self._layout.require()
        with checking("a sample must be"):
            share = 100 if check else percent(sample or 0)
        if target is not None:
            return [replicate(self._layout, address_of(target), share, self._warn, progress)]
        if not (targets := known_targets(self._layout, saved_settings(self._layout))):
            raise UsageError(f"{self.path} has no copy yet; name a folder or s3://BUCKET/PREFIX")
        return list(replicate_each(self._layout, targets, share, self._warn, progress))

    def copies(self) -> list["CopyState"]:
        """How each copy stood when it was last reached."""
        from harvester.copies.standing import states_of

        self._layout.require()
        return states_of(self._layout)

    def forget_copy(self, target: PathLike) -> None:
        """Stops watching a copy, which stays where it is."""
        from harvester.copies.records import forget
        from harvester.copies.standing import targets_of
        from harvester.copies.store import address_of
        from harvester.harvest.setup import saved_settings

        self._layout.require()
        if (address := address_of(target)) in targets_of(self._layout, saved_settings(self._layout).copies):
            raise UsageError(f"the setting `copies` names {address}; take it out there first")
        if not forget(self._layout, address):
            raise UsageError(f"{self.path} knows of no copy in {address}")

    def restore(self, source: PathLike, *, progress: OnProgress = None) -> Mended:
        """Takes from a copy whatever is damaged or missing here, up to the whole archive, and then verifies it."""
        from harvester.copies.mending import mend
        from harvester.copies.store import address_of, open_store

        fetched = mend(self._layout, open_store(address_of(source)), progress)
        return Mended(fetched, self.verify())
