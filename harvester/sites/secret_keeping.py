"""A site's login, token, headers and cookies, which can be set but never read back."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from harvester.config.file import edit_settings
from harvester.config.settings import Settings
from harvester.errors import UsageError
from harvester.files import sync
from harvester.harvest.setup import saved_settings
from harvester.sites.acting import Acting
from harvester.sites.locks import locked
from harvester.sites.roles import CURATOR
from harvester.sites.rules import SECRETS, has_secrets
from harvester.urls import origin_of

_LONGEST_SECRET = 200_000


class SecretKeeping(Acting):
    def set_secret(self, name: str, kind: str, value: str | None) -> None:
        """A login, token, headers or cookies, for the site's first address as it is now. None takes it away."""
        from harvester.config.secrets import read_credentials

        layout = self._site(name, CURATOR, "set a secret")
        if kind not in SECRETS or len(value or "") > _LONGEST_SECRET:
            raise UsageError(f"a secret is one of {', '.join(SECRETS)}, of at most {_LONGEST_SECRET:,} characters")
        self._layout.create()
        with locked(self._layout.locks / "settings"):
            old, key, path = saved_settings(layout), SECRETS[kind], layout.root / "secrets" / kind
            changes: dict[str, Any] = {key: None}
            if value is not None:
                changes = {key: f"secrets/{kind}", "auth_origin": _origin_for(old, key)}
                draft = _written_privately(path.with_suffix(".partial"), value)
                try:
                    only: dict[str, Any] = {key: str(draft), "auth_origin": changes["auth_origin"]}
                    read_credentials(Settings(seeds=old.seeds, **only))
                    draft.replace(path)
                except UsageError as error:
                    raise UsageError(str(error).replace(str(draft), f"the {kind}")) from None
                finally:
                    draft.unlink(missing_ok=True)
            edit_settings(layout.config, changes)
            if value is None:  # Last, so that the settings never name a file that is gone.
                path.unlink(missing_ok=True)
        self._log("clear a secret" if value is None else "set a secret", name, kind)


def _origin_for(settings: Settings, key: str) -> str:
    """The other secrets must not follow this one to a new address."""
    if not settings.seeds:
        raise UsageError("the site has no address yet")
    origin, others = origin_of(settings.seeds[0]) + "/", replace(settings, **{key: None})  # type: ignore[arg-type]
    if has_secrets(others) and origin_of(settings.auth_origin or origin) + "/" != origin:
        raise UsageError(f"its other secrets are for {settings.auth_origin}; take those away first")
    if key in ("auth_file", "token_file") and (others.auth_file or others.token_file):
        raise UsageError("a site takes either a login or a token; take the other away first")
    return origin


def _written_privately(path: Path, text: str) -> Path:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.touch(0o600)
    path.write_text(text, encoding="utf-8", errors="replace")
    sync(path)
    return path
