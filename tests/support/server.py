"""A real web server on loopback whose pages a test edits between harvests."""

import mimetypes
import socketserver
import threading
import time
import zlib
from dataclasses import dataclass, field
from hashlib import sha256


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Wire:
    """Sent exactly as it is, piece by piece, and then the connection is closed."""

    pieces: list
    pause: float = 0


@dataclass
class Hit:
    path: str
    headers: dict
    time: float
    raw: bytes
    status: int = 0
    body: bytes = b""


def redirect(location, status=301):
    return Reply(status=status, headers={"Location": location})


def links(*paths, text=""):
    return f"<html><body><p>{text}</p>" + "".join(f'<a href="{path}">link</a>' for path in paths) + "</body></html>"


def digest(body):
    return sha256(body.encode() if isinstance(body, str) else body).hexdigest()


class Site(dict):
    """Maps a path to text, bytes, a Reply, a Wire, or a function of the Hit that gives one of those."""

    def __init__(self, tls=None, host="127.0.0.1"):
        super().__init__()
        self.hits = []
        self.etags = True
        self.fallback = Reply("Nothing here", 404)
        self.intercept = lambda hit: None
        self._server = _Server((host, 0), _Connection)
        self._server.site, self._server.tls = self, tls
        self.port = self._server.server_address[1]
        self.origin = f"{'https' if tls else 'http'}://{host}:{self.port}"
        self.home = self.origin + "/"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def list(self, dates, at="/sitemap.xml"):
        """Publishes a sitemap. `dates` maps each path to its lastmod, or is a list of paths."""
        dates = dates if isinstance(dates, dict) else dict.fromkeys(dates)
        entries = (
            f"<url><loc>{self.origin}{path}</loc>{f'<lastmod>{date}</lastmod>' if date else ''}</url>"
            for path, date in dates.items()
        )
        self[at] = f"<urlset>{''.join(entries)}</urlset>"

    def asked(self):
        """The paths asked for since the last call, leaving out robots.txt, sitemaps and probes."""
        hits, self.hits = self.hits, []
        return [hit.path for hit in hits if not is_plumbing(hit.path)]

    def truth(self):
        plain = {path: page for path, page in self.items() if isinstance(page, str | bytes)}
        return {path: digest(page) for path, page in plain.items() if not is_plumbing(path)}

    def answer(self, hit):
        page = self.intercept(hit) or self.get(hit.path, self.fallback)
        page = page(hit) if callable(page) else page
        if isinstance(page, Wire):
            return page
        reply = page if isinstance(page, Reply) else Reply(page)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = {"Content-Type": mimetypes.guess_type(hit.path.partition("?")[0])[0] or "text/html"}
        if self.etags and reply.status == 200:
            headers["ETag"] = f'"{zlib.crc32(body)}"'
        headers = {name: value for name, value in (headers | reply.headers).items() if value is not None}
        hit.status = reply.status
        if reply.status == 200 and headers.get("ETag", 0) == hit.headers.get("if-none-match"):
            hit.status, body = 304, b""
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"HTTP/1.1 {hit.status} X\r\n{lines}Content-Length: {len(body)}\r\n\r\n".encode() + body


def is_plumbing(path):
    return path == "/robots.txt" or "sitemap" in path or "harvester-probe" in path


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def handle_error(self, request, address):
        pass  # Tests cut connections on purpose.


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        site, tls = self.server.site, self.server.tls
        with (
            tls.wrap_socket(self.request, server_side=True) if tls else self.request as sock,
            sock.makefile("rb") as lines,
        ):
            while first := lines.readline():
                raw = [first, *iter(lambda: lines.readline() or b"\r\n", b"\r\n"), b"\r\n"]
                pairs = (line.decode("latin-1").partition(":") for line in raw[1:-1])
                headers = {name.lower(): value.strip() for name, _, value in pairs}
                hit = Hit(first.split()[1].decode(), headers, time.monotonic(), b"".join(raw))
                hit.body = lines.read(int(headers.get("content-length", 0)))
                site.hits.append(hit)
                answer = site.answer(hit)
                if isinstance(answer, Wire):
                    for piece in answer.pieces:
                        sock.sendall(piece)
                        time.sleep(answer.pause)
                    return
                sock.sendall(answer)
