"""Stands before an application and records what passes.

PHP cannot count what it sends: applications drop output buffers that are not their own, or behave differently in one.
"""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    status: int
    bytes: int  # As sent, with the headers.


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        head = []
        with suppress(ConnectionError):
            while (line := self.rfile.readline()).strip():
                head.append(line)
            if head:
                self.wfile.write(self._answer(head))

    def _answer(self, head):
        length = sum(int(line.partition(b":")[2]) for line in head if line.lower().startswith(b"content-length:"))
        kept = b"".join(line for line in head if not line.lower().startswith(b"connection:"))
        with socket.create_connection(("127.0.0.1", self.server.behind)) as application:
            application.sendall(kept + b"Connection: close\r\n\r\n" + self.rfile.read(length))
            answer = b"".join(iter(lambda: application.recv(1 << 16), b""))
        # Recorded before it is sent, so that a client which has finished finds the record complete.
        self.server.seen.append(Request(head[0].split()[1].decode("latin-1"), int(answer[9:12] or 0), len(answer)))
        return answer


class _Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64


@contextmanager
def relay(behind, seen):
    """Yields a port whose requests go to the port `behind`, and are appended to `seen`."""
    with _Relay(("127.0.0.1", 0), _Handler) as server:
        server.behind, server.seen = behind, seen
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
