import asyncio
import time
from contextlib import closing
from itertools import pairwise

import pytest

from harvester.config.settings import Settings
from harvester.errors import Exit, HarvesterError
from harvester.harvest.stop import Stop, StoppedError
from spiders.fetch.pace_file import Field, HostRecord, PaceFile
from spiders.fetch.shared_pace import SharedPaces
from tests.support.driver import Driver, everything_in
from tests.support.server import Reply, is_plumbing, links

URL = "http://site.test/"


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "common" / "pace")


@pytest.fixture
def new_pace(path):
    made = []

    def new(stop=None, **settings):
        made.append(SharedPaces(Settings(**settings), Stop() if stop is None else stop, lambda said: None, path))
        return made[-1].of(URL)

    yield new
    for each in made:
        each.close()


async def start_of_a_turn(pace):
    async with pace.turn():
        return time.monotonic()


def spans_of(site, seconds):
    """When the server began and ended each answer, with the start of its path."""
    spans = []
    site.intercept = lambda hit: time.sleep(seconds) or spans.append((hit.time, time.monotonic(), hit.path[:3]))
    return spans


def test_two_processes_share_a_site_and_its_cdn(tmp_path, site, new_site):
    cdn, children = new_site(), []
    pages, pictures = spans_of(site, 0), spans_of(cdn, 0.05)

    def page(hit):
        """Leads on until both harvests have been under way for a while."""
        is_enough = all(sum(each[2] == section for each in pages) >= 3 for section in ("/a/", "/b/"))
        embeds = "".join(f'<img src="{cdn.origin}{hit.path[:3]}{min(len(pages), 30)}-{n}.png">' for n in range(4))
        return embeds + ("" if is_enough else links(f"{len(pages)}.htm"))

    cdn.fallback = Reply(b"picture")
    site.fallback = lambda hit: Reply("No", 404) if is_plumbing(hit.path) else page(hit)
    site["/robots.txt"] = "User-agent: *\nCrawl-delay: 0.04"
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "harvester.toml").write_text('shared_pace = "../common/pace"\n')
        children.append(Driver(tmp_path / name, site).spawn(f"{site.origin}/{name}/", "--concurrency", "2"))
    for child in children:
        said = child.communicate(timeout=100)
        assert child.returncode == 0, said
    # Until robots.txt has been read, neither knows of the delay.
    assert min(b[0] - a[1] for a, b in pairwise(sorted(pages)) if b[2] != "/ro") >= 0.04
    assert max(sum(start <= at < end for start, end, _ in pictures) for at, *_ in pictures) == 2


def test_the_longer_delay_holds_and_nobody_starves(new_pace):
    async def ask(name, pace):
        return [(await start_of_a_turn(pace), name) for _ in range(4)]

    async def both():
        return await asyncio.gather(ask("slow", new_pace(delay=0.08)), ask("quick", new_pace(delay=0.0)))

    starts = sorted(each for own in asyncio.run(both()) for each in own)
    assert min(b[0] - a[0] for a, b in pairwise(starts) if "slow" in (a[1], b[1])) > 0.07
    assert {name for _, name in starts[:4]} == {"slow", "quick"}


def test_the_adapted_delay_is_shared(new_pace):
    async def both():
        one, other = new_pace(), new_pace()
        began = await start_of_a_turn(one)
        one.answered(0.3, struggling=True)
        return await start_of_a_turn(other) - began

    assert asyncio.run(both()) > 0.29


def test_a_pause_holds_for_the_next_harvest(driver, site, path):
    site.update({"/": links("/busy"), "/busy": Reply("Later", 429, {"Retry-After": "1"})})
    driver.crawl(shared_pace=path)
    asked = next(hit.time for hit in site.hits if hit.path == "/busy")
    site.hits.clear()
    driver.archive.save(site.home, shared_pace=path)
    assert site.hits[0].time - asked >= 1
    assert path not in everything_in(driver.path)

    site["/busy"] = Reply("Later", 429, {"Retry-After": "9999"})
    assert driver.archive.save(f"{site.origin}/busy", shared_pace=path).status == Exit.FAILED
    site.hits.clear()
    with pytest.raises(HarvesterError, match="longer pause"):
        driver.archive.preview(shared_pace=path)
    assert site.hits == []


def test_a_slow_holder_is_waited_for_until_a_stop_and_a_frozen_one_is_not(new_pace, path, monkeypatch):
    monkeypatch.setattr("spiders.fetch.shared_pace._FROZEN_SECONDS", 0.2)
    monkeypatch.setattr("spiders.fetch.shared_pace._PULSE_SECONDS", 0.01)

    async def beside_a_slow_one():
        async with new_pace(concurrency=1, delay=0).turn():
            asyncio.get_running_loop().call_later(0.4, (stop := Stop()).request, "a test")
            await start_of_a_turn(new_pace(stop, concurrency=1, delay=0))

    with pytest.raises(StoppedError):
        asyncio.run(beside_a_slow_one())
    with closing(PaceFile(path)) as frozen:
        assert frozen.lock(HostRecord(frozen, "site.test").locks())
        began = time.monotonic()
        assert asyncio.run(start_of_a_turn(new_pace(delay=0))) - began > 0.2


def test_a_record_survives_a_clock_and_a_collision(path, monkeypatch):
    monkeypatch.setattr("spiders.fetch.pace_file._BUCKETS", 1)
    with closing(PaceFile(path)) as file:
        record = HostRecord(file, "site.test")
        record.set(Field.PAUSE, 5)
        assert HostRecord(file, "other.test").get(Field.PAUSE).left() < 0
        for now, left in ((1000.0, 5), (1002.0, 3)):
            monkeypatch.setattr("spiders.fetch.pace_file.time.time", lambda now=now: now)
            assert record.get(Field.PAUSE).left() == left


def test_an_unusable_file_is_an_error(driver, site, tmp_path):
    (notes := tmp_path / "notes").write_text("Mine")
    for unusable in (notes, tmp_path, notes / "pace"):
        with pytest.raises(HarvesterError, match=r"cannot use .* as shared_pace"):
            driver.crawl(shared_pace=unusable)
    assert (notes.read_text(), site.hits) == ("Mine", [])
