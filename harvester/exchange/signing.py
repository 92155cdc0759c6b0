"""The signature of a WACZ, as wacz-auth 0.1.0 lays it out."""

import re
from base64 import b64decode, b64encode
from typing import Any

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature, encode_dss_signature
from cryptography.hazmat.primitives.serialization import load_der_public_key

from harvester.archive.warc_writing import SOFTWARE
from harvester.arguments import PathLike
from harvester.errors import UsageError
from harvester.files import users_path
from harvester.seals import keys
from harvester.seals.pem import read_pem

VERSION = "0.1.0"
SIGNER = "signed-by"
"""In datapackage.json: the key's fingerprint, so that a signature cannot simply be dropped."""


def signed_data(key: keys.Key, digest: str, created: str) -> dict[str, str]:
    """The anonymous shape. WebCrypto takes r and s side by side, not in DER."""
    numbers = decode_dss_signature(keys.sign(key, digest.encode()))
    return {
        "hash": digest,
        "created": created,
        "software": SOFTWARE,
        "version": VERSION,
        "signature": b64encode(b"".join(each.to_bytes(key.key_size // 8) for each in numbers)).decode(),
        "publicKey": b64encode(keys.public_der(key.public_key())).decode(),
    }


def signer_of(signed: dict[str, Any], digest: str) -> str | None:
    """The fingerprint of the key, if it signed that hash. The shape with a domain has its key in a certificate."""
    try:
        if "publicKey" in signed:
            public: object = load_der_public_key(b64decode(signed["publicKey"], validate=True))
        else:
            public = x509.load_pem_x509_certificate(signed["domainCert"].encode()).public_key()
        signature = b64decode(signed["signature"], validate=True)
    except (KeyError, ValueError, TypeError, AttributeError, UnsupportedAlgorithm, x509.InvalidVersion):
        return None
    if not isinstance(public, keys.PublicKey) or signed.get("hash") != digest:
        return None
    half = len(signature) // 2
    as_der = encode_dss_signature(int.from_bytes(signature[:half]), int.from_bytes(signature[half:]))
    is_signed = any(keys.is_signed(public, digest.encode(), each) for each in (as_der, signature))
    return keys.fingerprint(public) if is_signed else None


def expected_fingerprint(named: PathLike) -> str:
    """From a fingerprint as `verify` or `openssl` prints it, or from the file of a public or a private key."""
    digits = re.sub(r"^sha256:|[\s:]", "", str(named).strip().lower())
    if re.fullmatch("[0-9a-f]{64}", digits):
        return digits
    path = users_path(named)
    if not path.exists():
        raise UsageError(f"{named} is neither a key's file nor a fingerprint, which has 64 hex digits")
    return keys.fingerprint(keys.load_public(read_pem(path)) or keys.load_key(path).public_key())
