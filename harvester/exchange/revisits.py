"""Finds the capture whose body another tool's revisit, or stored 304, stands for."""

from datetime import datetime
from typing import NamedTuple

from harvester.archive.index import Index, Row
from harvester.changes.compare import GONE
from harvester.exchange.containers import Foreign
from harvester.exchange.foreign import date_of, plain_digest
from harvester.http.head import Head, parse_head
from harvester.times import stamp
from harvester.urls import normalise

_EMPTY = "sha1:da39a3ee5e6b4b0d3255bfef95601890afd80709"


def is_vague(record: Foreign, url: str) -> bool:
    """It speaks of some other body than its URL's last, by a digest of an unknown kind or by another URL alone."""
    digest, other = record.get("warc-payload-digest"), normalise(record.uri("warc-refers-to-target-uri"))
    return record.get("warc-type") == "revisit" and (
        bool(digest and not plain_digest(digest)) or other not in (None, url)
    )


class Revisit(NamedTuple):
    """Made of plain values, since one whose original has not come yet waits in the log."""

    url: str
    time: str
    head: str | None
    digest: str | None
    refers_to: str
    refers_to_url: str | None
    refers_to_time: str | None
    record: str

    @classmethod
    def of(cls, record: Foreign, url: str, time: datetime, head: Head | None) -> "Revisit":
        # A 304 has no body, so a digest on it is that of the earlier body at best.
        not_modified = "not-modified" in record.get("warc-profile") or (head is not None and head.status == 304)
        digest = plain_digest(record.get("warc-payload-digest"))
        if head and (head.location or head.status in GONE) and not (digest or record.get("warc-refers-to")):
            digest = _EMPTY  # Its headers say it all.
        earlier = date_of(record.get("warc-refers-to-date")) if record.get("warc-refers-to-date") else None
        return cls(
            url=url,
            time=stamp(time),
            head=head.raw.decode("latin-1") if head and not not_modified else None,
            digest=None if not_modified and (digest == _EMPTY or record.get("warc-type") == "response") else digest,
            record=record.uri("warc-record-id"),
            refers_to=record.uri("warc-refers-to"),
            refers_to_url=normalise(record.uri("warc-refers-to-target-uri")),
            refers_to_time=stamp(earlier) if earlier else None,
        )

    @property
    def names_nothing(self) -> bool:
        """Like a bare 304, it says only that whatever stood still stands. Which that is, a later import may change."""
        return not (self.digest or self.refers_to or self.refers_to_time)

    @property
    def is_empty(self) -> bool:
        return self.digest == _EMPTY and self.head is not None

    @property
    def lacks_body(self) -> bool:
        """A browser's recorder can miss a body, and then write a revisit of the last one that it missed."""
        head = parse_head(self.head.encode("latin-1")) if self.head and self.digest == _EMPTY else None
        if head is None or head.status != 200:
            return False
        return "x-archive-orig-content-range" in head.fields or (
            not head.codings and head.get("content-length") not in (None, "0")
        )

    def for_the_log(self) -> "Revisit":
        """The log is never erased, so it gets only the headers that the capture's state depends on."""
        status, *lines = (self.head or "").splitlines() or [""]
        kept = [line for line in lines if line.lower().startswith(("content-type:", "location:", "refresh:"))]
        return self._replace(head=self.head and "\r\n".join([status, *kept, "", ""]))

    def original(self, index: Index) -> Row | None:
        if self.refers_to and (rows := index.by_source(record=self.refers_to)):
            return rows[0]
        bound = datetime.fromisoformat(self.refers_to_time or self.time)
        versions = [row for row in index.versions(self.refers_to_url or self.url) if row.entry.kind != "deleted"]
        if self.refers_to_time:
            fitting = (row for row in versions if self.digest is None or row.entry.source_digest in (self.digest, None))
            nearest = min(fitting, key=lambda row: abs(row.entry.time - bound), default=None)
            if nearest and abs((nearest.entry.time - bound).total_seconds()) < 1:
                return nearest
        if self.digest:
            rows = index.by_source(digest=self.digest)
            return min(rows, key=self._rank, default=None)
        return None  # A reference that leads nowhere must not be traded for some other version.

    def _rank(self, row: Row) -> tuple[object, ...]:
        return row.erased, bool(row.pruned), row.entry.url != self.url, row.entry.time
