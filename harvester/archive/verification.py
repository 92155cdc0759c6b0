"""Checks the chain, every file and every record against the log itself. The index is not believed."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from harvester.archive import log
from harvester.archive.chains import chains_in
from harvester.archive.erasures import WARC, Erasures
from harvester.archive.findings import Damage, Erasure, Prune, Touched, Verification
from harvester.archive.layout import Layout, run_id
from harvester.archive.manifest import Manifest, sound_manifest
from harvester.archive.prunes import PrunedRecords
from harvester.archive.records import Entry, Rendering
from harvester.archive.restrictions import unread
from harvester.archive.sound_records import SoundRecords
from harvester.archive.warc_reading import salvage
from harvester.arguments import OnProgress
from harvester.errors import DamageError
from harvester.files import sha256_of

FurtherCheck = Callable[[Verification], None] | None
"""Adds to what was found. The seals are checked so, since they are built on this package."""


def verify(
    layout: Layout, lodged: str | None, progress: OnProgress = None, further: FurtherCheck = None
) -> Verification:
    erasures = Erasures(layout)
    verifier, last = _Verifier(erasures), erasures.last
    for number in range(1, last + 1):
        verifier.check_run(number)
        if progress:
            progress(number, last)
    verifier.check_strays(last)
    result = verifier.result
    verifier.mark_recorded()
    if further:
        further(result)
        verifier.mark_recorded()
    if last and layout.incoming():
        result.warnings.append(f"a copy or restore into this folder is unfinished; it is whole up to {run_id(last)}")
    if lodged:
        result.lodged_at = verifier.digests.get(lodged)
        if result.lodged_at is None:
            result.damage.append(Damage("log", f"no run has the hash {lodged}: the log was rewritten or lost its end"))
    return result


class _Verifier:
    def __init__(self, erasures: Erasures) -> None:
        self._erasures, self._layout = erasures, erasures.layout
        self.result = Verification(unreadable_orders=unread(erasures.orders))
        self.digests: dict[str, str] = {}
        self.recorded: dict[tuple[str, str | None], str] = {}
        self._previous: Manifest | None = None
        self._named = set(erasures.replaced)
        self._sound = SoundRecords()
        self._damaged: dict[str, Damage | None] = {}
        self._lost: dict[int, Damage] = {}
        self._lost_derived: set[str] = set()
        self._erased: set[str] = set()
        self._pruned = PrunedRecords()
        self._given_up: dict[str, Damage] = {}
        """Records that were lost already when an erasure replaced their file."""
        for number, erasure in erasures.by_run.items():
            run, finished = run_id(number), not any((self._layout.root / name).exists() for name in erasure["replaced"])
            if number in erasures.prunes:
                self.result.prunes.append(Prune(run, erasure["reason"], erasure.get("pruned", 0), finished))
                with suppress(DamageError):  # Its files are checked with its run.
                    self._pruned.add(erasures.pruned_by(number))
            else:
                told = Erasure(run, erasure["reason"], len(erasure["records"]), finished, erasure.get("rows", 0))
                self.result.erasures.append(told)
            self._erased.update(erasure["records"])
            for loss in erasure["lost"]:
                damage = Damage(loss["file"], "was damaged or missing when it was retired", run, repaired_in=run)
                self.result.damage.append(damage)
                self._given_up = dict.fromkeys(loss["records"], damage) | self._given_up

    def check_run(self, number: int) -> None:
        path, previous = self._layout.manifest(number), self._previous
        self.result.runs += 1
        self.result.head = sha256_of(path) if path.is_file() else None
        self._named.add(self._layout.name_of(path))
        manifest = self._previous = sound_manifest(self._layout, number)
        # An erasure's files are read with the runs whose records they hold.
        warcs = [] if number in self._erasures.by_run else self._erasures.paths(number, manifest)
        for warc in filter(Path.is_file, warcs):
            self.result.records += self._sound.read(warc, number)
        if manifest is None:
            self._named.update(map(self._layout.name_of, self._layout.files_of(number)))
            self._note(path, number).touches += _captures_in(warcs)
            return
        self.digests[manifest.digest] = run_id(number)
        self.recorded |= {(loss["file"], loss["sha256"]): run_id(number) for loss in manifest.losses}
        if (previous or number == 1) and manifest.previous != (previous and previous.digest):
            self._note(
                self._layout.manifest(max(1, number - 1)), number, "is not the manifest that the next run followed"
            ).repaired_in = manifest.run if manifest.followed_damage else None
        self._check_files(manifest, warcs)

    def _damage_to(self, name: str, manifest: Manifest) -> Damage | None:
        if name not in self._damaged:
            self.result.files += 1
            path, owner = self._layout.root / name, manifest if name in manifest.files else self._erasures.owner(name)
            is_whole = path.is_file() and (owner is None or sha256_of(path) == owner.files[name]["sha256"])
            self._damaged[name] = None if is_whole else self._note(path, self._layout.run_of(path) or manifest.number)
        return self._damaged[name]

    def _check_files(self, manifest: Manifest, warcs: list[Path]) -> None:
        self._named.update(manifest.files)
        homes = map(self._erasures.home, manifest.files)
        damaged = {name: damage for name in homes if (damage := self._damage_to(name, manifest))}
        if manifest.kind == "lift" and manifest.orders is None and (notes := manifest.file(log.NOTES)) in damaged:
            damaged[str(notes)].problem += ", so the order that it lifted may be in force again"
        blamed = next((each for name, each in damaged.items() if name.endswith(WARC)), None)
        if manifest.file(log.RENDERINGS) not in damaged:
            self._check_renderings(manifest, is_explained=bool(blamed))
        if (changes := manifest.file(log.CHANGES)) in damaged:
            damaged[str(changes)].touches += _captures_in(warcs)
            return
        chains: set[str | None] = set()
        for line in log.read_lines(self._layout, manifest, log.CHANGES):
            if "move" in line:
                continue
            entry = Entry.from_json(line)
            found = self._sound.capture(entry.record, manifest.number)
            if not (found.backs(entry) if found else self._is_removed(entry.record)):
                holder = found.holder if found else ""
                damage = self._given_up.get(entry.record) or self._lost.get(entry.original or 0) or blamed
                damage = damage or self._given_up.get(holder) or self._lost_with(holder)
                if damage is None:
                    blamed = damage = self._note(
                        self._layout.root / str(changes), manifest.number, "names a record that is not there"
                    )
                damage.touches.append(Touched(entry.url, entry.time))
                self._lost[entry.n] = damage
            chains.add(found.chain if found else None)
        self._check_chains(manifest, chains - {None})

    def _check_chains(self, manifest: Manifest, named: set[str | None]) -> None:
        name = manifest.file(log.CERTIFICATES)
        if not self._damaged.get(name or "") and named - set(chains_in(self._layout.root / name) if name else ()):
            path = self._layout.root / name if name else self._layout.manifest(manifest.number)
            self._note(path, manifest.number, "lacks certificates that a record names")

    def _is_removed(self, record: str) -> bool:
        return record in self._erased or record in self._pruned

    def _lost_with(self, record: str) -> Damage | None:
        """An original whose own entry is lost too can be laid only to some earlier damage."""
        return next(iter(self.result.damage), None) if record and not self._sound.body(record) else None

    def _check_renderings(self, manifest: Manifest, *, is_explained: bool) -> None:
        """A loss is told once, though later renderings that came out the same name that record too."""
        lines = (line for line in log.read_lines(self._layout, manifest, log.RENDERINGS) if "dom" in line)
        parts = (part for line in lines for part in Rendering.from_json(line).parts)
        lost = {part.record for part in parts if self._sound.body(part.record) != part.sha256}
        lost = {record for record in lost if not self._is_removed(record) and record not in self._given_up}
        if lost - self._lost_derived and not is_explained:
            path = self._layout.root / str(manifest.file(log.RENDERINGS))
            self._note(path, manifest.number, "names a record that is not there")
        self._lost_derived |= lost

    def mark_recorded(self) -> None:
        for damage in self.result.damage:
            damage.repaired_in = damage.repaired_in or self.recorded.get((damage.file, damage.sha256))

    def check_strays(self, last: int) -> None:
        """A commit that is under way, or was cut off, has put files in place that its folder in work/ still has."""
        for path in (*self._layout.warcs.glob("*"), *self._layout.log.glob("*")):
            number = self._layout.run_of(path)
            if (
                number
                and number <= last
                and self._layout.name_of(path) not in self._named
                and not self._layout.is_under_way(path)
            ):
                self._note(path, number, "belongs to no committed run")

    def _note(self, path: Path, number: int, problem: str | None = None) -> Damage:
        digest = sha256_of(path) if path.is_file() else None
        damage = Damage(
            self._layout.name_of(path),
            problem or ("has been altered" if digest else "is missing"),
            run_id(number),
            digest,
        )
        self.result.damage.append(damage)
        return damage


def _captures_in(paths: list[Path]) -> Iterator[Touched]:
    for path in paths:
        with suppress(DamageError):
            for record, _ in salvage(path):
                if record.get("WARC-Type") in ("response", "revisit"):
                    yield Touched(record.fields["WARC-Target-URI"], datetime.fromisoformat(record.fields["WARC-Date"]))
