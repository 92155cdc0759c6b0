"""A proof from some captures to their seals, which gives away no other page.

Each seal has a folder, `seal-N/`, with its statement and what vouches for it. In it are a `.leaf` and a `.path` for
each capture, deletion or confirmation that it covers.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from cryptography import x509

from harvester.archive.index import Row
from harvester.archive.layout import Layout, run_id, run_number
from harvester.archive.manifest import read_manifest
from harvester.archive.reader import Reader
from harvester.errors import DamageError
from harvester.seals.evidence import BadSealError, Evidence, Sealed, read_evidence
from harvester.seals.instructions import instructions_for
from harvester.seals.leaves import Found, SealedRun, fields_of, leaves_of, root_of, time_of
from harvester.seals.merkle import Tree
from harvester.seals.proof_checking import STAMPED_AT, ProofCheck, ProvenLeaf, check_proof
from harvester.seals.store import Seal, numbers_of, read_seal, seal_names

__all__ = ["Proof", "ProofCheck", "ProvenLeaf", "Sealed", "check_proof", "prove"]

_ADVICE = "run `harvester verify`"
_DOUBTED, _SIGNED = 1, 2
_Wanted = dict[int, dict[str, set[int]]]
"""For each run and each part of its log, the entries."""


@dataclass
class Proof:
    files: dict[str, bytes] = field(default_factory=dict)
    """For a ZIP's `proof/` folder, by their paths within it. Empty if nothing is sealed."""
    seals: dict[int, Sealed | None] = field(default_factory=dict)
    """For each row, by `row.entry.n`. None if it is not sealed, and so has no leaf."""
    confirmations: dict[tuple[int, datetime], Sealed] = field(default_factory=dict)
    """The confirmations that are proven too, by `row.entry.n` and their time as `Capture.checked` has it."""
    warnings: list[str] = field(default_factory=list)
    """Why a seal that is there could not be used."""
    misfits: set[str] = field(default_factory=set)
    """The files of the seals that are damaged, or vouch for another log."""
    instructions: str = ""
    """One page of plain text. Its commands are the lines that are indented by four spaces."""

    def seal_of(self, row: Row) -> Sealed | None:
        return self.seals[row.entry.n]


def prove(
    reader: Reader, rows: Iterable[Row], *, at: Iterable[datetime] = (), roots: Sequence[x509.Certificate] = ()
) -> Proof:
    """Proves each row, its last sealed confirmation, and its last confirmation by each time in `at`.

    Each is proven by its earliest timestamp that the `roots` vouch for; or else by its earliest from any authority;
    or else by the earliest seal that signs it.
    """
    rows, layout = list(rows), reader.layout
    proof, names = Proof(seals={row.entry.n: None for row in rows}), seal_names(layout)
    if rows and names:
        wanted = _wanted(reader, rows, list(at), max(numbers_of(name)[1] for name in names))
        _choose(proof, layout, [name for name in names if numbers_of(name)[1] >= min(wanted)], wanted, roots)
    proof.warnings = list(dict.fromkeys(proof.warnings))
    proof.instructions = instructions_for(proof.files, list(proof.seals.values()), proof.confirmations.values())
    return proof


def _choose(proof: Proof, layout: Layout, names: list[str], wanted: _Wanted, roots: Sequence[x509.Certificate]) -> None:
    """A seal that is passed over comes up again, for whatever the better ones leave."""
    queues: tuple[list[str], ...] = (names, [], [])
    doubted: dict[str | None, bool] = {}
    for turn, queue in enumerate(queues):
        for name in queue:
            try:
                seal = read_seal(layout, name) if wanted else None
                if not seal or not any(run.number in wanted for run in seal.runs):
                    continue
                evidence = read_evidence(seal.files)
                rank = _SIGNED if not evidence.timestamp else _DOUBTED if roots and evidence.distrust(roots) else 0
                if rank == _DOUBTED:
                    doubted[evidence.sealed.authority] = doubted.get(evidence.sealed.authority) or turn == rank
                if rank > turn:
                    queues[rank].append(name)
                else:
                    _add(proof, layout, seal, evidence, wanted)
            except BadSealError as error:
                proof.warnings.append(f"seals/{name} {error}; {_ADVICE}")
                proof.misfits.add(f"seals/{name}")
    for authority, is_used in doubted.items():
        so = (
            "so a check with those roots will fail; run `harvester seal` with your own authority and make it again"
            if is_used
            else "so a later one is used; for the earlier time, add that authority's root"
        )
        proof.warnings.append(f'no root in --tsa-ca or tsa_ca vouches for the timestamp by "{authority}", {so}')


def _wanted(reader: Reader, rows: list[Row], times: list[datetime], last_sealed: int) -> _Wanted:
    wanted: _Wanted = defaultdict(lambda: defaultdict(set))
    runs = [run for run in reader.index.runs() if (run_number(run.run) or 0) <= last_sealed]
    for row in rows:
        wanted[row.run]["changes"].add(row.entry.n)
        for at in (*times, *(run.finished for run in runs[-1:])):
            checked = reader.index.last_checks(row, at)[0]
            if checked > row.entry.time and (place := bisect_right(runs, checked, key=lambda run: run.started)):
                wanted[run_number(runs[place - 1].run) or 0]["checks"].add(row.entry.n)
    return dict(wanted)


def _add(proof: Proof, layout: Layout, seal: Seal, evidence: Evidence, wanted: _Wanted) -> None:
    """Takes what this seal proves out of `wanted`."""
    sealed = evidence.sealed
    tree, found = Tree(), dict[tuple[int, str], Found]()
    for run in seal.runs:
        parts = dict(_paths(layout, run, wanted.get(run.number, {})))
        for part in wanted.get(run.number, {}).keys() - parts.keys():
            proof.warnings.append(f"the {part} of {run_id(run.number)} do not fit seals/{seal.name}; {_ADVICE}")
            proof.misfits.add(f"seals/{seal.name}")
        found |= {(run.number, part): leaves for part, leaves in parts.items()}
        tree.add(run.root, *(steps for leaves in parts.values() for steps in leaves.values()))
    if tree.root() != seal.statement.root:
        raise BadSealError("lists other runs than its statement vouches for")
    folder, files = f"seal-{numbers_of(seal.name)[0]}", {}
    for (number, part), leaves in found.items():
        del wanted[number][part]
        if not wanted[number]:
            del wanted[number]
        for (entry, text), steps in leaves.items():
            name = f"entry-{entry}"
            if part == "changes":
                proof.seals[entry] = sealed
            else:
                name += f"-confirmed-{run_id(number)}"
                proof.confirmations[entry, time_of(fields_of(text.encode())[1]["time"])] = sealed
            files[f"{name}.leaf"] = text.encode()
            files[f"{name}.path"] = "".join(f"{side} {other}\n" for side, other in steps).encode()
    if files:
        files |= seal.files | ({STAMPED_AT: b"%d\n" % sealed.time.timestamp()} if sealed.time else {})
        proof.files |= {f"{folder}/{name}": data for name, data in sorted(files.items())}


def _paths(layout: Layout, run: SealedRun, parts: dict[str, set[int]]) -> Iterator[tuple[str, Found]]:
    """For each part of the run's log that still gives the sealed root."""
    for part, entries in parts.items():
        found: Found = {}
        with suppress(DamageError):
            leaves = leaves_of(layout, read_manifest(layout, run.number), part)
            if root_of(leaves, run.salt, entries, found) == getattr(run, part):
                yield part, {key: [*steps, *run.steps_from(part)] for key, steps in found.items()}
