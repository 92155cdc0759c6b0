"""Which of the headers that a script sets are sent on to the site."""

import re
from collections.abc import Mapping

from harvester.config.secrets import is_secret_header

_LONGEST, _MOST = 500, 20
_NAME = re.compile(r"[a-z0-9_-]{1,60}")
_VALUE = re.compile(r"[ -~]+")
_KEPT_BACK = re.compile(
    # The browser's own, and those of the connection.
    r"^(?:accept-(?:encoding|charset)|user-agent|referer|origin|host|connection|keep-alive|te|trailer|upgrade.*|expect"
    r"|transfer-encoding|content-.*|date|dnt|via|from|priority|(?:sec-)?purpose|sec-.*|proxy-.*|access-control-.*)$"
    # Those that would get less than the whole answer, or make the request another one or somebody else's.
    r"|^(?:range|if-.*|cache-control|pragma)$|method|forward|original|rewrite|host|real-ip|client-ip|remote|user"
    # Those that are made up for one visit.
    r"|[cx]srf|nonce|signature|trace|baggage|newrelic|datadog|^(?:x-)?b3|request-?id|correlation|timestamp"
)
_UNSET = {("accept", "*/*"), ("accept-language", "en-US"), ("accept-language", "en-US,en;q=0.9")}


def harmless(headers: Mapping[str, str]) -> dict[str, str]:
    """Credentials are not among them: they would be written into the log."""
    found = [
        (name.title(), value)
        for name, value in sorted(headers.items())
        if _NAME.fullmatch(name) and _VALUE.fullmatch(value) and len(value) <= _LONGEST and (name, value) not in _UNSET
        if not _KEPT_BACK.search(name.replace("_", "-")) and not is_secret_header(name)
    ]
    return dict(found[:_MOST])
