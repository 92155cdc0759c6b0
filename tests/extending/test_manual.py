"""The examples of docs/reference/extending.md, run as they stand."""

import csv
import json
import re
import shlex

import pytest

from tests.support.driver import CHECKOUT, Driver
from tests.support.server import links

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (CHECKOUT / "docs/reference/extending.md").read_text(), re.DOTALL)
COMMANDS = [line for kind, text in BLOCKS if kind == "sh" for line in text.splitlines()]


@pytest.fixture
def shell(tmp_path, site, python):
    for kind, text in BLOCKS:
        if kind != "sh":
            path = tmp_path / text.split("\n")[0].removeprefix("# ")
            path.parent.mkdir(exist_ok=True)
            path.write_text(text.replace("https://example.org/", site.home))

    def run(start, **variables):
        [line] = [line for line in COMMANDS if line.startswith(start)]
        done = python("-m", *shlex.split(line.replace("https://example.org/", site.home)), **variables)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_plugins(shell, driver, site, tmp_path):
    site["/"] = links("/b", "/drafts/x", "/print/b", "/film.mp4", text='<button data-more="/more"></button>')
    site.update(dict.fromkeys(("/drafts/x", "/print/b", "/film.mp4", "/more"), "<p>Something"))
    done = driver.command("crawl", site.home, "--delay", "0")
    assert (done.status, done.out.splitlines()[0]) == (0, "1 dropped"), done.err
    assert (set(driver.state()), driver.archive.runs()[-1].excluded) == ({"/", "/b", "/more"}, 3)
    assert {hit.headers["x-department"] for hit in site.hits} == {"Records"}
    with (tmp_path / "observations.csv").open() as file:
        assert {row["url"]: row["verdict"] for row in csv.DictReader(file)}[site.origin + "/more"] == "added"

    site["/b"] = "<p>Edited"
    shell("scrapy crawl", SCRAPY_SETTINGS_MODULE="settings", PYTHONPATH="code")
    rows = map(json.loads, (tmp_path / "observations.jsonl").read_text().splitlines())
    assert [row["url"] for row in rows if row["verdict"] == "modified"] == [site.origin + "/b"]


def test_the_add_on(shell, site, tmp_path):
    shell("scrapy runspider")
    assert Driver(tmp_path / "quotes-archive", site).state() == site.truth()
    assert site.origin + "/deep" in shell("harvester changes")
    assert "Page b" in (tmp_path / "quotes.jsonl").read_text()
