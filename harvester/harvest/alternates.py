"""Which alternates have to be asked for again, now that a page has changed or gone."""

from harvester.archive.records import Role
from harvester.changes.audit import folders_above, pages_for
from harvester.changes.versions import LAYOUT
from harvester.content.text import HTML
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation


def mark_alternates(harvest: Harvest, page: Known, observation: Observation) -> None:
    ledger, is_changed = harvest.ledger, observation.verdict is not None and observation.verdict.is_change
    own, is_edited = ledger.alternates_of(page.url), is_changed and observation.extent != LAYOUT
    # Only a copy for people has a layout.
    due = [each for each in own if is_edited or _mime(harvest, each) in HTML] if is_changed else []
    # A feed quotes more than its page shows: the pages below it, and those on its further pages.
    is_redated = page.date and page.notes.lastmod not in (None, page.date) and not harvest.is_stamped
    if (is_edited or is_redated or page.hints != page.notes.hints) and page.notes.role == Role.PAGE:
        above = [each for folder in folders_above(page.url) for each in pages_for(folder)] * (not page.notes.category)
        near = (each for url in (page.url, page.url.partition("?")[0], *above) for each in ledger.alternates_of(url))
        due += [each for each in near if _mime(harvest, each).endswith("xml")]
    for each in due:
        if not each.settled:
            ledger.note(each, due=True)


def _mime(harvest: Harvest, known: Known) -> str:
    """Nothing for one that needs no marking."""
    stored = None if known.notes.due or known.settled else harvest.ledger.stored(known)
    return (stored and stored.entry.mime) or ""
