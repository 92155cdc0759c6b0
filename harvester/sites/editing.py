"""Changing a site: its description, schedule and settings."""

import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from harvester.archive.layout import Layout
from harvester.arguments import checking, listed
from harvester.config.file import edit_settings, to_toml
from harvester.config.folder import read_folder
from harvester.config.rules import noise_rules
from harvester.config.settings import Section, SettingError, overridden
from harvester.config.site import FILE, SiteRecord, read_record
from harvester.errors import ForbiddenError, UsageError
from harvester.families import family_pattern
from harvester.files import read_users_text
from harvester.harvest.setup import refuse_idle, saved_settings
from harvester.sites import rules
from harvester.sites.acting import Acting
from harvester.sites.jobs import Jobs
from harvester.sites.layout import leads_nowhere
from harvester.sites.locks import locked
from harvester.sites.roles import ADMIN, CURATOR
from harvester.urls import parse_url, same_host


class Editing(Acting):
    def settings(self, name: str) -> dict[str, Any]:
        """Those that `edit` takes from an account, as they now hold. Of `secrets`, it tells only which are set."""
        layout = self._site(name, CURATOR, "read settings")
        record, settings = asdict(read_record(layout.root)), saved_settings(layout)
        shown = {key: record[key] for key in rules.OF_THE_RECORD}
        shown |= {key: getattr(settings, key) for key in rules.EDITABLE}
        shown["noise"] = [{key: each for key, each in asdict(rule).items() if each} for rule in settings.noise]
        return shown | {"secrets": [kind for kind, key in rules.SECRETS.items() if getattr(settings, key)]}

    def edit(self, name: str, /, **changes: object) -> None:
        """Keywords are the keys of site.toml and harvester.toml. None gives a key back to the folder's default."""
        layout = self._site(name, CURATOR, "edit")
        self._layout.create()
        with locked(self._layout.locks / "settings"):
            if written := self._write(layout, *self._checked(name, layout, changes)):
                self._log("edit", name, written)

    def require_keys(self, given: Mapping[str, object], action: str, name: str | None = None) -> None:
        """Refuses the keys that this user cannot set, before anything is made of their values."""
        self.require(CURATOR, action, name)
        try:
            rules.refuse_keys(given, self.user)
        except ForbiddenError as error:
            self._refuse(action, name, str(error))

    def pause(self, name: str) -> None:
        """The schedule passes it over. A harvest that is running goes on."""
        self._set_flag(name, "pause", paused=True)
        Jobs(self._layout).stop("site = ? AND state = 'queued' AND is_scheduled", name, counts=False)

    def resume(self, name: str) -> None:
        self._set_flag(name, "resume", paused=None)

    def remove(self, name: str) -> None:
        """Takes it off the list. Its archive stays where it is, and adding it again brings it back."""
        if leads_nowhere(layout := self._site(name)):  # There is no site.toml to note it in.
            self.require(ADMIN, "remove", name)
            target = layout.root.readlink()
            layout.root.unlink()
            self._log("remove", name, f"its link to {target.name}")
        else:
            # Whoever may add a site may take back a slip.
            self.require(ADMIN if layout.last_number() else CURATOR, "remove", name)
            self._set_flag(name, "remove", removed=True)
        Jobs(self._layout).stop("site = ?", name, counts=False)

    def exclude_families(self, name: str, examples: Iterable[str]) -> None:
        """Leaves out exactly the families to which these URLs belong, as a preview lists them."""
        self._append(name, "exclude", (family_pattern(parse_url(url)) for url in listed(examples)))

    def adopt_noise(self, name: str, rule: Mapping[str, object]) -> None:
        self._site(name, CURATOR, "edit")
        with checking("a noise rule is one of"):
            checked = noise_rules({key: value for key, value in rule.items() if value})
        self._append(name, "noise", checked)

    def _set_flag(self, name: str, action: str, **flag: bool | None) -> None:
        layout = self._site(name, CURATOR, action)
        self._layout.create()
        with locked(self._layout.locks / "settings"):
            read_record(layout.root)
            edit_settings(layout.root / FILE, flag)
        self._log(action, name)

    def _append(self, name: str, key: str, items: Iterable[object]) -> None:
        layout = self._site(name, CURATOR, "edit")
        self._layout.create()
        with locked(self._layout.locks / "settings"):
            held = getattr(saved_settings(layout), key)
            more = [each for each in dict.fromkeys(items) if each not in held]
            changes = {key: [*held, *more]} if more else {}
            if written := self._write(layout, *self._checked(name, layout, changes)):
                self._log("edit", name, written)

    def _checked(
        self, name: str, layout: Layout, given: Mapping[str, object], *, is_new: bool = False, are_flags: bool = False
    ) -> tuple[dict[str, object], dict[str, object]]:
        """What is to be written to site.toml and to harvester.toml: only what changes them."""
        folder = read_folder(self._layout.root)
        usual = folder.for_a_site(self._layout.root)
        old_record, old = (SiteRecord(), usual) if is_new else (read_record(layout.root), saved_settings(layout))
        described = {key: value for key, value in given.items() if key in rules.OF_THE_RECORD}
        if described.get("every") and described.get("cron"):
            raise UsageError("give either an interval or a cron expression")
        if described.get("every") or described.get("cron"):
            described = {"every": None, "cron": None} | described
        action, site = ("add", None) if is_new else ("edit", name)
        self.require_keys(given, action, site)
        record, of_record = _changed(old_record, SiteRecord(), described)
        rest, own = (
            {key: given[key] for key in given if key not in described},
            () if is_new else _keys_in(layout.config),
        )
        moved = [key for key in rest if rest[key] is None and key.replace("-", "_") in own]
        # A flag must not change with a default that it happens to equal. An edit may only repeat what it was shown.
        moved += [key for key in rest if are_flags and rest[key] is not None and key.replace("-", "_") not in own]
        new, of_settings = _changed(old, usual, rest, moved)
        # An archive that is being taken in does not have the folder's defaults yet.
        is_rendered = new.render or (usual.render and "render" not in (*own, *rest))
        refuse_idle({key: rest[key] for key in of_settings}, is_rendered=is_rendered)
        try:
            rules.checked_tags(record.tags, old_record.tags, self.user)
        except ForbiddenError as error:
            self._refuse(action, site, str(error))
        if (is_new or old.seeds) and not new.seeds:
            raise UsageError("a site needs an address")
        if old.seeds and layout.last_number() and not any(same_host(a, b) for a in new.seeds for b in old.seeds):
            raise UsageError(f"this is the archive of {old.seeds[0]}; keep that address beside a new one")
        if self.user:
            of_settings |= rules.confined(old, new, folder.allow_private)
        return of_record, of_settings

    def _write(self, layout: Layout, of_record: dict[str, object], of_settings: dict[str, object]) -> str:
        """Returns the changes in words."""
        for path, changes in ((layout.root / FILE, of_record), (layout.config, of_settings)):
            if changes:
                edit_settings(path, changes)
        return in_words(of_record | of_settings)


def in_words(changes: Mapping[str, object]) -> str:
    return "; ".join(f"{key} = {'(default)' if each is None else to_toml(each)}" for key, each in changes.items())


def _keys_in(path: Path) -> set[str]:
    return {key.replace("-", "_") for key in tomllib.loads(read_users_text(path))} if path.is_file() else set()


def _changed(
    old: Section, usual: Section, given: Mapping[str, object], moved: Collection[str] = ()
) -> tuple[Section, dict[str, object]]:
    """`moved` are the keys that come into the file or leave it, whatever their values."""
    known = {each.name for each in fields(old)}
    try:
        new = overridden(old, {key: value for key, value in given.items() if value is not None or key not in known})
    except SettingError as error:
        raise UsageError(str(error)) from None
    except OverflowError:
        raise UsageError("that number is too large") from None
    new = replace(new, **{key: getattr(usual, key) for key, value in given.items() if value is None})
    pairs = {key: [getattr(each, key.replace("-", "_")) for each in (old, new)] for key in given}
    return new, {key: _as_saved(given[key], now) for key, (was, now) in pairs.items() if was != now or key in moved}


def _as_saved(given: object, checked: object) -> object:
    """An age or a size stays as it was typed, and a table of limits keeps only its own keys."""
    has_unit = (
        isinstance(given, str) and isinstance(checked, int | float) and given[:1].isdigit() and given[-1].isalpha()
    )
    return given if given is None or has_unit or isinstance(given, Mapping) else checked
