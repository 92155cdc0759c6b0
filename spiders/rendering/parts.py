"""Writes a rendering's records. What comes out as it did the last time is not stored again."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from harvester.archive.bodies import Stored
from harvester.archive.records import Answer, Derived, Rendering
from harvester.archive.renderings import derived
from harvester.archive.run import RunWriter
from harvester.archive.warc_store import Written
from harvester.errors import DamageError
from harvester.harvest.captures import Captures
from spiders.rendering.resources import Post, Reply


@dataclass(frozen=True)
class Parts:
    run: RunWriter
    captures: Captures
    page: Stored
    last: Rendering | None

    def dom(self, body: bytes) -> Derived:
        return self._made(body, "text/html", self.last.dom if self.last else None)

    def screenshot(self, body: bytes) -> Derived:
        return self._made(body, "image/png", self.last.screenshot if self.last else None)

    def answer(self, key: str, post: Post, reply: Reply, dom: Derived) -> Answer:
        """Shared only along with the DOM, since renderings that share a record are erased together."""
        exchange = reply.exchange
        assert exchange
        facts = post.method, post.url, key, exchange.head.status, exchange.head.mime
        earlier = self.last.answers if self.last and self.last.dom == dom else ()
        last = next((each.part for each in earlier if each[:5] == facts), None)
        return Answer(*facts, self._part(reply.body, last, lambda: self.run.warcs.append_answer(post.method, exchange)))

    def _made(self, body: bytes, mime: str, last: Derived | None) -> Derived:
        run = self.run
        return self._part(body, last, lambda: run.warcs.append_derived(self.page.entry, run.clock.now(), mime, body))

    def _part(self, body: bytes, last: Derived | None, write: Callable[[], Written]) -> Derived:
        sha256 = hashlib.sha256(body).hexdigest()
        if last and last.sha256 == sha256 and self._is_sound(last):
            return last
        self.run.log_derived(written := write())
        return Derived(written.record, sha256, len(body))

    def _is_sound(self, part: Derived) -> bool:
        try:
            self.captures.bodies.read(derived(self.captures.index, self.page, part, None))
        except DamageError:
            return False
        return True
