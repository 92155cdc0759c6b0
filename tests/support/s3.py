"""A real S3 server, SeaweedFS, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.driver import CHECKOUT

_USERS = {"keeper": ["Admin", "Read", "Write", "List", "Tagging"], "reader": ["Read", "List"]}


def environment(endpoint, user="keeper"):
    """With these, boto3 reads no file of the user's and reaches nothing but that server."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": user,
        "AWS_SECRET_ACCESS_KEY": f"secret-of-{user}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_MAX_ATTEMPTS": "1",
    }


def client(endpoint):
    import boto3

    with pytest.MonkeyPatch.context() as patch:
        use(patch, endpoint)
        return boto3.Session().client("s3")


def use(monkeypatch, endpoint, user="keeper"):
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in environment(endpoint, user).items():
        monkeypatch.setenv(name, value)


@contextmanager
def s3_server(folder):
    """Yields its endpoint."""
    weed = shutil.which("weed", path=f"{CHECKOUT}/.tools/seaweedfs/bin{os.pathsep}{os.environ['PATH']}")
    if not weed:
        pytest.skip("needs SeaweedFS: install micromamba, then make tools")
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": f"secret-of-{name}"}], "actions": actions}
        for name, actions in _USERS.items()
    ]
    (folder / "users.json").write_text(json.dumps({"identities": identities}))
    with ExitStack() as stack:
        names = (f"{part}.port{grpc}" for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc"))
        ports = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}
    line = [
        *(weed, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-s3", "-s3.config=users.json", "-s3.port.iceberg=0", "-s3.localSocket=s3", "-filer.localSocket=filer"),
        *("-master.peers=none", "-volume.max=500", "-master.volumeSizeLimitMB=1000", "-volume.minFreeSpace=0"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    log, endpoint = folder / "log", f"http://127.0.0.1:{ports['s3.port']}"
    with log.open("wb") as out, subprocess.Popen(line, cwd=folder, stdout=out, stderr=out, env={}) as server:
        try:
            _wait_until_it_stores(client(endpoint), server, log)
            yield endpoint
        finally:
            server.kill()


def _wait_until_it_stores(s3, server, log):
    from botocore.exceptions import BotoCoreError, ClientError

    deadline = time.monotonic() + 120
    while True:
        try:
            if not s3.list_buckets().get("Buckets"):
                s3.create_bucket(Bucket="plain")
            s3.put_object(Bucket="plain", Key="ready", Body=b"ready")
        except (BotoCoreError, ClientError):
            assert server.poll() is None, log.read_text()[-2000:]
            assert time.monotonic() < deadline, log.read_text()[-2000:]
            time.sleep(0.2)
        else:
            return
