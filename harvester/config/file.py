"""harvester.toml: written once by the first crawl, and the user's from then on."""

import re
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any

import tomlkit

from harvester.config.settings import Section, SettingError, Settings, overridden
from harvester.config.values import without_password
from harvester.errors import UsageError
from harvester.files import read_users_text, sync

_HEADING = "# Settings of this archive. Edit them freely; a flag of `harvester crawl` overrides one for a single run.\n"


def read_settings(path: Path) -> Settings:
    return read_section(path, Settings())


def read_section(path: Path, defaults: Section) -> Section:
    text = read_users_text(path)
    try:
        return overridden(defaults, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    except SettingError as error:
        found = re.search(
            rf"""^[ \t\[]*(?:[\w-]+\.)?["']?{re.escape(error.key)}["']?[ \t]*[=\].]""", text, re.MULTILINE
        )
        line = text.count("\n", 0, found.start()) + 1 if found else None
        raise UsageError(f"{path}{f' line {line}' if line else ''}: {error}") from None


def write_settings(path: Path, settings: object, given: Mapping[str, object], heading: str = _HEADING) -> None:
    """Sets the keys that were given, and shows the others as comments."""
    _replace(path, heading + "".join(_lines(settings, given)))


def add_settings(path: Path, settings: Settings, given: Mapping[str, object]) -> None:
    """Sets those of the given keys that a first crawl saves, in a file that the user wrote."""
    edit_settings(path, tomllib.loads("".join(_lines(settings, given))))


def edit_settings(path: Path, changes: Mapping[str, object]) -> None:
    """Keeps the other keys and the comments. None takes a key out."""
    text = read_users_text(path) if path.exists() else ""
    held = {name.replace("-", "_") for name in tomllib.loads(text)}
    top, *tables = re.split(r"(?m)^(?=[ \t]*\[)", text, maxsplit=1)
    for name in (name for name, value in changes.items() if name not in held and value is not None):
        # It takes the place of its example, which would otherwise be a second one when its # is taken off.
        top = re.sub(rf"(?m)^# {re.escape(name)} = .*", f"{name} = 0", top, count=1)
    document = tomlkit.parse(top + "".join(tables))
    for name, value in changes.items():
        for spelled in {name, name.replace("_", "-")} - ({name} if value is not None else set()):
            document.pop(spelled, None)
        if value is not None:
            # On one line, unless the user chose otherwise: a heading would swallow any key that is appended.
            written = tomlkit.value(to_toml(value))
            document[name] = written.unwrap() if re.search(rf"(?m)^[ \t]*(?:\[+{name}\]|{name}\.)", text) else written
    _replace(path, tomlkit.dumps(document))


def _replace(path: Path, text: str) -> None:
    draft = path.with_suffix(".partial")
    draft.write_text(text, encoding="utf-8")
    sync(draft)
    if path.exists():
        shutil.copymode(path, draft)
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
        return "{ " + ", ".join(f"{name} = {to_toml(each)}" for name, each in _set(value)) + " }"
    return f"[{', '.join(map(to_toml, value))}]" if isinstance(value, list | tuple) else tomlkit.item(value).as_string()


def _set(table: Mapping[str, object]) -> list[tuple[str, object]]:
    return [(name, value) for name, value in table.items() if value not in (None, (), [])]
