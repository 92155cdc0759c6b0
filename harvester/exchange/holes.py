"""The record that marks, in an export, a version that is withheld, erased, lost or pruned."""

import re

from harvester.archive.sightings import CAUSES, Hole, Sighting, key_of
from harvester.archive.warc_writing import Fields, new_record_id
from harvester.exchange.containers import Foreign
from harvester.exchange.foreign import date_of
from harvester.times import stamp


def record_of(hole: Hole) -> tuple[Fields, bytes]:
    """A withheld page's URL may itself be what has to stay unknown, so only its hash is given."""
    fields = {
        "WARC-Type": "metadata",
        "WARC-Record-ID": new_record_id(),
        "WARC-Date": stamp(hole.time),
        "WARC-Target-URI": hole.url if hole.cause in ("lost", "pruned") else None,
        "Harvester-Hole": hole.cause,
        "Harvester-URL-SHA256": hole.key,
        "Harvester-Confirmed": stamp(hole.confirmed),
        "Content-Type": "application/warc-fields",
    }
    by = f" by run {hole.run} of its archive" if hole.run else ""
    return fields, f"description: From this date the URL had a version that is {hole.cause}{by}.\r\n".encode()


def is_hole(record: Foreign) -> bool:
    return "harvester-hole" in record.fields


def hole_in(record: Foreign) -> Sighting | None:
    """None if the record is not as `record_of` makes it."""
    key, cause, url = record.get("harvester-url-sha256"), record.get("harvester-hole"), record.uri("warc-target-uri")
    time, seen = date_of(record.get("warc-date")), date_of(record.get("harvester-confirmed"))
    if not (time and seen and time <= seen and cause in CAUSES and re.fullmatch("[0-9a-f]{64}", key)):
        return None
    return Sighting(key, time, seen, cause, url if key_of(url) == key else None)
