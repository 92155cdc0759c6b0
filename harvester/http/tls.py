"""What a TLS handshake showed, and the WARC fields that say it."""

import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

PROTOCOL = "WARC-Protocol"
CIPHER_SUITE = "WARC-Cipher-Suite"
CERTIFICATES = "Harvester-Certificates"

Chain = tuple[bytes, ...]
"""Certificates in DER, as the server sent them: its own first."""

_VERSION = re.compile(r"\btls/(1\.\d)\b", re.IGNORECASE)
_OPENSSL_SUITE = re.compile(r"(?:((?:EC)?DHE)-(RSA|ECDSA)-)?(?:AES(128|256)(-GCM)?|CHACHA20-POLY1305)(?:-(SHA\d*))?")


class Tls(NamedTuple):
    version: str | None
    """Such as TLSv1.3."""
    cipher: str | None
    """By OpenSSL's name or by IANA's."""
    chain: Chain = ()

    def fields(self) -> dict[str, str | None]:
        return {
            PROTOCOL: self.version and self.version.replace("TLSv", "tls/"),
            CIPHER_SUITE: self.cipher and iana_name(self.cipher),
            CERTIFICATES: chain_id(self.chain) if self.chain else None,
        }

    @classmethod
    def from_fields(cls, fields: Mapping[str, str], chain: Chain = ()) -> "Tls | None":
        """The names are in lower case. Other tools list the HTTP version in the same field."""
        version = _VERSION.search(fields.get(PROTOCOL.lower(), ""))
        cipher = re.fullmatch(r"[\w-]{1,100}", fields.get(CIPHER_SUITE.lower(), ""), re.ASCII)
        return cls(version and f"TLSv{version[1]}", cipher and cipher[0], chain) if version or cipher else None


@lru_cache(64)
def chain_id(chain: Chain) -> str:
    return f"sha256:{hashlib.sha256(b''.join(chain)).hexdigest()}"


@lru_cache(64)
def iana_name(cipher: str) -> str:
    """OpenSSL has names of its own for the suites of TLS 1.2, and Python gives no others."""
    if not (found := _OPENSSL_SUITE.fullmatch(cipher)):
        return cipher
    exchange, signature, bits, gcm, digest = found.groups()
    bulk = f"AES_{bits}_{'GCM' if gcm else 'CBC'}" if bits else "CHACHA20_POLY1305"
    return f"TLS_{f'{exchange}_{signature}' if exchange else 'RSA'}_WITH_{bulk}_{digest or 'SHA256'}"
