"""What Scrapy's feeds need in a harvest: a CSV that keeps text as text, and a failure that is not only logged."""

from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exporters import CsvItemExporter
from scrapy.extensions.feedexport import FeedExporter, FeedSlot

from harvester.errors import HarvesterError, UsageError
from harvester.exchange.tables import as_text


class TextCsvExporter(CsvItemExporter):
    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        value = super().serialize_field(field, name, value)
        value = value.decode(self.encoding or "utf-8") if isinstance(value, bytes) else value
        return as_text(value) if isinstance(value, str) else value


class FeedCheck:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._closed: set[str] = set()
        crawler.signals.connect(self._require_exporter, signals.spider_opened)
        crawler.signals.connect(self._note, signals.feed_slot_closed)
        crawler.signals.connect(self._require_all_stored, signals.feed_exporter_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _require_exporter(self) -> FeedExporter:
        if (exporter := self._crawler.get_extension(FeedExporter)) is None:
            raise UsageError("FEEDS cannot be written: a format or a storage is unknown, or FeedExporter is off")
        return exporter

    def _note(self, slot: FeedSlot) -> None:
        self._closed.add(slot.uri)
        if self._crawler.stats.get_value(f"feedexport/failed_count/{type(slot.storage).__name__}"):
            raise HarvesterError(f"a {slot.format} feed could not be stored")

    def _require_all_stored(self) -> None:
        for slot in self._require_exporter().slots:
            if (slot.itemcount or (slot.store_empty and slot.batch_id == 1)) and slot.uri not in self._closed:
                raise HarvesterError(f"a {slot.format} feed could not be written")
