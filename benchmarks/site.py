"""A generated site of pages that compress as real ones do, served by nginx on loopback."""

import random
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_CONFIG = """
daemon off; worker_processes 1; pid {folder}/nginx.pid; error_log {folder}/error.log;
events {{}}
http {{
    access_log off; keepalive_requests 1000000; types {{ text/html html; application/xml xml; text/plain txt; }}
    client_body_temp_path {folder}/t; proxy_temp_path {folder}/t; fastcgi_temp_path {folder}/t;
    uwsgi_temp_path {folder}/t; scgi_temp_path {folder}/t;
    server {{ listen 127.0.0.1:{port}; root {folder}/www; }}
}}
"""


def require(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        sys.exit(f"this benchmark needs {' and '.join(missing)}")


def write_site(root: Path, origin: str, pages: int, size: int) -> None:
    """Each page has a menu of 20 links and 20 links of its own, through which all pages are reached."""
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(2, 9))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    paragraphs = [f"<p>{' '.join(rng.choices(words, weights, k=70))}.</p>\n" for _ in range(5000)]
    paths = ["/", *(f"/s{number // 500}/p{number}.html" for number in range(1, pages))]
    menu = "".join(f'<li class="item"><a href="{path}">{rng.choice(words)}</a></li>' for path in paths[:20])
    for number, path in enumerate(paths):
        linked = [paths[(number * 10 + step) % pages] for step in range(1, 11)] + rng.sample(paths, 10)
        page = f"<!doctype html><html><head><title>Page {number}</title></head><body><nav><ul>{menu}</ul></nav><main>"
        page += "".join(f'<a href="{link}">{rng.choice(words)}</a> ' for link in linked)
        while len(page) < size:
            page += rng.choice(paragraphs)
        file = root / (path[1:] or "index.html")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(page + "</main></body></html>")
    entries = "".join(f"<url><loc>{origin}{path}</loc><lastmod>2026-01-01T00:00:00Z</lastmod></url>" for path in paths)
    (root / "sitemap.xml").write_text(f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>')


@contextmanager
def serving(folder: Path, pages: int, size: int) -> Iterator[str]:
    """Yields the site's origin."""
    port = free_port()
    origin = f"http://127.0.0.1:{port}"
    folder.chmod(0o755)  # Started by root, nginx reads as another user.
    write_site(folder / "www", origin, pages, size)
    (folder / "nginx.conf").write_text(_CONFIG.format(folder=folder, port=port))
    with listening(["nginx", "-e", folder / "error.log", "-c", folder / "nginx.conf"], port):
        yield origin


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def listening(command: Sequence[object], port: int, folder: Path | None = None) -> Iterator[None]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(list(map(str, command)), cwd=folder, stdout=quiet, stderr=quiet) as server:
        try:
            while True:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                if server.poll() is not None:
                    sys.exit(f"{command[0]} did not start")
                time.sleep(0.05)
            yield
        finally:
            server.terminate()
