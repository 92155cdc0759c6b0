"""Serves the demo's site. Run as a program, it is the tutorial's site, which moves on a day at each Enter."""

import mimetypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harvester.demo.site import files

_WEEK = {"Monday": 1, "Tuesday": 2, "Wednesday": 3, "Thursday": None, "Friday": 4}


class Bakery(ThreadingHTTPServer):
    day: int | None = 1
    """None while it is down."""

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    server: Bakery

    def do_GET(self) -> None:
        served = files(self.server.day, self.server.origin) if self.server.day else {}
        status, text = (
            (200, served[self.path]) if self.path in served else (404, "Not found") if served else (503, "Down")
        )
        self.send_response(status)
        self.send_header("Content-Type", mimetypes.guess_type(self.path)[0] or "text/html")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments: object) -> None:
        pass


@contextmanager
def serving(port: int = 0) -> Iterator[Bakery]:
    with Bakery(("127.0.0.1", port), _Handler) as bakery:
        threading.Thread(target=bakery.serve_forever, daemon=True).start()
        try:
            yield bakery
        finally:
            bakery.shutdown()


def main(port: str = "8000") -> None:
    try:
        with serving(int(port)) as bakery, suppress(KeyboardInterrupt):
            for name, bakery.day in _WEEK.items():
                print(
                    f"It is {name} at {bakery.origin}/. Press Enter to {'stop' if name == 'Friday' else 'go on'}.",
                    flush=True,
                )
                if not sys.stdin.readline():
                    break
    except (OSError, ValueError, OverflowError) as error:
        sys.exit(f"cannot serve on port {port}: {error}; give another, as in: python -m harvester.demo.bakery 8001")


if __name__ == "__main__":
    main(*sys.argv[1:2])
