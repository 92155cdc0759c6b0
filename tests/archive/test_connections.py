"""What is kept of the TLS connection that made a capture."""

import gzip
import hashlib
import json
import shutil
import socketserver
import ssl
import subprocess
import threading
from datetime import UTC, datetime

import pytest
import trustme

from harvester import Archive, DamageError
from harvester.archive.journal_reading import read_journal
from harvester.http.tls import iana_name
from spiders.fetch.tls import tls_context
from tests.fleet.test_workers import await_workers
from tests.spiders.test_credentials import Forwarder
from tests.support import warcs
from tests.support.driver import CHECKOUT, Driver, assert_warcio_check, program, warc_records
from tests.support.server import links

VALID = {"not_before": datetime(2020, 1, 1, tzinfo=UTC), "not_after": datetime(2090, 1, 1, tzinfo=UTC)}


class Secure(Driver):
    """A site whose certificate comes from an intermediate authority."""

    def __init__(self, folder, new_site):
        root, self.context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        root.cert_pem.write_to_path(folder / "root.pem")
        self.middle, self.ca_file = root.create_child_ca(), str(folder / "root.pem")
        self.renew()
        super().__init__(folder / "archive", new_site(tls=self.context))
        self.site.update({"/": links("/a", "/b"), "/a": "<p>First", "/b": "<p>Second"})

    def renew(self):
        leaf = self.middle.issue_cert("127.0.0.1", common_name="site", **VALID)
        leaf.configure_cert(self.context)
        self.sent = [each.bytes().decode() for each in leaf.cert_chain_pems]

    def crawl(self, **settings):
        return super().crawl(ca_file=self.ca_file, **settings)

    def pems(self, path, at=None, archive=None):
        return [each.pem for each in (archive or self.archive).connection(self.site.origin + path, at).certificates]

    def logs(self):
        return sorted(self.path.glob("log/*.certificates.jsonl.gz"))


@pytest.fixture
def secure(tmp_path, new_site):
    return Secure(tmp_path, new_site)


def test_each_capture_of_a_reused_connection_names_it_and_the_chain_is_kept_once(secure):
    secure.context.maximum_version = ssl.TLSVersion.TLSv1_2
    secure.context.set_ciphers("ECDHE-ECDSA-AES128-GCM-SHA256")
    secure.crawl(concurrency=1)
    suite = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"
    said = {(each["WARC-Protocol"], each["WARC-Cipher-Suite"]) for each, _ in secure.records("response").values()}
    assert said == {("tls/1.2", suite)}
    assert [json.loads(gzip.decompress(log.read_bytes()))["pem"] for log in secure.logs()] == ["".join(secure.sent)]
    found = secure.archive.connection(secure.site.origin + "/b")
    assert (found.version, found.cipher, found.address) == ("TLSv1.2", suite, "127.0.0.1")
    leaf, middle = found.certificates
    assert (leaf.not_before, leaf.not_after, leaf.names) == (*VALID.values(), ("127.0.0.1",))
    assert (leaf.subject.partition(",")[0], leaf.issuer) == ("CN=site", middle.subject)
    assert leaf.sha256 == hashlib.sha256(ssl.PEM_cert_to_DER_cert(secure.sent[0])).hexdigest()
    assert_warcio_check(*secure.warcs())

    shown = secure.command("cat", secure.site.home, "--connection").out
    assert f"Version:  TLSv1.2\nCipher:   {suite}\nAddress:  127.0.0.1\n" in shown
    line = [program("openssl"), "x509", "-noout", "-fingerprint", "-sha256"]
    assert leaf.sha256 in subprocess.check_output(line, input=shown, text=True).replace(":", "").lower()
    [row] = secure.command("cat", secure.site.home, "--connection", "--json").rows
    assert [each["pem"] for each in row["certificates"]] == secure.sent


def test_an_unchanged_run_stores_nothing_and_a_version_keeps_its_own_certificate(secure):
    secure.crawl()
    old, files = secure.sent, (secure.warcs(), secure.logs())
    secure.renew()
    secure.crawl()
    assert (secure.warcs(), secure.logs()) == files
    secure.site["/a"] = secure.site["/b"]
    secure.crawl()
    assert list(secure.records("revisit")) == ["/a"]
    assert (secure.pems("/a", "r2"), secure.pems("/a"), secure.pems("/b")) == (old, secure.sent, old)


def test_every_suite_that_is_offered_gets_its_iana_name():
    offered = [each["name"] for each in tls_context(None).get_ciphers()]
    listing = subprocess.check_output([program("openssl"), "ciphers", "-stdname", "ALL"], text=True)
    standard = {words[2]: words[0] for words in map(str.split, listing.splitlines())}
    assert [iana_name(name) for name in offered] == [standard[name] for name in offered]


def test_through_a_proxy_the_address_is_not_known(secure):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forwarder) as proxy:
        proxy.upstream, proxy.seen = secure.site.port, []
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        secure.crawl(proxy=f"http://127.0.0.1:{proxy.server_address[1]}")
        proxy.shutdown()
    found = secure.archive.connection(secure.site.home)
    assert (found.version, found.address, secure.pems("/a")) == ("TLSv1.3", None, secure.sent)


def test_workers_record_it_too(secure, redis_server):
    await_workers(secure.site, redis_server.url, 2)
    secure.crawl(workers=2, redis=redis_server.url, concurrency=2)
    assert any("-w" in path.name for path in secure.warcs())
    assert all(secure.pems(path) == secure.sent for path in secure.captures())
    assert not secure.archive.verify().damage


def test_it_survives_a_crash(secure, monkeypatch):
    def crash(layout, folder):
        assert read_journal(folder).has_chains
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("harvester.archive.commit.commit", lambda layout, folder, journal: crash(layout, folder))
        with pytest.raises(KeyboardInterrupt):
            secure.crawl()
    old = secure.sent
    secure.renew()
    secure.crawl()
    assert (len(secure.archive.runs()), secure.pems("/a")) == (2, old)


def test_it_survives_the_erasure_of_other_captures(secure):
    secure.site["/b"] = secure.site["/a"]
    secure.crawl(concurrency=1)
    for path in ("/a", "/"):
        assert secure.command("redact", secure.site.origin + path, "--reason", "x", "--erase", "--yes").status == 0
    assert secure.pems("/b") == secure.sent
    assert secure.command("cat", secure.site.origin + "/a", "--connection").status == 1
    assert not secure.archive.verify().damage


def test_it_survives_a_prune(secure, tmp_path):
    secure.crawl()
    old, files = secure.sent, secure.warcs()
    secure.renew()
    secure.site["/a"] = "<p>Edited"
    secure.crawl()
    assert secure.command("prune", "--keep-last", 1, "--yes").status == 0
    assert (files[0].exists(), secure.pems("/a"), secure.pems("/b")) == (False, secure.sent, old)
    out = secure.archive.export(tmp_path / "out.wacz", start="1970-01-01").path
    assert (secure.archive.verify().damage, secure.archive.verify_file(out).damage) == ([], [])


def test_lost_certificates_are_damage_and_cost_no_capture(secure, tmp_path):
    secure.crawl()
    [log] = secure.logs()
    log.unlink()
    assert [(each.file, each.problem) for each in secure.archive.verify().damage] == [(f"log/{log.name}", "is missing")]
    with pytest.raises(DamageError, match=r"certificates of .* are lost"):
        secure.pems("/a")
    written = secure.archive.export(tmp_path / "out.warc.gz")
    assert (written.captures, "only its certificates" in written.damaged[secure.site.home]) == (3, True)


def test_verify_finds_a_record_whose_chain_the_log_lacks(secure, monkeypatch):
    monkeypatch.setattr("harvester.archive.run.RunWriter._log_chain", lambda *_: None)
    secure.crawl()
    assert [each.problem for each in secure.archive.verify().damage] == ["lacks certificates that a record names"]


def test_each_part_of_an_export_has_its_chains_and_an_import_takes_them(secure, tmp_path):
    secure.crawl()
    parts = secure.archive.export(tmp_path / "out.warc.gz", roll=2500).files
    assert len(parts) > 1
    for part in parts:
        chains = [block.decode() for fields, block in warc_records(part) if fields["WARC-Type"] == "metadata"]
        assert chains == ["".join(f"certificate: {''.join(pem.splitlines()[1:-1])}\r\n" for pem in secure.sent)]
    assert_warcio_check(*parts)
    copy = Archive(tmp_path / "copy")
    assert copy.import_files(*parts).problems == []
    assert all(copy.connection(each.url) == secure.archive.connection(each.url) for each in copy.ls())
    assert (secure.pems("/b", archive=copy), copy.verify().damage) == (secure.sent, [])


def test_an_import_keeps_what_another_tool_knew_and_no_more(tmp_path):
    known = warcs.full(1, b"a", url="https://a.test/", Protocol="h2, tls/1.3", Cipher_Suite="TLS_AES_128_GCM_SHA256")
    (tmp_path / "in.warc").write_bytes(known + warcs.full(1, b"b", url="https://a.test/b", Protocol="h2"))
    other = Driver(tmp_path / "archive", None)
    other.archive.import_files(tmp_path / "in.warc")
    found = other.archive.connection("https://a.test/")
    assert (found.version, found.cipher, found.certificates) == ("TLSv1.3", "TLS_AES_128_GCM_SHA256", [])
    refused = other.command("cat", "https://a.test/b", "--connection")
    assert (refused.status, "no TLS connection is known" in refused.err) == (1, True)


def test_the_first_archive_with_certificates_opens(tmp_path):
    kept = Archive(shutil.copytree(CHECKOUT / "tests/fixtures/certificates", tmp_path / "kept"))
    found = kept.connection(min(each.url for each in kept.ls()))
    assert (found.version, found.certificates[0].not_after, kept.verify().damage) == ("TLSv1.3", VALID["not_after"], [])
