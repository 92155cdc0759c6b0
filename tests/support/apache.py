"""Debian's Apache on loopback, serving a folder."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.support.driver import program
from tests.support.serving import free_port, wait_for

_MODULES = (
    "mpm_event",
    "authz_core",
    "mime",
    "dir",
    "filter",
    "deflate",
    "brotli",
    "negotiation",
    "rewrite",
    "headers",
)
_CONFIGURATION = """
ServerName 127.0.0.1
Listen 127.0.0.1:{port}
PidFile pid
ErrorLog errors
CustomLog requests "%U %>s"
DocumentRoot site
DirectoryIndex index.html
TypesConfig /dev/null
AddType text/html .html
AddType text/css .css
AddType application/json .json
AddType image/png .png
AddType image/webp .webp
AddType application/pdf .pdf
"""


@contextmanager
def apache(files, directives):
    """`asked()` gives the status of each path that was asked for since the last call."""
    binary, port = program("apache2", "apache2-bin"), free_port()
    with tempfile.TemporaryDirectory() as name:
        root, origin = Path(name), f"http://127.0.0.1:{port}"
        (root / "site").mkdir()
        for path, text in files.items():
            (root / "site" / path).write_text(text)
            os.utime(root / "site" / path, (1e9, 1e9))  # A file of this very second gets no usable validators.
        modules = "".join(f"LoadModule {each}_module /usr/lib/apache2/modules/mod_{each}.so\n" for each in _MODULES)
        (root / "conf").write_text(modules + _CONFIGURATION.format(port=port) + directives.replace("ORIGIN", origin))
        root.chmod(0o755)

        def asked():
            lines = (root / "requests").read_text().splitlines()
            (root / "requests").write_text("")
            return {path: int(status) for path, status in map(str.split, lines)}

        with subprocess.Popen([binary, "-d", root, "-f", "conf", "-X"]) as server:
            try:
                wait_for(port, server)
                yield SimpleNamespace(origin=origin, home=f"{origin}/", folder=root / "site", asked=asked)
            finally:
                server.kill()
