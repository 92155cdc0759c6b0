"""The files in deploy/ for a folder of sites, and the demo's way into the console."""

import base64
import json
import re
import shlex
import subprocess
import sys
from urllib.parse import urlencode

import pytest
import yaml

from harvester import Sites
from tests.support.driver import QUICK, program
from tests.support.serving import BROWSER, free_port, nginx, serving
from tests.test_deploy import DEPLOY, HARVESTER


@pytest.fixture
def sites(tmp_path, site):
    site["/"] = "<p>home</p>"
    (folder := Sites(tmp_path / "harvester-sites")).add(site.home, name="one", **QUICK)
    folder.add_user("ada", "admin")
    return folder


def test_the_cron_line_is_quiet_and_nginx_names_its_users(sites, site, tmp_path):
    environment = {"HARVESTER": HARVESTER, "SITES": str(sites.path), "PATH": "/usr/bin:/bin"}
    [job] = [line.split(maxsplit=5)[5] for line in (DEPLOY / "crontab.sites").read_text().splitlines() if "* *" in line]
    done = subprocess.run(["/bin/sh", "-c", job], env=environment, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr, sites.site("one").health) == (0, b"", b"", "good")

    config, port = (DEPLOY / "nginx-console.conf").read_text(), free_port()
    flags = re.search("--public-url .*", config)[0].replace("https://example.org", f"http://127.0.0.1:{port}").split()
    (tmp_path / "htpasswd").write_text("ada:{PLAIN}secret\n")
    with serving("--manage", "-a", sites.path, *flags) as console:
        config = config.replace("/etc/harvester", str(tmp_path)).replace(":8080", f":{console.port}")
        with nginx(tmp_path, f"server {{ listen 127.0.0.1:{port}; {config} }}", port) as proxy:
            ada = {"Authorization": f"Basic {base64.b64encode(b'ada:secret').decode()}"}
            assert "You are <bdi>ada</bdi>" in proxy.get("/archive/account", ada).text
            banner = proxy.get(f"/archive/sites/one/web/latest/{site.home}", ada | BROWSER).text
            assert (
                "<p>home</p>" in proxy.get(re.search(r'"(/archive/sites/one/key/\w+/web/\d+/[^"]+)"', banner)[1]).text
            )
            claimed = {"X-Remote-User": "ada"}
            paths = ("/archive/", "/archive/api/sites", "/archive/sites/one/key/0/web/latest/", "/archive/sites/one/")
            assert [proxy.get(path, claimed).status for path in paths] == [401, 401, 403, 401]
            token = {"Authorization": f"Bearer {sites.add_token(name='ada')}"}
            assert [each["name"] for each in json.loads(proxy.get("/archive/api/sites", token).body)] == ["one"]


def test_systemd_accepts_the_consoles_unit_and_its_command_and_that_of_compose_serve(sites, tmp_path):
    sites.pause("one")
    text = (DEPLOY / "harvester-console.service").read_text().replace("/opt/harvester/.venv/bin/harvester", HARVESTER)
    (unit := tmp_path / "harvester-console.service").write_text(text)
    done = subprocess.run([program("systemd-analyze", "systemd"), "verify", unit], capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "harvester" in line]) == (0, [])
    line = re.search("ExecStart=.* serve (.*)", text)[1]
    of_systemd = shlex.split(line.replace("${PORT}", "0").replace("$OPTIONS", "").replace("%S", str(tmp_path)))
    service = yaml.safe_load((DEPLOY / "compose.console.yaml").read_text())["services"]["console"]
    assert f" AS {service['build']['target']}\n" in (DEPLOY / "Dockerfile").read_text()
    of_compose = [{"0.0.0.0": "127.0.0.1", "8080": "0"}.get(each, each) for each in service["command"][1:]]
    for arguments in (of_systemd, [*of_compose, "-a", sites.path]):
        with serving(*arguments) as console:
            assert "<h1>Sign in</h1>" in console.get("/").text


def test_the_demo_ends_with_the_way_into_its_console(tmp_path):
    output = subprocess.check_output([sys.executable, "-m", "harvester.demo", tmp_path], text=True)
    *_, how, line = output.splitlines()
    (program_, verb, *arguments), (name, password) = (
        shlex.split(line),
        re.search(r"as (\w+), password (.+)", how).groups(),
    )
    assert (program_, verb) == (HARVESTER, "serve")
    with serving(*arguments) as console:
        form = console.get("/login")
        proof = re.search(r'name="proof" value="(\w+)"', form.text)[1]
        headers = {"Cookie": form.headers["Set-Cookie"], "Content-Type": "application/x-www-form-urlencoded"}
        done = console.get("/login", headers, "POST", urlencode({"name": name, "password": password, "proof": proof}))
        assert "Corner Bakery" in console.get("/inbox", {"Cookie": done.headers["Set-Cookie"]}).text
