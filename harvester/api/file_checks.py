"""Checks of what has left an archive."""

from functools import partial
from typing import TYPE_CHECKING

from harvester.api.folder import Folder
from harvester.arguments import OnProgress, PathLike
from harvester.files import users_path

if TYPE_CHECKING:
    from harvester.exchange.checking.result import FileVerification


class FileChecks(Folder):
    def verify_file(
        self,
        file: PathLike,
        *,
        tsa_ca: PathLike | None = None,
        signed_by: PathLike | None = None,
        progress: OnProgress = None,
    ) -> "FileVerification":
        """Checks an export or an exhibit with no archive. `signed_by` is the key to expect, or its fingerprint."""
        from harvester.exchange.checking.files import Kind, check_file
        from harvester.exchange.signing import expected_fingerprint
        from harvester.exhibits.checking import check_exhibit, is_exhibit
        from harvester.seals.pem import read_roots

        read_roots(tsa_ca)  # A file of roots that cannot be used is refused, whatever is checked.
        signer = None if signed_by is None else expected_fingerprint(signed_by)
        exhibit = Kind("exhibit", is_exhibit, partial(check_exhibit, tsa_ca))
        return check_file(users_path(file), signer, progress, [exhibit])
