"""The settings of one run: the archive's file, overridden by what was given."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path

from harvester.archive.layout import Layout
from harvester.config.file import add_settings, read_section, write_settings
from harvester.config.folder import FolderSettings, folder_around
from harvester.config.settings import SettingError, Settings, overridden
from harvester.config.values import texts
from harvester.errors import UsageError
from harvester.files import users_path
from harvester.urls import has_scheme, parse_url, same_host


def saved_settings(layout: Layout) -> Settings:
    """In a folder of sites, on top of the folder's defaults."""
    root, folder = folder_around(layout.root) or (None, FolderSettings())
    settings = folder.for_a_site(root) if root else Settings()
    if root and settings.copies:
        name = os.path.basename(os.path.abspath(layout.root))  # noqa: PTH100, PTH119 - a site may be a link
        settings = replace(settings, copies=tuple(f"{each}/{name}" for each in folder.copies(root)))
    settings = read_section(layout.config, settings) if layout.config.is_file() else settings
    if settings.private_hosts is None:
        return settings
    return replace(settings, private_hosts=(*settings.private_hosts, *folder.allow_private))


def checked(settings: Settings, given: Mapping[str, object]) -> Settings:
    try:
        return overridden(settings, given)
    except SettingError as error:
        raise UsageError(str(error)) from None


def settings_for(layout: Layout, given: Mapping[str, object]) -> Settings:
    saved = saved_settings(layout)
    seeds = [_as_saved(typed, saved.seeds) for typed in typed_seeds(given)]
    settings = checked(saved, {**given, "seeds": seeds or saved.seeds})
    # Naming one more for a run must never let the others in.
    excluded = tuple(dict.fromkeys((*saved.database_exclude, *settings.database_exclude)))
    settings = replace(settings, database_exclude=excluded)
    refuse_idle(given, is_rendered=settings.render)
    if settings.workers > 1 and not settings.redis:
        raise UsageError("--workers needs a Redis server: give --redis, or set $HARVESTER_REDIS_URL")
    if not settings.seeds:
        raise UsageError(f"{layout.root} has no site to harvest yet; give one: harvester crawl URL")
    for seed in settings.seeds:
        if saved.seeds and not any(same_host(seed, each) for each in saved.seeds):
            raise UsageError(
                f"{layout.root} is the archive of {saved.seeds[0]}, not of {seed}; "
                f"name another with --archive, or add the URL to the seeds in {layout.config}"
            )
    paths = (key.name for key in fields(settings) if key.metadata.get("path") and key.name not in given)
    return checked(
        settings,
        {name: str(layout.root / users_path(path)) for name in paths if (path := getattr(settings, name))},
    )


def refuse_idle(given: Mapping[str, object], *, is_rendered: bool) -> None:
    for name in filter(
        given.get, () if is_rendered else ("render_urls", "render_allow", "render_press", "screenshots")
    ):
        raise UsageError(f"{name} has no effect without --render")


def absolute(name: str, value: object) -> object:
    """A path that is given, as against one in harvester.toml, starts at the working directory."""
    is_path = any(key.name == name and key.metadata.get("path") for key in fields(Settings))
    return str(users_path(value).absolute()) if is_path and isinstance(value, str | Path) and value else value


def typed_seeds(given: Mapping[str, object]) -> tuple[str, ...]:
    try:
        return texts(given.get("seeds", ()))
    except ValueError:
        raise UsageError("a seed must be an http or https URL") from None


def other_scheme(typed: str) -> str:
    """What a bare host name means if the first guess does not answer."""
    if has_scheme(typed):
        return typed
    return f"http://{typed}" if parse_url(typed).startswith("https:") else f"https://{typed}"


def _as_saved(typed: str, saved: tuple[str, ...]) -> str:
    other = parse_url(typed) and parse_url(other_scheme(typed))
    return other if other in saved else parse_url(typed)


@contextmanager
def saving(layout: Layout, settings: Settings, given: Mapping[str, object]) -> Iterator[None]:
    """A first crawl saves what it was given, and takes that back if it captures nothing: the URL may be a typo."""
    if saved_settings(layout).seeds:
        yield
        return
    before = layout.config.read_bytes() if layout.config.is_file() else None
    runs = layout.run_numbers()
    (write_settings if before is None else add_settings)(layout.config, settings, given)
    try:
        yield
    except BaseException:
        if layout.run_numbers() == runs and not any(path.is_dir() for path in layout.work.iterdir()):
            if before is None:
                layout.config.unlink()
            else:
                layout.config.write_bytes(before)
        raise
