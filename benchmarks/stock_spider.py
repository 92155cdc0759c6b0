"""The peer that most people would write: Scrapy's CrawlSpider with warcio, both as they come. Takes a URL."""

import sys
from http import HTTPStatus
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from scrapy.crawler import CrawlerProcess
from scrapy.http import Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter


class StockSpider(CrawlSpider):
    name = "stock"
    rules = (Rule(LinkExtractor(), callback="store", follow=True),)
    file: IO[bytes]

    def store(self, response: Response) -> list[Any]:
        fields = [(name.decode(), value.decode()) for name, values in response.headers.items() for value in values]
        head = StatusAndHeaders(f"{response.status} {HTTPStatus(response.status).phrase}", fields, "HTTP/1.1")
        writer = WARCWriter(self.file)
        writer.write_record(
            writer.create_warc_record(response.url, "response", BytesIO(response.body), http_headers=head)
        )
        return []


if __name__ == "__main__":
    quiet = {"LOG_LEVEL": "ERROR", "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
    process = CrawlerProcess(quiet | {"CONCURRENT_REQUESTS_PER_DOMAIN": 8, "DOWNLOAD_DELAY": 0})
    with Path("site.warc.gz").open("wb") as file:
        process.crawl(StockSpider, start_urls=[sys.argv[1]], file=file)
        process.start()
