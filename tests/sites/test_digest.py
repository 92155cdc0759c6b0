import re
from datetime import UTC, datetime, timedelta

import pytest

from harvester import Archive
from harvester.sites.store import note_time, work_store
from tests.reports.test_being_told import inbox  # noqa: F401
from tests.support.server import Reply


@pytest.fixture
def messages(folder, inbox):  # noqa: F811
    folder.configure('notify_file = "notify"\nmetrics = "all.prom"\nevery = "1w"\n')
    (folder.path / "notify").write_text(inbox[0])
    return inbox[1]


def edit(pages, path="/docs/1.html"):
    pages.texts[path] += "<p>A new paragraph, of some words.</p>"
    pages.publish()


def test_one_digest_with_attention_first_and_one_metrics_file(folder, messages):
    edited, _, down = (folder.publish(name, lastmod="ignore") for name in ("edited", "quiet", "walled"))
    folder.harvest_here()
    edit(edited)
    down.site.intercept = lambda hit: hit.path != "/robots.txt" and Reply(status=403)
    result = folder.command("harvest")
    folder.command("harvest", "--due")
    assert (result.status != 0, len(messages)) == (True, 2)
    assert messages[1]["title"] == "Harvester, sites: 1 site to look at, 1 changed, 3 harvested"
    outline = [line for line in messages[1]["message"].splitlines() if line and not line.startswith(" ")]
    assert outline == ["Needs attention", "- walled", "Changed", "- edited", "No change on 1 other site."]

    lines = (folder.path / "all.prom").read_text().splitlines()
    samples = [re.fullmatch(r'(\w+)\{((?:\w+="[^"]*",?)+)\} ([\d.e+]+)', line) for line in lines if line[0] != "#"]
    assert len({sample.group(1, 2) for sample in samples}) == len(samples)
    kinds = [line.split()[2] for line in lines if line.startswith("# TYPE")]
    assert [sample[1] for sample in samples] == sorted((sample[1] for sample in samples), key=kinds.index)
    assert [sample[3] for sample in samples if sample[1] == "harvester_site_needs_attention"] == ["0", "0", "1"]


def test_it_waits_if_it_cannot_be_sent_and_tells_nothing_restricted_since(folder, messages, closed_port):
    pages, alive, dead = folder.publish("a", 3), (folder.path / "notify").read_text(), f"json://127.0.0.1:{closed_port}"
    folder.harvest_here()
    (folder.path / "notify").write_text(dead)
    for number in (1, 2):
        pages.texts[f"/docs/{number}.html"] = f"<h1>Heading {number}</h1>"
    pages.publish()
    folder.harvest_here()
    assert folder.warnings == ["the digest failed: target number 1 is not valid or did not answer"]
    Archive(folder.path / "a").restrict(f"{pages.site.origin}/docs/2.html", "private")
    (folder.path / "notify").write_text(f"{alive}\n{dead}")
    assert ["target number 2" in folder.command("harvest", "--due").err for _ in range(2)] == [True, False]
    assert (len(messages), "1.html" in messages[1]["message"]) == (2, True)
    assert not re.search(r"2\.html|Heading 2", messages[1]["message"])


def test_changes_that_another_run_took_are_told(folder, messages):
    pages = folder.publish("a")
    Archive(folder.path / "a").crawl()
    folder.harvest_here()
    assert messages == []  # The site came with its first run.
    edit(pages)
    Archive(folder.path / "a").crawl()
    folder.harvest_here()
    folder.harvest_here()
    assert [re.findall(r"Run \w+", each["message"]) for each in messages] == [["Run r000003"]]


def test_a_site_that_was_not_checked_never_has_no_change(folder, messages):
    folder.publish("a", 4, lastmod="ignore")
    folder.harvest_here()
    folder.configure('notify_file = "notify"\nnotify_on = "always"\n[defaults]\nmax_pages = 1\n')
    folder.sites.pause("a")
    folder.harvest_here("a")
    assert messages[1]["message"].startswith("Needs attention")
    assert "No change" not in messages[1]["message"]


def test_a_digest_with_a_time_of_its_own(folder, messages):
    def last_sent(days_ago):
        with work_store(folder.layout).writing() as db:
            note_time(db, "digest", datetime.now(UTC) - timedelta(days_ago))

    folder.configure('notify_file = "notify"\ndigest = "@yearly"\nevery = "1w"\n')
    pages = folder.publish("a")
    last_sent(0)
    folder.harvest_here()
    edit(pages)
    folder.harvest_here()
    assert messages == []
    last_sent(367)
    for _ in range(2):
        folder.command("harvest", "--due")
    assert [re.findall(r"Run \w+", each["message"]) for each in messages] == [["Run r000001", "Run r000002"]]
