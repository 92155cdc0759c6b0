"""A real Chromium that can reach no host by name."""

import asyncio
import atexit
import os
import subprocess
from contextlib import contextmanager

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


class _Browsers:
    """A start costs more than most tests do, so a process keeps its Chromium. No context outlasts its test."""

    def __init__(self):
        self._playwright, self._loop, self._by_host = None, None, {}

    @contextmanager
    def reaching(self, host):
        with self._awake():
            if host not in self._by_host or not self._by_host[host].is_connected():
                only = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {host}"
                flags = [only, "--no-proxy-server", WITHOUT_FEATURES]
                self._by_host[host] = self._playwright.chromium.launch(executable_path=program("chromium"), args=flags)
            chromium = self._by_host[host]
            earlier = chromium.contexts
            try:
                yield chromium
            finally:
                for context in chromium.contexts:
                    if context not in earlier:
                        context.close()

    @contextmanager
    def _awake(self):
        """Playwright's loop counts as running until it is stopped. Between tabs it has to give way to a harvest's."""
        outer = asyncio._get_running_loop()
        if not self._playwright:
            self._playwright, self._loop = sync_playwright().start(), asyncio.get_running_loop()
            atexit.register(self._close)
        asyncio._set_running_loop(self._loop)
        try:
            yield
        finally:
            asyncio._set_running_loop(outer)

    def _close(self):
        with self._awake():
            for chromium in self._by_host.values():
                chromium.close()
            self._playwright.stop()


_BROWSERS = _Browsers()


@contextmanager
def new_tab(host="127.0.0.1"):
    """Playwright keeps an event loop running in this thread, so no harvest can start while a tab is open."""
    with _BROWSERS.reaching(host) as chromium:
        yield chromium.new_page()
