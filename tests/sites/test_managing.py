"""`serve --manage` keeps the schedule."""

import os
import signal

from tests.sites.conftest import Gate, left_of, parent_of, until


def test_the_console_comes_back_from_any_end_with_nothing_lost_or_doubled(folder):
    folder.configure('jobs = 1\nevery = "1w"\n')
    site = folder.publish("a", 12, concurrency=1).site
    folder.publish("b")
    folder.sites.add_user("ada", "admin")
    started = []

    def start():
        started.append(server := folder.spawn("serve", "--manage", "--port", 0))
        assert "Serving the console" in server.stdout.readline()
        return server

    def kill(server, *more):
        for pid in (server.pid, *more):
            os.kill(pid, signal.SIGKILL)
        server.wait()

    gate, server = Gate(site, "/docs/5.html"), start()
    gate.wait()
    harvest = folder.writer("a")
    kill(server)
    kill(start(), parent_of(harvest))
    server = start()
    [runner] = until(lambda: set(left_of(server.pid)) - {server.pid})
    assert (folder.writer("a"), folder.outcomes("a"), folder.outcomes("b")) == (harvest, [], [])
    kill(server, runner, harvest)

    gate.opened.set()
    gate, server = Gate(site, "/docs/6.html"), start()
    gate.wait()
    server.terminate()
    until(lambda: not left_of(server.pid))
    assert folder.outcomes("a")[-1] == "interrupted"

    gate.opened.set()
    server = start()
    until(lambda: not folder.jobs.unfinished())
    server.terminate()
    until(lambda: not any(left_of(each.pid) for each in started))
    assert [(job.site, job.status) for job in folder.jobs.where("1")] == [("a", 0), ("b", 0)]
    assert (folder.outcomes("a").count("complete"), folder.outcomes("b")) == (1, ["complete"])
    assert folder.health() == {"a": "good", "b": "good"}
    folder.assert_exact("a")
    assert "Traceback" not in "".join(each.stderr.read() for each in started)
