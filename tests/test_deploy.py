import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import yaml

from harvester import Archive
from tests.support.driver import CHECKOUT, program
from tests.support.serving import serving

DEPLOY = CHECKOUT / "deploy"
HARVESTER = str(Path(sys.executable).with_name("harvester"))


def test_the_crontabs_jobs_work_and_are_quiet(driver, site, tmp_path):
    site["/"] = "home"
    environment = {"HARVESTER": HARVESTER, "ARCHIVE": str(driver.path), "SITE": site.home, "PATH": "/usr/bin:/bin"}
    jobs = [line.split(maxsplit=5)[5] for line in (DEPLOY / "crontab").read_text().splitlines() if line[:1].isdigit()]
    for job in jobs:
        done = subprocess.run(["/bin/sh", "-c", job], env=environment, cwd=tmp_path, capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert (len(jobs), driver.state()) == (3, site.truth())


def test_systemd_accepts_the_units_and_their_command_harvests(site, tmp_path):
    for name in ("harvester@.service", "harvester@.timer", "harvester-serve@.service"):
        text = (DEPLOY / name).read_text().replace("/opt/harvester/.venv/bin/harvester", HARVESTER)
        (tmp_path / name.replace("@", "@example.org")).write_text(text)
    units = sorted(tmp_path.glob("harvester@*"))
    done = subprocess.run(
        [program("systemd-analyze", "systemd"), "verify", *tmp_path.glob("harvester*")], capture_output=True, text=True
    )
    assert (done.returncode, [line for line in done.stderr.splitlines() if "harvester" in line]) == (0, [])
    site["/"] = "home"
    line = next(line for line in units[0].read_text().splitlines() if line.startswith("ExecStart="))[10:]
    line = line.replace("${SITE}", site.home).replace("%S", str(tmp_path)).replace("%i", "site")
    subprocess.run(shlex.split(line), check=True)
    assert list((tmp_path / "harvester/site/warcs").iterdir())
    line = re.search("ExecStart=.* serve (.*)", (DEPLOY / "harvester-serve@.service").read_text())[1]
    line = line.replace("${PORT}", "0").replace("$OPTIONS", "").replace("%S", str(tmp_path)).replace("%i", "site")
    with serving(*shlex.split(line)) as server:
        assert server.get(f"/web/latestid_/{site.home}").body == b"home"


def test_the_container_files_name_what_exists():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    build = services["harvester"]["build"]
    lines = (DEPLOY / build["context"] / build["dockerfile"]).read_text().splitlines()
    copied = {name for line in lines if line.startswith("COPY") and "--from" not in line for name in line.split()[1:-1]}
    assert all((CHECKOUT / name).exists() for name in copied)
    assert copied >= {path.parent.name for path in CHECKOUT.glob("*/py.typed")}
    assert "ports" not in services["redis"]


def test_systemd_accepts_the_fleets_units_and_their_commands_harvest(site, redis_server, tmp_path):
    site["/"] = "home"
    (tmp_path / "sites.txt").write_text(site.home)
    lines = {}
    for path in (DEPLOY / "harvester-worker.service", *DEPLOY.glob("harvester-fleet.*")):
        text = path.read_text().replace("/opt/harvester/.venv/bin/harvester", HARVESTER).replace("$OPTIONS", "")
        text = text.replace("/srv/harvester", f"{tmp_path}/all").replace("/etc/harvester", str(tmp_path))
        (tmp_path / path.name).write_text(text)
        if path.suffix == ".service":
            lines[path.stem] = shlex.split(re.search("ExecStart=(.*)", text)[1])
    verify = [program("systemd-analyze", "systemd"), "verify", *tmp_path.glob("harvester*")]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "harvester" in line]) == (0, [])
    environment = os.environ | {"HARVESTER_REDIS_URL": redis_server.url}
    services = yaml.safe_load((DEPLOY / "compose.fleet.yaml").read_text())["services"]
    with subprocess.Popen(lines["harvester-worker"], env=environment) as worker:
        try:
            done = subprocess.run(lines["harvester-fleet"], env=environment, capture_output=True, timeout=60)
            assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
            line = [HARVESTER, *services["dispatch"]["command"], "-a", tmp_path / "all"]
            subprocess.run(line, input=site.home, text=True, env=environment, check=True, timeout=60)
        finally:
            worker.terminate()
    assert [run.added for run in Archive(tmp_path / f"all/127.0.0.1_{site.port}").runs()] == [1, 0]
