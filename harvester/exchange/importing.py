"""Takes in other tools' captures. Each is logged as an observation at its own time; the index sorts out the changes.

Full records are one run, revisits a second and renderings a third, so that each finds what it stands on in any file.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from harvester.archive.bodies import Bodies
from harvester.archive.commit import commit_finished, recover
from harvester.archive.index import open_index
from harvester.archive.layout import Layout
from harvester.archive.lock import writer_lock
from harvester.archive.manifest import read_head
from harvester.archive.run import RunWriter
from harvester.arguments import OnProgress
from harvester.errors import DamageError, UsageError
from harvester.exchange.containers import NoRecordError, is_importable
from harvester.exchange.import_log import Import, ImportLog
from harvester.exchange.import_records import RecordImporter
from harvester.exchange.import_revisits import RevisitImporter
from harvester.exchange.revisits import Revisit
from harvester.exchange.segments import Segments


def import_files(layout: Layout, paths: Sequence[Path], progress: OnProgress = None) -> Import:
    paths = [file for path in paths for file in _files_of(path)]
    layout.require_usable()
    read_head(layout)
    result, revisits = Import(files=len(paths)), list[Revisit]()
    with writer_lock(layout):
        recover(layout)
        with (
            _import_run(layout, result, [path.name for path in paths]) as log,
            closing(Segments(layout.work)) as segments,
        ):
            importer = RecordImporter(log)
            for done, path in enumerate(paths, 1):
                try:
                    revisits += importer.take_file(path, segments)
                except NoRecordError:
                    result.unreadable.append(path)
                if progress:
                    progress(done, len(paths))
            revisits += importer.take_joined(segments)
            rendered = list(importer.with_renderings)
        with _import_run(layout, result, []) as log:
            RevisitImporter(log, Bodies(layout.warcs)).resolve(revisits)
        if rendered:
            with _import_run(layout, result, [path.name for path in rendered]) as log:
                importer = RecordImporter(log)
                for path in rendered:
                    importer.take_renderings(path)
    return result


def _files_of(path: Path) -> list[Path]:
    """A folder, such as a bag, stands for the WARC, ARC and WACZ files below it."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UsageError(f"{path} is not a file")
    if not (files := sorted(_below(path, set()))):
        raise UsageError(f"{path} holds no WARC, ARC or WACZ file")
    return files


def _below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Unlike a glob, this follows links, and passes over nothing that cannot be read."""
    seen.add(folder.resolve())
    for each in sorted(folder.iterdir()):
        if each.is_dir():
            yield from () if each.resolve() in seen or each.name == "lost+found" else _below(each, seen)
        elif is_importable(each.name):
            yield from _files_of(each)


@contextmanager
def _import_run(layout: Layout, result: Import, names: list[str]) -> Iterator[ImportLog]:
    with closing(open_index(layout)) as index:
        if damage := index.damage():
            raise DamageError(f"{damage[0][1]}; run `harvester verify`")
        run = RunWriter(layout, read_head(layout), "import", {"files": names}, {"description": "Imported captures"})
        log = ImportLog(index, run, result)
        try:
            yield log
            log.finish()
            run.end("partial" if result.problems else "complete", {"requests": 0}, [])
        except BaseException:
            # The files are still there, so an import that is cut short is simply made again.
            run.abandon()
            shutil.rmtree(run.folder, ignore_errors=True)
            raise
    if log.has_written:
        manifest, places = commit_finished(layout, run.folder)
        result.runs.append(manifest.run)
        open_index(layout, hints={manifest.number: places}).close()
    else:
        shutil.rmtree(run.folder)
