"""Enters what the sitemaps and other sources have said into the ledger, and sums it up for the rest of the run."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

from harvester.archive.records import Notes, Role
from harvester.changes.policy import is_build_stamp
from harvester.config.settings import Settings
from harvester.errors import Remark
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.platform import Platform
from harvester.harvest.progress import Warn
from harvester.harvest.scope import Scope
from harvester.harvest.tally import Tally
from harvester.times import stamp
from sitemaps import parse_lastmod
from spiders.plan.categories.by_address import Categoriser
from spiders.plan.hints.listed import Listed
from spiders.plan.hints.sitemaps import Sitemaps
from spiders.plan.hints.sources import HintSources
from spiders.plan.hints.tokens import Hints


@dataclass(frozen=True)
class Survey:
    hints: Hints
    sources: Mapping[str, bool]
    """The sources of hints that answered in this run and the last, and whether each is complete."""
    is_stamped: bool
    """The sitemaps' dates are all those of the site's last build."""

    def is_redated(self, known: Known) -> bool:
        return known.date is not None and known.notes.lastmod not in (None, known.date) and not self.is_stamped


@dataclass(frozen=True)
class Surveyor:
    settings: Settings
    ledger: Ledger
    scope: Scope
    platform: Platform
    tally: Tally
    categoriser: Categoriser
    warn: Warn

    def take_extras(self, sitemaps: Sitemaps) -> None:
        """What sitemaps name besides pages."""
        for urls, way in ((sitemaps.translations, Notes()), (sitemaps.media, Notes(Role.EMBED, mentioned=True))):
            for url, page in urls.items():
                if self.ledger.get(url) is None and self.scope.contains(page) and self.scope.tracks(url, way):
                    self.ledger.add(url, way._replace(of=page) if "?" in url else way)

    def survey(self, sitemaps: Sitemaps, sources: HintSources, now: datetime) -> Survey:
        pages, hints, scope = sitemaps.pages, sources.hints, self.scope
        is_stamped = self._is_stamped(pages, now)
        if (first := pages.first()) and not scope.is_ours(first) and not any(map(scope.contains, pages.urls())):
            self.warn(Remark(f"the sitemaps list only URLs of another site, such as {first}; going by links"))
        pages.add((url, None) for url in hints.dates)
        counts = self._take_listed(pages, is_whole=sitemaps.whole and sources.whole)
        self.tally.listed = counts if sources.is_as_before else (0, 0)
        if hints.tokens:
            self._take_hints(pages, hints)
        if not pages.first():
            sources.add_index()
        return Survey(hints, sources.steady, is_stamped)

    def _is_stamped(self, pages: Listed, now: datetime) -> bool:
        dated, in_future, ends = pages.dates(ahead=stamp(now + timedelta(hours=14)))
        is_stamped = is_build_stamp([date for date in map(parse_lastmod, (ends * 2)[:dated]) if date])
        self.tally.evidence.update(lastmod_listed=dated, lastmod_stamped=is_stamped, lastmod_future=in_future)
        return is_stamped

    def _take_listed(self, pages: Listed, *, is_whole: bool) -> tuple[int, int]:
        """Returns how many were listed before and are now, if `is_whole` lets that be known."""
        ledger, contains, counter = self.ledger, self.scope.contains, count()
        ours = (page for page in pages if contains(page[0]))
        gained, now = ledger.mark_listed(page for page, _ in zip(ours, counter, strict=False)), next(counter)
        for known in ledger.relisted():
            notes = known.notes
            if known.listed:
                gained += not notes.listed
                is_nearer = known.live and notes.depth > 0 and self.settings.depth is not None
                ledger.note(known, listed=True, depth=0, hops=0, asked=None, unread=notes.unread or is_nearer)
            elif is_whole and notes.listed and known.url not in pages:
                gained -= contains(known.url)
                ledger.note(known, listed=False, due=known.live, unread=known.live)
        # What is no longer named as a sitemap or a feed is a resource like any other.
        for known in ledger.plumbing() if is_whole else ():
            if not (known.settled or known.url.endswith("/robots.txt") or known.url in self.platform.feeds):
                ledger.note(known, role=Role.PAGE, unread=known.live)
        return (now - gained, now) if is_whole else (0, 0)

    def _take_hints(self, pages: Listed, hints: Hints) -> None:
        for url in hints.tokens:
            # A feed's links often carry tracking parameters, and then they are no page's own address.
            is_plain = "?" not in url and self.scope.contains(url) and not self.categoriser.by_rule(url)
            if is_plain and self.ledger.get(url) is None and self.settings.depth != 0:
                self.ledger.add(url, Notes(depth=1))
        # Most sites have a feed, which speaks of a few pages only.
        for known in self.ledger if hints.dates else filter(None, map(self.ledger.get, hints.tokens)):
            if known.notes.role == Role.PAGE:
                date, said = hints.about(known.url, pages.date_of(known.url))
                self.ledger.mark(known, date=date, hints=said)
