"""Reading an RFC 3161 reply, and checking it offline."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from asn1crypto import algos, cms, core, tsp
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding

from harvester.errors import HarvesterError
from harvester.seals import trust

_HASHES = {each.name: each for each in (hashes.SHA256(), hashes.SHA384(), hashes.SHA512())}
# asn1crypto parses as it is read, and has no error class of its own.
_MALFORMED = (ValueError, TypeError, KeyError, IndexError, AttributeError, OverflowError, RecursionError)
_UNUSABLE = (UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType)


class BadTimestampError(HarvesterError):
    """Its message goes on from "the timestamp"."""


class _Reply(core.Sequence):  # type: ignore[misc]
    """asn1crypto's own wants a token even in a refusal."""

    _fields = [("status", tsp.PKIStatusInfo), ("token", cms.ContentInfo, {"optional": True})]  # noqa: RUF012


@dataclass(frozen=True)
class Timestamp:
    """A reply that is sound in itself. Whether to believe its signer is another question: see `distrust`."""

    time: datetime
    nonce: int | None
    authority: str
    """The name in its signer's certificate."""
    signer: x509.Certificate
    certificates: list[x509.Certificate]

    def distrust(self, roots: Sequence[x509.Certificate], more: Sequence[x509.Certificate] = ()) -> str | None:
        """Why the roots do not vouch for the signer as of the stamp's time, or None if they do."""
        try:
            trust.chain(self.signer, [*self.certificates, *more], roots, self.time)
        except trust.UntrustedError as error:
            return str(error)
        return None


def request_for(data: bytes, nonce: int) -> bytes:
    imprint = {"hash_algorithm": {"algorithm": "sha256"}, "hashed_message": hashlib.sha256(data).digest()}
    return bytes(tsp.TimeStampReq({"version": 1, "message_imprint": imprint, "nonce": nonce, "cert_req": True}).dump())


def read_timestamp(reply: bytes, data: bytes) -> Timestamp:
    """Checks the status, that it stamps this data, its signature, and that its signer's certificate is for this."""
    try:
        return _read(_Reply.load(reply, strict=True), data)
    except InvalidSignature:
        raise BadTimestampError("has a signature that does not hold") from None
    except _MALFORMED + _UNUSABLE:
        raise BadTimestampError("is not an RFC 3161 reply that can be read") from None


def _read(reply: _Reply, data: bytes) -> Timestamp:
    status = reply["status"].native
    if status["status"] not in ("granted", "granted_with_mods"):
        said = [*sorted(map(str, status["fail_info"] or ())), *(status["status_string"] or ())]
        raise BadTimestampError(f"is a refusal: {trust.printable(', '.join(said) or status['status'])}")
    signed = reply["token"]["content"]
    (signer,), content = signed["signer_infos"], bytes(signed["encap_content_info"]["content"])
    info = tsp.TSTInfo.load(content, strict=True)
    imprint, time = info["message_imprint"], info["gen_time"].native
    if imprint["hashed_message"].native != _digest(imprint["hash_algorithm"], data):
        raise BadTimestampError("is for another statement")
    if time.tzinfo is None:
        raise BadTimestampError("gives a time without a zone")
    attributes = {each["type"].native: each["values"][0] for each in signer["signed_attrs"]}
    kinds = {attributes["content_type"].native, signed["encap_content_info"]["content_type"].native}
    if kinds != {"tst_info"} or attributes["message_digest"].native != _digest(signer["digest_algorithm"], content):
        raise InvalidSignature
    held = [each.chosen.dump() for each in signed["certificates"] or () if each.name == "certificate"]
    certificates = list(map(x509.load_der_x509_certificate, held))
    certificate = _named(attributes, certificates)
    _check_signature(signer, certificate)
    if unfit := trust.unfitness(certificate, time):
        raise BadTimestampError(f"is signed with a certificate that {unfit}")
    return Timestamp(time.astimezone(UTC), info["nonce"].native, trust.name_of(certificate), certificate, certificates)


def _hash(algorithm: algos.DigestAlgorithm) -> hashes.HashAlgorithm:
    if (name := algorithm["algorithm"].native) not in _HASHES:
        raise BadTimestampError(f"uses the hash {name}, and only SHA-256, SHA-384 and SHA-512 are accepted")
    return _HASHES[name]


def _digest(algorithm: algos.DigestAlgorithm, data: bytes) -> bytes:
    return hashlib.new(_hash(algorithm).name, data).digest()


def _named(attributes: dict[str, Any], certificates: list[x509.Certificate]) -> x509.Certificate:
    """The signer names its certificate by a hash, under the signature. The order in the reply means nothing."""
    if "signing_certificate_v2" in attributes:
        named = attributes["signing_certificate_v2"]["certs"][0]
        algorithm = named["hash_algorithm"]["algorithm"].native
    else:
        named, algorithm = attributes["signing_certificate"]["certs"][0], "sha1"
    for certificate in certificates:
        if hashlib.new(algorithm, certificate.public_bytes(Encoding.DER)).digest() == named["cert_hash"].native:
            return certificate
    raise BadTimestampError("lacks the certificate of its signer")


def _check_signature(signer: cms.SignerInfo, certificate: x509.Certificate) -> None:
    # What is signed is the attributes as a SET, though they are stored under another tag.
    data, signature = b"\x31" + signer["signed_attrs"].dump()[1:], signer["signature"].native
    key, digest, scheme = certificate.public_key(), _hash(signer["digest_algorithm"]), signer["signature_algorithm"]
    if isinstance(key, ec.EllipticCurvePublicKey):
        key.verify(signature, data, ec.ECDSA(digest))
    elif not isinstance(key, rsa.RSAPublicKey):
        raise BadTimestampError("is signed with a key that is neither RSA nor ECDSA")
    elif scheme.signature_algo == "rsassa_pss":
        given = scheme["parameters"]
        mask = padding.MGF1(_hash(given["mask_gen_algorithm"]["parameters"]))
        key.verify(signature, data, padding.PSS(mask, given["salt_length"].native), _hash(given["hash_algorithm"]))
    else:
        key.verify(signature, data, padding.PKCS1v15(), digest)
