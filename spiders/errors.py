"""What becomes of an error in any task of a harvest."""

from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.exceptions import CloseSpider

from harvester.harvest.stop import Stop, StoppedError


@contextmanager
def ends_the_run(stop: Stop) -> Iterator[None]:
    """Scrapy would log it and go on, which would turn a full disk into a clean run."""
    try:
        yield
    except StoppedError:
        pass
    except CloseSpider as closing:
        stop.has_broken_off = True  # The page's links have not been taken.
        stop.request(closing.reason)
    except Exception as error:
        stop.abort(error)
