"""Finds the originals of imported revisits. One whose original has not come waits for a later import."""

from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from io import BytesIO
from itertools import chain
from tempfile import SpooledTemporaryFile

from harvester.archive.bodies import Bodies
from harvester.archive.index import Row
from harvester.exchange.foreign import reframed
from harvester.exchange.import_log import ImportLog
from harvester.exchange.revisits import Revisit
from harvester.http.exchange import Digests, Exchange
from harvester.http.head import parse_head

WAITING = "waiting_revisits"
_BODILESS = parse_head(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


class RevisitImporter:
    def __init__(self, log: ImportLog, bodies: Bodies) -> None:
        self._log, self._bodies = log, bodies
        self._waiting = [Revisit(*each) for each in log.index.site().get(WAITING, [])]

    def resolve(self, revisits: list[Revisit]) -> None:
        """Takes these, and those that earlier imports left waiting. A revisit may refer to any other."""
        unresolved, originals = defaultdict[str, list[Revisit]](list), dict[str, Row]()
        queue = sorted(dict.fromkeys([*self._waiting, *revisits]), key=lambda each: each.time)
        for revisit in queue:
            original = originals.get(revisit.refers_to) or revisit.original(self._log.index)
            if original and revisit.record and (original.erased or original.pruned or original.body_place):
                originals[revisit.record] = original
                queue += unresolved.pop(revisit.record, ())
            if revisit.names_nothing or revisit.lacks_body:
                self._log.result.passed_over += 1
            elif self._log.is_erased(revisit.url) or (original and original.erased):
                body = original.entry.sha256 if original else None
                self._log.pass_over(revisit.url, datetime.fromisoformat(revisit.time), body)
            elif revisit.is_empty:
                self._take_empty(revisit)
            elif original and original.body_place:
                self._repeat(revisit, original)
            elif original and original.pruned:
                self._log.pass_over(revisit.url, datetime.fromisoformat(revisit.time), original.entry.sha256, "pruned")
            else:
                unresolved[revisit.refers_to].append(revisit)
        left = sorted(chain(*unresolved.values()), key=lambda each: each.time)
        self._log.result.waiting = len(set(left) & set(revisits))
        if (waiting := list(dict.fromkeys(each.for_the_log() for each in left))) != self._waiting:
            self._log.run.log_site(WAITING, waiting)
            self._log.has_written = True

    def _take_empty(self, revisit: Revisit) -> None:
        own = parse_head((revisit.head or "").encode("latin-1"))
        head = reframed(own, _BODILESS) if own.tokens("content-length") != ["0"] else own
        exchange = Exchange(revisit.url, datetime.fromisoformat(revisit.time), None, b"", head, BytesIO(), 0)
        self._log.log(exchange, exchange.digests(0), None, mended=head is not own, source=revisit.record)

    def _repeat(self, revisit: Revisit, original: Row) -> None:
        """The revisit keeps its own headers, if it has any, over the original's bytes."""
        entry, body = original.entry, SpooledTemporaryFile(1 << 20)  # noqa: SIM115 - the exchange owns it
        for chunk in self._bodies.raw(original):
            body.write(chunk)
        base = Exchange(
            revisit.url, datetime.fromisoformat(revisit.time), None, b"", self._bodies.head(original), body, body.tell()
        )
        own = parse_head(revisit.head.encode("latin-1")) if revisit.head else None
        head = reframed(own, base.head) if own else base.head
        with closing(base):
            if (head.status == 204) != (entry.status == 204):  # The same bytes are a body under one and not the other.
                self._log.result.problems.append(
                    f"{revisit.url} is left out, since its revisit does not fit its original"
                )
                return
            digests = Digests(entry.size, entry.xxh3, entry.sha256)
            self._log.log(replace(base, head=head), digests, None, mended=head is not own, source=revisit.record)
