"""Recognises a firewall, and says once for each site what its owner can do about it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from harvester.archive.categories import OCCASIONAL
from harvester.config.settings import Settings
from harvester.harvest.ledger import Ledger
from harvester.harvest.observation import Observation
from harvester.harvest.progress import Warn
from harvester.harvest.scope import Scope
from harvester.http.head import Head
from harvester.urls import site_of
from spiders.fetch.failure import FetchError

_CHALLENGES = {
    "x-amzn-waf-action": "AWS WAF",
    "cf-mitigated": "Cloudflare",
    "x-vercel-mitigated": "Vercel's firewall",
    "sg-captcha": "SiteGround",
    "x-sucuri-block": "Sucuri",
}
# These come with ordinary answers too.
_GUARDS = {"x-datadome": "DataDome", "x-kpsdk-ct": "Kasada"}
_REFUSALS = (403, 429)
_MANY = 5


class BlockedError(FetchError):
    """A firewall has answered in the site's place."""


def block_in(head: Head) -> str | None:
    """202 means "come back later", and is what several firewalls send with a challenge."""
    products = _CHALLENGES | _GUARDS if head.status in _REFUSALS else _CHALLENGES
    product = next((product for name, product in products.items() if name in head.fields), None)
    if product and not head.location:
        return f"HTTP {head.status} with a bot challenge from {product}"
    return "HTTP 202 Accepted in place of the page, as bot challenges are sent" if head.status == 202 else None


@dataclass(eq=False)
class Firewalls:
    settings: Settings
    ledger: Ledger
    scope: Scope
    warn: Warn
    agent: str
    has_login: Callable[[], bool]

    def __post_init__(self) -> None:
        self._refusals: Counter[str] = Counter()
        self._told: set[str] = set()

    def saw(self, observation: Observation, *, is_challenge: bool) -> None:
        """A challenge in front of a login page is no block, and nor is a page that has been closed."""
        url, problem = observation.url, observation.problem
        if problem is None or not self.scope.is_ours(url) or (site := site_of(url)) in self._told:
            return
        known, is_seed = self.ledger.get(url), url in self.scope.entrances
        matters = is_seed or (known.notes.category not in OCCASIONAL if known else url.endswith("/robots.txt"))
        # With credentials, a 403 is more likely to be a lapsed login.
        is_refusal = problem.status == 429 or (
            problem.status == 403 and not self.has_login() and (is_seed or observation.held is not None)
        )
        self._refusals[site] += matters and is_refusal
        if matters and (is_challenge or (is_refusal and (is_seed or self._refusals[site] >= _MANY))):
            self._told.add(site)
            more = "" if self.settings.contact else " --contact tells the owner who is asking."
            self.warn(
                f"{site} {'blocks' if is_challenge else 'seems to block'} Harvester, first at {url}. Ask its owner to"
                f' allow the user agent "{self.agent}" from this machine\'s IP address in the firewall or bot'
                f" protection. If it limits the rate, a longer --delay may do.{more}"
            )
