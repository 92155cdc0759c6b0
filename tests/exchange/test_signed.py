"""Signed WACZ files, as ReplayWeb.page, WebCrypto and `wacz validate` judge them."""

import json
import subprocess
import time

import pytest
from playwright.sync_api import expect

from tests.exchange.test_checking import members, problems, rezipped, with_hashes_anew
from tests.support.browser import new_tab
from tests.support.driver import command, program
from tests.support.replaywebpage import CHECKING_HASHES, archived_page, load_wacz, replaywebpage
from tests.support.server import links
from tests.support.serving import serving

DIGEST = "datapackage-digest.json"
PAGES = "pages/pages.jsonl"
WEBCRYPTO = """async ({hash, signature, publicKey}) => {
  const bytes = (text) => Uint8Array.from(atob(text), (each) => each.charCodeAt(0));
  const key = await crypto.subtle.importKey("spki", bytes(publicKey), {name: "ECDSA", namedCurve: "P-384"}, false,
    ["verify"]);
  return crypto.subtle.verify({name: "ECDSA", hash: "SHA-256"}, key, bytes(signature), new TextEncoder().encode(hash));
}"""
CHECKS = """async () => {
  const asked = (request) => new Promise((done) => { request.onsuccess = () => done(request.result); });
  const found = {};
  for (const {name} of await indexedDB.databases()) {
    const db = await asked(indexedDB.open(name));
    if (db.objectStoreNames.contains("verification"))
      for (const row of await asked(db.transaction("verification").objectStore("verification").getAll()))
        found[row.id] = row.matched;
    db.close();
  }
  return found;
}"""


@pytest.fixture
def signed(driver, site, tmp_path):
    site.update({"/": links("/price"), "/price": "<p>Rye loaf: 4.20</p>"})
    driver.crawl()
    return driver.archive.export(tmp_path / "signed.wacz", sign=True)


def test_the_key_is_made_once_and_verify_can_be_told_to_expect_it(signed, driver, tmp_path):
    key, public = driver.path / "signing-key.pem", tmp_path / "public.pem"
    assert [f"made the signing key {key}" in each for each in driver.warnings] == [True]
    again = driver.command("export", tmp_path / "again.wacz", "--sign")
    assert (f"Signed with the key {signed.signed_by}\n" in again.out, again.err) == (True, "")
    assert driver.archive.seal().signer == signed.signed_by
    said = command("verify", signed.path).out
    assert (f"Key: {signed.signed_by}\n" in said, "Whose key that is" in said) == (True, True)
    subprocess.run([program("openssl"), "pkey", "-in", key, "-pubout", "-out", public], check=True)
    public.write_bytes(public.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    for named in (key, public, signed.signed_by, bytes.fromhex(signed.signed_by).hex(":").upper()):
        [row] = command("verify", signed.path, "--signed-by", named, "--json").rows
        assert (row["ok"], row["signed_by"], row["sealed_at"]) == (True, signed.signed_by, None)

    other = driver.archive.export(tmp_path / "other.wacz", key=tmp_path / "other.pem")
    plain = driver.archive.export(tmp_path / "plain.wacz")
    assert f"is signed by another key, {other.signed_by}" in problems(other.path, signed_by=key)
    assert "is not signed" in problems(plain.path, signed_by=key)
    assert command("verify", signed.path, "--signed-by", signed.signed_by[1:]).status == 2


def test_the_key_that_the_settings_name_signs_and_only_a_wacz_is_signed(signed, driver, tmp_path):
    (driver.path / "signing-key.pem").rename(tmp_path / "kept.pem")
    with (driver.path / "harvester.toml").open("a") as settings:
        print('signing_key = "../kept.pem"', file=settings)
    assert driver.archive.export(tmp_path / "again.wacz", sign=True).signed_by == signed.signed_by
    refused = driver.command("export", tmp_path / "out.warc.gz", "--key", tmp_path / "new.pem")
    assert (refused.status, "only a WACZ" in refused.err, (tmp_path / "new.pem").exists()) == (2, True, False)


def test_new_hashes_do_not_hide_an_alteration_and_the_signature_cannot_be_dropped(signed):
    files = members(signed.path)
    own = json.loads(files[DIGEST])["signedData"]
    forged = with_hashes_anew(files | {"docs/cover-sheet.txt": b"All is well."})
    digest = json.loads(forged[DIGEST])
    for signature, problem in (
        (own, "a signature that does not hold"),
        (own | {"hash": digest["hash"]}, "a signature that does not hold"),
        (None, "lacks the signature of the key"),
    ):
        changed = {DIGEST: json.dumps(digest | {"signedData": signature})}
        assert problem in problems(rezipped(signed.path, forged | changed))
    renamed = files[DIGEST].replace(b"Harvester/", b"Harvested/")
    assert "altered beside its signature" in problems(rezipped(signed.path, files | {DIGEST: renamed}))


def test_a_download_is_signed_if_the_archive_has_a_key_that_can_be_read(signed, driver, tmp_path):
    def signer():
        (tmp_path / "download").write_bytes(server.get("/download/wacz").body)
        [row] = command("verify", tmp_path / "download", "--json").rows
        assert row["ok"]
        return row["signed_by"]

    with serving("-a", driver.path) as server:
        assert signer() == signed.signed_by
        (key := driver.path / "signing-key.pem").unlink()
        assert (signer(), key.exists()) == (None, False)
    key.write_text("spoilt")
    assert driver.archive.export(tmp_path / "plain.wacz", sign=None).signed_by is None
    assert driver.warnings[-1].startswith("this is not signed, since the archive's key cannot be used")


def test_replaywebpage_reads_the_hashes_and_webcrypto_takes_the_signature(signed, site, tmp_path):
    """Since its version 1.8 the viewer counts every record that it checks as invalid, so that verdict is no test."""
    files = members(signed.path)
    signature = json.loads(files[DIGEST])["signedData"]
    assert list(signature) == ["hash", "created", "software", "version", "signature", "publicKey"]
    line = json.loads(files["indexes/index.cdx"].splitlines()[-1].split(b" ", 2)[2])
    record = "{filename}:{offset}-{length}{recordDigest}".format_map(line)
    forged = rezipped(signed.path, files | {PAGES: files[PAGES].replace(b"All Pages", b"Any Pages")})
    with new_tab() as tab, replaywebpage(forged, tmp_path / "viewer", CHECKING_HASHES) as address:
        load_wacz(tab, address)
        tab.goto("about:blank")
        tab.goto(address(site.origin + "/price"))
        expect(archived_page(tab).locator("p")).to_have_text("Rye loaf: 4.20", timeout=60_000)
        end = time.monotonic() + 60
        while record not in (checks := tab.evaluate(CHECKS)):
            assert time.monotonic() < end, checks
            tab.wait_for_timeout(100)
        assert [checks[name] for name in ("signature", "defaultdatapackage.json", f"default{PAGES}")] == [
            True,
            True,
            False,
        ]
        assert tab.evaluate(WEBCRYPTO, signature)
        assert not tab.evaluate(WEBCRYPTO, signature | {"hash": signature["hash"][:-1]})
