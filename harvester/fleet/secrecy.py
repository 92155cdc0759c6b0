"""A site's secrets stay in files that its archive names: out of the broker, and away from other sites."""

import os
from collections.abc import Mapping
from typing import Any

from harvester.config.values import without_password
from harvester.errors import UsageError

_VARIABLES = ("HARVESTER_BASIC_AUTH", "HARVESTER_BEARER_TOKEN", "HARVESTER_HEADERS", "HARVESTER_DATABASE_PASSWORD")
_OF_ONE_SITE = ("auth_file", "token_file", "headers_file", "database", "sitemaps", "feed", "metrics", "report")


def refuse_variables(because: str) -> None:
    for name in filter(os.environ.get, _VARIABLES):
        raise UsageError(f"${name} {because}; put it in a file that the archive's harvester.toml names")


def refuse_settings(settings: Mapping[str, Any], *, many: bool) -> None:
    refuse_variables("would not reach the fleet")
    urls = [settings[name] for name in ("database", "proxy") if name in settings]
    if settings.get("headers") or settings.get("notify") or any(each != without_password(each) for each in urls):
        raise UsageError("secrets do not travel through the broker; put them in files on the shared storage")
    for name in filter(settings.get, _OF_ONE_SITE if many else ()):
        raise UsageError(f"{name} would hold for every site; set it in one archive's harvester.toml")
