import json
import shutil
from dataclasses import replace

import pytest

from harvester.archive.layout import Layout
from harvester.seals import sealing
from harvester.seals.proofs import check_proof
from harvester.seals.store import read_seal, write_seal
from harvester.times import shown, stamp
from tests.seals.conftest import follow_instructions, proof_of
from tests.support.driver import CHECKOUT, Driver


@pytest.fixture
def sealed(harvested, site, tsa):
    """Three runs, each with its own timestamp."""
    harvested.made = [harvested.archive.seal(tsa=tsa.url)]
    for fees in ("some", "many"):
        site["/terms"] = f"Fees: {fees}"
        harvested.crawl()
        harvested.made.append(harvested.archive.seal(tsa=tsa.url))
    return harvested


def remove_run(driver, run):
    for path in (*driver.path.glob(f"log/{run}*"), *driver.path.glob(f"warcs/{run}*")):
        path.unlink()
    driver.drop_cache()


def problems(found):
    return [(each.file[:13], each.problem) for each in found.unrepaired]


def test_verify_says_from_when_each_run_is_proven_and_which_are_not(harvested, tsa):
    (never,) = harvested.command("verify", "--json").rows
    assert (never["ok"], never["sealed_at"], never["seals"][0]["doubt"]) == (True, None, "not sealed")
    assert "has no seal" in harvested.command("verify", "--tsa-ca", tsa.root, "--quiet").err
    harvested.crawl()
    made = harvested.archive.seal(tsa=tsa.url)
    harvested.archive.hold("a claim")
    harvested.archive.seal()
    harvested.archive.lift("r000003", kind="hold")
    done = harvested.command("verify", "--tsa-ca", tsa.root)
    assert (done.status, done.err) == (0, "")
    assert done.out.splitlines()[1:-1] == [
        f"r000001 to r000002: proven from {shown(made.stamped_at)} by CN=Test Clock",
        "r000003: no time is proven: signed, but not timestamped",
        "r000004: no time is proven: not sealed",
        f"Signed up to r000003 with the key {made.signer}",
    ]
    (row,) = harvested.command("verify", "--tsa-ca", tsa.root, "--json").rows
    assert (row["sealed_at"], row["sealed_through"]) == (stamp(made.stamped_at), "r000002")


def test_a_root_that_only_the_archive_supplies_proves_nothing(harvested, tsa, new_authority):
    shutil.copy(tsa.root, harvested.path / "tsa.pem")
    (harvested.path / "harvester.toml").write_text(f'tsa = "{tsa.url}"\ntsa_ca = "tsa.pem"\n')
    harvested.archive.seal()
    done, namesake = harvested.command("verify", "--json", "--quiet"), new_authority()
    assert (done.status, done.rows[0]["sealed_at"], done.rows[0]["seals"][0]["proven_at"]) == (0, None, None)
    assert "the timestamp of r000001 proves nothing until you name the authority's root" in done.err
    assert "`harvester verify --tsa-ca FILE`" in done.err
    done = harvested.command("verify", "--json", "--tsa-ca", namesake.root)
    assert (done.status, done.rows[0]["ok"], done.rows[0]["sealed_at"]) == (1, False, None)
    assert "the timestamp of r000001 is not trusted, and proves nothing" in done.err
    later = harvested.archive.seal(tsa=namesake.url, tsa_ca=namesake.root)
    found = harvested.archive.verify(tsa_ca=namesake.root)
    assert (found.untrusted, found.sealed_at) == (False, later.stamped_at)


def test_a_shortened_and_then_rewritten_chain_is_found_and_stays_on_record(sealed, site, tsa):
    remove_run(sealed, "r000003")
    found = sealed.archive.verify(tsa_ca=tsa.root)
    assert problems(found) == [("seals/s000003", "vouches for r000003, which is not there: the log has lost its end")]
    site["/terms"] = "Fees: never"
    sealed.crawl()
    found = sealed.archive.verify(tsa_ca=tsa.root)
    assert problems(found) == [("seals/s000003", "vouches for another r000003: the log was rewritten")]
    assert (found.sealed_through, found.seals[-1].doubt, sealed.command("verify").status) == (
        "r000002",
        "not sealed",
        1,
    )
    assert sealed.archive.status().seals.stamped_through == "r000002"
    assert list(proof_of(sealed, "/terms").seals.values())[-1] is None
    assert sealed.archive.seal(tsa=tsa.url).first == "r000003"
    assert "the log is not the one that seals/s000003" in sealed.warnings[-1]
    sealed.archive.repair()
    done = sealed.command("verify", "--tsa-ca", tsa.root)
    assert done.status == 0
    assert "Loss on record since r000004: seals/s000003" in done.out


@pytest.mark.parametrize(("harm", "problem"), [("unlink", "is missing"), ("write_text", "has been altered")])
def test_a_lost_seal_is_damage_and_its_runs_are_sealed_again(sealed, tsa, harm, problem):
    getattr(sealed.path / sealed.made[0].file, harm)(*["{}"] * (harm == "write_text"))
    found = sealed.archive.verify(tsa_ca=tsa.root)
    assert problems(found) == [("seals/s000001", problem)]
    assert (found.seals[0].first, found.seals[0].proven_at) == ("r000001", sealed.made[1].stamped_at)
    sealed.archive.repair()
    assert sealed.archive.seal(tsa=tsa.url).first == "r000001"
    assert sealed.archive.verify(tsa_ca=tsa.root).unrepaired == []
    assert len(check_proof(proof_of(sealed, "/terms").files, tsa.root).leaves) == 3


def test_a_seal_that_was_edited_and_named_anew_is_found(sealed, tsa):
    layout = Layout(sealed.path)
    first, last = (read_seal(layout, made.file.removeprefix("seals/")) for made in sealed.made[::2])
    (layout.seals / last.name).unlink()
    unsigned = {name: data for name, data in last.files.items() if name not in ("signature.der", "public-key.pem")}
    for files, runs, problem in [
        (last.files | {"timestamp.tsr": first.files["timestamp.tsr"]}, last.runs, "is for another statement"),
        (last.files | {"signature.der": first.files["signature.der"]}, last.runs, "signature that does not hold"),
        (unsigned, last.runs, "lacks the public key"),
        (last.files, [replace(last.runs[0], changes=first.runs[0].changes)], "lists other runs"),
        (last.files, [replace(last.runs[0], salt=first.runs[0].salt)], "vouches for other captures"),
    ]:
        edited = write_seal(layout, 3, files, runs, last.tsa)
        found = sealed.archive.verify(tsa_ca=tsa.root)
        assert (problem in found.unrepaired[0].problem, found.sealed_through) == (True, "r000002")
        (layout.seals / edited.name).unlink()


def test_a_root_with_a_leaf_that_the_log_lacks_is_found(harvested, tsa, monkeypatch):
    real = sealing.leaves_of
    monkeypatch.setattr(sealing, "leaves_of", lambda *given: [*real(*given), (99, "Harvester capture\n")])
    harvested.archive.seal(tsa=tsa.url)
    found = harvested.archive.verify(tsa_ca=tsa.root)
    assert problems(found) == [("seals/s000001", "vouches for other captures than the log of r000001 has")]
    assert found.sealed_at is None


def test_a_key_that_is_named_must_have_signed_the_last_run(harvested, tmp_path):
    signer = harvested.archive.seal().signer
    assert harvested.command("verify", "--signed-by", signer).status == 0
    assert "has signed no seal" in harvested.command("verify", "--signed-by", "0" * 64).err
    harvested.archive.hold("a claim")
    harvested.archive.seal(key=tmp_path / "other.pem")
    done = harvested.command("verify", "--signed-by", harvested.path / "signing-key.pem")
    assert (done.status, f"{signer} has signed nothing after r000001" in done.err) == (1, True)


def test_a_damaged_run_is_not_called_proven(sealed, tsa):
    sealed.warcs()[-1].write_bytes(b"")
    found = sealed.archive.verify(tsa_ca=tsa.root)
    assert (found.sealed_through, found.seals[-1].first, found.seals[-1].doubt) == ("r000002", "r000003", "damaged")


def test_the_seals_of_the_first_release_hold_though_their_certificate_has_expired(tmp_path, site):
    kept = Driver(shutil.copytree(CHECKOUT / "tests/fixtures/seals", tmp_path / "kept"), site)
    facts, root = json.loads((kept.path / "facts.json").read_text()), kept.path / "root.pem"
    found = kept.archive.verify(tsa_ca=root)
    assert (found.damage, found.warnings, stamp(found.sealed_at)) == ([], [], facts["sealed_at"])
    assert [span.doubt for span in found.seals][-1] == "signed, but not timestamped"
    proof = proof_of(kept, "/terms", origin=facts["origin"])
    assert len(check_proof(proof.files, root).leaves) == 2
    said = follow_instructions(tmp_path / "x", proof.instructions, proof.files, b"Fees: some", root)
    assert {line[:3] for line in said} == {"OK:"}
