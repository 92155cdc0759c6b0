"""harvester.toml: written once by the first crawl, and the user's from then on."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any

import tomlkit

from harvester.config.settings import SettingError, Settings, overridden
from harvester.config.values import without_password
from harvester.errors import UsageError
from harvester.files import read_users_text, sync

_HEADING = "# Settings of this archive. Edit them freely; a flag of `harvester crawl` overrides one for a single run.\n"


def read_settings(path: Path) -> Settings:
    text = read_users_text(path)
    try:
        return overridden(Settings(), tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    except SettingError as error:
        found = re.search(
            rf"""^[ \t\[]*(?:[\w-]+\.)?["']?{re.escape(error.key)}["']?[ \t]*[=\].]""", text, re.MULTILINE
        )
        line = text.count("\n", 0, found.start()) + 1 if found else None
        raise UsageError(f"{path}{f' line {line}' if line else ''}: {error}") from None


def write_settings(path: Path, settings: Settings, given: Mapping[str, object]) -> None:
    """Sets the keys that were given, and shows the others as comments."""
    _replace(path, _HEADING + "".join(_lines(settings, given)))


def add_settings(path: Path, settings: Settings, given: Mapping[str, object]) -> None:
    """Sets the keys that were given in a file that the user wrote, keeping the rest."""
    document = tomlkit.parse(read_users_text(path))
    for name, value in tomllib.loads("".join(_lines(settings, given))).items():
        document.pop(name.replace("_", "-"), None)
        document[name] = value
    _replace(path, tomlkit.dumps(document))


def _replace(path: Path, text: str) -> None:
    draft = path.with_suffix(".partial")
    draft.write_text(text, encoding="utf-8")
    sync(draft)
    draft.replace(path)


def _lines(section: Any, given: Mapping[str, Any]) -> Iterator[str]:
    spelled = {name.replace("-", "_"): value for name, value in given.items()}
    for key in fields(section):
        value = getattr(section, key.name)
        if is_dataclass(value):
            # A live heading would swallow any key that the user appends to the file.
            for line in _lines(value, spelled.get(key.name, {})):
                yield re.sub(r"^(# )?(?=\w+ = )", rf"\1{key.name}.", line)
            continue
        chosen = key.name in spelled and key.metadata.get("saved", True) and not (key.name == "proxy" and "@" in value)
        shown = (without_password(value) if key.name == "database" else value) if chosen else key.metadata["example"]
        yield f"\n# {key.metadata['about']}\n"
        yield f"{'' if chosen else '# '}{key.name} = {to_toml(shown)}\n"


def to_toml(value: Any) -> str:
    """On one line, so that a single # comments it out."""
    value = asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{name} = {to_toml(each)}" for name, each in value.items() if each) + " }"
    return f"[{', '.join(map(to_toml, value))}]" if isinstance(value, list | tuple) else tomlkit.item(value).as_string()
