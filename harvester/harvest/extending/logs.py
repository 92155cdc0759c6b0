"""Scrapy's log. Logging is left alone unless a LOG_ setting asks for one, and is put back afterwards."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from typing import Any, cast

from scrapy.settings import BaseSettings
from scrapy.utils.log import StreamLogger, TopLevelFormatter

from harvester.errors import UsageError, one_line
from harvester.harvest.extending.defaults import chosen


@contextmanager
def scrapy_log(scrapy: BaseSettings) -> Iterator[None]:
    with ExitStack() as stack:
        if any(name.startswith("LOG_") for name in chosen(scrapy)) and scrapy.getbool("LOG_INSTALL_ROOT_HANDLER"):
            try:
                handler = stack.enter_context(closing(_handler(scrapy)))
            except (OSError, LookupError, TypeError, ValueError) as error:
                raise UsageError(f"the LOG_ settings cannot be used: {one_line(error)}") from None
            stack.callback(logging.root.setLevel, logging.root.level)
            stack.callback(logging.root.removeHandler, handler)
            logging.root.setLevel(min(handler.level, logging.root.level))
            logging.root.addHandler(handler)
            if scrapy.getbool("LOG_STDOUT"):
                stack.enter_context(redirect_stdout(cast("Any", StreamLogger(logging.getLogger("stdout")))))
        yield


def _handler(scrapy: BaseSettings) -> logging.Handler:
    handler: logging.Handler = logging.StreamHandler() if scrapy.getbool("LOG_ENABLED") else logging.NullHandler()
    handler.setLevel(level := scrapy["LOG_LEVEL"])
    if path := scrapy["LOG_FILE"]:
        handler = logging.FileHandler(path, "a" if scrapy.getbool("LOG_FILE_APPEND") else "w", scrapy["LOG_ENCODING"])
        handler.setLevel(level)
    handler.setFormatter(logging.Formatter(scrapy["LOG_FORMAT"], scrapy["LOG_DATEFORMAT"]))
    if scrapy.getbool("LOG_SHORT_NAMES"):
        handler.addFilter(TopLevelFormatter(["scrapy"]))
    return handler
