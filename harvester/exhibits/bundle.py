"""Writes an exhibit: the document, the WACZ, the bodies, the proof, and the list of their hashes."""

import asyncio
import hashlib
import json
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from harvester.archive.reader import Reader
from harvester.archive.views import to_json
from harvester.archive.warc_writing import SOFTWARE
from harvester.arguments import PathLike
from harvester.config.settings import Settings
from harvester.errors import DamageError, UsageError
from harvester.exchange.cover import Credits
from harvester.exchange.export import Options, export_selection
from harvester.exhibits import contents
from harvester.exhibits.subjects import Question, Subject, subject_of
from harvester.files import chunks_of, new_output
from harvester.harvest.extras import require_browser
from harvester.harvest.sealing import existing_key, own_roots
from harvester.seals import keys
from harvester.seals.pem import read_roots
from harvester.times import stamp

if TYPE_CHECKING:
    from harvester.exhibits.document import Document


@dataclass(frozen=True)
class Exhibit:
    path: Path
    kind: str
    """page, change or phrase."""
    url: str
    captured: list[datetime]
    """Of each page that is shown."""
    captures: int
    """The pages, and the files that they show."""
    unsealed: int
    sealed_at: datetime | None
    """By when an authority had timestamped them all."""
    authorities: list[str]
    """The names that they gave themselves."""
    signer: str | None
    """The fingerprint of the key that signed the list of files."""
    notes: list[str]
    """What the document says was assumed or missing."""
    warnings: list[str]
    damaged: list[str]
    """The URLs of files that the pages show, and that cannot be read."""
    bytes: int


def write_exhibit(
    reader: Reader,
    question: Question,
    out: Path,
    settings: Settings,
    *,
    paper: str = "a4",
    tsa_ca: PathLike | None = None,
    overwrite: bool = False,
) -> Exhibit:
    if out.suffix.lower() != ".zip":
        raise UsageError(f"an exhibit is a ZIP file; name an output that ends in .zip, not {out}")
    subject = subject_of(reader, question)
    require_browser(settings, "an exhibit")
    from harvester.exhibits.document import authorities_of, document_of
    from harvester.exhibits.printing import PAPERS

    if paper.lower() not in PAPERS:
        raise UsageError(f'the paper is {" or ".join(PAPERS)}, not "{paper}"')
    warnings: list[str] = []
    key = existing_key(reader.layout, warnings.append)
    roots = read_roots(tsa_ca) or own_roots(reader.layout, settings, warnings.append)
    signer = keys.fingerprint(key.public_key()) if key else None
    with new_output(out, replace=overwrite) as draft, tempfile.TemporaryDirectory(prefix="harvester-") as name:
        folder = Path(name)
        document = asyncio.run(document_of(reader, subject, settings, PAPERS[paper.lower()], folder, signer, roots))
        _write_zip(draft, _files(reader, subject, document, folder, key), key)
    return Exhibit(
        path=out,
        kind=subject.kind,
        url=subject.url,
        captured=[view.row.entry.time for view in subject.views],
        captures=len(document.rows),
        unsealed=sum(seal is None for seal in document.proof.seals.values()),
        sealed_at=document.stamped,
        authorities=authorities_of(document.proof),
        signer=signer,
        notes=[f"{each.heading}: {each.text}" if each.about else each.text for each in document.caveats],
        warnings=[*warnings, *document.proof.warnings],
        damaged=sorted({url for panel in document.panels for url in panel.embeds.damaged}),
        bytes=out.stat().st_size,
    )


def _files(
    reader: Reader, subject: Subject, document: "Document", folder: Path, key: keys.Key | None
) -> Iterator[tuple[str, Iterable[bytes]]]:
    from harvester.exhibits.printing import filled
    from harvester.exhibits.replay import Exhibited

    yield contents.DOCUMENT, [document.pdf]
    yield (
        contents.README,
        [filled("README.txt", {"is_signed": bool(key), "has_proof": bool(document.proof.files)}).encode()],
    )
    selection = Exhibited(reader, document.panels, document.rows)
    options = Options(credits=Credits(f"Exhibit of {subject.url}"), key=(lambda: key) if key else None)
    written = export_selection(selection, folder / contents.REPLAY, options)
    if written.captures != len(document.rows):
        raise DamageError(f"a capture could not be copied into the exhibit: {written.damaged}")
    with written.path.open("rb") as file:
        yield contents.REPLAY, chunks_of(file)
    for row in document.rows:
        yield document.names[row.entry.record], reader.bodies.decoded(row)
    yield contents.INSTRUCTIONS, [document.proof.instructions.encode()]
    for name, data in document.proof.files.items():
        yield contents.PROOF + name, [data]
    yield contents.INDEX, [json.dumps(_index(subject, document), indent=1).encode()]
    if key:
        yield contents.PUBLIC_KEY, [keys.public_pem(key.public_key())]


def _index(subject: Subject, document: "Document") -> dict[str, object]:
    captures = [
        {
            "file": document.names[row.entry.record],
            "url": row.entry.url,
            "time": stamp(row.entry.time),
            "status": row.entry.status,
            "sha256": row.entry.sha256,
            "location": row.entry.location,
            "sealed": document.proof.seal_of(row) is not None,
        }
        for row in document.rows
    ]
    return {
        "exhibit": contents.FORMAT,
        "kind": subject.kind,
        "url": subject.url,
        "phrase": subject.phrase or None,
        "made": stamp(document.made),
        "software": SOFTWARE,
        "pages": [
            {"label": view.label, "role": view.role, "file": document.names[view.row.entry.record]}
            for view in subject.views
        ],
        "captures": captures,
        "notes": list(map(to_json, document.caveats)),
    }


def _write_zip(out: Path, files: Iterable[tuple[str, Iterable[bytes]]], key: keys.Key | None) -> None:
    sums = ""
    with zipfile.ZipFile(out, "x") as bundle:

        def add(name: str, chunks: Iterable[bytes]) -> str:
            about, digest = zipfile.ZipInfo(name, time.gmtime()[:6]), hashlib.sha256()
            about.compress_type, about.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
            # Only these can be large, and some old tools cannot read the form that allows it.
            with bundle.open(about, "w", force_zip64=not isinstance(chunks, list)) as file:
                for chunk in chunks:
                    digest.update(chunk)
                    file.write(chunk)
            return digest.hexdigest()

        for name, chunks in files:
            sums += f"{add(name, chunks)}  {name}\n"
        add(contents.SUMS, [sums.encode()])
        if key:
            add(contents.SIGNATURE, [keys.sign(key, sums.encode())])
