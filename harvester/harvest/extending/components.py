"""Which pipelines, middlewares and extensions a harvest has."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from harvester.errors import UsageError, one_line
from harvester.harvest.extending.counterparts import COMPONENTS, refusal
from harvester.harvest.extending.defaults import OURS, PIPELINES, chosen, default_values
from harvester.packages import PACKAGES

_OUR_WORK = ("cookies", "httpcompression", "httpproxy", "redirect", "retry", "robotstxt")
_REPLACED = tuple(f"scrapy.downloadermiddlewares.{name}" for name in _OUR_WORK)
# Each stock extension is loaded only if one of these settings asks for it, since start-up counts in a short run.
_STOCK = {
    "closespider.CloseSpider": (
        "CLOSESPIDER_ITEMCOUNT",
        "CLOSESPIDER_PAGECOUNT_NO_ITEM",
        "CLOSESPIDER_TIMEOUT_NO_ITEM",
    ),
    "feedexport.FeedExporter": ("FEEDS", "FEED_URI"),
    "logcount.LogCount": ("LOG_",),
    "logstats.LogStats": ("LOG_", "LOGSTATS_"),
    "memdebug.MemoryDebugger": ("MEMDEBUG_",),
    "memusage.MemoryUsage": ("MEMUSAGE_",),
}


def load(path: Any, setting: str) -> Any:
    try:
        return load_object(path)
    except (ImportError, NameError, SyntaxError, TypeError, ValueError) as error:
        package = str(path).partition(".")[0]
        advice = f"; the name {package} is Harvester's, so rename your module" if package in PACKAGES else ""
        raise UsageError(f"cannot load {path}, which {setting} names: {one_line(error)}{advice}") from None


def loaded(scrapy: BaseSettings, setting: str) -> dict[Any, Any]:
    """The user's components of one kind, each with its place in the order or None."""
    for path, place in scrapy[setting].items():
        if isinstance(place, bool) or not isinstance(place, Real | None):
            advice = "; in TOML, a name with dots needs quotes" * isinstance(place, Mapping)
            raise UsageError(f"{setting} needs a number for {path}{advice}")
    return {load(path, setting): place for path, place in scrapy[setting].items()}


def join_components(scrapy: BaseSettings, *, is_subclassed: bool) -> None:
    theirs = {setting: loaded(scrapy, setting) for setting in COMPONENTS}
    ours = list(map(load_object, OURS["DOWNLOADER_MIDDLEWARES_BASE"]))
    for middleware, place in theirs["DOWNLOADER_MIDDLEWARES"].items():
        if middleware in ours and place is None:
            raise refusal("DOWNLOADER_MIDDLEWARES", f"{middleware.__name__} has to run")
        if middleware.__module__ in _REPLACED:
            raise refusal("DOWNLOADER_MIDDLEWARES", f"Harvester does the work of {middleware.__name__} itself")
    base, (_, warc, log) = _our_pipelines(theirs["ITEM_PIPELINES"])
    scrapy.set("ITEM_PIPELINES_BASE", base, "cmdline")
    for path, place in list(scrapy["ITEM_PIPELINES"].items()):
        # Nothing may come between a record and its entry, where a DropItem would part them.
        if place is not None and place >= warc and not _is_ours(load(path, "ITEM_PIPELINES")):
            scrapy["ITEM_PIPELINES"].set(path, place + log - warc + 1, 100)
    names = chosen(scrapy) - {"ITEM_PIPELINES_BASE"}
    stock = [path for path, starts in _STOCK.items() if any(name.startswith(starts) for name in names)]
    # Counting costs time, and in a plain harvest nobody could read the counts.
    stock[:0] = ["corestats.CoreStats"] * bool(names or is_subclassed)
    extensions = default_values()["EXTENSIONS_BASE"] | {f"scrapy.extensions.{path}": 0 for path in stock}
    if scrapy["FEEDS"] or scrapy["FEED_URI"]:
        extensions["pipelines.feeds.FeedCheck"] = 1000
        scrapy["FEED_EXPORTERS_BASE"].set("csv", "pipelines.feeds.TextCsvExporter", "default")
    scrapy.set("EXTENSIONS_BASE", extensions, "cmdline")


def _our_pipelines(theirs: Mapping[Any, Any]) -> tuple[dict[str, int], list[Any]]:
    """Those that the user does not list, and the places of all three. A subclass takes the place of its base."""
    base, places = {}, []
    for path, place in PIPELINES.items():
        ours = load_object(path)
        listed = [at for each, at in theirs.items() if isinstance(each, type) and issubclass(each, ours)]
        active = [at for at in listed if at is not None]
        if len(active) > 1 or (ours in theirs and not active):
            raise refusal("ITEM_PIPELINES", f"{path} has to run, and only once")
        if not active:
            base[path] = place
        places.append(active[0] if active else place)
    if places != sorted(set(places)):
        raise refusal("ITEM_PIPELINES", f"the order has to be {', '.join(PIPELINES)}")
    return base, places


def _is_ours(pipeline: object) -> bool:
    return isinstance(pipeline, type) and issubclass(pipeline, tuple(map(load_object, PIPELINES)))
