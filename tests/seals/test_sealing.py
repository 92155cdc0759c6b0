import hashlib
import json
import os
import shutil
import subprocess
import threading
from datetime import UTC, datetime, timedelta

import pytest
from asn1crypto import tsp

from harvester import Archive
from harvester.archive.layout import Layout
from harvester.errors import DamageError, ForbiddenError, UsageError
from harvester.seals import authority, keys, sealing
from harvester.seals.pem import read_roots
from harvester.seals.timestamps import request_for
from harvester.sites import Sites
from harvester.sites.roles import User
from harvester.sites.rules import refuse_keys
from tests.support.driver import CHECKOUT, Driver, everything_in, program

FIXTURES = CHECKOUT / "tests/fixtures"


def seals(driver):
    return sorted(driver.path.glob("seals/*"))


def statement(driver, file):
    return json.loads((driver.path / file).read_text())["files"]["statement.txt"]


def configure(driver, lines):
    path = driver.path / "harvester.toml"
    path.write_text(lines + "\n" + path.read_text())


def test_plain_seal_signs_with_a_new_private_key_and_contacts_nobody(harvested, monkeypatch):
    assert not (harvested.path / "seals").exists()
    monkeypatch.delattr(authority, "ask")
    done, key = harvested.command("seal"), harvested.path / "signing-key.pem"
    line = [program("openssl"), "pkey", "-in", key, "-pubout", "-outform", "DER"]
    fingerprint = hashlib.sha256(subprocess.run(line, capture_output=True, check=True).stdout).hexdigest()
    assert done.out.splitlines() == [
        f"Sealed up to r000001: seals/{seals(harvested)[0].name}",
        f"Signed with the key {fingerprint}",
        "A signature proves no time. For that, name an authority with --tsa.",
    ]
    assert (done.status, key.stat().st_mode & 0o777, keys.load_key(key).curve.name) == (0, 0o600, "secp384r1")
    assert "made the signing key" in done.err
    assert harvested.command("seal").out.startswith("Already sealed up to r000001")
    assert (len(seals(harvested)), len(harvested.archive.runs())) == (1, 1)


def test_the_authority_is_sent_only_the_hash_of_a_statement_that_names_no_site(harvested, tsa):
    (made,) = harvested.command(
        "seal", "--tsa", f"{tsa.url}?token=hush", "--tsa-ca", tsa.root, "--no-sign", "--json"
    ).rows
    text, (query,) = statement(harvested, made["file"]), tsa.queries
    assert query == request_for(text.encode(), tsp.TimeStampReq.load(query)["nonce"].native)
    assert len(query) < 80
    assert f"run: r000001\nmanifest: {harvested.archive.verify().head}\n" in text
    assert "127.0.0.1" not in text
    assert abs(datetime.fromisoformat(made["stamped_at"]) - datetime.now(UTC)) < timedelta(minutes=5)
    assert (made["authority"], made["signer"], made["problem"]) == ("CN=Test Clock", None, None)
    assert not (harvested.path / "signing-key.pem").exists()
    assert "hush" not in everything_in(harvested.path / "seals")


def test_a_setting_seals_every_kind_of_run(harvested, site, tsa, tmp_path):
    shutil.copy(tsa.root, harvested.path / "tsa.pem")
    configure(harvested, f'tsa = "{tsa.url}"\ntsa_ca = "tsa.pem"')
    archive, url = harvested.archive, site.origin + "/secret"

    def damage_and_repair():
        harvested.warcs()[0].unlink()
        archive.repair()

    for step in (
        harvested.crawl,
        lambda: archive.save(site.origin + "/terms", delay=0),
        lambda: archive.import_files(*FIXTURES.glob("format-1/warcs/r000001*")),
        lambda: archive.hold("a claim"),
        lambda: archive.lift("r000005", kind="hold"),
        lambda: archive.restrict(url, "asked"),
        lambda: archive.erase(url, "ordered", confirm=lambda reach: True),
        damage_and_repair,
    ):
        step()
        assert seals(harvested)[-1].name.split("-")[1] == archive.runs()[-1].run
    archive.repair()
    assert len(seals(harvested)) == len(tsa.queries) == 8
    found = archive.verify(tsa_ca=tsa.root)
    assert (found.unrepaired, found.sealed_through, {span.doubt for span in found.seals}) == ([], "r000009", {None})
    assert tsa.url not in everything_in(harvested.path / "log")
    harvested.crawl(seal=False)
    assert len(seals(harvested)) == 8


def test_a_folder_of_sites_gives_defaults_that_no_account_may_set(site, tsa, tmp_path):
    (tmp_path / "harvester-sites.toml").write_text(
        f'[defaults]\ntsa = "{tsa.url}"\ntsa_ca = "tsa0/root.pem"\nsigning_key = "key.pem"\n'
    )
    site["/"] = "Home"
    (driver := Driver(tmp_path / "shop", site)).crawl()
    found = driver.archive.verify(tsa_ca=tsa.root)
    assert found.sealed_through == "r000001"
    assert found.signed_through == {keys.fingerprint(keys.load_key(tmp_path / "key.pem").public_key()): "r000001"}
    for name in ("seal", "tsa", "tsa_ca", "sign", "signing_key"):
        with pytest.raises(ForbiddenError):
            refuse_keys({name: "x"}, User("ann", "admin"))


def test_an_outage_is_a_warning_and_the_next_seal_covers_the_gap_reading_only_what_is_new(harvested, tsa, monkeypatch):
    configure(harvested, f'tsa = "{tsa.url}"')
    harvested.archive.seal()
    tsa.answer = lambda reply: 503
    assert harvested.crawl().status == 0
    assert "answered HTTP 503; r000002 has no timestamp yet" in harvested.warnings[-1]
    assert [harvested.command("seal", *flags).status for flags in ([], ["--no-sign"])] == [3, 1]
    said = harvested.command("status").out
    assert "signed up to r000002" in said
    assert "timestamped up to r000001" in said
    assert "1 run without a timestamp" in said
    assert harvested.archive.status().alarm is None
    monkeypatch.setattr("harvester.reports.verdict._LONGEST_UNSTAMPED", timedelta())
    assert "the runs from r000002 on still have no timestamp" in harvested.archive.status().alarm
    read, real = [], sealing.leaves_of
    monkeypatch.setattr(sealing, "leaves_of", lambda *given: read.append(given[1].run) or real(*given))
    tsa.answer = lambda reply: reply
    harvested.crawl()
    assert set(read) == {"r000003"}
    assert "first: r000002\nrun: r000003\n" in statement(harvested, seals(harvested)[-1])
    extent = harvested.command("status", "--json").rows[0]["seals"]
    assert (extent["stamped_through"], extent["runs_unstamped"]) == ("r000003", 0)
    assert harvested.archive.status().alarm is None


def test_an_answer_that_is_no_timestamp_of_ours_is_never_stored(
    harvested, tsa, new_authority, closed_port, monkeypatch
):
    def problem(url=tsa.url, root=tsa.root):
        return harvested.archive.seal(tsa=url, tsa_ca=root, sign=False).problem

    def with_another_nonce(reply):
        (query := tsp.TimeStampReq.load(tsa.queries[-1]))["nonce"] = 7
        return tsa.reply_to(query.dump(force=True))

    for answer, said in [
        (lambda reply: b"<html>Sign in</html>", "is not an RFC 3161 reply"),
        (lambda reply: reply[:-20], "is not an RFC 3161 reply"),
        (lambda reply: reply[:-1] + bytes([reply[-1] ^ 1]), "signature that does not hold"),
        (lambda reply: tsa.reply_to(request_for(b"other", 7)), "is for another statement"),
        (with_another_nonce, "is to another request"),
        (lambda reply: bytes(1_000_001), "sent over 1 MB"),
        (lambda reply: 302, f"answered HTTP 302, and points to {tsa.url}elsewhere"),
    ]:
        tsa.answer = answer
        assert said in problem()
    assert "Connection refused" in problem(f"http://127.0.0.1:{closed_port}/")
    assert "no valid chain" in problem(new_authority().url)
    assert "is a refusal: bad_alg" in problem(new_authority(accepts="sha512").url)
    is_over = threading.Event()
    tsa.answer = lambda reply: is_over.wait(60) and reply
    monkeypatch.setattr(authority, "SECONDS", 0.05)
    assert "did not answer within" in problem()
    is_over.set()
    assert seals(harvested) == []


@pytest.mark.parametrize("name", sorted(path.parent.name for path in FIXTURES.glob("*/log")))
def test_an_older_archive_is_sealed_as_it_is(name, tsa, tmp_path):
    root = shutil.copytree(FIXTURES / name, tmp_path / "old")
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    archive = Archive(root, warn=lambda message: None)
    made = archive.seal(tsa=tsa.url)
    assert {path: path.read_bytes() for path in before} == before
    found = archive.verify(tsa_ca=tsa.root)
    assert (found.unrepaired, made.first, found.sealed_through) == ([], "r000001", made.run)


def test_damage_is_sealed_only_once_it_is_on_record(harvested, tsa):
    harvested.crawl()
    checks = next(harvested.path.glob("log/r000002*.checks.*"))
    whole = checks.read_bytes()
    checks.unlink()
    with pytest.raises(DamageError, match="is missing, and damage is not sealed"):
        harvested.archive.seal(tsa=tsa.url)
    harvested.archive.repair()
    harvested.archive.seal(tsa=tsa.url)
    assert harvested.archive.verify(tsa_ca=tsa.root).sealed_through == "r000003"
    checks.write_bytes(whole)
    assert "seal --renew" in harvested.archive.verify(tsa_ca=tsa.root).warnings[0]
    harvested.archive.seal(tsa=tsa.url, renew=True)
    assert harvested.archive.verify(tsa_ca=tsa.root).warnings == []


def test_a_seal_that_is_cut_off_leaves_nothing_that_looks_whole(harvested, monkeypatch):
    def killed(draft, target):
        shutil.copy(draft, f"{draft}2")  # A kill would leave the draft, which an exception removes.
        raise KeyboardInterrupt

    keys.archive_key(Layout(harvested.path))
    with monkeypatch.context() as patch:
        patch.setattr(os, "link", killed)
        assert harvested.command("seal").status == 130
    assert len(seals(harvested)) == 1
    found = harvested.archive.verify()
    assert (found.damage, found.seals[0].doubt) == ([], "not sealed")
    assert harvested.archive.seal().file.startswith("seals/s000001-")


def test_a_change_of_key_is_told(harvested, tmp_path):
    first, second = harvested.archive.seal(), harvested.archive.seal(key=tmp_path / "other.pem")
    assert f"signed with another key, {first.signer}" in harvested.warnings[-1]
    found = harvested.archive.verify()
    assert (found.signed_through, found.warnings) == (
        {first.signer: "r000001", second.signer: "r000001"},
        ["the seals are signed with 2 different keys"],
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_keys_and_roots_are_read_as_windows_saves_them(tsa, tmp_path, encoding):
    key = keys.archive_key(Layout(tmp_path), tmp_path / "key.pem")
    for path in (tmp_path / "key.pem", tsa.root):
        path.write_text("Für uns\n" + path.read_text().replace("\n", " \r\n"), encoding)
    assert keys.load_key(tmp_path / "key.pem").public_key() == key.public_key()
    assert [each.subject.rfc4514_string() for each in read_roots(tsa.root)] == ["CN=Test Clock Root"]


def test_bad_arguments_name_their_cause_and_seal_nothing(harvested, tsa, tmp_path):
    locked, big = tmp_path / "locked.pem", tmp_path / "big.pem"
    line = ["openssl", "pkey", "-in", tsa.folder / "signer.key", "-aes128", "-passout", "pass:word", "-out", locked]
    subprocess.run(line, check=True)
    big.write_bytes(bytes(2_000_001))
    for given, said in [
        ({"tsa": "tsa.example.org"}, "tsa must be a URL that starts with http"),
        ({"tsa": tsa.url.replace("//", "//me:pw@")}, "without a user or password"),
        ({"tsa_ca": tsa.root}, "no effect without --tsa"),
        ({"tsa": tsa.url, "tsa_ca": tmp_path / "none.pem"}, "none.pem: No such file"),
        ({"tsa": tsa.url, "tsa_ca": locked}, "holds no certificate"),
        ({"tsa": tsa.url, "tsa_ca": big}, "over 2 MB"),
        ({"sign": False}, "needs a timestamp or a signature"),
        ({"key": tsa.root}, "holds no private key"),
        ({"key": locked}, "has a password"),
        ({"key": tsa.folder / "signer.key"}, "not an ECDSA key on P-384"),
        ({"key": harvested.path / "seals/key.pem"}, "belongs to the archive"),
    ]:
        with pytest.raises(UsageError, match=said):
            harvested.archive.seal(**given)
    assert (seals(harvested), tsa.queries) == ([], [])


def test_a_lacking_timestamp_needs_attention_until_a_seal_is_made(harvested, tsa, tmp_path, monkeypatch):
    (folder := tmp_path / "sites").mkdir()
    (settings := folder / "harvester-sites.toml").write_text("")
    archive = Archive(shutil.copytree(harvested.path, folder / "one"), warn=print)

    def health():
        [site] = Sites(folder).sites()
        assert site.health == archive.status().health
        return site.health_reason

    monkeypatch.setattr("harvester.reports.verdict._LONGEST_UNSTAMPED", timedelta())
    assert "was complete" in health()
    settings.write_text(f'[defaults]\ntsa = "{tsa.url}"\n')
    assert ["no timestamp" in health() for _ in ("read", "cached")] == [True, True]
    archive.seal()
    assert "was complete" in health()
