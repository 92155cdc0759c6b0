"""Makes sure, before anything is written, that a run has the extras that it asks for."""

import shutil

from harvester.config.settings import Settings
from harvester.errors import HarvesterError, require

_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def browser_of(settings: Settings, purpose: str = "--render") -> str:
    if found := next(filter(None, map(shutil.which, [settings.browser] if settings.browser else _BROWSERS)), None):
        return found
    raise HarvesterError(
        f"there is no browser at {settings.browser}"
        if settings.browser
        else f"{purpose} needs Chromium or Chrome: install it (apt install chromium), or name it with --browser"
    )


def require_browser(settings: Settings, purpose: str) -> None:
    require("playwright", "render", purpose)
    browser_of(settings, purpose)


def require_extras(settings: Settings) -> None:
    if settings.render or settings.qa:
        require_browser(settings, "--render" if settings.render else "--qa")
    if settings.database:
        require("sqlalchemy", "database", "--database")
        from harvester.database.connecting import source_url

        source_url(settings)
