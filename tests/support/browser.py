"""Loads a file in a real Chromium that can reach no host by name."""

import os
import subprocess

from tests.support.driver import program


def rendered(url, profile):
    """The DOM once scripts and redirects have run."""
    flags = [
        *("--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-sync"),
        *(
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--no-proxy-server",
        ),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    line = [program("chromium"), *flags, f"--user-data-dir={profile}", "--virtual-time-budget=3000", "--dump-dom", url]
    return subprocess.run(line, capture_output=True, text=True, timeout=120, check=True).stdout
