"""Which profile holds for a site."""

from functools import cache
from pathlib import Path

from harvester.config.settings import Settings
from harvester.errors import UsageError
from harvester.platforms.profile import Profile, read_profile

_FOLDER = Path(__file__).with_name("profiles")


@cache
def built_in() -> dict[str, Profile]:
    return {path.stem: read_profile(path) for path in sorted(_FOLDER.glob("*.toml"))}


def chosen(settings: Settings) -> Profile | None:
    """The profile that the user has named, if any. Raises UsageError."""
    if settings.profile:
        return read_profile(Path(settings.profile))
    if settings.platform is None:
        return None
    if (name := settings.platform.lower()) == "none":
        return Profile("none")
    if name not in built_in():
        raise UsageError(f"platform must be none or one of {', '.join(built_in())}; for your own, use --profile")
    return built_in()[name]


def recognised(answer: str) -> Profile | None:
    """`answer` is a page with its response headers before it."""
    return next((profile for profile in built_in().values() if profile.recognises(answer)), None)
