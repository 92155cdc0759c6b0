"""`sites harvest`, with real processes."""

import json
import os
import signal
import time
from datetime import UTC, datetime
from itertools import pairwise

from harvester.sites.jobs import CONSOLE, Wish
from tests.fleet.test_celery import join  # noqa: F401
from tests.sites.conftest import Gate, left_of, parent_of, until
from tests.support.server import links

DUE = "sites", "harvest", "--due", "--json"


def ending_of(process):
    out, err = process.communicate(timeout=120)
    assert "Traceback" not in err
    return process.returncode, {row["name"]: row["status"] for row in map(json.loads, out.splitlines())}


def test_a_harvest_that_fails_hangs_freezes_or_is_killed_harms_no_other(folder, closed_port):
    folder.publish("good")
    folder.publish("broken")
    (folder.path / "broken/harvester.toml").write_text("seeds = [")
    folder.sites.add(f"http://127.0.0.1:{closed_port}/", name="down", retries=0)
    os.mkfifo(never_written := folder.path / "token")
    folder.publish("hung", token_file=never_written, limits={"stall": 2})
    gates = [
        Gate(each.site, "/docs/1.html")
        for each in (folder.publish("frozen", limits={"stall": 5}), folder.publish("killed"))
    ]
    process = folder.spawn(*DUE, "--jobs", 6)
    for gate in gates:
        gate.wait()
    os.kill(folder.writer("frozen"), signal.SIGSTOP)
    os.kill(folder.writer("killed"), signal.SIGKILL)
    assert ending_of(process) == (2, {"good": 0, "broken": 2, "down": 1, "hung": 1, "frozen": 1, "killed": 1})
    assert left_of(process.pid) == []
    reasons = {name: row["health_reason"] for name, row in folder.rows().items() if row["health"] == "bad"}
    assert sorted(reasons) == ["broken", "down", "frozen", "hung", "killed"]
    assert ["limits.stall" in reasons["hung"], "limits.stall" in reasons["frozen"], "SIGKILL" in reasons["killed"]] == [
        True
    ] * 3
    folder.assert_exact("good")
    gates[1].opened.set()
    folder.harvest_here("killed")
    folder.assert_exact("killed")
    assert folder.health()["killed"] == "good"


def test_ctrl_c_commits_and_leaves_the_rest_due_and_overlapping_lines_double_nothing(folder):
    gate = Gate(folder.publish("a", 8, every="1w", concurrency=1).site, "/docs/5.html")
    folder.publish("b", every="1w")
    process = folder.spawn(*DUE, "--jobs", 1)
    gate.wait()
    assert [row["activity"] for row in folder.rows().values()] == ["running", "queued"]
    assert folder.command("harvest", "--due").out == "No site is due.\n"
    assert folder.command("harvest", "a").status == 5
    os.killpg(process.pid, signal.SIGINT)
    assert ending_of(process) == (3, {"a": 3, "b": 3})
    assert (left_of(process.pid), folder.outcomes("a")) == ([], ["interrupted"])
    gate.opened.set()
    again = folder.command("harvest", "--due", "--json")
    assert (again.status, {row["name"]: row["run"] for row in again.rows}) == (0, {"a": "r000002", "b": "r000001"})
    assert folder.command("harvest", "--due").out == "No site is due.\n"
    folder.assert_exact("a")


def test_a_command_outlives_its_runner_and_the_next_line_takes_up_what_a_killed_one_left(folder):
    gates = {name: Gate(folder.publish(name, every="1w").site, "/docs/1.html") for name in "ab"}
    folder.publish("c", every="1w")
    process = folder.spawn(*DUE, "--jobs", 1)
    gates["a"].wait()
    os.kill(parent_of(folder.writer("a")), signal.SIGKILL)
    gates["a"].opened.set()
    gates["b"].wait()
    assert json.loads(process.stdout.readline())["status"] == 0
    for pid in (process.pid, parent_of(folder.writer("b")), folder.writer("b")):
        os.kill(pid, signal.SIGKILL)
    until(lambda: not left_of(process.pid))
    assert [row["activity"] for row in folder.rows().values()] == [None, None, None]
    gates["b"].opened.set()
    assert {row["name"]: row["status"] for row in folder.command(*DUE[1:]).rows} == {"b": 0, "c": 0}
    assert (folder.outcomes("a"), folder.outcomes("c")) == (["complete"], ["complete"])
    folder.assert_exact("b")


def test_sigterm_reaches_a_harvest_whose_runner_was_killed(folder):
    gate = Gate(folder.publish("a", every="1w").site, "/docs/1.html")
    process = folder.spawn(*DUE)
    gate.wait()
    os.kill(parent_of(folder.writer("a")), signal.SIGKILL)
    process.terminate()
    assert (ending_of(process), folder.outcomes("a")) == ((3, {"a": 3}), ["interrupted"])
    assert folder.sites.site("a").next_run < datetime.now(UTC)


def test_two_sections_of_a_host_share_its_pace(folder, site):
    for name in "ab":
        paths = [f"/{name}/{number}.html" for number in range(4)]
        site.update({f"/{name}/": links(*paths)} | {path: links(text=path) for path in paths})
        folder.sites.add(f"{site.origin}/{name}/", name=name, delay=0, concurrency=1, learn_noise=False)

    def slowly_once_both_run(hit):
        until(lambda: all(any((folder.path / name).glob("*/r000001*")) for name in "ab"))
        time.sleep(0.05)

    site.intercept = slowly_once_both_run
    assert folder.command("harvest").status == 0
    assert {hit.path[1] for hit in site.hits if hit.path.endswith("3.html")} == {"a", "b"}
    assert min(later.time - earlier.time for earlier, later in pairwise(site.hits)) >= 0.05


def test_a_job_that_queues_itself_again_waits_for_its_process_and_is_never_given_up(folder):
    folder.layout.create()
    folder.jobs.add([Wish("a", "harvest", {}, datetime.now(UTC))], "someone", CONSOLE)
    for _ in range(5):
        job, lock = folder.jobs.claim(CONSOLE, 4)
        with lock:
            folder.jobs.again(job.id)
            assert folder.jobs.claim(CONSOLE, 4) is None
    for _ in range(3):
        folder.jobs.claim(CONSOLE, 4)[1].close()  # As in a power cut.
        folder.jobs.recover()
    assert folder.jobs.get(job.id).error == "it was cut off, and is given up"


def test_with_a_fleet_the_same_line_hands_the_work_out(folder, join, redis_server):  # noqa: F811
    worker = join("--concurrency", 1)
    folder.configure(f'distributed = true\nredis = "{redis_server.url}"\n')
    groups = []
    folder.publish("a").site.intercept = lambda hit: groups.append(os.getpgid(folder.writer("a")))
    result = folder.command(*DUE[1:])
    assert [(row["name"], row["status"], row["outcome"]) for row in result.rows] == [("a", 0, "complete")]
    assert (set(groups), folder.health()) == ({worker.pid}, {"a": "good"})
    folder.assert_exact("a")
