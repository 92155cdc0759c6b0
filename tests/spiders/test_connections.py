import select
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest
import trustme

from harvester.config.settings import Limits
from harvester.errors import UsageError
from harvester.harvest.loop import run_loop
from spiders.fetch import connections
from spiders.fetch.client import Client
from spiders.fetch.failure import FetchError
from spiders.fetch.guard import Guard
from spiders.fetch.proxy import Proxies
from tests.support.driver import program
from tests.support.server import Wire


def statuses(url, folder, ca_file=None, addresses=("127.0.0.1",), proxy=None, times=1):
    async def resolver(host):
        return list(addresses)

    async def ask():
        opener = connections.Connections(Guard([url], resolver), ca_file and str(ca_file), proxy)
        with closing(Client(opener, Limits(silence=4), folder)) as client:
            return [(await client.get(url, datetime.now(UTC), {}, {})).head.status for _ in range(times)]

    return run_loop(ask())


def test_a_plain_private_authority_and_the_suites_that_browsers_take(new_site, tmp_path):
    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1")
    for line in (
        "req -x509 -newkey rsa:2048 -nodes -keyout key -out ca -subj /CN=Root",
        "req -new -key key -out request -subj /CN=site",
        "x509 -req -in request -CA ca -CAkey key -CAcreateserial -out site -extfile names",
    ):
        subprocess.run([program("openssl"), *line.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "site", tmp_path / "key")
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    site = new_site(tls=context)
    for suite in ("ECDHE-RSA-AES256-SHA", "AES128-GCM-SHA256", "AES256-GCM-SHA384", "AES128-SHA", "AES256-SHA"):
        context.set_ciphers(suite)
        assert statuses(site.home, tmp_path, tmp_path / "ca") == [404]
    context.set_ciphers("NULL-SHA256:ADH-AES128-SHA:@SECLEVEL=0")
    with pytest.raises(FetchError):
        statuses(site.home, tmp_path, tmp_path / "ca")


def test_a_missing_intermediate_is_named_and_can_be_supplied(new_site, tmp_path):
    root, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    middle = root.create_child_ca()
    leaf = middle.issue_cert("127.0.0.1")
    (tmp_path / "leaf").write_bytes(leaf.private_key_pem.bytes() + leaf.cert_chain_pems[0].bytes())
    context.load_cert_chain(tmp_path / "leaf")
    root.cert_pem.write_to_path(tmp_path / "root")
    middle.cert_pem.write_to_path(tmp_path / "middle")
    site = new_site(tls=context)
    with pytest.raises(FetchError, match=r"intermediate certificate.*--ca-file"):
        statuses(site.home, tmp_path, tmp_path / "root")
    assert statuses(site.home, tmp_path, tmp_path / "middle") == [404]


def test_a_silent_address_is_passed_over_and_then_comes_last(site, tmp_path, monkeypatch):
    site["/"], firsts, start = Wire([b"HTTP/1.0 200 OK\r\n\r\n"]), [], connections.start_connection

    def watched(targets, **options):
        firsts.append(targets[0][4][0])
        return start(targets, **options)

    monkeypatch.setattr(connections, "start_connection", watched)
    with ExitStack() as stack:
        stack.enter_context(socket.create_server(("127.0.0.2", site.port), backlog=0))
        for _ in range(4):  # With its queue full, it answers no more.
            filler = stack.enter_context(socket.socket())
            filler.setblocking(False)
            filler.connect_ex(("127.0.0.2", site.port))
        url = f"http://site.test:{site.port}/"
        assert statuses(url, tmp_path, addresses=["127.0.0.2", "127.0.0.1"], times=2) == [200, 200]
    assert firsts == ["127.0.0.2", "127.0.0.1"]


def test_an_address_that_stalls_in_the_handshake_is_passed_over(new_site, tls, tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "_HANDSHAKE_SECONDS", 0.1)
    site = new_site(tls=tls[0])
    with socket.create_server(("127.0.0.2", site.port)):
        assert statuses(f"https://localhost:{site.port}/", tmp_path, tls[1], ["127.0.0.2", "127.0.0.1"]) == [404]


def test_all_proxy_holds_where_nothing_closer_does(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5h://all.test")
    monkeypatch.setenv("http_proxy", "plain.test:3128")
    monkeypatch.setenv("NO_PROXY", "near.test")
    found = map(Proxies(None).to, ["https://a.test", "http://a.test", "https://near.test", "https://localhost"])
    assert [each and (each.host, each.port) for each in found] == [("all.test", 1080), ("plain.test", 3128), None, None]
    monkeypatch.setenv("ALL_PROXY", "ftp://all.test")
    with pytest.raises(UsageError, match="ALL_PROXY must be"):
        Proxies(None).to("https://a.test")


class Socks(socketserver.BaseRequestHandler):
    """A SOCKS5 proxy that knows one site only."""

    def handle(self):
        for reply in (b"\5\2", b"\1\0", b"\5\0\0\1" + bytes(6)):
            self.server.seen += self.request.recv(1000)
            self.request.sendall(reply)
        with socket.create_connection(("127.0.0.1", self.server.upstream)) as upstream:
            while (ready := select.select([self.request, upstream], [], [], 5)[0]) and (data := ready[0].recv(65536)):
                (self.request if ready[0] is upstream else upstream).sendall(data)


@pytest.mark.parametrize("secure", [False, True])
def test_a_socks_proxy_gets_the_name_and_the_password(new_site, tls, tmp_path, secure):
    site = new_site(tls=tls[0] if secure else None)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.upstream, proxy.seen = site.port, b""
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        url, address = site.home.replace("127.0.0.1", "localhost"), f"127.0.0.1:{proxy.server_address[1]}"
        assert statuses(url, tmp_path, tls[1], proxy=f"socks5://ann:p%40ss@{address}") == [404]
        proxy.shutdown()
    assert b"\3ann\4p@ss" in proxy.seen
    assert b"\x09localhost" in proxy.seen
