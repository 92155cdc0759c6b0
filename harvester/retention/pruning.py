"""A prune, from the plan to the commit. It replaces WARC files as an erasure does, and changes nothing in the log."""

import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from harvester.archive import prunes
from harvester.archive.bodies import Bodies
from harvester.archive.commit import commit_finished
from harvester.archive.erasures import Erasures
from harvester.archive.index import Index, open_index
from harvester.archive.index.checking import index_agrees
from harvester.archive.layout import Layout
from harvester.archive.manifest import Manifest, read_head
from harvester.archive.replacing import Replacer, damaged_among, retired_counts
from harvester.archive.restrictions import KEY, in_force, to_log
from harvester.archive.run import RunWriter
from harvester.archive.spares import write_spare
from harvester.archive.warc_reading import Record
from harvester.arguments import OnProgress
from harvester.exchange.takedown import remove_retired, writing
from harvester.retention.holds import held_records
from harvester.retention.plan import Plan
from harvester.retention.rules import Rules
from harvester.retention.states import Kept, State
from harvester.times import stamp


@dataclass(frozen=True)
class Held:
    """What a hold kept that the rules would have let go, and no earlier hold had kept."""

    hold: str
    target: str
    reason: str
    versions: int


@dataclass(frozen=True)
class Pruning:
    """What a prune would do; or with `run`, what it did."""

    kept: list[State]
    dropped: int
    """How many other states there are. One that has no version of its own stays whole all the same."""
    versions: int
    renderings: int
    freed_bytes: int
    """Beforehand, it is at least about this much."""
    rewritten_bytes: int
    """What stays of the files that are replaced. The disk needs that much room meanwhile."""
    held: list[Held]
    damaged: list[str]
    """Files that are left as they are, so that a backup can still mend them."""
    run: str | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.versions or self.renderings)


def prune(layout: Layout, rules: Rules, confirm: Callable[[Pruning], bool], progress: OnProgress = None) -> Pruning:
    """`confirm` is asked if there is anything to remove."""
    layout.require()
    with closing(open_index(layout)) as index:
        is_sound = bool(index.damage()) or index_agrees(layout, index)
    if not is_sound:  # What goes for good must not be chosen from a wrong index.
        open_index(layout, rebuild=True).close()
    with writing(layout) as index:
        erasures, kept = Erasures(layout), Kept(index, rules)
        plan, held = Plan(index, kept), []
        for hold in in_force(index.site(), "hold"):
            before = plan.versions()
            plan.spare_held(hold, held_records(index, Bodies(layout.warcs), hold))
            held.append(Held(hold.id, hold.target, hold.reason, before - plan.versions()))
        if damaged := damaged_among(erasures, [f"warcs/{name}" for name in plan.files()]):
            plan.spare_files([Path(name).name for name in damaged])
        size, freed = sum((layout.warcs / name).stat().st_size for name in plan.files()), plan.bytes()
        found = Pruning(
            kept.states, kept.dropped, plan.versions(), plan.renderings(), freed, size - freed, held, damaged
        )
        if found.is_empty or not confirm(found):
            return found
        manifest = _carry_out(erasures, index, plan, rules, kept, progress)
    written = manifest.counts["warc_bytes"]
    return replace(found, run=manifest.run, freed_bytes=max(0, size - written), rewritten_bytes=written)


def _carry_out(
    erasures: Erasures, index: Index, plan: Plan, rules: Rules, kept: Kept, progress: OnProgress
) -> Manifest:
    def is_going(record: Record, _: object) -> bool:
        return plan.has(record.get("WARC-Concurrent-To" if record.get("WARC-Type") == "request" else "WARC-Record-ID"))

    layout, files = erasures.layout, plan.files()
    run = RunWriter(layout, read_head(layout), "prune", {**rules.counts, "within": rules.within}, {})
    try:
        replacer = Replacer(erasures, index, run)
        for done, name in enumerate(files, 1):
            replacer.warc(f"warcs/{name}", is_going)
            if progress:
                progress(done, len(files))
        run.log_whole(prunes.LIST, plan.lines())
        write_spare(run, "pruned", run.number, plan.lines())
        erasure = replacer.finish(str(rules), pruned=plan.versions(), kept=[stamp(each.end) for each in kept.states])
        run.log_site(KEY, to_log(erasures.orders))  # Or without its manifest it would pass for an unknown order.
        run.end("complete", {"pruned": plan.versions(), **retired_counts(layout, erasure)}, [], erasure=erasure)
    except BaseException:
        run.abandon()
        shutil.rmtree(run.folder, ignore_errors=True)  # It may be what has filled the disk.
        raise
    manifest = commit_finished(layout, run.folder)[0]
    remove_retired(layout)
    return manifest
