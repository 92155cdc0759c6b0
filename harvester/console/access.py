"""Who is asking, and whether a form came from our own pages."""

import hmac
import re
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from starlette.requests import Request
from starlette.responses import Response

from harvester.errors import ForbiddenError, UsageError
from harvester.sites.accounts import API, SESSION, Accounts
from harvester.sites.roles import User
from harvester.web.gate import same, token_in
from harvester.web.options import Options


@dataclass(frozen=True)
class Access:
    manage: bool = False
    user_header: str | None = None
    proxies: tuple[IPv4Network | IPv6Network, ...] = ()

    @classmethod
    def of(cls, manage: bool, user_header: str | None, proxies: list[str]) -> "Access":
        if (user_header or proxies) and not manage:
            raise UsageError("--user-header and --trusted-proxy need --manage")
        if user_header and not (proxies and re.fullmatch(r"[\w-]+", user_header, re.ASCII)):
            raise UsageError(
                "--user-header takes a header's name, and needs --trusted-proxy: anybody can send a header"
            )
        try:
            return cls(manage, user_header, tuple(map(ip_network, proxies)))
        except ValueError as error:
            raise UsageError(f"--trusted-proxy takes an address or a network: {error}") from None

    def is_from_proxy(self, request: Request) -> bool:
        if not request.client:
            return False
        address = ip_address(request.client.host.partition("%")[0])
        address = (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
        return any(address in network for network in self.proxies)

    def address_of(self, request: Request) -> str:
        """Only the last forwarded address is the proxy's own word."""
        forwarded = ",".join(request.headers.getlist("x-forwarded-for")).rpartition(",")[2].strip()
        own = request.client.host if request.client else ""
        return forwarded[:60] if forwarded and self.is_from_proxy(request) else own


@dataclass(frozen=True)
class Identity:
    user: User
    session: str | None = None
    is_bearer: bool = False
    """A browser never sends that by itself."""


class Guard:
    def __init__(self, accounts: Accounts, access: Access, options: Options) -> None:
        self._accounts, self._access, self._options = accounts, access, options
        self._secret = accounts.secret()
        # Cookies are shared among a host's ports, so each folder has a name of its own.
        self._cookie = f"harvester-{self._signed('cookie')[:8]}"

    def identify(self, request: Request, *, tokens_only: bool = False) -> Identity | None:
        is_bearer = request.headers.get("authorization", "").lower().startswith("bearer ")
        if (token := token_in(request)) and (user := self._accounts.holder_of(token, API)):
            return Identity(user, is_bearer=is_bearer) if is_bearer or not tokens_only else None
        if tokens_only:
            return None
        if name := self._named_by_proxy(request):
            if not (user := self._accounts.named(name)):
                raise ForbiddenError(f'"{name}" has no account here; an admin can add one')
            return Identity(user)
        session = request.cookies.get(self._cookie, "")
        return Identity(user, session) if session and (user := self._accounts.holder_of(session, SESSION)) else None

    def _named_by_proxy(self, request: Request) -> str | None:
        header = self._access.user_header
        names = request.headers.getlist(header) if header and self._access.is_from_proxy(request) else []
        if len(names) > 1:
            raise ForbiddenError(f"the proxy has passed on more than one {header}")
        return names[0].encode("latin-1").decode(errors="replace").strip() if names else None

    def proof(self, request: Request, identity: Identity | None) -> str:
        """What a form must bring back. Before sign-in, it is bound to a cookie that stands for nobody."""
        if identity:
            return self._signed(f"form {identity.user.id} {identity.session}")
        return self._signed(f"sign-in {cookie}") if (cookie := self.cookie_of(request)) else ""

    def check_form(self, request: Request, identity: Identity | None, given: object) -> None:
        is_ours = request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
        if not (is_ours and (wanted := self.proof(request, identity)) and same(str(given), wanted)):
            raise ForbiddenError("that form is out of date, or is not one of ours; go back, reload it and try again")

    def cookie_of(self, request: Request) -> str:
        return str(getattr(request.state, "new_cookie", "") or request.cookies.get(self._cookie, ""))

    def set_cookie(self, response: Response, value: str) -> None:
        secure = (self._options.public_url or "").startswith("https:")
        response.set_cookie(self._cookie, value, path=f"{self._options.prefix}/", httponly=True, secure=secure)

    def _signed(self, text: str) -> str:
        return hmac.new(self._secret, text.encode(errors="replace"), "sha256").hexdigest()
