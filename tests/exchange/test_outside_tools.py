"""Other people's tools judge our exports."""

import json
import shutil
import subprocess
import zipfile
from contextlib import contextmanager

import pytest

from tests.support.driver import CHECKOUT, Driver
from tests.support.server import links
from tests.support.serving import Client, free_port, wait_for

PATHS = ["/Docs/", "/a%20b/caf%C3%A9?z=1&A=2", "/x//y", "/copy", "/i.png"]


def tool(name):
    path = CHECKOUT / ".tools/bin" / name
    return path if path.exists() else pytest.skip(f"needs {name}: make tools")


@pytest.fixture
def site(new_site, tls, monkeypatch):
    """Over TLS, so that the exports hold certificates too."""
    monkeypatch.setenv("SSL_CERT_FILE", tls[1])
    return new_site(tls=tls[0])


@pytest.fixture
def held(driver, site):
    site.update({path: f"<p>At {path}" for path in PATHS}, **{"/": links(*PATHS)})
    driver.crawl()
    site.update({"/copy": site["/Docs/"], "/Docs/": "<p>Edited"})
    driver.crawl()
    return driver


@pytest.mark.parametrize(("sign", "index"), [(False, "index.cdxj"), (True, "index.cdx")])
def test_wacz_validate_and_cdxj_indexer_agree(held, tmp_path, sign, index):
    held.archive.export(out := tmp_path / "out.wacz", sign=sign)
    said = subprocess.check_output([tool("wacz"), "validate", "-f", out], text=True)
    assert ("succeeded" in said, "Has signature" in said) == (True, sign)
    with zipfile.ZipFile(out) as wacz:
        wacz.extractall(tmp_path / "parts")
    line = [tool("cdxj-indexer"), "--sort", "--post-append", "--digest-records", *tmp_path.glob("parts/archive/*")]
    theirs = subprocess.check_output(line, text=True)

    def parsed(text):
        return [(key, time, json.loads(rest)) for key, time, rest in (line.split(" ", 2) for line in text.splitlines())]

    assert parsed((tmp_path / "parts/indexes" / index).read_text()) == parsed(theirs)


def test_bagit_validates_a_bag(held, tmp_path):
    held.archive.export(tmp_path / "bag", format="bagit", roll=3000, title="Café")
    done = subprocess.run([tool("bagit.py"), "--validate", tmp_path / "bag"], capture_output=True, text=True)
    assert (done.returncode, "is valid" in done.stderr) == (0, True)


@contextmanager
def in_pywb(archive, folder):
    """Gives a function from a URL to its newest body in an export."""
    archive.export(out := folder / "out.warc.gz")
    for arguments in (["init", "ours"], ["add", "ours", out]):
        subprocess.run([tool("wb-manager"), *arguments], cwd=folder, check=True, capture_output=True)
    port = free_port()
    with subprocess.Popen([tool("wayback"), "-b", "127.0.0.1", "-p", str(port)], cwd=folder) as pywb:
        try:
            wait_for(port, pywb)
            yield lambda url: Client(port).get(f"/ours/2999id_/{url}").body
        finally:
            pywb.kill()


def test_pywb_replays_every_url_with_the_right_bytes(held, site, tmp_path):
    site.hits.clear()
    with in_pywb(held.archive, tmp_path) as body_of:
        for path in site.truth():
            assert body_of(site.origin + path).decode() == site[path]
    assert site.hits == []


def test_pywb_gives_a_page_and_not_its_rendering(tmp_path):
    shop = Driver(shutil.copytree(CHECKOUT / "tests/fixtures/answers", tmp_path / "archive"), None)
    home = min(each.url for each in shop.archive.ls())
    with in_pywb(shop.archive, tmp_path) as body_of:
        assert body_of(home) == shop.command("cat", home).bytes
