"""The system's Chromium, cut off from everything but our answers."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from playwright.async_api import Browser, BrowserContext, Error, Playwright, async_playwright

from harvester.config.settings import Settings
from harvester.errors import HarvesterError
from harvester.harvest.extras import browser_of

_UNWANTED_FEATURES = (
    # Each window would load the address bar's pop-ups, which takes longer than most pages do.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    # Each page has a context of its own, so a process that is started for the next one is never used.
    "SpareRendererForSitePerProcess",
    # This list replaces Playwright's. These change what a page asks for, or upset its routing and closing.
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "AvoidCorsURLLoaderRestartOnRedirect", "PaintHolding"),
    *("ThirdPartyStoragePartitioning", "AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose"),
    # These would look for other machines.
    *("MediaRouter", "OptimizationHints", "NetworkTimeServiceQuerying", "AimEnabled", "PreconnectToSearch"),
    "LensOverlay",
)
WITHOUT_FEATURES = f"--disable-features={','.join(_UNWANTED_FEATURES)}"
_FLAGS = (
    WITHOUT_FEATURES,
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--dns-prefetch-disable",
)
_CLOSING_SECONDS = 5


class Browsers:
    """Starts the browser at the first page, and again if a page has brought it down.

    `reaches` is the one `127.0.0.1:PORT` to which it may connect by itself.
    """

    def __init__(self, settings: Settings, reaches: str | None = None) -> None:
        self._settings, self._reaches = settings, reaches
        self._stack, self._lock = AsyncExitStack(), asyncio.Lock()
        self._driver: Playwright | None = None
        self._browser: Browser | None = None

    @asynccontextmanager
    async def context(
        self, user_agent: str | None = None, *, window: tuple[int, int] = (1280, 960), scale: float = 1
    ) -> AsyncIterator[BrowserContext]:
        """A new one for each page, so that none depends on what was loaded before it."""
        browser = await self._running()
        context = await browser.new_context(
            service_workers="block",
            accept_downloads=False,
            user_agent=user_agent,
            viewport={"width": window[0], "height": window[1]},
            device_scale_factor=scale,
            timezone_id="UTC",
            locale="en-US",
        )
        try:
            await context.route_web_socket(lambda url: True, lambda route: route.close())
            yield context
        finally:
            with suppress(Error, TimeoutError):
                await asyncio.wait_for(context.close(), _CLOSING_SECONDS)

    async def close(self) -> None:
        if self._browser:
            with suppress(Error, TimeoutError):
                await asyncio.wait_for(self._browser.close(), _CLOSING_SECONDS)
        await self._stack.aclose()

    async def _running(self) -> Browser:
        async with self._lock:
            if not self._driver:
                self._driver = await self._stack.enter_async_context(async_playwright())
                # Bound, so that nothing else takes the port, and not listening, so that it refuses.
                self._proxy = self._stack.enter_context(socket.socket())
                self._proxy.bind(("127.0.0.1", 0))
            if not self._browser or not self._browser.is_connected():
                self._browser = await self._launch(self._driver)
            return self._browser

    async def _launch(self, driver: Playwright) -> Browser:
        program = browser_of(self._settings)
        # Without the first, loopback would not go to the proxy.
        direct = ";".join(filter(None, ["<-loopback>", self._reaches]))
        proxy = f"--proxy-server=http://127.0.0.1:{self._proxy.getsockname()[1]}", f"--proxy-bypass-list={direct}"
        try:
            return await driver.chromium.launch(
                executable_path=program,
                args=[*proxy, *_FLAGS],
                chromium_sandbox=self._settings.browser_sandbox and os.geteuid() != 0,  # It has none for root.
                handle_sigint=False,
                handle_sigterm=False,
                handle_sighup=False,
            )
        except Error as error:
            hint = "; where its sandbox cannot work, set browser_sandbox = false" * ("sandboxing" in error.message)
            raise HarvesterError(f"{program} did not start: {error.message.splitlines()[0]}{hint}") from None
