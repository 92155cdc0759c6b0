"""Writes the CDXJ index of other people's WARC and ARC files."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from harvester.archive.warc_writing import sha1_digest
from harvester.arguments import OnProgress, PathLike
from harvester.errors import UsageError
from harvester.exchange.cdx import in_order, surt
from harvester.exchange.containers import CAPTURES, WARC_NAME, Foreign, NoRecordError, records_in
from harvester.exchange.foreign import date_of, head_of, request_of
from harvester.exchange.segments import is_segment
from harvester.files import chunks_of, new_output
from harvester.http.head import MessageError
from harvester.research.cdx_reading import EXACT_TIME, REVISIT
from harvester.research.collection import warcs_in
from harvester.research.engines import Local
from harvester.research.foreign_records import joined
from harvester.times import stamp
from harvester.urls import normalise


@dataclass
class Indexed:
    files: list[Path] = field(default_factory=list)
    captures: int = 0
    problems: list[str] = field(default_factory=list)


def write_index(
    *files: PathLike,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: OnProgress = None,
) -> Indexed:
    """One index for them all, or without `out` one beside each file that has none."""
    warcs = warcs_in(map(Path, files))
    if out and Path(out).exists() and any(map(Path(out).samefile, warcs)):
        raise UsageError(f"{out} is one of the inputs; name another output")
    targets = {warc: Path(out) if out else warc.with_name(WARC_NAME.sub("", warc.name) + ".cdxj") for warc in warcs}
    jobs: dict[Path, list[Path]] = {}
    for warc, target in targets.items():
        if out or overwrite or not target.exists():
            jobs.setdefault(target, []).append(warc)
    result, done = Indexed(), 0
    with TemporaryDirectory(prefix="harvester-") as scratch, closing(Local(eager=len(warcs) > 1)) as engine:
        listed = {warc: engine.start(partial(_list, Path(scratch)), [warc]) for each in jobs.values() for warc in each}
        for target, sources in jobs.items():
            with new_output(target, replace=overwrite) as draft, draft.open("xb") as file:
                for warc in sources:
                    result.problems += listed[warc]()[0]
                    if progress:
                        progress(done := done + 1, len(listed))
                for line in in_order(chain.from_iterable(_read(Path(scratch, warc.name)) for warc in sources)):
                    file.write(line)
                    result.captures += 1
            result.files.append(target)
    return result


def _read(path: Path) -> Iterator[str]:
    with path.open() as file:
        yield from (line.rstrip("\n") for line in file)


def _list(scratch: Path, warcs: Sequence[Path]) -> list[list[str]]:
    """Leaves the file's lines in the scratch folder, and gives its problems."""
    [warc], problems = warcs, list[str]()
    with (scratch / warc.name).open("x") as file:
        try:
            file.writelines(f"{line}\n" for line in _lines(warc, problems.append))
        except NoRecordError:
            raise UsageError(f"{warc} holds no WARC or ARC record") from None
    return [problems]


def _lines(warc: Path, complain: Callable[[str], None]) -> Iterator[str]:
    records: Iterable[Foreign | None] = chain(records_in(warc, Path(gettempdir()), complain), [None])
    before, seen = None, False
    for record, after in pairwise(records):
        assert record
        if after and after.offset == record.offset:
            raise UsageError(
                f"{warc} is gzipped as a whole, or the like, so its records have no offsets; unpack it first"
            )
        seen = True
        if record.get("warc-type") in CAPTURES and (url := normalise(record.uri("warc-target-uri"))):
            if time := date_of(record.get("warc-date")):
                length = (after.offset if after else warc.stat().st_size) - record.offset
                place = {"length": str(length), "offset": str(record.offset), "filename": warc.name}
                fields = {"url": url, **_described(_whole(warc, record), request_of(record, before, after)), **place}
                fields |= {EXACT_TIME: stamp(time)} if time.microsecond else {}
                yield f"{surt(url)} {time:%Y%m%d%H%M%S} {json.dumps(fields)}"
            else:
                complain(f"{record.where}: {url} has no date")
        before = record
    if not seen:
        raise UsageError(f"{warc} holds no WARC or ARC record")


def _whole(warc: Path, record: Foreign) -> Foreign:
    """If a segment is missing, its row says so."""
    with suppress(MessageError):
        return joined(warc, record) if is_segment(record) else record
    return record


def _described(record: Foreign, request: Foreign | None) -> dict[str, str]:
    kind = record.get("warc-type")
    head = head_of(record) if kind != "resource" else None
    if not head:
        record.block.seek(0)
    mime = REVISIT if kind == "revisit" else head.mime if head else record.get("content-type").partition(";")[0]
    status = (
        "304"
        if "not-modified" in record.get("warc-profile")
        else str(head.status)
        if head
        else "-"
        if kind == "revisit"
        else "200"
    )
    has_payload = kind != "revisit" and not is_segment(record)
    digest = record.get("warc-payload-digest") or (sha1_digest(chunks_of(record.block)) if has_payload else "-")
    fields = {"mime": mime or "unk", "status": status, "digest": digest}
    if head and head.location:
        fields["redirect"] = head.location
    if request:
        request.block.seek(0)
        if (method := request.block.read(20).partition(b" ")[0].decode("latin-1")) not in ("GET", ""):
            fields["method"] = method
    return fields
