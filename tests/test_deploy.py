import re
import shlex
import subprocess
import sys
from pathlib import Path

import yaml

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
