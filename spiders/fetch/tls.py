"""Whom a harvest trusts, and which ciphers it offers: as browsers do, and alike on every Python."""

import asyncio
import re
import ssl
import sys
from pathlib import Path

from harvester.errors import UsageError
from harvester.files import read_users_text
from harvester.http.tls import Tls

# Python's own TLS 1.2 suites, and after them the older ones that Chromium or Firefox still takes.
_SUITES = (
    "@SECLEVEL=2:ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:DHE+AESGCM:DHE+AES+SHA256:AES128-GCM-SHA256:AES256-GCM-SHA384"
    ":AES128-SHA:AES256-SHA:!aNULL:!eNULL:!aDSS:!AESCCM:!PSK"
)
_LEGACY_SERVER_CONNECT = 4  # For servers from before RFC 5746. Python names it from 3.12 on.
_DER = 2  # _ssl.ENCODING_DER


def tls_context(ca_file: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if not context.cert_store_stats()["x509_ca"]:
        import certifi  # Some Python builds know no system certificates.

        context.load_verify_locations(certifi.where())
    context.set_alpn_protocols(["http/1.1"])
    context.set_ciphers(_SUITES)
    context.options |= _LEGACY_SERVER_CONNECT
    # The strict checks refuse an authority that was made with openssl's defaults.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if ca_file:
        context.load_verify_locations(cadata=_certificates(ca_file))
    return context


def handshake_of(writer: asyncio.StreamWriter) -> Tls | None:
    """No session is ever resumed, so each handshake has the server's certificates."""
    if (session := writer.get_extra_info("ssl_object")) is None:
        return None
    if sys.version_info >= (3, 13):
        chain = tuple(session.get_unverified_chain() or ())
    else:
        chain = tuple(each.public_bytes(_DER) for each in session._sslobj.get_unverified_chain() or ())
    return Tls(session.version(), (cipher := session.cipher()) and cipher[0], chain)


def _certificates(name: str) -> str:
    try:
        text = read_users_text(Path(name))
        pem = "\n".join(re.findall(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", text, re.DOTALL))
        pem = "\n".join(line.strip() for line in pem.splitlines() if line.strip())
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError, TypeError):
        raise UsageError(f"{name} holds no PEM certificate") from None
    except OSError as error:
        raise UsageError(f"cannot read the certificates in {name}: {error.strerror}") from None
    return pem
