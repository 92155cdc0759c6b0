"""Scrapy's settings. Its stock middlewares are off: each would hide a hop, alter a body or misread robots.txt."""

BOT_NAME = "Harvester"
SPIDER_MODULES = ["spiders.site"]
COMMANDS_MODULE = "harvester.scrapy_commands"
ITEM_PIPELINES = {
    "pipelines.detect.DetectChange": 100,
    "pipelines.warc.WriteWarc": 200,
    "pipelines.log.WriteLog": 300,
}
DOWNLOAD_HANDLERS = dict.fromkeys(("http", "https"), "spiders.fetch.handler.WireHandler") | dict.fromkeys(
    ("data", "file", "ftp", "s3")
)
DOWNLOADER_MIDDLEWARES_BASE = {"spiders.fetch.robots.ObeyRobots": 100}
SPIDER_MIDDLEWARES_BASE: dict[str, int] = {}
EXTENSIONS_BASE: dict[str, int] = {}
LOG_FORMATTER = "spiders.site.QuietLog"

TWISTED_REACTOR_ENABLED = False
# Both would listen on a port.
REMOTE_CONTROL_ENABLED = False
TELNETCONSOLE_ENABLED = False

CONCURRENT_ITEMS = 1
SCHEDULER_PRIORITY_QUEUE = "scrapy.pqueues.ScrapyPriorityQueue"
# Unless a user sets these, the spider chooses its own.
USER_AGENT = None
DEFAULT_REQUEST_HEADERS: dict[str, str] = {}
