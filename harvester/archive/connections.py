"""The TLS connection over which a capture was made."""

import hashlib
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from cryptography import x509

from harvester.archive.chains import Chains, to_pem
from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.errors import DamageError
from harvester.http.tls import CERTIFICATES, Tls


@dataclass(frozen=True)
class Certificate:
    """A server may send along one that is malformed. That has only its hash and its PEM."""

    sha256: str
    """Of its DER form: the fingerprint that browsers show."""
    pem: str
    subject: str | None = None
    issuer: str | None = None
    not_before: datetime | None = None
    not_after: datetime | None = None
    names: tuple[str, ...] = ()
    """The hosts and addresses that it is for."""


@dataclass(frozen=True)
class Connection:
    """Another tool's capture may lack any of these."""

    version: str | None
    """Such as TLSv1.3."""
    cipher: str | None
    address: str | None
    """The server's. Through a proxy it is not known."""
    certificates: list[Certificate]
    """As the server sent them, its own first."""


def connection_of(reader: Reader, row: Row) -> Connection | None:
    """None if its record says nothing of TLS. Raises DamageError if the record or its certificates are lost."""
    fields = {name.lower(): value for name, value in reader.bodies.fields(row).items()}
    if (tls := Tls.from_fields(fields)) is None:
        return None
    name = fields.get(CERTIFICATES.lower())
    chain = Chains(reader.layout).get(name, row.run) if name else ()
    if chain is None:
        raise DamageError(f"the certificates of {row.entry.url} are lost; run `harvester verify`")
    return Connection(tls.version, tls.cipher, fields.get("warc-ip-address"), list(map(_certificate, chain)))


def _certificate(der: bytes) -> Certificate:
    found = Certificate(hashlib.sha256(der).hexdigest(), to_pem((der,)))
    malformed = ValueError, TypeError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType
    with suppress(x509.ExtensionNotFound, *malformed), warnings.catch_warnings(action="ignore"):
        read = x509.load_der_x509_certificate(der)
        found = replace(found, not_before=read.not_valid_before_utc, not_after=read.not_valid_after_utc)
        found = replace(found, subject=read.subject.rfc4514_string(), issuer=read.issuer.rfc4514_string())
        names = read.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        hosts = (str(each.value) for each in names if isinstance(each, x509.DNSName | x509.IPAddress))
        found = replace(found, names=tuple(hosts))
    return found
