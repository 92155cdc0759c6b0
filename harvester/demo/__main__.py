import mimetypes
import shlex
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

from harvester.cli import run
from harvester.demo.site import files

_served: dict[str, str] = {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = _served.get(self.path, "Not found").encode()
        self.send_response(200 if self.path in _served else 404)
        self.send_header("Content-Type", mimetypes.guess_type(self.path)[0] or "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: object) -> None:
        pass


def _harvester(*arguments: str) -> None:
    print(f"\n$ harvester {shlex.join(arguments)}", flush=True)
    if status := run(arguments):
        sys.exit(status)


def main(parent: Path) -> None:
    folder = next(path for number in count(1) if not (path := parent / str(number)).exists())
    archive = ("--archive", str(folder / "archive"))
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}"
        for day in (1, 2, 3):
            _served.clear()
            _served.update(files(day, origin))
            _harvester("crawl", *([f"{origin}/"] if day == 1 else []), *archive)
        server.shutdown()
    _harvester("changes", *archive)
    _harvester("snapshot", str(folder / "day-1"), "--at", "r000001", *archive)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))
