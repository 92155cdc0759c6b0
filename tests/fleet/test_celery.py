"""Real Celery workers on a real Redis."""

import os
import signal
import ssl
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress

import pytest
import redis

from harvester.archive.lock import STALE_SECONDS
from harvester.errors import UsageError
from harvester.fleet.dispatch import sites_in
from harvester.fleet.tasks import fleet_at
from tests.fleet.test_workers import await_workers
from tests.support.driver import QUICK_FLAGS, Driver, command
from tests.support.pages import Publisher


@pytest.fixture
def join(redis_server, tmp_path):
    """Starts a worker as a machine of its own: a process group that can be lost as a whole."""

    def lose(worker):
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)

    def start(*flags):
        line = [sys.executable, "-m", "harvester", "worker", "--redis", redis_server.url, *map(str, flags)]
        log = stack.enter_context((tmp_path / "workers.log").open("ab"))
        worker = stack.enter_context(subprocess.Popen(line, stdout=log, stderr=log, start_new_session=True))
        stack.callback(lose, worker)
        return worker

    with ExitStack() as stack:
        yield start


def writer_of(archive):
    return int((archive / "work/lock").read_text().split()[1])


def with_short_lease(driver):
    driver.path.mkdir(parents=True)
    (driver.path / "harvester.toml").write_text(f'seeds = ["{driver.site.home}"]\nlimits.lease = 2\n')


def distributed(path, url, *more):
    return command("crawl", "--distributed", "--redis", url, "-a", path, *QUICK_FLAGS, "--json", *more)


def assert_exact(driver):
    assert driver.state() == driver.site.truth()
    assert set(Counter(change.url for change in driver.archive.changes()).values()) == {1}
    assert driver.archive.verify().damage == []


def test_many_sites_are_exact_though_a_worker_is_killed_in_mid_run(join, new_site, redis_server, tmp_path):
    workers = [join("--concurrency", 1) for _ in range(2)]
    drivers = [Driver(tmp_path / f"all/127.0.0.1_{site.port}", site) for site in (new_site() for _ in range(3))]
    for driver, pages in zip(drivers, (400, 20, 20), strict=True):
        Publisher(driver.site, [("docs", pages)])
    with_short_lease(large := drivers[0])
    killed = []

    def strike(hit):
        if hit.path == "/docs/300.html" and not killed:
            killed.extend(each for each in workers if each.pid == os.getpgid(writer_of(large.path)))
            os.killpg(killed[0].pid, signal.SIGKILL)

    large.site.intercept = strike
    (listing := tmp_path / "sites.txt").write_text("\n".join(each.site.home for each in drivers))
    result = distributed(tmp_path / "all", redis_server.url, "--sites", listing)
    assert (result.status, len(killed)) == (0, 1)
    assert sorted(row["archive"] for row in result.rows) == sorted(str(each.path) for each in drivers)
    assert [run.outcome for run in large.archive.runs()] == ["interrupted", "complete"]
    for driver in drivers:
        assert_exact(driver)


def test_one_large_site_is_shared_and_exact_though_a_worker_is_killed(join, driver, site, redis_server):
    workers = [join("--concurrency", 2) for _ in range(2)]
    Publisher(site, [("docs", 300)])
    with_short_lease(driver)
    gate, killed = await_workers(site, redis_server.url, 3), []

    def strike(hit):
        gate(hit)
        if hit.path == "/docs/100.html" and not killed:
            killed.extend(each for each in workers if each.pid != os.getpgid(writer_of(driver.path)))
            os.killpg(killed[0].pid, signal.SIGKILL)

    site.intercept = strike
    result = distributed(driver.path, redis_server.url, "--workers", 3)
    assert (result.status, len(killed), "has stopped answering" in result.err) == (0, 1, True)
    assert [run.outcome for run in driver.archive.runs()] == ["complete"]
    assert sum("-w" in path.name for path in driver.warcs()) == 3
    assert_exact(driver)


def test_a_task_that_is_delivered_again_harvests_once(join, driver, site, redis_server, tmp_path):
    for _ in range(2):
        join("--concurrency", 1, "--visibility-timeout", "1s")
    Publisher(site, [("docs", 5)])
    with_short_lease(driver)

    def deliveries():
        return (tmp_path / "workers.log").read_text().count("received")

    def linger(hit):
        until = time.monotonic() + 30
        while hit.path == "/docs/3.html" and deliveries() < 3 and time.monotonic() < until:
            time.sleep(0.1)

    site.intercept = linger
    assert distributed(driver.path, redis_server.url).status == 0
    assert deliveries() >= 3
    with redis.from_url(redis_server.url) as client:
        while client.keys("harvester:fleet:unacked") or client.keys("harvester:fleet:harvester"):
            time.sleep(0.1)
    assert len(driver.archive.runs()) == 1
    assert set(Counter(site.asked()).values()) == {1}


def test_a_failed_site_is_told_and_stops_no_other(join, site, closed_port, redis_server, tmp_path):
    threading.Timer(0.5, join).start()  # The work waits for a worker.
    site["/"] = "<p>Hello</p>"
    (listing := tmp_path / "sites.txt").write_text(f"{site.home}\nhttp://127.0.0.1:{closed_port}/\n")
    result = distributed(tmp_path / "all", redis_server.url, "--sites", listing)
    assert (result.status, sorted(row["status"] for row in result.rows)) == (1, [0, 1])
    assert f"127.0.0.1_{closed_port}: cannot harvest" in result.err


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (["--header", "X-Key: hush"], "secrets do not travel"),
        (["--delay", "soon"], "delay"),
        (["--sites", "x"], "either"),
    ],
)
def test_a_mistake_is_told_before_anything_is_handed_out(driver, site, redis_server, flags, told):
    result = driver.command("crawl", site.home, "--distributed", "--redis", redis_server.url, *flags)
    assert (result.status, told in result.err) == (2, True)
    with redis.from_url(redis_server.url) as client:
        assert client.keys() == []


def test_a_list_of_sites_as_people_save_it(tmp_path):
    text = '# Ours\r\n\r\n  example.org  \r\n"https://www.example.org/news/",\r\nhttp://b.example:81/#top  # old\r\n'
    (path := tmp_path / "sites.txt").write_text(text, encoding="utf-16")
    assert {each.name: seeds for each, seeds in sites_in(path, tmp_path).items()} == {
        "example.org": ["example.org", "https://www.example.org/news/"],
        "b.example_81": ["http://b.example:81/#top"],
    }


@pytest.mark.parametrize("line", ["url", "https://a.example/,Ours", "https://a.example/;Ours", '"a.example/","Ours"'])
def test_a_heading_or_a_second_column_is_no_site(tmp_path, line):
    (path := tmp_path / "sites.txt").write_text(f'"https://b.example/a,b"\n{line}\n')
    with pytest.raises(UsageError, match="line 2"):
        sites_in(path, tmp_path)


def test_the_broker_is_the_one_named_and_its_certificate_is_checked(monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "redis://127.0.0.1:2")
    with fleet_at("rediss://127.0.0.1:1/0") as app:
        for connection in (app.connection_for_read(), app.connection_for_write()):
            assert (connection.port, connection.ssl["ssl_cert_reqs"]) == (1, ssl.CERT_REQUIRED)


def test_one_sites_secret_goes_to_no_other(redis_server, tmp_path, monkeypatch):
    (listing := tmp_path / "sites.txt").write_text("http://127.0.0.1:1/\nhttp://127.0.0.1:2/\n")
    result = distributed(tmp_path / "all", redis_server.url, "--sites", listing, "--auth-file", listing)
    assert (result.status, "auth_file would hold for every site" in result.err) == (2, True)
    monkeypatch.setenv("HARVESTER_BEARER_TOKEN", "hush")
    assert "would not reach the fleet" in distributed(tmp_path / "all", redis_server.url, "--sites", listing).err
    assert "would go to every site" in command("worker", "--redis", redis_server.url).err


def test_a_worker_that_is_stopped_commits_and_hands_on(join, driver, site, redis_server):
    workers, stopped = [join("--concurrency", 1) for _ in range(2)], []
    Publisher(site, [("docs", 100)])
    with_short_lease(driver)

    def stop(hit):
        if hit.path == "/docs/50.html" and not stopped:
            stopped.extend(each for each in workers if each.pid == os.getpgid(writer_of(driver.path)))
            os.killpg(stopped[0].pid, signal.SIGTERM)
            time.sleep(0.5)

    site.intercept = stop
    assert distributed(driver.path, redis_server.url).status == 0
    assert stopped[0].wait(30) == 0
    assert [(run.outcome, run.added > 0) for run in driver.archive.runs()] == [
        ("interrupted", True),
        ("complete", True),
    ]
    assert_exact(driver)


def test_a_harvest_that_the_broker_forgets_is_handed_out_again(join, driver, site, redis_server):
    def forget():
        with redis.from_url(redis_server.url) as client:
            while not client.exists("harvester:fleet:harvester"):
                time.sleep(0.05)
            client.flushdb()
        join()

    site["/"] = "<p>Hello</p>"
    threading.Thread(target=forget, daemon=True).start()
    result = distributed(driver.path, redis_server.url, site.home)
    assert (result.status, "handing it out again" in result.err, driver.state()) == (0, True, site.truth())


def test_a_running_harvest_outlives_a_restart_of_the_broker(join, driver, site, redis_server):
    for _ in range(2):
        join("--concurrency", 1)
    Publisher(site, [("docs", 10)])
    with_short_lease(driver)
    servers = []

    def restart(hit):
        if hit.path == "/docs/5.html" and not servers:
            redis_server.kill()
            time.sleep(1)
            servers.append(subprocess.Popen(redis_server.args, stdout=subprocess.DEVNULL))
            time.sleep(5)  # The other worker gets a copy meanwhile.

    site.intercept = restart
    try:
        result = distributed(driver.path, redis_server.url)
    finally:
        for server in servers:
            server.kill()
            server.wait()
    assert (result.status, "lost Redis" in result.err, result.rows[0]["added"]) == (0, True, 11)
    assert_exact(driver)


def test_the_lock_of_a_dead_machine_is_waited_for_by_one_copy(join, driver, site, redis_server):
    for _ in range(2):
        join("--concurrency", 1)
    Publisher(site, [("docs", 10)])
    with_short_lease(driver)
    killed = []

    def strike(hit):
        if hit.path == "/docs/5.html" and not killed:
            killed.append(os.getpgid(writer_of(driver.path)))
            os.killpg(killed[0], signal.SIGKILL)
            (lock := driver.path / "work/lock").write_text("process 7 on elsewhere\nanother-kernel\n")
            os.utime(lock, (time.time() - STALE_SECONDS + 6,) * 2)

    site.intercept = strike
    result = distributed(driver.path, redis_server.url)
    assert (result.status, result.err.count("has gone")) == (0, 1)
    assert_exact(driver)


def test_a_harvest_that_kills_every_worker_is_given_up(join, driver, site, redis_server):
    join("--concurrency", 1)
    site["/"] = "<p>Hello</p>"
    with_short_lease(driver)
    config = driver.path / "harvester.toml"
    config.write_text(config.read_text().replace("lease = 2", "lease = 1"))
    site.intercept = lambda hit: hit.path == "/robots.txt" and os.kill(writer_of(driver.path), signal.SIGKILL)
    result = distributed(driver.path, redis_server.url)
    assert (result.status, "given up after 5 workers died" in result.err) == (1, True)


@pytest.mark.parametrize(("places", "told"), [(2, "end that process"), (1, "no worker has given a sign of life")])
def test_a_frozen_worker_is_given_up(join, driver, site, redis_server, places, told):
    join("--concurrency", places)
    site["/"] = "<p>Hello</p>"
    with_short_lease(driver)
    config = driver.path / "harvester.toml"
    config.write_text(config.read_text().replace("lease = 2", "lease = 1\nlimits.stall = 3"))
    site.intercept = lambda hit: hit.path == "/robots.txt" and os.kill(writer_of(driver.path), signal.SIGSTOP)
    result = distributed(driver.path, redis_server.url)
    assert (result.status, told in result.err) == (1, True)


HANGING = """
import asyncio, re
from harvester.process.watchdog import ending_if_hung
from harvester.harvest import loop
loop._BEAT_SECONDS = 0.05
with ending_if_hung(1):
    loop.run_loop(asyncio.sleep(1.5))
    print("waiting is no hang", flush=True)
    re.match("(a+)+b", "a" * 80)
"""


def test_a_task_that_hangs_ends_its_process_and_says_where():
    done = subprocess.run([sys.executable, "-c", HANGING], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, "in match" in done.stderr) == (1, "waiting is no hang\n", True)
