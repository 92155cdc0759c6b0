"""The parts of an address that do not say which resource is meant: signatures, session ids and shards."""

import base64
import json
import re
from urllib.parse import unquote

# In order of certainty. Beside a signature, a `token` or a `hash` may well name the file.
_SIGNATURES = [
    re.compile(r"(?:[\w-]*[_-])?(?:signature|sig|hmac)|sign"),
    re.compile(r"(?:[\w-]*[_-])?token|md5"),
    re.compile(r"signed|hash|mac|st|s|h|auth|secure|verify"),
]
_EXPIRY = re.compile(
    r"(?:[\w-]*[_-])?(?:expires?|expiry|expiration|exp)(?:[_-]?(?:at|on|time))?|valid[_-]?(?:to|until)|e"
)
_TIME = re.compile(r"\d{9,13}|\d{4}-?\d\d-?\d\dT[\d:.]+Z?")
# These hold their own expiry: Akamai's, and the `time-signature` of Cloudflare, Fastly and Alibaba.
_WHOLE_TOKEN = re.compile(r"(?:[^~]*~){0,3}exp=\d+~(?:[^~]*~){0,5}hmac=\w+")
_TIMED_TOKEN = re.compile(r"\d{10}(?:-\w{1,32}){0,2}[-_][\w+/=]{20,}")
_TIMED_NAMES = ("verify", "token", "auth_key", "sign")
_WEB_TOKEN = re.compile(r"eyJ[\w-]+\.(eyJ[\w-]+)\.[\w-]+")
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

_AMPERSAND = re.compile(r"(?:&|\\u0026)(?:amp;|#0?38;|#x26;)*")
# It ends at whatever could end an address in markup, a script or a list, so that nothing after it is blanked.
_QUERY = re.compile(
    rf"\?(?:{_AMPERSAND.pattern}(?!(?:quot|apos|lt|gt|#\w+);)|\\/|[\w%+/=~.:*!$@\[\]-]|,(?=\w+[=_&]))++"
)

SESSION_NAME = r"jsessionid|phpsessid|aspsessionid[a-z]*|cftoken|oscsid|zenid"
# A conference has session ids too, so that name needs a value too long for one.
_SESSION = re.compile(
    rf"((?:[?&;]|\\u0026|%3B)(?:(?:{SESSION_NAME})(?:=|%3D)|cfid=(?=\d+&(?:amp;)?cftoken=)"
    r"|sess(?:ion)?_?id=(?=[a-z0-9]{26})))[\w!-]+(?:\.(?!(?:html?|jsp|php|do|pdf)\b)[\w-]+)?",
    re.IGNORECASE,
)
_COOKIELESS = re.compile(r"(?<=/)\((?:[ASFX]\([\w-]+\))+\)(?=\\?/)")

# Not any numbered host: cam1 and cam2 show different things.
_SHARD = re.compile(
    r"(/\\?/(?:(?:[icspt]|im(?:g|gs|ages?)|static|cdn|assets?|media|pics?|photos?|thumbs?|avatars?|tiles?|mt|js|css"
    r"|files?|res|shard|cache|edge)-?)?)\d{1,2}(?=\.[a-z][\w-]*[.:/\\])",
    re.IGNORECASE,
)
_PICTURE = re.compile(r"""[^\s"'<>?]{0,300}?(?:\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|js|woff2?)\b|/avatar)""")


ORPHANED = "its address has lapsed, and its page no longer names it"
SUPERSEDED = "it has changed, and is held under the address that its page gives now"
"""Why an address that has expired is not asked for."""


def is_signed(url: str) -> bool:
    """Whether the address carries a signature that expires, so that the same resource will soon have another."""
    return bool(_blanks(url))


def unsigned(url: str) -> str:
    """The address with its signature and expiry blanked, so that two signings of one resource are equal."""
    blanks = _blanks(url)
    if not blanks:
        return url
    address, mark, fragment = url.partition("#")
    address = _PARAMETER.sub(lambda match: f"{match[1]}={blanks.get(match[1].lower(), match[2])}", address)
    return address + mark + fragment


def _blanks(url: str, *, nested: bool = False) -> dict[str, str]:
    """For each parameter that a new signing changes, what is left of its value."""
    if "?" not in url:
        return {}
    values = {name.lower(): unquote(value) for name, value in _PARAMETER.findall(url.partition("#")[0])}
    blanks = dict.fromkeys(_signing_names(values) & values.keys(), "")
    for name, value in values.items():
        if (token := _WEB_TOKEN.fullmatch(value)) and (claims := _lasting_claims(token[1])) is not None:
            blanks[name] = claims
        elif not nested and (inner := _blanks(value, nested=True)):
            # An image proxy carries the signed address in its own.
            kept = [(key, inner.get(key.lower(), each)) for key, each in _PARAMETER.findall(value)]
            blanks[name] = repr((value.partition("?")[0], kept)).encode(errors="replace").hex()
    return blanks


def _signing_names(values: dict[str, str]) -> set[str]:
    names = {
        name
        for name, value in values.items()
        if _WHOLE_TOKEN.fullmatch(value) or (name in _TIMED_NAMES and _TIMED_TOKEN.fullmatch(value))
    }
    for needed, renewed in _SCHEMES:
        if needed <= values.keys():
            return names | needed | renewed
    if expiries := {name for name, value in values.items() if _TIME.fullmatch(value) and _EXPIRY.fullmatch(name)}:
        for kind in _SIGNATURES:
            if found := {name for name, value in values.items() if len(value) >= _LONG and kind.fullmatch(name)}:
                return names | found | expiries
    return names


def _lasting_claims(payload: str) -> str | None:
    """A JSON web token may itself name the file. None for one that does not expire."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(payload + "=="))
    except (ValueError, RecursionError):
        return None
    lasting = {name: value for name, value in claims.items() if name not in ("exp", "iat", "nbf", "jti")}
    return json.dumps(lasting, sort_keys=True).encode().hex() if "exp" in claims else None


def quiet_addresses(text: str) -> str:
    """Blanks signatures and session ids in any text that holds addresses, however it escapes them."""
    if "?" in text:
        text = _QUERY.sub(_unsigned_query, text)
    if "/(" in text:
        text = _COOKIELESS.sub("()", text)
    return _SESSION.sub(r"\1", text)


def _unsigned_query(match: re.Match[str]) -> str:
    query = _AMPERSAND.sub("&", match[0]).replace("\\/", "/")
    return unsigned(query) if is_signed(query) else match[0]


def without_shards(text: str, *, embedded: bool) -> str:
    """Blanks the number of an asset host. Unless the text is known to name assets, each address must look like one."""
    return _SHARD.sub(lambda match: f"{match[1]}0" if embedded or _PICTURE.match(text, match.end()) else match[0], text)
