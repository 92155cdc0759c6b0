"""Asking a timestamp authority. All that it is sent is a hash and a random number."""

import http.client
import secrets
import ssl
import threading
import urllib.error
import urllib.request
from concurrent.futures import Future

import certifi

from harvester.errors import HarvesterError, one_line
from harvester.seals.timestamps import BadTimestampError, Timestamp, read_timestamp, request_for
from harvester.seals.trust import printable
from harvester.version import VERSION

SECONDS = 30.0
MOST_BYTES = 1_000_000


class AuthorityError(HarvesterError):
    """Its message goes on from the authority's address."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect leads to somebody whom the user has not named."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def ask(url: str, data: bytes) -> tuple[bytes, Timestamp]:
    """The reply as it came, and what it says."""
    nonce = secrets.randbits(63) + 1
    answer: Future[bytes] = Future()
    # A socket's timeout starts anew with every byte, so a thread keeps the whole within one limit.
    threading.Thread(target=_post, args=(url, request_for(data, nonce), answer), daemon=True).start()
    try:
        reply = answer.result(SECONDS)
    except TimeoutError:
        raise AuthorityError(f"did not answer within {SECONDS:g} seconds") from None
    except urllib.error.HTTPError as error:
        error.close()
        moved = f", and points to {printable(place)}" if (place := error.headers.get("Location")) else ""
        raise AuthorityError(f"answered HTTP {error.code}{moved}") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = reason if isinstance(reason := getattr(error, "reason", None), Exception) else error
        raise AuthorityError(f"could not be reached: {printable(one_line(cause))}") from None
    if len(reply) > MOST_BYTES:
        raise AuthorityError(f"sent over {MOST_BYTES // 10**6} MB, which is no timestamp")
    try:
        timestamp = read_timestamp(reply, data)
    except BadTimestampError as error:
        raise AuthorityError(f"gave no timestamp: its answer {error}") from None
    if timestamp.nonce != nonce:
        raise AuthorityError("gave no timestamp: its answer is to another request")
    return reply, timestamp


def _post(url: str, query: bytes, answer: Future[bytes]) -> None:
    try:
        handlers: list[urllib.request.BaseHandler] = [_NoRedirects()]
        if url.startswith("https:"):
            (context := ssl.create_default_context()).load_verify_locations(certifi.where())
            handlers.append(urllib.request.HTTPSHandler(context=context))
        headers = {"Content-Type": "application/timestamp-query", "User-Agent": f"Harvester/{VERSION}"}
        request = urllib.request.Request(url, query, headers)
        with urllib.request.build_opener(*handlers).open(request, timeout=SECONDS) as response:
            answer.set_result(response.read(MOST_BYTES + 1))
    except Exception as error:
        answer.set_exception(error)
