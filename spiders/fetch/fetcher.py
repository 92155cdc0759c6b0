"""Asks for a URL until it gives a usable answer, or has had its tries."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from scrapy import Request
from scrapy.http import Headers, Response

from harvester.changes.compare import REFUSED, unusable
from harvester.config.settings import Settings
from harvester.harvest.loop import sized
from harvester.harvest.observation import Received
from harvester.harvest.stop import Stop, StoppedError
from harvester.http.exchange import Exchange
from harvester.http.head import MessageError, sendable
from spiders.fetch.client import request_headers
from spiders.fetch.cookies import Offer
from spiders.fetch.failure import NOT_NOW, FetchError
from spiders.fetch.firewalls import BlockedError, block_in
from spiders.fetch.outages import Outages
from spiders.fetch.pace import Paces
from spiders.fetch.task import TASK, Task
from spiders.fetch.wire import OFFERS


@dataclass(eq=False)
class Fetcher:
    settings: Settings
    stop: Stop
    paces: Paces
    download: Callable[[Request], Awaitable[tuple[Exchange, Response]]]
    users_headers: Mapping[str, str]

    def __post_init__(self) -> None:
        self._headers = request_headers(self.settings.contact)
        self.agent = {**self._headers, **self.users_headers}["User-Agent"]
        self._outages = Outages(self.settings, self.stop, self._sound)

    async def fetch(
        self, task: Task, headers: dict[str, str], offers: list[Offer], *, insists: bool = False
    ) -> Received:
        """Raises FetchError, or StoppedError if the run ends first. With `insists`, a challenge is tried again too."""
        url, tries, last = task.url, 0, None
        while True:
            try:
                if last:
                    await self.stop.sleep(min(30.0, 0.25 * 4 ** (tries - 1)))
                await self._outages.wait_if_doubtful(url)
                received = await self.once(task, headers, offers)
            except StoppedError:
                if last and self.paces.of(url).is_paused:  # The site has had its say, and it was no.
                    raise last from None
                raise
            except FetchError as error:
                is_blocked = isinstance(error, BlockedError)
                if error.passing or is_blocked:
                    self._outages.failed(url)
                may_pass = error.passing or (is_blocked and insists and (error.problem.status or 0) < 300)
                if not may_pass or tries == self.settings.retries:
                    raise
                tries, last = tries + 1, error
            else:
                self._outages.answered(url, received)
                return received

    async def _sound(self, url: str) -> None:
        (await self.once(Task(url, is_exempt=True), {}, [])).exchange.close()
        self.paces.of(url).recover()

    async def once(self, task: Task, headers: dict[str, str], offers: list[Offer]) -> Received:
        """The cookies in `offers` are sent, and those of the answer are added to them."""
        exchange, response = await self.download(self._request(task, headers, offers))
        head = exchange.head
        try:
            passing = head.status >= 500 or head.status in NOT_NOW
            if self.settings.detect_impostors and (block := block_in(head)):
                raise BlockedError(block, passing=passing, status=head.status)
            reason = unusable(head, conditional=any(name.startswith("If-") for name in headers))
            if reason and not (task.withdrawn and head.status in REFUSED):
                raise FetchError(reason, passing=passing, status=head.status)
            weight = exchange.length * (50 if head.codings else 1)
            digests = await sized(weight, lambda: exchange.digests(self.settings.limits.inflated_size))
            return Received(exchange, digests, response)
        except (FetchError, MessageError) as error:
            exchange.close()
            raise (
                error if isinstance(error, FetchError) else FetchError(str(error), passing="cut" in str(error))
            ) from None

    async def send(
        self, url: str, method: str, mime: str | None, body: bytes, headers: Mapping[str, str] | None = None
    ) -> Exchange:
        """Once, since it may change the site."""
        request = self._request(
            Task(url), {**(headers or {}), **({"Content-Type": sendable(mime)} if mime else {})}, []
        )
        return (await self.download(request.replace(method=method, body=body)))[0]

    def _request(self, task: Task, headers: dict[str, str], offers: list[Offer]) -> Request:
        request = Request(task.url, meta={"verbatim_url": True, TASK: task, OFFERS: offers}, dont_filter=True)
        request.headers = Headers({**self._headers, **headers, **self.users_headers}, encoding="latin-1")
        return request
