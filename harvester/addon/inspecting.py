"""What can be told of an answer without asking the site again: is it the page, and is its change only noise?"""

import re
from dataclasses import replace

from scrapy import Request
from scrapy.http import Response

from harvester.archive.records import How, Role
from harvester.changes import impostors
from harvester.changes.compare import Held, contradicts, unusable
from harvester.changes.versions import CONTENT, NOISE, extent, extent_by_type
from harvester.config.settings import Settings
from harvester.harvest.captures import Captures
from harvester.harvest.observation import Observation, Problem, Received
from harvester.http.exchange import Exchange
from harvester.http.head import MessageError
from harvester.urls import target_of
from spiders.fetch.firewalls import block_in
from spiders.inspect.classify import refused_if_gate
from spiders.inspect.second_look import comparable
from spiders.inspect.signatures import received_signature
from spiders.inspect.signs import START

_CUT_SHORT = {"dataloss", "download_stopped"}
_SITEMAP = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex)\b")


def inspected(
    settings: Settings, captures: Captures, exchange: Exchange, held: Held | None, request: Request, response: Response
) -> Observation:
    observation, head = Observation(exchange.url, exchange.time, held), exchange.head
    if head.status == 304 and not (held and _vouches_for(held, request) and not contradicts(held, head)):
        return observation.refused("HTTP 304 for the spider's own copy, which may not be the one held", How.EXCLUDED)
    if reason := (settings.detect_impostors and block_in(head)) or unusable(head, conditional=True):
        return replace(observation, problem=Problem(reason, status=head.status))
    if _CUT_SHORT & set(response.flags):
        return observation.refused("the body was cut short")
    try:
        received = Received(exchange, exchange.digests(settings.limits.inflated_size))
    except MessageError as error:
        return observation.refused(str(error))
    observation = replace(observation, received=received)
    if observation.is_gone or not observation.differs:
        return observation
    if settings.detect_impostors:
        observation = _refused_if_blocked(captures, observation, received)
    if held is None or observation.problem:
        return observation
    stored, new = captures.stored(exchange.url), comparable(captures, observation)
    old = stored and new and captures.comparable(stored)
    found = extent(old, new) if old and new else CONTENT if observation.location else extent_by_type(head.mime)
    return replace(observation, extent=found, equivalent=found == NOISE and not settings.keep_noise)


def _vouches_for(held: Held, request: Request) -> bool:
    etag, date = (request.headers.get(name) for name in ("If-None-Match", "If-Modified-Since"))
    sent, ours = (etag, held.etag) if etag else (date, held.last_modified)
    return sent is not None and sent.decode("latin-1") == ours


def _refused_if_blocked(captures: Captures, observation: Observation, received: Received) -> Observation:
    is_small_page = observation.has_body and observation.mime == "text/html" and received.digests.size <= START
    if is_small_page and impostors.may_be_a_challenge(b"".join(received.exchange.decoded())):
        signature = received_signature(captures, observation)
        if signature and signature.certain_kind == "a bot challenge":
            return observation.refused(f"the answer is a bot challenge; {impostors.ADVICE}")
    return refused_if_gate(observation, has_login=bool(received.exchange.withheld))


def role_of(observation: Observation) -> Role:
    received = observation.received if observation.has_body and "xml" in (observation.mime or "") else None
    is_sitemap = received and _SITEMAP.search(next(received.exchange.decoded(), b"")[:1000])
    return Role.PLUMBING if is_sitemap or target_of(observation.url) == "/robots.txt" else Role.PAGE
