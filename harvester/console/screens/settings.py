"""A site's description, schedule, scope, watches and secrets."""

import json
from functools import partial
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from harvester.console.call import Asking, Call
from harvester.console.screens.forms import or_again
from harvester.errors import UsageError

router = APIRouter(prefix="/manage/{name}")

_TEXTS = (
    *("title", "owner", "rights", "tags", "every", "cron", "timezone"),
    *("depth", "contact", "delay", "concurrency", "max_time", "logged_in_text"),
)
_LISTS = ("seeds", "include", "exclude", "watch_phrases", "watch_urls")
_SWITCHES = ("external", "all_tools", "render", "qa")


def _as_typed(settings: dict[str, Any]) -> dict[str, str]:
    typed = {name: "\n".join(settings[name]) for name in _LISTS} | {name: "on" * settings[name] for name in _SWITCHES}
    for name in _TEXTS:
        value = settings[name]
        typed[name] = ", ".join(value) if name == "tags" else "" if value is None else _text(value)
    return typed


def _text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    for unit, seconds in (("h", 3600), ("m", 60)):
        if value and not value % seconds:
            return f"{value / seconds:.0f}{unit}"
    return f"{value:.10g}s"


def _sent(call: Call) -> dict[str, str]:
    return {name: call.given(name) for name in (*_TEXTS, *_SWITCHES)} | {
        name: "\n".join(call.lines(name)) for name in _LISTS
    }


def _screen(call: Call, name: str, status: int = 200, error: str | None = None) -> Response:
    settings, is_sent = call.sites.settings(name), "was" in call.form
    typed = _as_typed(settings)
    return call.screen(
        "settings",
        status,
        site=call.sites.site(name),
        settings=settings,
        typed=_sent(call) if is_sent else typed,
        was=call.exact("was") if is_sent else json.dumps(typed),
        error=error,
    )


@router.get("/settings")
def settings(call: Asking, name: str) -> Response:
    return _screen(call, name)


@router.post("/settings")
def edit(call: Asking, name: str) -> Response:
    def act() -> Response:
        try:
            was = dict(json.loads(call.exact("was")))
        except (ValueError, TypeError, RecursionError):
            raise UsageError("that form is not whole; load it again") from None
        # Only what this person changed, so that two who edit at once do not undo each other.
        changed = {key: text for key, text in _sent(call).items() if text != was.get(key)}
        values = {
            key: text.splitlines() if key in _LISTS else bool(text) if key in _SWITCHES else text or None
            for key, text in changed.items()
        }
        call.sites.edit(name, **values)
        told = "Saved. It holds from the next harvest on." if changed else "Nothing was changed."
        return call.done(call.manage(name, "settings"), told)

    return or_again(call, act, partial(_screen, call, name))


@router.post("/secret")
def secret(call: Asking, name: str) -> Response:
    def act() -> Response:
        if kind := call.given("clear"):
            call.sites.set_secret(name, kind, None)
            return call.done(call.manage(name, "settings"), "That secret has been taken away.")
        kind = call.given("kind")
        if kind == "login" and ":" in call.given("user"):
            raise UsageError("the name of a login cannot hold a colon")
        value = f"{call.given('user')}:{call.exact('password')}" if kind == "login" else call.exact("value")
        call.sites.set_secret(name, kind, value)
        return call.done(call.manage(name, "settings"), "The secret is set. Nobody can read it back here.")

    return or_again(call, act, partial(_screen, call, name))
