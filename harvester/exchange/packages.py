"""WACZ files and BagIt bags: the WARCs, their index and the cover sheet in one package."""

import hashlib
import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from harvester.archive.index import Row
from harvester.archive.warc_writing import SOFTWARE
from harvester.changes.noise.rules import Noise
from harvester.changes.versions import Version
from harvester.errors import DamageError
from harvester.exchange import cdx
from harvester.exchange.cover import Cover
from harvester.exchange.selection import Selection
from harvester.exchange.signing import SIGNER, signed_data
from harvester.exchange.warcs import CopiedAnswer, write_warcs
from harvester.files import sha256_of, sync
from harvester.seals.keys import Key, fingerprint
from harvester.times import stamp

_LARGEST_TITLED = 5_000_000


def _fill(folder: Path, selection: Selection, cover: Cover, roll_at: int | None, database: Path | None = None) -> None:
    """Lays out what a WACZ holds."""
    for name in ("archive", "indexes", "pages", "docs"):
        (folder / name).mkdir(parents=True)
    if database:
        (folder / "database").mkdir()
        shutil.move(database, folder / "database/site.sqlite")

    def next_file(number: int) -> tuple[str, Path]:
        return f"data-{number:05}.warc.gz", folder / "archive" / f"data-{number:05}.warc.gz"

    with (folder / "pages/pages.jsonl").open("x") as pages, (folder / "indexes/index.cdxj").open("xb") as index:
        print(json.dumps({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}), file=pages)

        def lines() -> Iterator[str]:
            for copied in write_warcs(selection, cover, next_file, roll_at):
                if isinstance(copied, CopiedAnswer):
                    yield cdx.answer_line(copied.entry, copied.place, copied.digest, copied.method, copied.request)
                    continue
                if page := _page(selection, copied.row):
                    print(json.dumps(page), file=pages)
                yield cdx.cdxj_line(copied.row.entry, copied.place, copied.digest)

        index.writelines(cdx.in_order(lines()))
    # In a folder, since `wacz validate` cannot find a listed file that lies at the top.
    with cover.text() as sheet, (folder / "docs/cover-sheet.txt").open("xb") as file:
        shutil.copyfileobj(sheet, file)


def _page(selection: Selection, row: Row) -> dict[str, str] | None:
    entry = row.entry
    if entry.mime != "text/html" or entry.status != 200 or entry.kind == "deleted":
        return None
    page = Version.stored(selection.reader.bodies, row, Noise()).page if entry.size < _LARGEST_TITLED else None
    title = (page and page.title) or entry.url
    return {
        "id": entry.record.strip("<>").rpartition(":")[2],
        "url": entry.url,
        "ts": stamp(entry.time),
        "title": title,
    }


def _files(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def write_wacz(
    out: Path,
    selection: Selection,
    cover: Cover,
    roll_at: int | None,
    database: Path | None = None,
    key: Key | None = None,
) -> None:
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".harvester-") as name:
        _fill(folder := Path(name), selection, cover, roll_at, database)
        if key:
            # ReplayWeb.page checks an index against its signed hash only under this name.
            (folder / "indexes/index.cdxj").rename(folder / "indexes/index.cdx")
        resources = [
            {"name": path.name, "path": inner, "hash": f"sha256:{sha256_of(path)}", "bytes": path.stat().st_size}
            for inner, path in _files(folder).items()
        ]
        fields = {**cover.fields(), SIGNER: key and fingerprint(key.public_key())}
        about = {name: value for name, value in fields.items() if value}
        created = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        package = {"profile": "data-package", "wacz_version": "1.1.1", "software": SOFTWARE, **about}
        manifest = json.dumps(package | {"created": created, "resources": resources}, indent=1).encode()
        digest = f"sha256:{hashlib.sha256(manifest).hexdigest()}"
        signature = {"signedData": signed_data(key, digest, created)} if key else {}
        with zipfile.ZipFile(out, "x", zipfile.ZIP_DEFLATED) as wacz:
            for inner, path in _files(folder).items():
                # Replay reads records by their offsets, so a WARC must not be compressed again.
                wacz.write(path, inner, zipfile.ZIP_STORED if inner.startswith("archive/") else None)
                path.unlink()
            wacz.writestr("datapackage.json", manifest)
            wacz.writestr(
                "datapackage-digest.json", json.dumps({"path": "datapackage.json", "hash": digest, **signature})
            )
    with zipfile.ZipFile(out) as wacz:
        if broken := wacz.testzip():
            raise DamageError(f"{broken} did not read back as it was written")


def write_bag(out: Path, selection: Selection, cover: Cover, roll_at: int | None, database: Path | None = None) -> None:
    """RFC 8493."""
    _fill(out / "data", selection, cover, roll_at, database)
    payload, fields = _files(out), cover.fields()
    about = {
        "Source-Organization": fields["creator"],
        "Title": fields["title"],
        "Rights": fields["rights"],
        "Subject": fields["subject"],
        "External-Description": fields["description"],
        "Internal-Sender-Identifier": fields["archive-head"],
        "Bagging-Date": f"{datetime.now(UTC):%Y-%m-%d}",
        "Bag-Software-Agent": SOFTWARE,
        "Payload-Oxum": f"{sum(path.stat().st_size for path in payload.values())}.{len(payload)}",
    }
    tags = {
        "bagit.txt": "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        "bag-info.txt": "".join(f"{name}: {' '.join(value.split())}\n" for name, value in about.items() if value),
        "manifest-sha256.txt": _manifest(payload),
    }
    for name, text in tags.items():
        (out / name).write_text(text, encoding="utf-8", errors="replace")
    (out / "tagmanifest-sha256.txt").write_text(_manifest({name: out / name for name in tags}), encoding="utf-8")
    for path in _files(out).values():
        sync(path)


def _manifest(files: dict[str, Path]) -> str:
    return "".join(f"{sha256_of(path)}  {name}\n" for name, path in files.items())
