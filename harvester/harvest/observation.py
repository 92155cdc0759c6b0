"""The item that the spider makes and the pipelines complete."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from harvester.archive.bodies import Stored
from harvester.archive.records import Entry, How
from harvester.archive.warc_store import Written
from harvester.changes.compare import GONE, Answer, Held, Verdict, differs
from harvester.http.exchange import Digests, Exchange
from harvester.urls import join

observation_logged = object()
"""A Scrapy signal, sent with `observation` once that is on record."""


@dataclass(frozen=True, slots=True)
class Problem:
    """Why a URL gave no usable answer. A failure may pass; an exclusion is a rule at work."""

    reason: str
    how: How = How.FAILED
    status: int | None = None
    instead: str | None = None
    """The URL that a middleware wants in its place."""


@dataclass(frozen=True, slots=True)
class Received:
    exchange: Exchange
    digests: Digests
    response: Any = None
    """Scrapy's, as the last middleware left it."""

    @property
    def status(self) -> int:
        return self.exchange.head.status

    @property
    def location(self) -> str | None:
        """The redirect's absolute target, or as it was sent if that is not on the web."""
        location = self.exchange.head.location
        return location and (join(self.exchange.url, location) or location)

    @property
    def answer(self) -> Answer:
        head = self.exchange.head
        return Answer(head.status, head.mime, self.location, self.digests.xxh3, head.reading)


@dataclass(slots=True, eq=False)
class Observation:
    """What one URL answered. It has either `received` or `problem`.

    The spider never changes one. Pipelines do, as Scrapy's and the released ones change their items.
    """

    url: str
    time: datetime
    held: Held | None = None
    received: Received | None = None
    problem: Problem | None = None
    equivalent: bool = False
    """The spider read the body, and found that it says what the stored one says."""
    extent: str | None = None
    soft_gone: bool = False
    """The body is the site's not-found page, whatever the status says."""
    distrusted: bool = False
    """Its server has been caught answering 304 for what had changed."""

    verdict: Verdict | None = None
    entry: Entry | None = None
    written: Written | None = None
    original: Stored | None = None
    doubt: str | None = None
    """Why the answer may be a server's trouble, though it came twice."""
    has_news: bool = False
    """A hint says that the page has changed."""

    @property
    def has_body(self) -> bool:
        return self.received is not None and not self.is_gone and not self.location

    @property
    def differs(self) -> bool:
        """Whether there is anything to inspect. Whether that is a change, only the pipelines say."""
        return self.received is not None and not self.soft_gone and differs(self.held, self.received.answer)

    def refused(self, reason: str, how: How = How.FAILED, status: int | None = None) -> "Observation":
        """Closes it. The answer is not the resource, whatever its status says."""
        self.close()
        return replace(self, received=None, problem=Problem(reason, how, status))

    @property
    def status(self) -> int | None:
        return self.received.status if self.received else None

    @property
    def is_gone(self) -> bool:
        return self.status in GONE or self.soft_gone

    @property
    def location(self) -> str | None:
        return self.received.location if self.received else None

    @property
    def mime(self) -> str | None:
        """Of the body that was received; a 304 has none."""
        return self.received.exchange.head.mime if self.received and self.received.status != 304 else None

    def refuse(self, reason: str, how: How = How.FAILED) -> None:
        """As `refused`, in place, for a pipeline that comes before the verdict."""
        self.close()
        self.received, self.problem = None, Problem(reason, how)

    def close(self) -> None:
        if self.received:
            self.received.exchange.close()
