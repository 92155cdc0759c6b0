"""Reading the files of keys and certificates that a user names."""

import re
import warnings
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.utils import CryptographyDeprecationWarning

from harvester.arguments import PathLike
from harvester.errors import UsageError, one_line
from harvester.files import users_path, users_text

MOST_BYTES = 2_000_000
_DER = re.compile(rb"\x30[\x81\x82]")


def read_pem(path: Path) -> bytes:
    """PEM in ASCII with plain line ends, however an editor saved it. DER is given back as it is."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(one_line(error)) from None
    if len(data) > MOST_BYTES:
        raise UsageError(f"{path} is over {MOST_BYTES // 10**6} MB, too large for a key or for certificates")
    if _DER.match(data):
        return data
    lines = (line.strip() for line in users_text(data, str(path)).splitlines())
    return "".join(f"{line}\n" for line in lines).encode("ascii", "ignore")


def read_roots(named: PathLike | None) -> list[x509.Certificate]:
    """The certificates that the user trusts to vouch for a timestamp authority."""
    if named is None:
        return []
    data = read_pem(users_path(named))
    try:
        # Some old roots in every system's bundle have a serial number of zero.
        with warnings.catch_warnings(action="ignore", category=CryptographyDeprecationWarning):
            return [x509.load_der_x509_certificate(data)] if _DER.match(data) else x509.load_pem_x509_certificates(data)
    except (ValueError, x509.InvalidVersion):
        raise UsageError(f"{named} holds no certificate that can be read; it should be the authority's root") from None


def to_pem(certificates: list[x509.Certificate]) -> bytes:
    return b"".join(each.public_bytes(Encoding.PEM) for each in certificates)
