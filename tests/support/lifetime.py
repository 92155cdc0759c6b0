"""A random life of an archive, held against a model of its site. Every answer is right, or an error that says why."""

import os
import random
import re
import shutil
import zlib
from collections import Counter
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from unittest.mock import patch

from harvester import Archive
from harvester.archive.erasures import Erasures
from harvester.archive.layout import Layout
from harvester.archive.reader import Reader
from harvester.errors import DamageError, HarvesterError
from harvester.seals.proofs import check_proof, prove
from tests.support.authority import Authority
from tests.support.driver import QUICK
from tests.support.server import digest, links

PATHS = [f"/p{number}" for number in range(9)]
_ORDERED = re.compile(r"withheld|withholds|erased")
_REMOVED = re.compile(f"{_ORDERED.pattern}|pruned by")
_DAMAGED = re.compile(r"damage|lost|missing|repair|verify|cannot be read")


class Killed(BaseException):
    pass


@dataclass
class Night:
    time: datetime
    pages: dict[str, str]
    run: str
    pruned: dict[str, set] = field(default_factory=dict)
    """By path, the prunes that were free to remove what stood there."""


@dataclass
class Order:
    kind: str
    path: str
    body: str | None
    """The one version that it covers, if it has a span."""
    id: str

    def covers(self, path, body):
        return self.path == path and self.body in (None, body)


@dataclass
class Export:
    file: object
    nights: list[Night]
    is_range: bool
    withheld: set = field(default_factory=set)


class Lifetime:
    """`story` tells what has been done, for the message of a failure."""

    def __init__(self, site, folder, seed):
        self.site, self.folder, self.rng = site, folder, random.Random(seed)
        self.path, self.copy = folder / "archive", folder / "copy"
        self.nights, self.orders, self.exports, self.story = [], [], [], []
        self.versions = {path: [] for path in PATHS}
        self.was_damaged = self.is_damaged = False
        self.counts, self.said = Counter(), []
        site["/"] = links(*PATHS)

    @property
    def archive(self):
        return Archive(self.path, warn=self.said.append)

    def live(self, steps):
        weights = {
            self.crawl: 8,
            self.restrict: 2,
            self.lift: 1,
            self.hold: 1,
            self.erase: 2,
            self.prune: 2,
            self.export: 3,
            self.import_back: 1,
            self.kill: 2,
            self.damage: 2,
            self.repair: 2,
            self.back_up: 1,
            self.restore: 1,
            self.drop_cache: 1,
            self.seal: 2,
            self.replicate: 2,
            self.cut_off_copy: 1,
            self.mend: 2,
            self.lose_everything: 1,
        }
        self.tsa = Authority(self.folder / "tsa")
        try:
            for step in [self.crawl, *self.rng.choices(list(weights), list(weights.values()), k=steps)]:
                self.take(step)
                self.check(self.rng.sample(self.nights, min(2, len(self.nights))))
            for step in (self.repair, self.crawl, self.drop_cache):
                self.take(step)
            self.check(self.nights)
            self.check_imports()
        except BaseException as error:
            error.add_note("\n".join(self.story))
            raise
        finally:
            self.tsa.close()

    def take(self, step):
        self.story.append(step.__name__)
        self.counts["steps"] += 1
        try:
            step()
        except HarvesterError as error:
            self.story[-1] += f": refused, {error}"
            if not (self.is_damaged and _tells_of_damage(error)) and "holds no capture" not in str(error):
                raise

    def crawl(self):
        rng, banned = self.rng, {order.path for order in self.orders if order.kind == "erasure"}
        for path in rng.sample(PATHS, rng.choice([0, 2, 5]) if self.nights else 7):
            event = rng.choice(["edit", "edit", "delete", "revert"]) if self.versions[path] else "edit"
            if path in banned:  # It is never asked for again, so nothing more can be known of it.
                continue
            if event == "delete":
                self.site.pop(path, None)
            else:
                self.versions[path] += [f"<p>word{rng.getrandbits(64):x}</p>"] * (event == "edit")
                self.site[path] = self.versions[path][-1] if event == "edit" else rng.choice(self.versions[path])
        # A link that has never worked is tried ever more rarely, unless it is listed anew.
        self.site.list({path: None for path in PATHS if path in self.site})
        # The pages differ in one word, so several new ones in a night would be held back as one block page.
        plainly = {"learn_noise": False, "detect_impostors": False}
        run = self.archive.crawl(self.site.home, **QUICK, **plainly, full=rng.random() < 0.3).run
        last = self.nights[-1].pages if self.nights else {}
        pages = {path: self.site[path] for path in PATHS if path in self.site and path not in banned}
        self.nights.append(Night(run.finished, pages | {path: None for path in banned if path in last}, run.run))
        self.story[-1] += f" {run.run}"

    def _order(self, kind, make):
        night, path = self.rng.choice(self.nights), self.rng.choice(PATHS)
        body = night.pages.get(path) if kind != "hold" and self.rng.random() < 0.5 else None
        reason = f"reason {len(self.story)}"
        self.story[-1] += f" {path} {body or 'whole'}"
        try:
            made = make(self.site.origin + path, reason, *[night.time] * 2 * bool(body))
        except Killed:
            # It may have been committed, or be so by the next writer.
            self.archive.repair()
            made = next((each for each in self.archive.orders() if each.reason == reason), None)
        if made:
            self.orders.append(Order(kind, path, body, made.id))
            self.story[-1] += f" {made.id}"
        return made

    def restrict(self):
        self._order("restriction", lambda *arguments: self.archive.restrict(*arguments)[0])

    def hold(self):
        self._order("hold", lambda url, reason: self.archive.hold(reason, url))

    def erase(self):
        def make(url, *arguments):
            is_held = any(each.kind == "hold" and url == self.site.origin + each.path for each in self.orders)
            try:
                made = self.archive.erase(url, *arguments, confirm=lambda reach: True)
            except HarvesterError as error:
                if is_held and "hold" in str(error):
                    return None
                raise
            assert not is_held, "an erasure went through a hold"
            return made[0]

        if self._order("erasure", make):
            self.check_erased()

    def prune(self):
        last, plans = self.rng.choice([1, 2, 4]), []
        oldest = self.rng.choice([None, None, 2])
        self.story[-1] += f" last {last}, yearly {oldest}"
        try:
            self.archive.prune(keep_last=last, keep_yearly=oldest, confirm=lambda plan: not plans.append(plan))
        except Killed:
            self.archive.repair()
        known = {run for night in self.nights for runs in night.pruned.values() for run in runs}
        if not plans or not (made := {each.run for each in self.archive.verify().prunes} - known):
            return
        self.story[-1] += f" {made}"
        kept = {state.run for state in plans[0].kept if state.kind == "harvest"}
        assert self.was_damaged or len(kept) >= min(last, sum(not night.pruned for night in self.nights))
        held = {order.path for order in self.orders if order.kind == "hold"}
        # A harvest that was killed in its commit may be the last that is kept, though it is no night of ours.
        for night in (night for night in self.nights if night.run not in kept and night.run < max(kept, default="")):
            for path in set(PATHS) - held:
                night.pruned.setdefault(path, set()).update(made)
        self.counts["prunes"] += 1

    def lift(self):
        if liftable := [order for order in self.orders if order.kind != "erasure"]:
            order = self.rng.choice(liftable)
            self.story[-1] += f" {order.id}"
            self.archive.lift(order.id, kind=order.kind)
            self.orders.remove(order)

    def export(self):
        first, last = sorted(self.rng.choices(range(len(self.nights)), k=2))
        is_range, nights = first < last, self.nights[first : last + 1]
        file = self.folder / f"{len(self.story)}{self.rng.choice(['.warc.gz', '.wacz'])}"
        self.story[-1] += f" {file.name}, nights {first} to {last}"
        self.archive.export(file, nights[-1].time, start=nights[0].time if is_range else None)
        hidden = {body for path in PATHS for body in self.versions[path] if self._is_withheld(path, body)}
        hidden |= {night.pages.get(path) for night in nights for path in night.pruned}
        self.exports.append(Export(file, nights, is_range, hidden))

    def import_back(self):
        if self.exports:
            file = self.rng.choice(self.exports).file
            self.story[-1] += f" {file.name}"
            self.archive.import_files(file)
            self.check_erased()

    def kill(self):
        step = self.rng.choice([self.crawl, self.erase, self.restrict, self.seal, self.repair, self.prune])
        self.story[-1] += f" {step.__name__}"
        with suppress(Killed), _killed_at(self.rng.randrange(25)):
            step()

    def damage(self):
        """One file at a time."""
        if self.is_damaged:
            return
        files = (each for each in self.path.glob("*/*") if each.parent.name not in ("cache", "work") and each.is_file())
        file = self.rng.choice(sorted(files, key=lambda each: (each.parent, each.name[:7], each.name[29:], each.name)))
        how, data = self.rng.choice(["flip", "cut", "remove"]), bytearray(file.read_bytes())
        at = int(self.rng.random() * len(data))
        if how == "remove" and file == max(self.path.glob("log/*.manifest.json")):
            how = "flip"  # Without its last manifest an archive is an earlier one, which only a lodged hash can show.
        self.story[-1] += f" {how} {file.parent.name}/{file.name} at {at}"
        data[at] ^= 4
        file.unlink()
        if how != "remove":
            file.write_bytes(data[: at if how == "cut" else None])
        self.was_damaged = self.is_damaged = True

    def repair(self):
        self.archive.repair()
        self.is_damaged = False
        assert self.archive.verify().unrepaired == []

    def seal(self):
        """Now and then the authority is down. A seal that is given proves a page of any night, whatever came since."""
        is_down = self.rng.random() < 0.3
        self.tsa.answer = lambda reply: 503 if is_down else reply
        made = self.archive.seal(tsa=self.tsa.url, tsa_ca=self.tsa.root)
        self.story[-1] += f" {made.file}"
        night = self.rng.choice(self.nights)
        if self.was_damaged or made.problem:
            return
        found = self.archive.verify(tsa_ca=self.tsa.root)
        assert (found.sealed_through, [span for span in found.seals if span.doubt]) == (made.run, [])
        with closing(Reader(Layout(self.path))) as reader:
            rows = list(filter(None, (reader.index.at(self.site.origin + path, night.time) for path in PATHS)))
            proven = check_proof(prove(reader, rows).files, self.tsa.root)
        assert (proven.problems, proven.warnings) == ([], [])
        assert {each.entry: each.sha256 for each in proven.leaves} == {row.entry.n: row.entry.sha256 for row in rows}

    def back_up(self):
        shutil.copytree(self.path / "warcs", self.folder / "backup", dirs_exist_ok=True)

    def restore(self):
        """As a backup does that never deletes. The next writer has to remove again what was erased."""
        for file in self.folder.glob("backup/*"):
            if not (self.path / "warcs" / file.name).exists() and not self.was_damaged:
                shutil.copy(file, self.path / "warcs")
        self.crawl()
        self.check_erased()

    def replicate(self):
        """A copy that is level gives the archive's answers, and has forgotten what that has erased or pruned."""
        done = self._copied()
        self.story[-1] += f" {done.run} {done.error or ''}"
        assert not done.error or self.is_damaged, done.error
        if self.is_damaged:
            self.check_earlier_copy()
            return
        with self._reading_the_copy():
            assert self.archive.verify().unrepaired == []
            self.check(self.rng.sample(self.nights, min(2, len(self.nights))))
            self.check_erased()
            assert not any(self.path.joinpath(name).exists() for name in Erasures(Layout(self.path)).replaced)
        self.counts["copies"] += 1

    def cut_off_copy(self):
        with suppress(Killed), _killed_at(self.rng.randrange(60)):
            self._copied()
        self.check_earlier_copy()

    def _copied(self):
        """A copy that has the whole file from which a prune made a lost one is kept, and a new copy is begun."""
        try:
            return self.archive.replicate(self.copy)[0]
        except HarvesterError as error:
            if "carrying the prune there would remove them" not in str(error) or not self._has_copy_what_was_lost():
                raise
        self.story[-1] += " to a new place"
        self.copy = self.folder / f"copy-{len(self.story)}"
        return self.archive.replicate(self.copy)[0]

    def _has_copy_what_was_lost(self):
        """Whether a repair has recorded damage to a prune's file, of which the copy has only the forerunner."""
        erasures = Erasures(Layout(self.path))
        found = self.archive.verify()
        repaired = {each.file for each in found.damage} - {each.file for each in found.unrepaired}
        olds = (old for number in erasures.prunes for old in erasures.by_run[number]["replaced"])
        homes = {erasures.home(old) for old in olds if (self.copy / old).exists()}
        return self.was_damaged and any(not (self.copy / name).exists() for name in homes & repaired)

    def check_earlier_copy(self):
        """It is whole as far as it goes. Orders may have come and gone since, so any may be what withholds a page."""
        if not Layout(self.copy).last_number():
            return
        copy = Archive(self.copy, warn=self.said.append)
        assert self.was_damaged or copy.verify().damage == []
        last = max((run.run for run in copy.runs()), default="")
        for night in [night for night in self.nights if night.run <= last][-2:]:
            for path, truth in ((path, truth) for path, truth in night.pages.items() if truth):
                try:
                    assert copy.cat(self.site.origin + path, night.time).decode() == truth
                except HarvesterError as error:
                    if not (_REMOVED.search(str(error)) or (self.was_damaged and _tells_of_damage(error))):
                        raise AssertionError(f"{path} of {night.run} in the copy: {error}") from error

    def mend(self):
        if Layout(self.copy).last_number():
            left = self.archive.restore(self.copy).verification.unrepaired
            self.story[-1] += f" leaves {[each.file for each in left]}"
            assert self.is_damaged or not left
            self.is_damaged = bool(left)
            self.check_erased()

    def lose_everything(self):
        if not self.is_damaged:
            self.replicate()
            shutil.rmtree(self.path)
            assert self.archive.restore(self.copy).verification.unrepaired == []

    @contextmanager
    def _reading_the_copy(self):
        own, self.path = self.path, self.copy
        try:
            yield
        finally:
            self.path = own

    def drop_cache(self):
        shutil.rmtree(self.path / "cache", ignore_errors=True)

    def _is_withheld(self, path, body):
        return any(order.kind != "hold" and order.covers(path, body) for order in self.orders)

    def check_erased(self):
        if self.is_damaged:
            return
        erased = [order for order in self.orders if order.kind == "erasure"]
        bodies = [body for order in erased for body in self.versions[order.path] if order.covers(order.path, body)]
        stored = _readable(self.path) if bodies else ""
        assert not [body for body in bodies if body in stored], "erased words are still in the archive"

    def check(self, nights):
        for night in nights:
            for path in PATHS:
                self._check_page(night, path)

    def _check_page(self, night, path):
        truth, where = night.pages.get(path), f"{path} on night {self.nights.index(night)}"
        is_named = any(order.kind != "hold" and order.path == path for order in self.orders)
        is_unknown = truth is None and any(each.kind == "erasure" and each.path == path for each in self.orders)
        try:
            answer = self.archive.cat(self.site.origin + path, night.time).decode()
        except HarvesterError as error:
            self.counts["errors"] += 1
            is_ordered = (
                is_named and _ORDERED.search(str(error)) and (self._is_withheld(path, truth) or self.was_damaged)
            )
            is_pruned = any(f"pruned by {run}" in str(error) for run in night.pruned.get(path, ()))
            assert truth or is_unknown or self.was_damaged or not is_pruned, f"{where} was absent, and not pruned"
            is_explained = is_ordered or is_pruned or (self.was_damaged and _tells_of_damage(error))
            if truth and not is_explained:
                raise AssertionError(f"{where}: {error}") from error
            return
        self.counts["answers"] += 1
        assert not self._is_withheld(path, answer), f"{where} is shown, though it is withheld"
        if is_unknown:
            found = self.archive.find(self.site.origin + path, night.time)
            # With that night's checks lost, the last that is known is an earlier confirmation.
            is_older = self.was_damaged and found.checked < self.nights[self.nights.index(night) - 1].time
            assert found.check == "excluded" or is_older, where
        else:
            assert answer == truth, f"{where} is {answer}, and was {truth}"

    def check_imports(self):
        """Another archive that takes in the exports gives the same answers in any order, and fills no hole."""
        answers = []
        for name in "ab" if self.exports else "":
            other = Archive(self.folder / name, warn=self.said.append)
            for export in self.rng.sample(self.exports, len(self.exports)):
                other.import_files(export.file)
            asked = ((number, path) for number in range(len(self.nights)) for path in PATHS)
            answers.append({(n, path): _held(other, self.site.origin + path, self.nights[n].time) for n, path in asked})
        assert answers[:1] == answers[1:], "the order of imports changed what stood"
        for export in self.exports:
            for night in export.nights:
                for path in PATHS:
                    self._check_imported(export, night, path, answers[0][self.nights.index(night), path])

    def _check_imported(self, export, night, path, found):
        truth, where = night.pages.get(path), f"{path} on night {self.nights.index(night)}, from {export.file.name}"
        self.counts["answers" if found else "errors"] += 1
        if truth:
            is_whole = not (self.was_damaged or any(truth in each.withheld for each in self.exports))
            assert found in (digest(truth), *[None] * (not is_whole)), where
        elif path not in night.pages and path in export.nights[0].pages and export.is_range:
            assert found is None, f"{where} stands after its deletion"


def _tells_of_damage(error):
    return isinstance(error, DamageError) or _DAMAGED.search(str(error))


def _held(archive, url, time):
    try:
        return digest(archive.cat(url, time))
    except HarvesterError:
        return None


def _readable(folder):
    """Of a damaged file too, all that can still be inflated."""
    return "".join(_inflated(path.read_bytes()) for path in folder.rglob("*") if path.is_file())


def _inflated(data):
    pieces = [data]
    for start in re.finditer(b"\x1f\x8b\x08", data):
        with suppress(zlib.error):
            pieces.append(zlib.decompressobj(31).decompress(data[start.start() :]))
    return b"".join(pieces).decode("latin-1")


@contextmanager
def _killed_at(step):
    """Ends the work at one of the calls that make it last."""
    calls = count()

    def faulty(real):
        def call(*arguments, **keywords):
            if next(calls) == step:
                raise Killed
            return real(*arguments, **keywords)

        return call

    with patch.multiple(os, **{name: faulty(getattr(os, name)) for name in ("fsync", "link", "unlink", "replace")}):
        yield
