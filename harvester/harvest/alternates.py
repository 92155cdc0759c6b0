"""Which alternates have to be asked for again, now that a page has changed or gone."""

from harvester.archive.records import Role
from harvester.changes.audit import listings_above
from harvester.changes.versions import LAYOUT
from harvester.content.text import HTML
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Observation


def mark_alternates(ledger: Ledger, captures: Captures, page: Known, observation: Observation) -> None:
    def mime(known: Known) -> str:
        """Nothing for one that needs no marking."""
        stored = None if known.notes.due or known.settled else captures.stored(known.url)
        return (stored and stored.entry.mime) or ""

    is_changed = observation.verdict is not None and observation.verdict.is_change
    is_edited = is_changed and observation.extent != LAYOUT
    # Only a copy for people has a layout.
    due = [each for each in ledger.alternates_of(page.url) if is_edited or mime(each) in HTML] if is_changed else []
    # A feed quotes more than its page shows: the pages below it, and those on its further pages.
    if (is_edited or observation.has_news) and page.notes.role == Role.PAGE:
        above = listings_above(page.url) * (not page.notes.category)
        near = (each for url in (page.url, page.url.partition("?")[0], *above) for each in ledger.alternates_of(url))
        due += [each for each in near if mime(each).endswith("xml")]
    for each in due:
        if not each.settled:
            ledger.note(each, due=True)
