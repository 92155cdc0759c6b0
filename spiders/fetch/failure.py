"""Why a request gave no response, in a few plain words."""

import os
import socket
import ssl

from scrapy.exceptions import IgnoreRequest

from harvester.archive.records import How
from harvester.harvest.observation import Problem

NOT_NOW = (408, 425, 429)
"""The 4xx that another try may cure."""
_NO_ISSUER = (2, 20, 21)  # OpenSSL's codes for a chain that leads to no trusted root.


class FetchError(Exception):
    """`passing` marks what another try may cure."""

    def __init__(self, reason: str, *, passing: bool = False, how: How = How.FAILED, status: int | None = None) -> None:
        super().__init__(reason)
        self.passing = passing
        self.problem = Problem(reason, how, status)


class RefusedError(FetchError, IgnoreRequest):
    """By a rule, so the site was never asked."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.reason)
        self.problem = problem


def from_os_error(error: OSError) -> FetchError:
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = (
            "the server does not send its intermediate certificate, which browsers make up for, or its authority is"
            " a private one; give that certificate with --ca-file"
            if error.verify_code in _NO_ISSUER
            else error.verify_message
        )
        return FetchError(f"the certificate is not trusted: {cause}")
    if isinstance(error, ssl.SSLError):
        return FetchError(f"TLS failed: {(error.reason or 'no reason given').lower().replace('_', ' ')}", passing=True)
    if isinstance(error, socket.gaierror):
        return FetchError("the host name does not resolve", passing=error.errno == socket.EAI_AGAIN)
    reason = os.strerror(error.errno) if error.errno else "the connection failed or was lost"
    return FetchError(reason[0].lower() + reason[1:], passing=True)


def with_cause(reason: str, error: BaseException) -> str:
    cause = " ".join(str(error).split())[:200]
    return f"{reason}: {cause}" if cause else reason
