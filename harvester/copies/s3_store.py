"""A copy in an S3 bucket. Credentials, region and endpoint are boto3's own settings."""

import errno
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import boto3
import botocore.session
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.loaders import create_loader

from harvester.copies.store import S3, Stream

PART = 16 << 20
"""S3 takes 10,000 parts, so a file may have 160 GB."""
_PARTS_AT_ONCE = 2
_ERRORS = {
    "NoSuchKey": errno.ENOENT,
    "PreconditionFailed": errno.EEXIST,
    "ConditionalRequestConflict": errno.EEXIST,
    "AccessDenied": errno.EACCES,
    "NotImplemented": errno.ENOTSUP,
}


class S3Store:
    folder: Path | None = None

    def __init__(self, address: str, client: Any = None) -> None:
        self.address = address
        self._bucket, _, prefix = address.removeprefix(S3).partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        try:
            with self._asking():
                self._client = client or _new_client()
        except ValueError as error:
            raise OSError(errno.EINVAL, str(error), address) from None

    def sizes(self, folder: str = "") -> dict[str, int]:
        found, lead = dict[str, int](), f"{folder}/" if folder else ""
        for page in self._pages("list_objects_v2", lead, Delimiter="/"):
            found |= {self._name(each["Key"]): each["Size"] for each in page.get("Contents", ())}
            found |= {self._name(each["Prefix"]): 0 for each in page.get("CommonPrefixes", ())}
        found.pop(lead, None)  # Web consoles make a folder as an empty object.
        return found

    @contextmanager
    def open(self, name: str) -> Iterator[Stream]:
        with self._asking(name), closing(self._client.get_object(**self._at(name))["Body"]) as body:
            yield body

    def write(self, name: str, stream: Stream, *, private: bool = False) -> None:
        config = TransferConfig(PART, _PARTS_AT_ONCE, PART, preferred_transfer_client="classic")
        config.max_in_memory_upload_chunks = _PARTS_AT_ONCE
        with self._asking(name):
            self._client.upload_fileobj(stream, **self._at(name), Config=config)

    def create(self, name: str, data: bytes) -> None:
        try:
            with self._asking(name):
                self._client.put_object(**self._at(name), Body=data, IfNoneMatch="*")
        except OSError as error:
            if error.errno != errno.ENOTSUP:
                raise
            with self._asking(name):
                self._client.put_object(**self._at(name), Body=data)

    def remove(self, name: str) -> None:
        with self._asking(name):
            self._client.delete_object(**self._at(name))

    def purge(self, names: Collection[str]) -> list[str]:
        """In a bucket with versioning, a deletion only hides a file. A lock is never bypassed."""
        if not (names and self._may_have_versions()):
            return []
        try:
            folders = sorted({name.partition("/")[0] for name in names})
            pages = (page for folder in folders for page in self._pages("list_object_versions", f"{folder}/"))
            versions = [each for page in pages for each in page.get("Versions", ()) if self._name(each["Key"]) in names]
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.ENOTSUP):
                raise
            unknown = "versioning may keep any of them: the credentials are not allowed to list versions"
            return [unknown] if error.errno == errno.EACCES else []
        return [kept for each in versions if (kept := self._destroy(self._name(each["Key"]), each["VersionId"]))]

    def tidy(self) -> None:
        with suppress(OSError), self._asking():  # It needs permissions that a copy can do without.
            for page in self._pages("list_multipart_uploads", "warcs/"):
                for each in page.get("Uploads", ()):
                    self._client.abort_multipart_upload(Bucket=self._bucket, Key=each["Key"], UploadId=each["UploadId"])

    def below(self, folder: str) -> "S3Store":
        return S3Store(f"{self.address}/{folder}", self._client)

    def _may_have_versions(self) -> bool:
        with suppress(OSError), self._asking():
            return "Status" in self._client.get_bucket_versioning(Bucket=self._bucket)
        return True

    def _destroy(self, name: str, version: str) -> str | None:
        at = self._at(name) | {"VersionId": version}
        with self._asking(name):
            try:
                self._client.delete_object(**at)
            except ClientError as refusal:
                lock = {}
                with suppress(ClientError):
                    lock = self._client.head_object(**at)
                if lock.get("ObjectLockLegalHoldStatus") == "ON":
                    return f"Object Lock keeps {name} under a legal hold"
                if until := lock.get("ObjectLockRetainUntilDate"):
                    return f"Object Lock keeps {name} until {until:%Y-%m-%d}"
                return f"versioning keeps {name}: deleting its version was refused ({_code(refusal)})"
        return None

    def _at(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    def _name(self, key: str) -> str:
        return key.removeprefix(self._prefix)

    def _pages(self, operation: str, lead: str, **more: str) -> Iterator[dict[str, Any]]:
        with self._asking():
            paginator = self._client.get_paginator(operation)
            yield from paginator.paginate(Bucket=self._bucket, Prefix=self._prefix + lead, **more)

    @contextmanager
    def _asking(self, name: str = "") -> Iterator[None]:
        where = f"{self.address}/{name}".rstrip("/")
        try:
            yield
        except ClientError as error:
            said = f"{error.response.get('Error', {}).get('Message', 'refused')} ({_code(error)})"
            raise OSError(_ERRORS.get(_code(error), errno.EIO), said, where) from None
        except BotoCoreError as error:
            raise OSError(errno.EIO, str(error), where) from None


_models = cache(create_loader)


def _new_client() -> Any:
    """Credentials are looked for anew. Only the description of S3's API is shared, which is slow to load."""
    session = botocore.session.get_session()
    session.register_component("data_loader", _models())
    return boto3.Session(botocore_session=session).client("s3", config=Config(connect_timeout=15))


def _code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))
