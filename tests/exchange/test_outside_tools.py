"""Other people's tools judge our exports."""

import json
import socket
import subprocess
import time
import zipfile
from urllib.request import urlopen

import pytest

from tests.support.driver import CHECKOUT
from tests.support.server import links

PATHS = ["/Docs/", "/a%20b/caf%C3%A9?z=1&A=2", "/x//y", "/copy", "/i.png"]


def tool(name):
    path = CHECKOUT / ".tools/bin" / name
    return path if path.exists() else pytest.skip(f"needs {name}: make tools")


@pytest.fixture
def held(driver, site):
    site.update({path: f"<p>At {path}" for path in PATHS}, **{"/": links(*PATHS)})
    driver.crawl()
    site.update({"/copy": site["/Docs/"], "/Docs/": "<p>Edited"})
    driver.crawl()
    return driver


def test_wacz_validate_and_cdxj_indexer_agree(held, tmp_path):
    held.archive.export(out := tmp_path / "out.wacz")
    assert "succeeded" in subprocess.check_output([tool("wacz"), "validate", "-f", out], text=True)
    with zipfile.ZipFile(out) as wacz:
        wacz.extractall(tmp_path / "parts")
    theirs = subprocess.check_output([tool("cdxj-indexer"), "--sort", *tmp_path.glob("parts/archive/*")], text=True)

    def parsed(text):
        return [(key, time, json.loads(rest)) for key, time, rest in (line.split(" ", 2) for line in text.splitlines())]

    assert parsed((tmp_path / "parts/indexes/index.cdxj").read_text()) == parsed(theirs)


def test_bagit_validates_a_bag(held, tmp_path):
    held.archive.export(tmp_path / "bag", format="bagit", roll=3000, title="Café")
    done = subprocess.run([tool("bagit.py"), "--validate", tmp_path / "bag"], capture_output=True, text=True)
    assert (done.returncode, "is valid" in done.stderr) == (0, True)


def test_pywb_replays_every_url_with_the_right_bytes(held, site, tmp_path):
    held.archive.export(out := tmp_path / "out.warc.gz")
    for arguments in (["init", "ours"], ["add", "ours", out]):
        subprocess.run([tool("wb-manager"), *arguments], cwd=tmp_path, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    site.hits.clear()
    with subprocess.Popen([tool("wayback"), "-b", "127.0.0.1", "-p", str(port)], cwd=tmp_path) as pywb:
        try:
            while pywb.poll() is None:
                with socket.socket() as sock:
                    if sock.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            for path in site.truth():
                with urlopen(f"http://127.0.0.1:{port}/ours/2999id_/{site.origin}{path}") as response:
                    assert response.read().decode() == site[path]
        finally:
            pywb.kill()
    assert site.hits == []
