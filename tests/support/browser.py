"""A real Chromium that can reach no host by name."""

import os
import subprocess
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from harvester.browser.launch import WITHOUT_FEATURES
from tests.support.driver import program


def rendered(url, profile):
    """The DOM once scripts and redirects have run."""
    flags = [
        *("--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-sync"),
        *(
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--no-proxy-server",
            WITHOUT_FEATURES,
        ),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    line = [program("chromium"), *flags, f"--user-data-dir={profile}", "--virtual-time-budget=3000", "--dump-dom", url]
    return subprocess.run(line, capture_output=True, text=True, timeout=120, check=True).stdout


@contextmanager
def new_tab(host="127.0.0.1"):
    """Playwright keeps an event loop running in this thread, so no harvest can start while a tab is open."""
    flags = [f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {host}", "--no-proxy-server", WITHOUT_FEATURES]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program("chromium"), args=flags)) as chromium,
    ):
        yield chromium.new_page()
