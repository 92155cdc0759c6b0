"""With a budget, the order in which URLs are asked for decides which are asked for at all."""

from harvester.changes.budget import Record, chance_of_change, spending_order
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from harvester.times import to_micros

# An unmoved lastmod is mostly right, and a dead URL mostly stays dead.
_DISCOUNT = 0.1


def by_promise(harvest: Harvest, candidates: list[Known], left: int) -> list[Known]:
    now, records = to_micros(harvest.run.started), harvest.index.records()
    span = harvest.index.span()
    interval = (harvest.run.started - span[0]).total_seconds() / (harvest.run.number - 1) if span else 1.0
    ages = [(now - known.last_asked) / 1e6 if known.last_asked else 0.0 for known in candidates]
    chances = []
    for known, age in zip(candidates, ages, strict=True):
        moved = known.date not in (None, known.notes.lastmod)
        if not known.last_asked or (moved and not harvest.is_stamped):
            chances.append(1.0)
        else:
            doubtful = not known.live or (known.date is not None and not moved and not known.notes.restless)
            record = Record(*records.get(known.url, (0, 0, 0.0)))
            chances.append(chance_of_change(record, age, interval) * (_DISCOUNT if doubtful else 1))
    return [candidates[at] for at in spending_order(chances, ages, left)]
