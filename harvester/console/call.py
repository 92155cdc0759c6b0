"""One request to the console, with all that a screen needs to answer it."""

import secrets
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any
from urllib.parse import quote, unquote

from fastapi import Depends
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from harvester.console.access import Access, Guard, Identity
from harvester.console.searches import Searches
from harvester.console.templating import filled
from harvester.errors import ForbiddenError
from harvester.sites import Sites
from harvester.sites.layout import SitesLayout
from harvester.sites.roles import CURATOR, User
from harvester.sites.scheduler import Scheduler
from harvester.web.addresses import Addresses
from harvester.web.options import Options
from harvester.web.pages import as_screen

ONWARD = ("sites", "manage", "inbox", "search", "jobs", "add", "account", "users", "log")
"""Where a sign-in may lead."""
_MOST_NOTICES = 500


@dataclass
class Shared:
    folder: SitesLayout
    options: Options
    access: Access
    guard: Guard | None
    scheduler: Scheduler | None
    warn: Callable[[str], None]
    searches: Searches = field(default_factory=Searches)
    notices: dict[tuple[int, str], list[str]] = field(default_factory=dict)
    """What an action has to say on the next screen. In a link, anybody could put words there."""


@dataclass(frozen=True)
class Strip:
    """What a site's own screens show of the console."""

    call: "Call"
    name: str
    title: str

    @property
    def home(self) -> str:
        return self.call.to.screen()

    @property
    def inbox(self) -> str | None:
        return self.call.to.screen("inbox", site=self.name) if self.call.shared.guard else None

    @property
    def may_act(self) -> bool:
        return self.call.may_act

    def page(self, path: str = "", /, **query: object) -> str:
        return self.call.manage(self.name, path, **query)


@dataclass
class Call:
    request: Request
    to: Addresses
    path: str
    shared: Shared
    identity: Identity | None = None
    form: FormData = field(default_factory=FormData)
    warnings: list[str] = field(default_factory=list)

    @property
    def user(self) -> User:
        if not self.identity:
            raise ForbiddenError("sign in first")
        return self.identity.user

    @property
    def guard(self) -> Guard:
        assert self.shared.guard
        return self.shared.guard

    @cached_property
    def sites(self) -> Sites:
        return Sites(self.shared.folder.root, user=self.user, warn=self.warnings.append)

    @property
    def is_api(self) -> bool:
        return unquote(self.path).startswith("/api/")  # As the router reads it.

    @property
    def may_act(self) -> bool:
        return bool(self.identity and self.user.is_at_least(CURATOR))

    @property
    def address(self) -> str:
        return self.shared.access.address_of(self.request)

    def given(self, name: str) -> str:
        """From the form, or else from the query."""
        value = self.form.get(name, self.request.query_params.get(name, ""))
        return value.strip() if isinstance(value, str) else ""

    def exact(self, name: str) -> str:
        return value if isinstance(value := self.form.get(name, ""), str) else ""

    def each(self, name: str) -> list[str]:
        return [value for value in self.form.getlist(name) if isinstance(value, str)]

    def lines(self, name: str) -> list[str]:
        return [" ".join(line.split()) for line in self.given(name).splitlines() if line.strip()]

    def count(self, name: str) -> int:
        return int(text) if (text := self.given(name)).isdecimal() and len(text) < 16 else 0

    def addresses_of(self, name: str, key: str = "") -> Addresses:
        return replace(self.to, prefix=f"{self.to.prefix}/sites/{quote(name, safe='')}", key=key)

    def site(self, name: str, path: str = "", /, **query: object) -> str:
        return self.addresses_of(name).screen(path, **query)

    def replay(self, name: str, at: datetime, url: str) -> str:
        return self.addresses_of(name).replay(at, url)

    def manage(self, name: str, path: str = "", /, **query: object) -> str:
        return self.to.screen(f"manage/{quote(name, safe='')}" + f"/{path}" * bool(path), **query)

    def strip(self, name: str) -> Strip:
        return Strip(self, name, self.sites.record(name).title or name)

    def screen(self, template: str, status: int = 200, /, **values: Any) -> Response:
        shared, user = self.shared, self.identity and self.user
        usual = {
            "to": self.to,
            "call": self,
            "given": self.given,
            "user": user,
            "is_managed": bool(shared.guard),
            "has_token": bool(shared.options.token),
            "proof": shared.guard.proof(self.request, self.identity) if shared.guard else "",
            "notices": [*(shared.notices.pop((user.id, self.given("told")), ()) if user else ()), *self._warned()],
            "problem": user and shared.scheduler and self.sites.without_place(shared.scheduler.problem or ""),
            "error": None,
        }
        return as_screen(filled(template, usual | values), status)

    def done(self, url: str, *notices: str) -> Response:
        """On to the next screen, so that a reload does nothing twice."""
        if told := [*notices, *self._warned()]:
            self.shared.notices[self.user.id, key := secrets.token_hex(4)] = told
            for old in list(self.shared.notices)[:-_MOST_NOTICES]:
                self.shared.notices.pop(old, None)
            url, mark, fragment = url.partition("#")
            url += f"{'&' if '?' in url else '?'}told={key}{mark}{fragment}"
        return RedirectResponse(url, 303)

    def _warned(self) -> list[str]:
        return [self.sites.without_place(each) for each in dict.fromkeys(self.warnings)]


async def _call(request: Request) -> AsyncIterator[Call]:
    """No screen gets a form that has not shown itself to be ours."""
    call: Call = request.state.call
    if request.method in ("GET", "HEAD"):
        yield call
        return
    try:
        if not call.is_api:
            call.form = await request.form()
            call.guard.check_form(request, call.identity, call.form.get("proof"))
        yield call
    finally:
        await call.form.close()
    if call.shared.scheduler and call.identity:
        call.shared.scheduler.look_again()


Asking = Annotated[Call, Depends(_call)]
