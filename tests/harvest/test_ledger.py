"""The ledger against a plain dict, with so little room in memory that nearly every read goes to its table."""

import random
from collections import Counter
from contextlib import closing

import pytest

from harvester.archive.index import open_index
from harvester.archive.layout import Layout
from harvester.archive.manifest import read_head
from harvester.archive.records import Notes
from harvester.archive.run import RunWriter
from harvester.harvest.ledger import Ledger, Shelf
from tests.support.pages import Publisher


@pytest.fixture
def ledger(driver, site, monkeypatch):
    Publisher(site, [("docs", 30)])
    driver.crawl()
    monkeypatch.setattr("harvester.harvest.ledger._IN_MEMORY", 4)
    monkeypatch.setattr("harvester.harvest.ledger._BATCH", 3)
    layout = Layout(driver.path)
    layout.work.mkdir(exist_ok=True)
    run = RunWriter(layout, read_head(layout), "crawl", {}, {})
    with closing(open_index(layout)) as index, closing(Ledger(index, run)) as ledger:
        yield ledger
    run.abandon()


def state(known):
    return {"notes": known.notes, "date": known.date, "settled": bool(known.settled), "shelf": known.shelf}


@pytest.mark.parametrize("seed", range(3))
def test_it_answers_as_a_dict_would(ledger, seed):
    rng, model, held = random.Random(seed), {known.url: state(known) for known in ledger}, []
    for step in range(600):
        url = rng.choice(list(model))
        match rng.randrange(6):
            case 0:
                model[f"{url}/{step}"] = state(ledger.add(f"{url}/{step}", Notes(depth=step)))
            case 1:
                changes = {"unread": rng.random() < 0.5, "etag": f'"{step}"', "hints": {"feed": str(step)}}
                ledger.note(ledger[url], **changes)
                model[url]["notes"] = model[url]["notes"]._replace(**changes)
            case 2:
                marks = {"shelf": rng.choice(list(Shelf)), "settled": rng.random() < 0.3}
                ledger.mark(ledger[url], **marks)
                model[url] |= marks
            case 3:
                assert not ledger.mark_listed([(url, str(step))])
                model[url]["date"] = str(step)
            case 4:
                held = [*held[-5:], ledger[url]]
            case 5:
                assert [each.url for each in ledger.having("unread")] == [
                    u for u, s in model.items() if s["notes"].unread
                ]
        assert all(ledger[each.url] is each and state(each) == model[each.url] for each in held)
    assert {known.url: state(known) for known in ledger} == model
    ids = rng.sample(range(1, len(model) + 1), 20)
    assert [known.url for known in ledger.each(ids)] == [list(model)[each - 1] for each in ids]
    skipped = [url for url, each in model.items() if each["shelf"] == Shelf.SKIPPED and not each["settled"]]
    assert list(ledger.on(Shelf.SKIPPED).urls()) == skipped
    assert ledger.count_on(Shelf.STEADY) == Counter(each["shelf"] for each in model.values())[Shelf.STEADY]


def test_reading_it_through_keeps_only_a_few_urls_in_memory(ledger):
    assert sum(1 for _ in ledger) > 30
    assert len(ledger._cache) < 15
