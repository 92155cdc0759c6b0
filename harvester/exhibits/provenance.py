"""When and how one capture was made, and how long it is known to have stood."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from harvester.archive.connections import Connection, connection_of
from harvester.archive.index import Row
from harvester.archive.layout import run_id
from harvester.archive.manifest import sound_manifest
from harvester.archive.reader import Reader
from harvester.archive.records import How
from harvester.archive.warc_reading import open_warc, read_record
from harvester.archive.warc_store import REBUILT, WITHHELD
from harvester.errors import DamageError
from harvester.times import TICK, from_micros

_CREDENTIALS = {
    "auth_file": "a password",
    "token_file": "a token",
    "cookies_file": "cookies",
    "headers_file": "headers",
}
_UNRECORDED = ("referer",)
"""It names the page on which the link was found."""


@dataclass(frozen=True)
class Standing:
    """What the log says of a capture, around one time."""

    seen: datetime
    """When the site last sent or confirmed it, by then."""
    how: How
    """How the last run by then dealt with it."""
    problem: str | None
    seen_next: datetime | None
    seen_last: datetime
    how_last: How
    replaced: datetime | None


@dataclass(frozen=True)
class Provenance:
    run: str
    software: str | None
    """None if the run's manifest is lost."""
    settings: list[tuple[str, str]]
    address: str | None
    request: list[str]
    response: list[str]
    connection: Connection | None
    flaws: list[str]

    @property
    def user_agent(self) -> str | None:
        return next((line.partition(":")[2].strip() for line in self.request if _name(line) == "user-agent"), None)


def as_stored(reader: Reader, row: Row) -> Row:
    """A state that stands again after an import has no record of its own."""
    entry = reader.index.by_record(row.entry.record) if row.entry.n < 0 else None
    return (entry and reader.index.entry(entry.n)) or row


def standing_of(reader: Reader, row: Row, at: datetime) -> Standing:
    index = reader.index
    following = index.at(row.entry.url, row.until) if row.until else None
    # The log takes back confirmations that later proved doubtful.
    last = max(row.entry.time, min(row.confirmed, (following and following.entry.since) or row.confirmed))
    at = min(at, row.until - TICK) if row.until else at
    seen, how = index.last_checks(row, at)
    later = (time for time in (*map(from_micros, index.confirmations(row.entry.n)), last) if at < time <= last)
    gap = index.last_gap(row.entry.url, at) if how in (How.FAILED, How.EXCLUDED) else None
    how_last = index.last_checks(row, last)[1]
    seen = max(row.entry.time, min(seen, last))
    return Standing(seen, how, gap.reason if gap else None, min(later, default=None), last, how_last, row.until)


def provenance_of(reader: Reader, row: Row) -> Provenance:
    row = as_stored(reader, row)
    with open_warc(*reader.bodies.path(row, row.place)) as file:
        response = read_record(file)
        head = response.split()[0]
        response.skip()
        request = read_record(file) if file.peek(1) else None
        request = request if request and request.get("WARC-Type") == "request" else None
        sent = _lines(b"".join(request.block)) if request else []
    flaws = []
    if imported := response.get("Harvester-Imported"):
        flaws.append(
            "This capture was not made by this archive. It was imported from a file, so its address, time and content"
            " rest on whoever made that file."
            + " Its headers were malformed, and were mended on import."
            * ("mended" in imported)
        )
    if response.get(REBUILT):
        flaws.append(
            "Another program fetched this capture and handed it to the archive. The status, the headers' values and"
            " the content are as that program reported them; the form of the headers was rebuilt."
        )
    for part, record in (("request", request), ("site's answer", response)):
        if record and (names := record.get(WITHHELD)):
            flaws.append(f"Secrets were taken out of the {part} before it was stored ({names}).")
    try:
        connection = connection_of(reader, row)
    except DamageError:
        connection = None
        flaws.append("The archive has lost the certificates of this capture's connection.")
    manifest = sound_manifest(reader.layout, row.run)
    return Provenance(
        run=run_id(row.run),
        software=manifest.software if manifest else None,
        settings=_settings(manifest.settings) if manifest and not imported else [],
        address=response.get("WARC-IP-Address"),
        request=[f"{line.partition(':')[0]}: [left out]" if _name(line) in _UNRECORDED else line for line in sent],
        response=_lines(head.raw),
        connection=connection,
        flaws=flaws,
    )


def _lines(message: bytes) -> list[str]:
    return message.decode(errors="backslashreplace").replace("\r\n", "\n").partition("\n\n")[0].splitlines()


def _name(line: str) -> str:
    return line.partition(":")[0].lower()


def _settings(used: dict[str, Any]) -> list[tuple[str, str]]:
    """Those that bear on what the site sent and on what was kept. The others may name other pages."""
    given = ", ".join(name for key, name in _CREDENTIALS.items() if used.get(key))
    found = [("Fetched by", f"The Scrapy spider “{used['addon']}”")] if "addon" in used else []
    if "lastmod" in used and "addon" not in used:
        skips = not used.get("full") and used["lastmod"] != "ignore"
        found += [
            (
                "Credentials set up",
                f"Yes ({given}), so the public may have been shown something else" if given else "None",
            ),
            ("The site's cookies", "Sent back to it during the run" if used.get("cookies") else "Not sent back"),
            ("Files on other sites", "Captured where a page embeds them" if used.get("external") else "Not captured"),
            (
                "Pages said to be unchanged",
                "May be skipped, if the site's own list says so" if skips else "Not skipped",
            ),
        ]
        found += [("Certificates trusted", "The public authorities, and the operator's own")] * bool(
            used.get("ca_file")
        )
    if "keep_noise" in used:
        ignored = "Not stored as new versions (such as session codes and counters)"
        found.append(("Differences judged trivial", "Stored" if used["keep_noise"] else ignored))
    return found
