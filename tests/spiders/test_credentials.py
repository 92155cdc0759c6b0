import base64
import gzip
import select
import socket
import socketserver
import threading

import pytest

from harvester import UsageError
from harvester.config.secrets import Credentials, read_cookies
from tests.support.driver import QUICK_FLAGS, Driver, assert_warcio_check, everything_in
from tests.support.server import Reply, links, redirect

SECRET = "correct-horse-battery"
BASIC = base64.b64encode(f"ann:{SECRET}".encode()).decode()
COOKIES = f"# Netscape HTTP Cookie File\n#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t{SECRET}\n"


@pytest.mark.parametrize(
    ("flag", "variable", "content", "header", "value"),
    [
        ("--auth-file", None, f"ann:{SECRET}\r\n", "authorization", f"Basic {BASIC}"),
        (None, "HARVESTER_BASIC_AUTH", f"ann:{SECRET}", "authorization", f"Basic {BASIC}"),
        ("--token-file", None, f"\ufeff{SECRET}\n", "authorization", f"Bearer {SECRET}"),
        (None, "HARVESTER_BEARER_TOKEN", SECRET, "authorization", f"Bearer {SECRET}"),
        ("--headers-file", None, f"# Ours\nX-Key: {SECRET}\n", "x-key", SECRET),
        ("--cookies-file", None, COOKIES, "cookie", f"sid={SECRET}"),
    ],
    ids=range(6),
)
def test_secrets_go_to_their_own_host_and_into_no_file(
    driver, site, new_site, tmp_path, monkeypatch, flag, variable, content, header, value
):
    other = new_site()
    other.fallback = "theirs"
    echo = Reply(gzip.compress(f"You sent {value}".encode()), headers={"Content-Encoding": "gzip", "X-Echo": SECRET})
    site.update(
        {"/": Reply(links("/echo", "/logout") + '<img src="/away">', headers={"Set-Cookie": "fresh=session-of-today"})}
    )
    site.update({"/echo": echo, "/away": redirect(other.origin + "/i.png")})
    site.intercept = lambda hit: value not in hit.headers.get(header, "") and Reply(status=401)
    (tmp_path / "secret").write_text(content)
    if variable:
        monkeypatch.setenv(variable, content)
    flags = [flag, tmp_path / "secret"] if flag else []
    results = [
        driver.command("crawl", site.home, *QUICK_FLAGS, "--report", driver.path / "r.html", *flags),
        driver.command("crawl"),
    ]
    assert [each.status for each in results] == [0, 0]
    assert "/logout" not in site.asked()
    assert other.hits
    assert not any(header in hit.headers for hit in other.hits)
    kept = everything_in(driver.path) + "".join(each.out + each.err for each in results)
    assert not any(secret in kept for secret in (SECRET, BASIC, "session-of-today"))
    assert driver.records("request")["/"][0]["Harvester-Withheld"].lower() == header
    assert [driver.records("response")[path][0]["Harvester-Withheld"] for path in ("/", "/echo")] == [
        "Set-Cookie",
        "headers, body",
    ]
    assert driver.archive.cat(site.origin + "/echo").endswith(b"withheld")
    assert_warcio_check(*driver.warcs())


@pytest.mark.parametrize(
    "lapsed",
    [
        Reply(status=401),
        Reply(status=404),
        redirect("/login", 301),
        '<p>Please sign in</p><input type="password">',
        "public",
    ],
    ids=range(5),
)
def test_an_expired_login_is_a_failure(driver, site, monkeypatch, lapsed):
    monkeypatch.setenv("HARVESTER_BEARER_TOKEN", SECRET)
    site.update({"/": links("/a", text="Sign out"), "/a": "<p>Private words. Sign out"})
    driver.crawl(logged_in_text="Sign out" if lapsed == "public" else None)
    public = {path: page.replace("Sign out", "") for path, page in site.items()}
    site.intercept = lambda hit: hit.path in site and (public[hit.path] if lapsed == "public" else lapsed)
    assert (driver.crawl().status, driver.kinds()) == (1, {})


@pytest.mark.parametrize("content", [SECRET, f"ann:{SECRET}\nmore"])
def test_an_error_does_not_repeat_a_secret(driver, site, tmp_path, content):
    (tmp_path / "secret").write_text(content)
    for flag in ("--auth-file", "--headers-file", "--cookies-file"):
        result = driver.command("crawl", site.home, flag, tmp_path / "secret")
        assert (result.status, SECRET in result.err) == (2, False)


def test_cookie_files_as_exporters_write_them():
    text = ".a.test TRUE / TRUE 4102444800.5 one 1\n"
    text += "a.test\tFALSE\t/\tFALSE\t\tempty\t\na.test\tFALSE\t/\tFALSE\t1\told\tx\n"
    found = read_cookies(text + "b.test\tFALSE\t/\tFALSE\t0\ttheirs\tx", "f", "a.test")
    assert [(each.domain, each.name, each.value) for each in found] == [
        (".a.test", "one", "1"),
        ("a.test", "empty", ""),
    ]
    with pytest.raises(UsageError, match="only expired"):
        read_cookies(text.splitlines()[2] + "\nb.test\tFALSE\t/\tFALSE\t0\ttheirs\tx", "f", "a.test")


def test_plain_words_are_not_masked_but_fresh_and_escaped_secrets_are(driver, site, monkeypatch):
    monkeypatch.setenv("HARVESTER_BEARER_TOKEN", "abc/DEF+ghi0123456789")
    site["/"] = Reply(links("/documentation", text="XMLHttpRequest NEW0123456789 abc\\/DEF+ghi0123456789"))
    site["/"].headers["Set-Cookie"], site["/documentation"] = "id=NEW0123456789; Path=/", "page"
    driver.crawl(headers=["X-Requested-With: XMLHttpRequest", "Cookie: tab=documentation"])
    assert driver.archive.cat(site.home).decode() == links("/documentation", text="XMLHttpRequest withheld withheld")
    assert "repeats a secret" in driver.warnings[-1]


class Forwarder(socketserver.BaseRequestHandler):
    """A proxy that knows one site only."""

    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.upstream)) as upstream:
            while ready := select.select([self.request, upstream], [], [], 30)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                if ready[0] is upstream:
                    self.request.sendall(data)
                elif data.startswith((b"CONNECT ", b"GET http://")):
                    self.server.seen.append(data)
                    if data.startswith(b"CONNECT"):
                        self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                    else:
                        upstream.sendall(b"GET /" + data.split(b"/", 3)[3])
                else:
                    upstream.sendall(data)


@pytest.mark.parametrize("by_middleware", [False, True])
@pytest.mark.parametrize("secure", [False, True])
def test_a_proxy_with_a_password(tmp_path, new_site, tls, secure, by_middleware):
    class Proxying:
        def process_request(self, request):
            request.meta["proxy"], request.headers["Proxy-Authorization"] = f"http://{address}", f"Basic {BASIC}"

    site = new_site(tls=tls[0] if secure else None)
    site.update({"/": links("/a"), "/a": "page"})
    driver = Driver(tmp_path / "archive", site)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forwarder) as proxy:
        proxy.upstream, proxy.seen = site.port, []
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{proxy.server_address[1]}"
        if by_middleware:
            driver.crawl(scrapy_settings={"DOWNLOADER_MIDDLEWARES": {Proxying: 500}}, ca_file=tls[1])
        else:
            driver.crawl(proxy=f"http://ann:{SECRET}@{address}", ca_file=tls[1])
        proxy.shutdown()
    assert not (secure and any("proxy-authorization" in hit.headers for hit in site.hits))
    assert driver.state() == site.truth()
    assert proxy.seen
    assert all(f"Proxy-Authorization: Basic {BASIC}".encode() in request for request in proxy.seen)
    assert not any(secret in everything_in(driver.path) for secret in (SECRET, BASIC))


def test_a_key_for_each_request_does_not_pile_up_or_push_out_the_login():
    credentials = Credentials()
    for number in range(1000):
        credentials.add_header("X-Api-Key", SECRET)
        credentials.add_header("Idempotency-Key", f"{number:020}")
    assert credentials.all_values() == {SECRET, *(f"{number:020}" for number in range(745, 1000))}
