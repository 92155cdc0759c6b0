"""The archive's signing key: ECDSA on P-384 over SHA-256, which is also what a signed WACZ needs."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from harvester.archive.layout import Layout
from harvester.arguments import PathLike
from harvester.errors import UsageError
from harvester.files import new_output, sync, users_path
from harvester.seals.pem import read_pem

Key = ec.EllipticCurvePrivateKey
PublicKey = ec.EllipticCurvePublicKey

FILE = "signing-key.pem"
_ECDSA = ec.ECDSA(hashes.SHA256())
_ADVICE = "make one with `openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-384`, or name a new file"


def archive_key(layout: Layout, named: PathLike | None = None, tell: Callable[[str], None] | None = None) -> Key:
    """The key in the named file, or else the archive's own. If there is no such file, a key is made in it."""
    path = layout.outside(users_path(named)) if named else layout.root / FILE
    if not os.path.lexists(path) and _make(path) and tell:
        tell(f"made the signing key {path}; keep a copy of it somewhere safe, since copies of the archive leave it out")
    return load_key(path)


def _make(path: Path) -> bool:
    """False if another process was quicker."""
    key = ec.generate_private_key(ec.SECP384R1())
    try:
        with (
            new_output(path) as draft,
            os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file,
        ):
            file.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, serialization.NoEncryption()))
    except (FileExistsError, UsageError):
        return False
    sync(path.parent)
    return True


def load_key(path: Path) -> Key:
    data = read_pem(path)
    try:
        load = serialization.load_pem_private_key if b"-----BEGIN" in data else serialization.load_der_private_key
        key = load(data, None)
    except TypeError:
        raise UsageError(
            f"{path} has a password, which nobody is there to type; remove it with `openssl pkey`"
        ) from None
    except (ValueError, UnsupportedAlgorithm):
        raise UsageError(f"{path} holds no private key; {_ADVICE}") from None
    if not isinstance(key, Key) or not isinstance(key.curve, ec.SECP384R1):
        raise UsageError(f"{path} is not an ECDSA key on P-384; {_ADVICE}")
    return key


def sign(key: Key, data: bytes) -> bytes:
    """In DER, as `openssl dgst -sha256 -verify` takes it."""
    return key.sign(data, _ECDSA)


def is_signed(public: PublicKey, data: bytes, signature: bytes) -> bool:
    with suppress(InvalidSignature):
        public.verify(signature, data, _ECDSA)
        return True
    return False


def public_der(public: PublicKey) -> bytes:
    """Its SubjectPublicKeyInfo."""
    return public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


def public_pem(public: PublicKey) -> bytes:
    return public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def load_public(pem: bytes) -> PublicKey | None:
    with suppress(ValueError, UnsupportedAlgorithm):
        if isinstance(public := serialization.load_pem_public_key(pem), PublicKey):
            return public
    return None


def fingerprint(public: PublicKey) -> str:
    """The SHA-256 of its SubjectPublicKeyInfo, in hex."""
    return hashlib.sha256(public_der(public)).hexdigest()
