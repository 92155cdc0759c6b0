"""Lists of sites: a URL on each line, or a spreadsheet's CSV with headings."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from harvester.errors import UsageError
from harvester.urls import parse_url

LARGEST = 5_000_000
_HEADINGS = {
    "url": "url|urls|address|web address|website|web site|website url|site url|link|seed|seed url|domain|homepage",
    "name": "name|site|site name|short name|slug",
    "title": "title|site title",
    "owner": "owner|site owner|creator",
    "tags": "tags|tag|keywords",
    "rights": "rights|licence|license|copyright",
    "every": "every|frequency|interval|schedule",
    "cron": "cron",
    "timezone": "timezone|time zone",
}
_COLUMNS = {heading: column for column, headings in _HEADINGS.items() for heading in headings.split("|")}
_MOST_TITLE_ROWS = 20


@dataclass(frozen=True)
class Listed:
    line: int
    url: str
    """As it was typed."""
    cells: dict[str, str] = field(default_factory=dict)


def listed_urls(text: str, source: str) -> Iterator[Listed]:
    for number, line in enumerate(text.splitlines(), 1):
        if cell := re.sub(r"(?:^|\s)#.*", "", line).strip(",; \t").strip():
            yield _checked(Listed(number, cell), source, _url_on_line)


def listed_sites(text: str, source: str, warn: Callable[[str], None]) -> list[Listed]:
    if len(text) > LARGEST:
        raise UsageError(f"{source} is longer than {LARGEST:,} characters; split it")
    try:
        delimiter = max(",;\t|", key=lambda each: len(set(_columns(_heading(text, each)[1])) - {None}))
        line, heading = _heading(text, delimiter)
        found = list(_rows(text, source, delimiter, line, heading, warn) if heading else listed_urls(text, source))
    except csv.Error as error:
        raise UsageError(f"{source} cannot be read as CSV: {error}") from None
    if not found:
        raise UsageError(f"{source} names no site")
    return found


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)


def _columns(row: list[str]) -> list[str | None]:
    columns = [_COLUMNS.get(" ".join(re.findall(r"[^\W_]+", cell.lower()))) for cell in row]
    # Alone, "Site" heads the addresses.
    has_url = "url" in columns
    return [("url" if not has_url and cell.lower() == "site" else it) for cell, it in zip(row, columns, strict=True)]


def _heading(text: str, delimiter: str) -> tuple[int, list[str]]:
    """Titles and remarks may stand above it, but no site."""
    for line, row in islice(_records(text, delimiter), _MOST_TITLE_ROWS):
        if any(re.match(r"https?://\S+$", cell) for cell in row):
            break
        is_remark = len(row) == 1 and row[0].startswith("#")
        if "url" in _columns(row) and not is_remark:
            return line, row
        if any(re.fullmatch(r"(?i)[\w.-]+\.(?!(?:csv|txt|xlsx?)$)[a-z]{2,}(?:[/:]\S*)?", cell) for cell in row):
            break
    return 0, []


def _rows(
    text: str, source: str, delimiter: str, start: int, heading: list[str], warn: Callable[[str], None]
) -> Iterator[Listed]:
    columns = _columns(heading)
    for column in {each for each in columns if each and columns.count(each) > 1}:
        names = " and ".join(f'"{cell}"' for cell, each in zip(heading, columns, strict=True) if each == column)
        raise UsageError(f"{source} line {start}: the columns {names} mean the same; rename one")
    if unused := [cell for cell, column in zip(heading, columns, strict=True) if cell and not column]:
        warn(f"{source}: these columns are not used: {', '.join(unused)}")
    rows = list(_without_remarks(text, source, delimiter, start, heading, warn))
    # Every row may end in a delimiter. If only some do, a cell has been split and has pushed the others along.
    width = max(len(heading), min((len(row) for _, row in rows), default=0))
    for line, row in rows:
        if any(row[len(heading) :]) or len(row) > width:
            raise UsageError(f"{source} line {line} has more cells than there are headings; is one not in quotes?")
        cells = {column: cell for column, cell in zip(columns, row, strict=False) if column and cell}
        if any(re.search(rf"\n(?:.*[{delimiter}])? *https?://\S+?[{delimiter}]", cell) for cell in row):
            raise UsageError(f"{source}: a quotation mark above line {line} is not closed, and takes in other rows")
        yield _checked(Listed(line, cells.pop("url", ""), cells), source, _url_in_cell)


def _without_remarks(
    text: str, source: str, delimiter: str, start: int, heading: list[str], warn: Callable[[str], None]
) -> Iterator[tuple[int, list[str]]]:
    for line, row in _records(text, delimiter):
        if line <= start or not any(row) or row == heading:
            continue
        if not row[0].startswith("#"):
            yield line, row
        elif any(row[1:]):
            warn(f"{source} line {line} starts with #, and is left out")


def _checked(row: Listed, source: str, url_in: Callable[[str], str]) -> Listed:
    try:
        parse_url(url := url_in(row.url))
    except UsageError as error:
        raise UsageError(f"{source} line {row.line}: {error}") from None
    return Listed(row.line, url, row.cells)


def _url_in_cell(cell: str) -> str:
    link = re.match(r'=HYPERLINK\("([^"]+)"', cell, re.IGNORECASE)
    text = link[1] if link else cell
    if not re.fullmatch(r"\S*[.:]\S*", text):
        raise UsageError(f'"{text}" is not one URL' if text else "it has no URL")
    return text


def _url_on_line(cell: str) -> str:
    """A spreadsheet's second column or its heading would pass for part of a URL, or for a host."""
    is_quoted = cell.startswith('"') and cell.endswith('"')
    text = cell[1:-1].strip() if is_quoted else cell
    if re.search(r'[\s"]' if is_quoted else r'[\s",;]', text):
        raise UsageError("give one URL on each line, in double quotes if it has a comma or semicolon")
    if not re.search(r"[.:]", text):
        raise UsageError(f'"{text}" is not a URL; if it is a heading, put # before it')
    return text
