"""The parts of an address that do not say which resource is meant."""

import re
from urllib.parse import unquote

_SIGNATURE = re.compile(
    r"(?:[\w-]*[_-])?(?:signature|sig|hmac|token)|sign|signed|md5|hash|mac|st|s|h|key|auth|secure|verify"
)
_EXPIRY = re.compile(
    r"(?:[\w-]*[_-])?(?:expires?|expiry|expiration|exp)(?:[_-]?(?:at|on|time))?|valid[_-]?(?:to|until)|deadline"
)
_STRONG_SIGNATURE = re.compile(r"(?:[\w-]*[_-])?(?:signature|sig|hmac|token)|sign|md5")
_TIME = re.compile(r"\d{10}(?:\d{3})?|\d{4}-?\d\d-?\d\dT[\d:.]+Z?")
# Akamai's token holds its own expiry, and a JSON web token's claims do.
_WHOLE_TOKEN = re.compile(
    r"(?:.*~)?exp=\d+~.*hmac=\w+|eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+|\d{10}(?:-\w+){0,2}[-_][\w+/=-]{20,}"
)
_PARAMETER = re.compile(r"(?<=[?&])([^=&#?]+)=([^&#]*)")
_LONG = 8

_CREDENTIALS = ("algorithm", "credential", "date", "expires", "security-token", "signature", "signedheaders")
_SCHEMES = (
    # What must be there, and what else is renewed with it. A version id or a file name is neither.
    ({"x-amz-signature"}, {f"x-amz-{name}" for name in _CREDENTIALS}),
    ({"x-goog-signature"}, {f"x-goog-{name}" for name in _CREDENTIALS}),
    ({"signature", "expires"}, {"awsaccesskeyid", "googleaccessid", "x-amz-security-token", "key-pair-id", "keyname"}),
    ({"signature", "policy"}, {"key-pair-id"}),
    ({"sig", "sv"}, {"se", "st", "skoid", "sktid", "skt", "ske", "sks", "skv"}),
    ({"sig", "se"}, {"st"}),
    ({"oh", "oe"}, {"_nc_ohc", "_nc_oc", "_nc_gid"}),
)


def is_signed(url: str) -> bool:
    """Whether the address carries a signature that expires, so that the same resource will soon have another."""
    return bool(_signing_names(url))


def unsigned(url: str) -> str:
    """The address with its signature and expiry blanked, so that two signings of one resource are equal."""
    names = _signing_names(url)
    if not names:
        return url
    return _PARAMETER.sub(lambda match: f"{match[1]}=" if match[1].lower() in names else match[0], url)


def _signing_names(url: str) -> set[str]:
    if "?" not in url:
        return set()
    values = {name.lower(): unquote(value) for name, value in _PARAMETER.findall(url.partition("#")[0])}
    names = {name for name, value in values.items() if _WHOLE_TOKEN.fullmatch(value)}
    for needed, renewed in _SCHEMES:
        if needed <= values.keys():
            return names | needed | renewed
    expiries = {
        name for name, value in values.items() if _TIME.fullmatch(value) and (name == "e" or _EXPIRY.fullmatch(name))
    }
    if not expiries:
        return names
    signatures = {name for name, value in values.items() if len(value) >= _LONG and _SIGNATURE.fullmatch(name)}
    # Beside a plain signature, a `key` or a `hash` more likely names the file.
    signatures = {name for name in signatures if _STRONG_SIGNATURE.fullmatch(name)} or signatures - {"key"}
    return names | signatures | expiries if signatures else names
