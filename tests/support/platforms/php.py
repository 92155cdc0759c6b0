"""An application that Debian packages, under PHP's own server."""

import json
import os
from dataclasses import asdict
from pathlib import Path

import pytest

from tests.support.driver import program
from tests.support.platforms.base import Platform

HERE = Path(__file__).parent
# Each application is also told to keep to itself. Without these it has no means to do otherwise.
_OUTWARD = "curl_exec,curl_multi_exec,fsockopen,pfsockopen,stream_socket_client,socket_connect,dns_get_record"


def packaged(path, package):
    folder = Path("/usr/share", path)
    return folder if folder.is_dir() else pytest.skip(f"needs {folder}: apt install {package}")


class PhpPlatform(Platform):
    editor: str  # The script that acts within the application. It reads an order, and prints a result, in JSON.
    rewrites = False  # Whether paths that name no file go to index.php.

    @property
    def root(self):
        return self.folder / "www"

    def _require(self, **packages):
        """Skips unless PHP has each extension named."""
        loaded = self._run(*self._php(), "-m").lower().split()
        if missing := [package for extension, package in packages.items() if extension not in loaded]:
            pytest.skip(f"needs more of PHP: apt install {' '.join(missing)}")

    def _php(self):
        settings = {
            "allow_url_fopen": 0,
            "disable_functions": _OUTWARD,
            "sendmail_path": "/bin/true",
            "session.save_path": self.folder,
            "sys_temp_dir": self.folder,
            "date.timezone": "UTC",
        }
        return [program("php", "php-cli"), *(f"-d{name}={value}" for name, value in settings.items())]

    def _environment(self):
        return os.environ | {"SITE_ROOT": str(self.root), "SITE_REWRITES": "1" * self.rewrites}

    def _server(self, port):
        return [*self._php(), "-q", "-S", f"127.0.0.1:{port}", "-t", self.root, HERE / "router.php"]

    def _order(self, verb, **fields):
        order = json.dumps({"verb": verb, "origin": self.origin, **fields}, default=asdict)
        return json.loads(self._run(*self._php(), HERE / self.editor, given=order))
