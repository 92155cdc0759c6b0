import secrets
from datetime import UTC, datetime, timedelta

import pytest

from harvester import Archive
from tests.copies.conftest import files_in, one
from tests.support import s3
from tests.support.driver import command


@pytest.fixture
def client(endpoint, bucket):
    return s3.client(endpoint)


def versions(client, name):
    return {each["Key"]: each["VersionId"] for each in client.list_object_versions(Bucket=name)["Versions"]}


def test_an_erasure_takes_the_old_versions_too_and_tells_of_those_that_a_lock_keeps(archive_at, client):
    client.create_bucket(Bucket=(name := f"locked-{secrets.token_hex(4)}"), ObjectLockEnabledForBucket=True)
    root = archive_at(3)
    erased, until = f"warcs/{one(root, 'warcs/r000002-*').name}", datetime.now(UTC) + timedelta(days=30)
    for prefix in ("free", "locked"):
        Archive(root).replicate(f"s3://{name}/{prefix}")
    locked = {"Bucket": name, "Key": f"locked/{erased}", "VersionId": versions(client, name)[f"locked/{erased}"]}
    client.put_object_retention(**locked, Retention={"Mode": "GOVERNANCE", "RetainUntilDate": until})
    done = command("replicate", "-a", archive_at(4))
    assert done.status == 3
    assert done.err == (
        f"harvester: erased bytes remain in s3://{name}/locked: Object Lock keeps {erased} until {until:%Y-%m-%d}\n"
    )
    assert [key for key in versions(client, name) if erased in key] == [f"locked/{erased}"]
    assert files_in(f"s3://{name}/locked") == files_in(root)
    assert "Object Lock keeps" in command("status", "-a", root).out
    client.delete_object(**locked, BypassGovernanceRetention=True)
    assert command("replicate", "-a", root).status == 0
    assert "Object Lock keeps" not in command("status", "-a", root).out


def test_an_upload_that_was_cut_off_is_cleared_away(archive_at, client, bucket):
    prefix = bucket.removeprefix("s3://plain/")
    Archive(archive_at(1)).replicate(bucket)
    client.create_multipart_upload(Bucket="plain", Key=f"{prefix}/warcs/r000002-cut.warc.gz")
    assert client.list_multipart_uploads(Bucket="plain", Prefix=prefix).get("Uploads")
    Archive(archive_at(2)).replicate()
    assert not client.list_multipart_uploads(Bucket="plain", Prefix=prefix).get("Uploads")


def test_each_failure_is_one_line_that_names_its_cause(archive_at, bucket, endpoint, closed_port, monkeypatch):
    def failure(target):
        done = command("replicate", target, "-a", archive_at(1))
        assert (done.status, done.err.count("\n"), target in done.err) == (1, 1, True), done.err
        return done.err

    assert "NoSuchBucket" in failure("s3://no-such-bucket")
    s3.use(monkeypatch, endpoint, "reader")
    assert "AccessDenied" in failure(bucket)
    s3.use(monkeypatch, f"http://127.0.0.1:{closed_port}")
    assert "Could not connect" in failure(bucket)
