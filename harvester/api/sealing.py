"""Having an archive's state timestamped and signed."""

from typing import TYPE_CHECKING

from harvester.api.folder import Folder
from harvester.arguments import PathLike
from harvester.errors import UsageError

if TYPE_CHECKING:
    from harvester.seals.sealing import Sealing


class Seals(Folder):
    def seal(
        self,
        *,
        tsa: str | None = None,
        tsa_ca: PathLike | None = None,
        key: PathLike | None = None,
        sign: bool | None = None,
        renew: bool = False,
    ) -> "Sealing":
        """Signs the archive's state, and has it timestamped if `tsa` or the settings name an authority.

        An authority that fails is a warning, and the result's `problem`. `renew` seals every run anew.
        """
        from harvester.harvest.sealing import seal_now, seal_settings

        self._layout.require()
        if key and sign is False:
            raise UsageError("--key has no effect with --no-sign")
        given = {"tsa": tsa, "tsa_ca": tsa_ca, "signing_key": key, "sign": True if key else sign}
        settings = seal_settings(self._layout, given)
        if tsa_ca and not settings.tsa:
            raise UsageError("--tsa-ca has no effect without --tsa, the address of the timestamp authority")
        return seal_now(self._layout, settings, self._warn, renew=renew)
