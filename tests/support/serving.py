"""A real `harvester serve`, a client for it, and a real nginx."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage

from tests.support.driver import program

BROWSER = {"Sec-Fetch-Dest": "document", "Upgrade-Insecure-Requests": "1"}


@dataclass
class Got:
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()


@dataclass
class Client:
    port: int
    token: str | None = None

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.port}"

    def get(self, path, headers=(), method="GET", body=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path.removeprefix(self.origin), body, dict(headers))
            response = connection.getresponse()
            return Got(response.status, response.headers, response.read())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(*arguments):
    port = [] if "--port" in arguments else ["--port", free_port()]
    line = [sys.executable, "-m", "harvester", "serve", "--json", *map(str, (*arguments, *port))]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            told = json.loads(server.stdout.readline() or sys.exit(server.stderr.read()))
            asked = int(line[line.index("--port") + 1])
            yield Client(asked or int(told["url"].rpartition(":")[2].strip("/")), told["token"])
        except BaseException:
            # Without waiting for its end, since a runner may outlive the server and hold the pipe.
            os.set_blocking(server.stderr.fileno(), False)
            if written := server.stderr.buffer.read():
                sys.stderr.write(f"The server wrote:\n{written.decode(errors='replace')}")
            raise
        finally:
            server.kill()
        assert server.stderr.read() == ""


@contextmanager
def nginx(folder, config, port):
    temporary = "".join(
        f"{kind}_temp_path {folder}/t;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
        f"http {{ access_log off; {temporary}\n{config}\n}}"
    )
    line = [program("nginx", "nginx-light"), "-e", folder / "error.log", "-c", folder / "nginx.conf"]
    with subprocess.Popen(line) as process:
        try:
            wait_for(port, process)
            yield Client(port)
        finally:
            process.kill()


def wait_for(port, process):
    while process.poll() is None:
        with socket.socket() as sock:
            if sock.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    raise AssertionError(f"{process.args} ended")
