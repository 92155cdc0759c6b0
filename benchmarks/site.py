"""A generated site of pages that compress as real ones do, served by nginx on loopback."""

import random
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

_CONFIG = """
{modules}
daemon off; worker_processes 1; pid {folder}/nginx.pid; error_log {folder}/error.log;
events {{}}
http {{
    access_log off; keepalive_requests 10000000;
    types {{ text/html html; application/xml xml; text/plain txt; text/css css; text/javascript js; image/png png;
        image/svg+xml svg; }}
    client_body_temp_path {folder}/t; proxy_temp_path {folder}/t; fastcgi_temp_path {folder}/t;
    uwsgi_temp_path {folder}/t; scgi_temp_path {folder}/t;
    server {{ listen 127.0.0.1:{port}; root {folder}/www; {rules} }}
}}
"""
_ECHO = "load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;"
_LATE = "location / {{ echo_sleep {seconds}; echo_exec /now$uri; }} location /now/ {{ internal; alias {folder}/www/; }}"
_MADE_UP = r"""location ~ ^/s(\d+)/p({numbers})\.html$ {{
    add_header ETag '"5f3a91c{edits}-$2"'; add_header Last-Modified '{date} Jan 2026 00:00:00 GMT';
    return 200 '<!doctype html><title>Page $2</title><nav>{menu}</nav><main><h1>Page $2 of part $1</h1>{text}</main>';
}}"""
_SITEMAP_ENTRIES = 50_000


class Links(NamedTuple):
    """How many each page has."""

    menu: int
    onward: int
    """Through these all pages are reached."""
    random: int


USUAL, TANGLED = Links(menu=20, onward=10, random=10), Links(menu=4, onward=2, random=54)


def require(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        sys.exit(f"this benchmark needs {' and '.join(missing)}")


def write_site(root: Path, origin: str, pages: int, size: int, links: Links = USUAL) -> None:
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(2, 9))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    paragraphs = [f"<p>{' '.join(rng.choices(words, weights, k=70))}.</p>\n" for _ in range(5000)]
    paths = list(map(path_of, range(pages)))
    menu = "".join(f'<li class="item"><a href="{path}">{rng.choice(words)}</a></li>' for path in paths[: links.menu])
    for number, path in enumerate(paths):
        linked = [paths[(number * links.onward + step) % pages] for step in range(1, links.onward + 1)]
        linked += rng.sample(paths, links.random)
        page = f"<!doctype html><html><head><title>Page {number}</title></head><body><nav><ul>{menu}</ul></nav><main>"
        page += "".join(f'<a href="{link}">{rng.choice(words)}</a> ' for link in linked)
        while len(page) < size:
            page += rng.choice(paragraphs)
        file = root / (path[1:] or "index.html")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(page + "</main></body></html>")
    write_sitemap(root / "sitemap.xml", origin, {path: edited_at(number) for number, path in enumerate(paths)})


def edited_at(number: int) -> datetime:
    """Every page has a date of its own, as on a real site."""
    return datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=number * 97)


def write_sitemap(file: Path, origin: str, dates: Mapping[str, datetime]) -> None:
    entries = "".join(
        f"<url><loc>{origin}{path}</loc><lastmod>{date.isoformat()}</lastmod></url>\n" for path, date in dates.items()
    )
    file.write_text(f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>')


@contextmanager
def serving(folder: Path, pages: int, size: int, latency: float = 0, links: Links = USUAL) -> Iterator[str]:
    """Yields the site's origin. `latency` needs nginx's echo module, which Debian's nginx-light brings."""
    port = free_port()
    write_site(folder / "www", origin := f"http://127.0.0.1:{port}", pages, size, links)
    with nginx(folder, port, _LATE.format(seconds=latency, folder=folder) * bool(latency), _ECHO * bool(latency)):
        yield origin


@contextmanager
def serving_large(folder: Path, pages: int, port: int, *, edited: bool = False) -> Iterator[str]:
    """A site behind a sitemap index, whose pages of 1 kB nginx makes up. `edited` changes every hundredth."""
    origin, starts, root = f"http://127.0.0.1:{port}", range(1, pages, _SITEMAP_ENTRIES), folder / "www"
    root.mkdir(exist_ok=True)
    for start in starts:
        numbers = range(start, min(pages, start + _SITEMAP_ENTRIES))
        dates = {path_of(each): edited_at(each + (edited and each % 100 == 0)) for each in numbers}
        write_sitemap(root / f"sitemap-{start}.xml", origin, dates)
    parts = "".join(f"<sitemap><loc>{origin}/sitemap-{start}.xml</loc></sitemap>" for start in starts)
    (root / "sitemap.xml").write_text(f"<sitemapindex>{parts}</sitemapindex>")
    (root / "index.html").write_text("<!doctype html><title>Home</title>")
    menu = "".join(f'<a href="{path_of(number)}">Part {number}</a> ' for number in range(1, 6))
    text = "<p>A paragraph that stands on every page.</p>" * 16
    new = _MADE_UP.format(numbers=r"\d+00", edits=1, date="Fri, 02", menu=menu, text=f"{text}<p>And now this.</p>")
    old = _MADE_UP.format(numbers=r"\d+", edits=0, date="Thu, 01", menu=menu, text=text)
    with nginx(folder, port, new * edited + old):
        yield origin


def path_of(number: int) -> str:
    return f"/s{number // 500}/p{number}.html" if number else "/"


def nginx(folder: Path, port: int, rules: str = "", modules: str = "") -> AbstractContextManager[None]:
    folder.chmod(0o755)  # Started by root, nginx reads as another user.
    (folder / "nginx.conf").write_text(_CONFIG.format(folder=folder, port=port, rules=rules, modules=modules))
    return listening(["nginx", "-e", folder / "error.log", "-c", folder / "nginx.conf"], port)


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
