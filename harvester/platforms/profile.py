"""A profile, read from its file and checked."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from harvester.config import values
from harvester.config.rules import NoiseRule, noise_rules
from harvester.errors import UsageError
from harvester.files import read_users_text

_Table = TypeVar("_Table", "Profile", "HintSource")


def _key(check: Callable[[object], object], default: Any = MISSING) -> Any:
    return field(default=default, metadata={"check": check})


def _expressions(value: object) -> tuple[str, ...]:
    values.patterns([f"re:{each}" for each in values.texts(value)])
    return values.texts(value)


@dataclass(frozen=True)
class HintSource:
    """A list of pages in JSON. docs/reference/platforms.md explains the keys."""

    name: str = _key(values.text)
    url: str = _key(values.text)
    link: str = _key(values.text)
    items: str = _key(values.text, "")
    date: str | None = _key(values.text, None)
    complete: bool = _key(values.boolean, False)
    may_list: bool = _key(values.boolean, False)
    total_pages: str | None = _key(values.text, None)
    resume: str | None = _key(values.text, None)


def _sources(value: object) -> tuple[HintSource, ...]:
    if not isinstance(value, list):
        raise ValueError("tables, each under [[hints]]")
    sources = tuple(_checked(HintSource, each) for each in value)
    if any(source.complete and not source.date for source in sources):
        raise ValueError("tables that have a date if they are complete")
    return sources


@dataclass(frozen=True)
class Profile:
    name: str = _key(values.text)
    tested: str | None = _key(values.text, None)
    """The release that it was run against."""
    evidence: str | None = _key(values.text, None)
    recognise: tuple[str, ...] = _key(_expressions, ())
    pages: tuple[str, ...] = _key(values.patterns, ())
    tools: tuple[str, ...] = _key(values.patterns, ())
    alternates: tuple[str, ...] = _key(values.patterns, ())
    listings: tuple[str, ...] = _key(values.patterns, ())
    noise: tuple[NoiseRule, ...] = _key(noise_rules, ())
    api: str | None = _key(values.text, None)
    """The `rel` of the <link> that names the API."""
    index: str | None = _key(values.text, None)
    """A page that links to all others, for when nothing lists them."""
    hints: tuple[HintSource, ...] = _key(_sources, ())

    def recognises(self, answer: str) -> bool:
        return any(re.search(sign, answer, re.IGNORECASE) for sign in self.recognise)


def read_profile(path: Path) -> Profile:
    try:
        return _checked(Profile, tomllib.loads(read_users_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    except OSError as error:
        raise UsageError(f"cannot read the profile {path}: {error.strerror}") from None


def _checked(kind: type[_Table], table: object) -> _Table:
    keys, found = {key.name: key for key in fields(kind)}, {}
    if not isinstance(table, Mapping):
        raise ValueError("tables")
    for name, value in table.items():
        if name not in keys:
            raise ValueError(f'unknown key "{name}"; there are {", ".join(keys)}')
        try:
            found[name] = keys[name].metadata["check"](value)
        except ValueError as error:
            is_nested = str(error).startswith(("unknown key", "the key"))
            raise ValueError(f"in {name}, {error}" if is_nested else f"{name} must be {error}") from None
    if missing := [name for name, key in keys.items() if key.default is MISSING and name not in found]:
        raise ValueError(f'the key "{missing[0]}" is missing')
    return kind(**found)
