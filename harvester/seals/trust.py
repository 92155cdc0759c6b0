"""Whether a certificate may sign timestamps, and whether a root that the user named vouches for it."""

from collections.abc import Sequence
from datetime import datetime

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID as Usage
from cryptography.x509.verification import Criticality, ExtensionPolicy, PolicyBuilder, Store, VerificationError

from harvester.errors import HarvesterError
from harvester.times import shown

NO_ROOTS = "no root was named with --tsa-ca"
_LONGEST_NAME = 200


class UntrustedError(HarvesterError):
    pass


def printable(text: str) -> str:
    """Of an authority's words, which are shown in a terminal."""
    return "".join(each if each.isprintable() else "?" for each in text[:_LONGEST_NAME])


def name_of(certificate: x509.Certificate) -> str:
    return printable(certificate.subject.rfc4514_string())


def unfitness(certificate: x509.Certificate, time: datetime) -> str | None:
    """RFC 3161 wants timestamping as the only extended usage, and marked critical. So does `openssl ts -verify`."""
    usages = [each for each in certificate.extensions if isinstance(each.value, x509.ExtendedKeyUsage)]
    if not usages or list(usages[0].value) != [Usage.TIME_STAMPING] or not usages[0].critical:
        return "is not for timestamping alone"
    uses = [each.value for each in certificate.extensions if isinstance(each.value, x509.KeyUsage)]
    if any(not (each.digital_signature or each.content_commitment) for each in uses):
        return "is not for signing"
    if not certificate.not_valid_before_utc <= time.replace(microsecond=0) <= certificate.not_valid_after_utc:
        return f"was not valid at {shown(time)}"
    return None


def chain(
    signer: x509.Certificate, others: Sequence[x509.Certificate], roots: Sequence[x509.Certificate], time: datetime
) -> list[x509.Certificate]:
    """From the signer to one of the roots, as of that time. `others` can only be links, whatever they say they are."""
    if not roots:
        raise UntrustedError(NO_ROOTS)
    either = Criticality.AGNOSTIC
    issuers = ExtensionPolicy.permit_all().require_present(x509.BasicConstraints, either, _is_issuer)
    issuers = issuers.may_be_present(x509.KeyUsage, either, _signs_certificates)
    issuers = issuers.may_be_present(x509.ExtendedKeyUsage, either, _allows_timestamps)
    own = ExtensionPolicy.permit_all().may_be_present(x509.ExtendedKeyUsage, either, _allows_timestamps)
    # A client's verifier is the one that asks for no host name. The policies replace its rules for TLS.
    builder = PolicyBuilder().store(Store(list(roots))).time(time)
    verifier = builder.extension_policies(ca_policy=issuers, ee_policy=own).build_client_verifier()
    try:
        return verifier.verify(signer, list(others)).chain
    except (VerificationError, ValueError, x509.UnsupportedGeneralNameType):
        issuer = printable(signer.issuer.rfc4514_string())
        raise UntrustedError(f"its certificate, from {issuer}, has no valid chain to a root in --tsa-ca") from None


def _is_issuer(_policy: object, _certificate: object, constraints: x509.BasicConstraints) -> None:
    if not constraints.ca:
        raise ValueError("it is no certificate authority")


def _signs_certificates(_policy: object, _certificate: object, usage: x509.KeyUsage | None) -> None:
    if usage and not usage.key_cert_sign:
        raise ValueError("it may not sign certificates")


def _allows_timestamps(_policy: object, _certificate: object, usages: x509.ExtendedKeyUsage | None) -> None:
    if usages and not {Usage.TIME_STAMPING, Usage.ANY_EXTENDED_KEY_USAGE} & set(usages):
        raise ValueError("it is not for timestamping")
