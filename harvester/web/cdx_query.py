"""A request to the CDX API, read as pywb reads it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime

import regex
from starlette.datastructures import QueryParams

from harvester.errors import UsageError
from harvester.exchange.cdx import surt
from harvester.urls import parse_url, target_of
from harvester.web.addresses import padded

FIELDS = ("urlkey", "timestamp", "url", "mime", "status", "digest", "length", "offset", "filename")
_ALIASES = {"original": "url", "mimetype": "mime", "statuscode": "status"}
_FILTER = re.compile(r"(!?)([=~]?)(?:(\w+):)?(.*)", re.DOTALL)
_DEFAULT_LIMIT = 100_000
_LONGEST_FILTER = 1000
_MATCH_SECONDS = 0.1
_LAST = "\x7f"

Line = Mapping[str, str]


@dataclass(frozen=True)
class Query:
    keys: list[tuple[str, str]]
    """Ranges of sort keys, each with both its ends."""
    start: datetime | None
    end: datetime | None
    closest: datetime | None
    reverse: bool
    limit: int
    filters: list[Callable[[Line], bool]]
    fields: tuple[str, ...]
    output: str


def read_query(given: QueryParams) -> Query:
    if not (url := given.get("url", "").strip()):
        raise UsageError('the parameter "url" is required')
    output, sort = given.get("output") or "cdxj", given.get("sort", "")
    if output not in ("cdxj", "json", "link", "text"):
        raise UsageError("output must be cdxj, json, link or text")
    if sort not in ("", "reverse", "closest") or (sort == "closest" and not given.get("closest")):
        raise UsageError("sort must be reverse, or closest with a time in the parameter of that name")
    if not re.fullmatch(r"\d{1,12}", limit := given.get("limit") or str(_DEFAULT_LIMIT), re.ASCII):
        raise UsageError("limit must be a whole number")
    start, end, closest = (given.get(name) for name in ("from", "to", "closest"))
    names = given.get("fields") or given.get("fl")
    return Query(
        keys=_keys(url, given.get("matchType")),
        start=padded(start, start=True) if start else None,
        end=padded(end) if end else None,
        closest=padded(closest, start=True) if closest else None,
        reverse=sort == "reverse" or given.get("reverse", "").lower() in ("true", "1"),
        limit=int(limit),
        filters=[_filter(text) for text in given.getlist("filter") if text],
        fields=tuple(_field(name.strip()) for name in names.split(",")) if names else FIELDS,
        output=output,
    )


def _keys(text: str, match: str | None) -> list[tuple[str, str]]:
    if text.startswith("*."):
        text, match = text[2:].rstrip("*"), match or "domain"
    elif text.endswith("*"):
        text, match = text[:-1], match or "prefix"
    url = parse_url(text)
    key = surt(url)
    host = key.partition(")")[0]
    if match in (None, "", "exact"):
        return [(key, key)]
    if match == "prefix":
        # The key has lost a closing slash or question mark, which a prefix needs.
        key += text[-1] if text[-1] in "/?" and target_of(url) != "/" and not key.endswith(text[-1]) else ""
        return (
            [(key[:-1], key[:-1]), (key, key + _LAST)] if key[-2:] != ")/" and key[-1] == "/" else [(key, key + _LAST)]
        )
    if match in ("host", "domain"):
        return [(host + mark, host + mark + _LAST) for mark in (")" if match == "host" else "),:")]
    raise UsageError("matchType must be exact, prefix, host or domain")


def _field(name: str) -> str:
    if _ALIASES.get(name, name) not in FIELDS:
        raise UsageError(f'there is no field "{name}"; there are {", ".join(FIELDS)}')
    return name


def value_of(line: Line, name: str) -> str:
    return line[_ALIASES.get(name, name)]


def _filter(text: str) -> Callable[[Line], bool]:
    parts = _FILTER.fullmatch(text)
    if not parts or len(text) > _LONGEST_FILTER:
        raise UsageError(f"a filter has at most {_LONGEST_FILTER} characters")
    negated, how, name, wanted = parts.groups()
    name = name and _field(name)
    if how == "~" and re.search(r"\{[\d,]*\d{4}|\}.*\).*\{", wanted):
        raise UsageError(f'the filter "{text}" repeats too often')  # Such counts are unrolled in memory.
    try:
        pattern = regex.compile(wanted) if how == "~" else None
    except (regex.error, RecursionError) as error:
        raise UsageError(f'the filter "{text}" is no regular expression: {error}') from None

    def passes(line: Line) -> bool:
        value = value_of(line, name) if name else " ".join(line.values())
        try:
            found = (
                pattern.match(value, timeout=_MATCH_SECONDS) if pattern else value == wanted if how else wanted in value
            )
        except TimeoutError:
            raise UsageError(f'the filter "{text}" takes too long') from None
        return bool(found) != bool(negated)

    return passes
