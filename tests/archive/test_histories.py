"""Random site histories, with every past state checked against what the site really served."""

import random

import pytest

from tests.support.driver import assert_warcio_check, warc_records
from tests.support.server import Reply, Wire, digest, links

FAULTS = [Reply(status=503), Reply("No", 403), Wire([b"HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\ncut"])]


class History:
    def __init__(self, site, rng):
        self.site, self.rng = site, rng
        self.paths = [f"/p{number}" for number in range(10)]
        self.versions = {path: [] for path in self.paths}
        self.dates = {}
        site["/"] = links(*self.paths)

    def advance(self, day):
        """Returns the paths that fail today."""
        rng, site = self.rng, self.site
        for path in rng.sample(self.paths, rng.choice([0, 2, 6]) if day else 7):
            event = rng.choice(["edit", "edit", "delete", "revert", "copy"])
            earlier = self.versions[path if event == "revert" else rng.choice(self.paths)]
            if event == "delete":
                site.pop(path, None)
            else:
                site[path] = rng.choice(earlier) if earlier and event != "edit" else f"<p>{rng.random()}"
                self.versions[path].append(site[path])
            self.dates[path] = f"2025-01-{day + 1:02}T00:00:00Z"
        site.list({path: date for path, date in self.dates.items() if path in site and rng.random() < 0.9})
        site.etags = rng.random() < 0.7
        everything = [*self.paths, "/", "/robots.txt", "/sitemap.xml"]
        failing = rng.choice([[], [], rng.sample([*self.paths, "/sitemap.xml"], 3), everything]) if day else []
        faults = {path: FAULTS[0] if path == "/robots.txt" else rng.choice(FAULTS) for path in failing}
        site.intercept = lambda hit: faults.get(hit.path)
        return failing


@pytest.mark.parametrize("seed", range(9))
def test_every_past_state_is_exact(driver, site, tmp_path, seed):
    rng = random.Random(seed)
    history, expected, past = History(site, rng), {}, []
    for day in range(10):
        failing, before = history.advance(day), expected
        run = driver.crawl(lastmod=["audit", "trust", "ignore"][seed % 3]).run
        expected = {path: value for path, value in site.truth().items() if path not in failing}
        expected |= {path: value for path, value in before.items() if path in failing}
        past.append((run, expected))
        logged = {path for change in driver.changes().values() for path in (change.url, change.from_) if path}
        assert set(map(driver.short, logged)) == {
            path for path in before | expected if before.get(path) != expected.get(path)
        }
        if rng.random() < 0.3:
            driver.drop_cache()
    answers = [driver.captures(run.run) for run, _ in past]
    driver.archive.rebuild()
    for (run, truth), answer in zip(past, answers, strict=True):
        assert driver.state(run.finished) == truth
        assert driver.captures(run.run) == answer
        assert {path: digest(driver.archive.cat(site.origin + path, run.run)) for path in truth} == truth
    run, truth = rng.choice(past)
    driver.archive.export(out := tmp_path / "state.warc.gz", run.run)
    exported = {
        driver.short(fields["WARC-Target-URI"]): digest(block.partition(b"\r\n\r\n")[2])
        for fields, block in warc_records(out)
        if fields["WARC-Type"] == "response" and not fields["WARC-Target-URI"].endswith(".xml")
    }
    assert exported == truth
    assert_warcio_check(out, *driver.warcs())
