"""`openssl ts` refuses to sign with an unfit certificate, so its replies are signed again here."""

import hashlib
from datetime import UTC, datetime, timedelta

import pytest
from asn1crypto import cms, tsp
from asn1crypto import x509 as asn1_x509
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding
from cryptography.hazmat.primitives.serialization import Encoding

from harvester.seals.pem import read_roots
from harvester.seals.timestamps import BadTimestampError, read_timestamp, request_for
from tests.support.authority import ISSUER, TIMESTAMPING, certificate

DATA = b"a statement"
FOR_SERVERS = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH])
ONLY_ENCIPHERS = x509.KeyUsage(False, False, True, False, False, False, False, False, False)


def signed_again(tsa, signer, sign=None, algorithm=None):
    reply = tsp.TimeStampResp.load(tsa.reply_to(request_for(DATA, 1)))
    signed, der = reply["time_stamp_token"]["content"], signer.public_bytes(Encoding.DER)
    signed["certificates"].append(asn1_x509.Certificate.load(der))
    info = signed["signer_infos"][0]
    kept = [each for each in info["signed_attrs"] if each["type"].native != "signing_certificate_v2"]
    named = {"type": "signing_certificate_v2", "values": [{"certs": [{"cert_hash": hashlib.sha256(der).digest()}]}]}
    info["signed_attrs"] = attributes = cms.CMSAttributes([*kept, named])
    data = attributes.dump()
    info["signature"] = sign(data) if sign else tsa.key.sign(data, ec.ECDSA(hashes.SHA256()))
    if algorithm:
        info["signature_algorithm"] = algorithm
    return reply.dump()


@pytest.mark.parametrize(
    "options",
    [
        {"sends": ("link", "root")},
        {"sends": ("root", "link"), "digest": "sha384", "ess": "sha512"},
        {"use_rsa": True, "sends": ("link",), "digest": "sha512", "ess": "sha1"},
    ],
)
def test_replies_are_read_whatever_their_keys_hashes_and_order(new_authority, options):
    tsa = new_authority(**options)
    stamp = read_timestamp(tsa.reply_to(request_for(DATA, 5)), DATA)
    assert (stamp.nonce, stamp.authority, stamp.distrust(read_roots(tsa.root))) == (5, "CN=Test Clock", None)


def test_rsa_pss(new_authority):
    tsa, sha256 = new_authority(use_rsa=True), {"algorithm": "sha256"}
    given = {
        "hash_algorithm": sha256,
        "mask_gen_algorithm": {"algorithm": "mgf1", "parameters": sha256},
        "salt_length": 32,
    }
    reply = signed_again(
        tsa,
        read_roots(tsa.folder / "signer.pem")[0],
        lambda data: tsa.key.sign(data, padding.PSS(padding.MGF1(hashes.SHA256()), 32), hashes.SHA256()),
        {"algorithm": "rsassa_pss", "parameters": given},
    )
    assert read_timestamp(reply, DATA).distrust(read_roots(tsa.root)) is None


def test_a_signer_must_be_for_timestamping_and_valid_at_the_time(tsa):
    def read(extensions, until=None):
        return read_timestamp(signed_again(tsa, certificate("Other", tsa.key, extensions, tsa.issuer, until)), DATA)

    assert read([TIMESTAMPING]).authority == "CN=Other"
    for given, said in [
        (([],), "not for timestamping"),
        (([FOR_SERVERS],), "not for timestamping"),
        (([x509.ExtendedKeyUsage([*TIMESTAMPING, *FOR_SERVERS])],), "not for timestamping"),
        (([TIMESTAMPING, ONLY_ENCIPHERS],), "not for signing"),
        (([TIMESTAMPING], datetime.now(UTC) - timedelta(hours=1)), "was not valid at"),
    ]:
        with pytest.raises(BadTimestampError, match=said):
            read(*given)


@pytest.mark.parametrize(
    "link", [[], [x509.BasicConstraints(False, None)], [ISSUER, FOR_SERVERS], [ISSUER, ONLY_ENCIPHERS]]
)
def test_a_link_must_be_allowed_to_vouch_for_an_authority(new_authority, link):
    tsa = new_authority(link=link)
    assert "no valid chain" in read_timestamp(tsa.reply_to(request_for(DATA, 1)), DATA).distrust(read_roots(tsa.root))


def test_sha1_is_refused(new_authority):
    with pytest.raises(BadTimestampError, match="uses the hash sha1"):
        read_timestamp(new_authority(digest="sha1").reply_to(request_for(DATA, 1)), DATA)


def test_a_link_that_the_authority_does_not_send_is_kept_from_the_users_file(harvested, new_authority, tmp_path):
    tsa, both = new_authority(sends=()), tmp_path / "both.pem"
    both.write_bytes(tsa.root.read_bytes() + (tsa.folder / "link.pem").read_bytes())
    assert "no valid chain" in harvested.archive.seal(tsa=tsa.url, tsa_ca=tsa.root).problem
    made = harvested.archive.seal(tsa=tsa.url, tsa_ca=both)
    assert harvested.archive.verify(tsa_ca=tsa.root).sealed_at == made.stamped_at is not None
