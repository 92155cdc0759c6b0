"""Why a request gave no response, in a few plain words."""

import os
import socket
import ssl

from harvester.archive.records import How
from harvester.harvest.observation import Problem

NOT_NOW = (408, 425, 429)
"""The 4xx that another try may cure."""


class FetchError(Exception):
    """`passing` marks what another try may cure."""

    def __init__(self, reason: str, *, passing: bool = False, how: How = How.FAILED, status: int | None = None) -> None:
        super().__init__(reason)
        self.passing = passing
        self.problem = Problem(reason, how, status)


def from_os_error(error: OSError) -> FetchError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return FetchError(f"the certificate is not trusted: {error.verify_message}")
    if isinstance(error, ssl.SSLError):
        return FetchError(f"TLS failed: {(error.reason or 'no reason given').lower().replace('_', ' ')}", passing=True)
    if isinstance(error, socket.gaierror):
        return FetchError("the host name does not resolve", passing=error.errno == socket.EAI_AGAIN)
    reason = os.strerror(error.errno) if error.errno else "the connection was lost"
    return FetchError(reason[0].lower() + reason[1:], passing=True)
