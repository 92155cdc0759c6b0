"""A folder of small sites: a first night, an idle night, the list of sites, and the console at rest. For Linux."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from benchmarks.measure import HARVESTER, Measured, measure
from benchmarks.site import Links, free_port, nginx, require, write_site
from harvester import Sites

_PAGES, _ROUNDS, _BROWSED, _REST_SECONDS = 10, 5, 40, 60
_OF_ONE_SERVER = 250


@contextmanager
def serving_sites(folder: Path, count: int) -> Iterator[list[str]]:
    """Each has a loopback address of its own, since sites on one host would wait for each other."""
    write_site(model := folder / "model", "ORIGIN", _PAGES, 3000, Links(menu=4, onward=2, random=2))
    folder.chmod(0o755)
    sitemap, urls = (model / "sitemap.xml").read_text(), []
    with ExitStack() as stack:
        for first in range(0, count, _OF_ONE_SERVER):
            port, server = free_port(), folder / f"nginx-{first}"
            hosts = [
                f"127.0.{1 + first // _OF_ONE_SERVER}.{1 + each}" for each in range(min(_OF_ONE_SERVER, count - first))
            ]
            for host in hosts:
                (root := server / host).mkdir(parents=True)
                for name in ("index.html", "s0"):
                    (root / name).symlink_to(model / name)
                (root / "sitemap.xml").write_text(sitemap.replace("ORIGIN", f"http://{host}:{port}"))
                urls.append(f"http://{host}:{port}/")
            listens = "".join(f"listen {host}:{port};" for host in hosts)
            stack.enter_context(nginx(server, port, f"{listens} location / {{ root {server}/$host; }}"))
        yield urls


def run(folder: Path, *arguments: object) -> Measured:
    """The command waits for its runner and that for each job, so the processor time is that of them all."""
    measured = measure((*HARVESTER, "sites", *arguments), folder)
    if measured.status:
        sys.exit(f"`sites {arguments[0]}` exited with {measured.status}")
    return measured


def night(folder: Path, name: str, jobs: int, changes: int, *flags: str) -> None:
    measured, found = run(folder, "harvest", "--quiet", "--jobs", jobs, *flags), Sites(folder / "archive").sites()
    if {(site.health, site.changes) for site in found} != {("good", changes)}:
        sys.exit(f"the {name} is not complete")
    print(f"{name}: {measured.seconds:.0f} s, {measured.cpu_seconds / len(found):.2f} s of CPU for each site")


def usage(pid: int) -> tuple[float, float]:
    """The resident megabytes and the processor seconds of a process and all below it."""
    megabytes = seconds = 0.0
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        megabytes = int(fields[21]) * os.sysconf("SC_PAGESIZE") / 1e6
        seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for more, longer in map(usage, map(int, listing.read_text().split())):
                megabytes, seconds = megabytes + more, seconds + longer
    return megabytes, seconds


@contextmanager
def managing(folder: Path, port: int) -> Iterator[int]:
    line = (*HARVESTER, "serve", "--manage", "--port", str(port))
    with subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            if not (server.stdout and server.stdout.readline()):
                sys.exit("the console did not start")
            yield server.pid
        finally:
            server.terminate()


def console(folder: Path) -> None:
    sites, port = Sites(folder / "archive"), free_port()
    sites.add_user("bench", "admin", None, password := "a password for the benchmark")
    opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())

    def get(path: str, form: dict[str, str] | None = None) -> tuple[float, str]:
        start, origin = time.perf_counter(), f"http://127.0.0.1:{port}"
        request = Request(origin + path, urlencode(form).encode() if form else None, {"Origin": origin})
        with opener.open(request) as answer:
            text = answer.read().decode()
        return time.perf_counter() - start, text

    with managing(folder, port) as pid:
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', get("/login")[1]))
        get("/login", hidden | {"name": "bench", "password": password})
        found = sites.sites()
        if found[0].name not in get("/")[1]:
            sys.exit("the first screen does not list the sites")
        print(f"first screen: {statistics.median(get('/')[0] for _ in range(_ROUNDS)):.2f} s")
        print(f"console: {usage(pid)[0]:.0f} MB")
        for site in found[:_BROWSED]:
            for path in ("", "site", "changes", f"web/2100id_/{site.url}"):
                get(f"/sites/{site.name}/{path}")
        before = usage(pid)[1]
        time.sleep(_REST_SECONDS)
        megabytes, after = usage(pid)
        print(
            f"after {_BROWSED} sites were browsed: {megabytes:.0f} MB, {(after - before) / _REST_SECONDS:.1%} of a core"
        )
        (sites.path / "_harvester/cache.sqlite").unlink()
        print(f"first screen, without the cache: {get('/')[0]:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=16)
    options = parser.parse_args()
    require("nginx")
    with tempfile.TemporaryDirectory() as name, serving_sites(folder := Path(name), options.sites) as urls:
        (folder / "sites.txt").write_text("\n".join(urls))
        print(f"sites add: {run(folder, 'add', 'sites.txt', '--delay', 0).seconds:.1f} s")
        night(folder, "first night", options.jobs, _PAGES, "--due")
        night(folder, "idle night", options.jobs, 0)
        for command in (("list",), ("harvest", "--due")):
            rounds = [run(folder, *command) for _ in range(_ROUNDS)]
            seconds, cpu = (
                statistics.median(getattr(each, part) for each in rounds) for part in ("seconds", "cpu_seconds")
            )
            print(f"sites {' '.join(command)}: {seconds:.2f} s, {cpu:.2f} s of CPU")
        (folder / "archive/_harvester/cache.sqlite").unlink()
        cold = run(folder, "list")
        print(f"sites list, without the cache: {cold.seconds:.2f} s, {cold.cpu_seconds:.2f} s of CPU")
        console(folder)


if __name__ == "__main__":
    main()
