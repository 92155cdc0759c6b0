import io
import os
import shutil
import ssl
import subprocess
import zipfile
from contextlib import closing
from types import SimpleNamespace

import pytest
import trustme

from tests.support.authority import Authority
from tests.support.driver import Driver, program
from tests.support.server import Reply, Site

OLD, NEW = "We never sell your data.", "We gladly sell your data."


def terms(promise):
    return (
        '<!doctype html><meta charset="utf-8"><title>Terms &lt;b&gt;</title><link rel="stylesheet" href="/style.css">'
        f'<main><h1>Условия</h1><p>{promise}</p><img src="/logo.svg"><img src="/broken.png"><img src="/hidden.svg">'
        '<p id="fee"></p></main><link rel="prefetch" href="/offer">'
        '<script>fetch("/fee" + ".json").then((r) => r.json()).then((n) => fee.append(n))</script>'
    )


def picture(colour):
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99"><circle r="99" fill="{colour}"/></svg>'


def unpacked(source):
    with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


def sheets(files):
    """The text of each, with single spaces."""
    line = [program("pdftotext", "poppler-utils"), "-raw", "-", "-"]
    text = subprocess.run(line, input=files["exhibit.pdf"], capture_output=True, check=True).stdout.decode()
    return [" ".join(sheet.split()) for sheet in text.split("\f")[:-1]]


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    """Four sealed runs over TLS. The terms change in the third, and the offer goes. One picture is restricted."""
    program("chromium")
    folder = tmp_path_factory.mktemp("exhibits")
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    with closing(Site(tls=context)) as site, Authority(folder / "tsa") as tsa, pytest.MonkeyPatch.context() as patch:
        patch.setattr("spiders.inspect.second_look.PAUSE_SECONDS", 0)
        driver = Driver(folder / "archive", site)
        site["/secret-index"] = '<img src="/logo.svg"><a href="/fee.json">Fee</a>' + "".join(
            f'<a href="{path}">A link</a>' for path in ("/terms", "/offer", "/secret-plan")
        )
        site["/secret-plan"], site["/fee.json"] = "<p>A plan.</p>", '"The fee is 12 pounds."'
        site["/style.css"] = "@media print { main { display: none } } @page { margin: 0 }"
        site["/style.css"] += f"/* {os.urandom(270_000).hex()} */"  # A large WARC is read in place, not unpacked.
        site["/hidden.svg"] = picture("green")
        for day in range(4):
            site["/terms"], site["/logo.svg"] = terms(NEW if day > 1 else OLD), picture("blue" if day > 1 else "red")
            site["/offer"] = Reply("<p>No such offer.</p>", 404) if day > 1 else "<p>A free bun, for ever.</p>"
            driver.crawl(*[site.origin + "/secret-index"] * (not day), ca_file=str(folder / "ca.pem"))
        for path in ("/secret-plan", "/hidden.svg"):
            driver.archive.restrict(site.origin + path, "an order")
        driver.archive.seal(tsa=tsa.url, tsa_ca=tsa.root)
        site.hits.clear()
        yield SimpleNamespace(driver=driver, origin=site.origin, root=tsa.root, folder=folder)
        assert site.hits == []


@pytest.fixture(scope="session")
def change(story):
    out = story.folder / "change.zip"
    done = story.driver.command("exhibit", story.origin + "/terms", "--from", "r1", "--to", "r4", "-o", out, "--json")
    assert (done.status, done.err) == (0, "")
    return SimpleNamespace(path=out, said=done.rows[0], files=unpacked(out))


@pytest.fixture
def own_copy(story, tmp_path):
    return Driver(shutil.copytree(story.driver.path, tmp_path / "copy"), story.driver.site)
