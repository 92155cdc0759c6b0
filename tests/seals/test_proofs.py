import hashlib
import json
import re

import pytest

from harvester.seals.leaves import plain
from harvester.seals.merkle import Tree, follow, node
from harvester.seals.pem import read_roots
from harvester.seals.proofs import check_proof
from tests.seals.conftest import follow_instructions, proof_of
from tests.support.server import digest


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def test_every_path_leads_to_the_root_of_the_tree_that_rfc_6962_draws():
    def root(leaves):
        half = 1 << (len(leaves) - 1).bit_length() >> 1
        return node(root(leaves[:half]), root(leaves[half:])) if half else leaves[0]

    for size in range(1, 35):
        leaves, tree, paths = [digest(str(n)) for n in range(size)], Tree(), [[] for _ in range(size)]
        for leaf, steps in zip(leaves, paths, strict=True):
            tree.add(leaf, steps)
        assert {tree.root(), *map(follow, leaves, paths)} == {root(leaves)}


def test_a_site_cannot_add_a_line_to_a_leaf():
    assert plain("/a%20b\nsha256: é") == "/a%20b%0Asha256: %C3%A9"


def test_each_version_deletion_and_confirmation_is_proven_by_its_earliest_timestamp(harvested, site, tsa):
    harvested.archive.seal()
    first = harvested.archive.seal(tsa=tsa.url)
    site["/terms"] = "Fees: some"
    del site["/old"]
    harvested.crawl()
    second = harvested.archive.seal(tsa=tsa.url)
    harvested.crawl(full=True)
    harvested.archive.seal(tsa=tsa.url, renew=True)
    proof = proof_of(harvested, "/terms", "/old")
    found = check_proof(proof.files, tsa.root)
    assert (found.problems, found.warnings, proof.warnings, found.sealed_at) == ([], [], [], second.stamped_at)
    assert {
        (each.kind, harvested.short(each.url), each.status, each.sha256, each.seal.run) for each in found.leaves
    } == {
        ("capture", "/terms", 200, digest("Fees: none"), "r000001"),
        ("capture", "/old", 200, digest("Old"), "r000001"),
        ("capture", "/terms", 200, digest("Fees: some"), "r000002"),
        ("deletion", "/old", 404, digest("Nothing here"), "r000002"),
    }
    assert {name.partition("/")[0] for name in proof.files} == {"seal-2", "seal-3", "seal-4"}
    terms = harvested.captures()["/terms"]
    assert [(each.sha256, each.time) for each in found.confirmations if each.status == 200] == [
        (terms.sha256, terms.checked)
    ]
    assert proof.confirmations[terms.entry, terms.checked].run == "r000003"
    sealed = proof.seals[harvested.captures("r000001")["/terms"].entry]
    assert (sealed.time, sealed.authority, sealed.signer) == (first.stamped_at, "CN=Test Clock", first.signer)


def test_an_authority_that_was_only_tried_gives_way_to_a_trusted_one(harvested, tsa, new_authority):
    trial, roots = new_authority("Trial"), read_roots(tsa.root)
    harvested.archive.seal(tsa=trial.url)
    proof = proof_of(harvested, "/terms", roots=roots)
    assert [each.authority for each in proof.seals.values()] == ["CN=Trial"]
    assert '"CN=Trial", so a check with those roots will fail' in proof.warnings[0]
    made = harvested.archive.seal(tsa=tsa.url)
    proof = proof_of(harvested, "/terms", roots=roots)
    assert check_proof(proof.files, tsa.root).sealed_at == made.stamped_at
    assert '"CN=Trial", so a later one is used' in proof.warnings[0]
    for either in ([], roots + read_roots(trial.root)):
        proof = proof_of(harvested, "/terms", roots=either)
        assert ([each.authority for each in proof.seals.values()], proof.warnings) == (["CN=Trial"], [])


def test_a_proof_gives_away_no_other_page_even_to_a_guess(harvested, tsa):
    made = harvested.archive.seal(tsa=tsa.url)
    ours, other = proof_of(harvested, "/terms"), proof_of(harvested, "/secret")
    everything = b"".join(ours.files.values()) + ours.instructions.encode()
    (leaf,) = (data for name, data in other.files.items() if name.endswith(".leaf"))
    known, salt = leaf.split(b"salt: ")
    run_salt = json.loads((harvested.path / made.file).read_text())["runs"][0][2]
    assert len(salt.strip()) == 32
    for secret in ("/secret", digest("Hush"), salt.strip().decode(), run_salt, hashlib.sha256(known).hexdigest()):
        assert secret.encode() not in everything


def test_what_is_unsealed_or_only_signed_is_said_to_be_so(harvested, site, tsa, tmp_path):
    nothing = proof_of(harvested, "/terms")
    assert (nothing.files, list(nothing.seals.values())) == ({}, [None])
    assert "there is no proof" in nothing.instructions
    assert check_proof(nothing.files, tsa.root).sealed_at is None
    signer = harvested.archive.seal().signer
    site["/terms"] = "Fees: some"
    harvested.crawl()
    proof = proof_of(harvested, "/terms")
    assert [each and (each.time, each.signer) for each in proof.seals.values()] == [(None, signer), None]
    assert "1 of the 2 captures" in proof.instructions
    assert "prove no time: proof/seal-1." in proof.instructions
    found = check_proof(proof.files, tsa.root)
    assert (found.sealed_at, found.problems) == (None, [])
    assert found.warnings == ["seal-1 is signed but not timestamped, so it proves no time"]
    said = follow_instructions(tmp_path / "x", proof.instructions, proof.files, b"Fees: none", tsa.root)
    assert [line[:3] for line in said] == ["OK:"] * 3


def test_the_instructions_pass_over_no_folder(harvested, tsa, tmp_path):
    harvested.archive.seal(tsa=tsa.url, sign=False)
    stamped = proof_of(harvested, "/terms")
    harvested.crawl(full=True)
    harvested.archive.seal()
    mixed = proof_of(harvested, "/terms")
    said = follow_instructions(tmp_path / "x", mixed.instructions, mixed.files, b"Fees: none", tsa.root)
    assert [line for line in said if not line.startswith("OK")] == ["NO TIME: proof/seal-2", "NOT SIGNED: proof/seal-1"]
    said = follow_instructions(tmp_path / "x", stamped.instructions, mixed.files, b"Fees: none", tsa.root)
    assert said[-1] == "FAILED: proof/seal-2 is timestamped"


def test_the_root_inside_a_proof_vouches_for_nothing(harvested, tsa, new_authority, tmp_path):
    harvested.archive.seal(tsa=tsa.url, tsa_ca=tsa.root)
    proof, namesake = proof_of(harvested, "/terms"), new_authority()
    assert tsa.root.read_bytes() in proof.files["seal-1/certificates.pem"]
    alone, other = check_proof(proof.files), check_proof(proof.files, namesake.root)
    assert (alone.sealed_at, alone.leaves[0].sealed_at, alone.problems, other.sealed_at) == (None, None, [], None)
    assert "is not proven: no root was named" in alone.warnings[0]
    assert "no valid chain" in other.problems[0]
    said = follow_instructions(tmp_path / "x", proof.instructions, proof.files, b"Fees: none", namesake.root)
    assert "FAILED: proof/seal-1 is timestamped" in said


def test_the_instructions_pass_with_openssl_alone_and_fail_on_each_altered_file(harvested, tsa, tmp_path):
    harvested.archive.seal(tsa=tsa.url)
    proof, n = proof_of(harvested, "/terms"), harvested.captures()["/terms"].entry
    assert len(proof.instructions.splitlines()) <= 66
    assert max(map(len, proof.instructions.splitlines())) <= 88

    def failures(files, body=b"Fees: none"):
        said = follow_instructions(tmp_path / "x", proof.instructions, files, body, tsa.root)
        assert len(said) == 4
        return [re.sub(r"FAILED: \S+ ", "", line) for line in said if line.startswith("FAILED")]

    assert failures(proof.files) == []
    assert failures(proof.files, b"Fees: some") == ["is in a leaf"]
    for name, at, expected in [
        (f"entry-{n}.leaf", 50, ["is sealed"]),
        (f"entry-{n}.path", 20, ["is sealed"]),
        ("statement.txt", 30, ["is timestamped", "is signed"]),
        ("timestamp.tsr", 110, ["is timestamped"]),
        ("stamped-at.txt", 1, ["is timestamped"]),
        ("signature.der", 20, ["is signed"]),
        ("public-key.pem", 100, ["is signed"]),
    ]:
        altered = proof.files | {f"seal-1/{name}": flipped(proof.files[f"seal-1/{name}"], at)}
        assert failures(altered) == expected, name
        found = check_proof(altered, tsa.root)
        assert found.problems, name
        assert found.sealed_at is None
    for name in proof.files:
        assert check_proof({each: data for each, data in proof.files.items() if each != name}, tsa.root).problems, name


@pytest.mark.parametrize("use_rsa", [False, True])
def test_no_flipped_bit_in_a_reply_changes_its_time_or_crashes_the_check(harvested, new_authority, use_rsa):
    tsa = new_authority(use_rsa=use_rsa)
    made = harvested.archive.seal(tsa=tsa.url, sign=False)
    files, name = proof_of(harvested, "/terms").files, "seal-1/timestamp.tsr"
    places = range(0, len(files[name]), 7)
    checks = [check_proof(files | {name: flipped(files[name], at)}, tsa.root) for at in places]
    # A few bytes, such as version numbers, are under no signature and say nothing.
    assert {each.sealed_at for each in checks if not each.problems} <= {made.stamped_at}
    assert sum(not each.problems for each in checks) < len(checks) / 10


def test_seals_and_proofs_outlast_an_erasure(harvested, site, tsa):
    made = harvested.archive.seal(tsa=tsa.url)
    harvested.archive.erase(site.origin + "/secret", "an order", confirm=lambda reach: True)
    found = harvested.archive.verify(tsa_ca=tsa.root)
    assert (found.damage, found.sealed_at, found.sealed_through) == ([], made.stamped_at, "r000001")
    assert check_proof(proof_of(harvested, "/terms").files, tsa.root).sealed_at == made.stamped_at
    assert b"secret" not in (harvested.path / made.file).read_bytes()
    (rewritten,) = harvested.path.glob("warcs/r000002*")
    rewritten.write_bytes(flipped(rewritten.read_bytes(), 900))
    found = harvested.archive.verify(tsa_ca=tsa.root)
    assert (found.sealed_at, found.seals[0].first, found.seals[0].doubt) == (None, "r000001", "damaged")


def test_a_proof_from_a_damaged_seal_or_log_falls_back_and_says_why(harvested, tsa):
    first = harvested.archive.seal(tsa=tsa.url)
    harvested.archive.seal(tsa=tsa.url, renew=True)
    (harvested.path / first.file).write_text("{}")
    proof = proof_of(harvested, "/terms")
    assert {name.partition("/")[0] for name in proof.files} == {"seal-2"}
    assert proof.warnings == [f"{first.file} has been altered; run `harvester verify`"]
    next(harvested.path.glob("log/*.changes.jsonl")).write_text("")
    proof = proof_of(harvested, "/terms")
    assert (proof.files, list(proof.seals.values())) == ({}, [None])
    assert "the changes of r000001 do not fit" in proof.warnings[-1]
