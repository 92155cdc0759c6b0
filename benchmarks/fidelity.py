"""The same captures of real sites in Harvester, pywb and ReplayWeb.page, against the live site."""

import argparse
import fnmatch
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from difflib import ndiff
from pathlib import Path
from typing import NamedTuple

from warcio.archiveiterator import ArchiveIterator

from benchmarks.journeys import FRAMEWORKS, JOURNEYS, Open, Step, publish
from benchmarks.measure import FAST, HARVESTER
from benchmarks.site import require
from benchmarks.viewers import LIVE, VIEWERS, Seen, travel
from harvester import Archive
from tests.support.browser import new_tab
from tests.support.server import Site

# The peers take a URL on their own host for one that they have rewritten already.
SITE_HOST = "127.0.0.2"


class Score(NamedTuple):
    missing: int
    errors: int
    wrong_steps: int

    def __str__(self) -> str:
        return " / ".join(map(str, self))


def harvester(*arguments: object) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([*HARVESTER, *map(str, arguments)], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        sys.exit(f"{arguments[0]} ended with status {done.returncode}: {done.stderr}")
    return done


def record(site: Site, steps: Sequence[Step], archive: Path, *flags: str) -> Seen:
    """Harvests the site, and gives what a visitor gets from it."""
    with new_tab(SITE_HOST) as tab:
        live = travel(tab, LIVE, site.origin, steps)
    for step, text in zip(steps, live.texts, strict=True):
        if step.shows not in text:
            sys.exit(f"the live site failed to {step}: {text}")
    if harvester("crawl", site.home, *FAST, *flags, "-a", archive).returncode:
        print("  the harvest reported failures", file=sys.stderr)
    return live


def without(url: str, archive: Path) -> Path:
    """A copy of the archive that never held the URL."""
    whole, rest, copy = (archive.with_name(name) for name in ("whole.warc.gz", "rest.warc.gz", "lacking"))
    Archive(archive).export(whole)
    data = whole.read_bytes()
    with whole.open("rb") as file, rest.open("wb") as out:
        for each in (records := ArchiveIterator(file)):
            if each.rec_headers["WARC-Target-URI"] != url:
                start = records.get_record_offset()
                out.write(data[start : start + records.get_record_length()])
    harvester("import", rest, "-a", copy)
    return copy


def difference(due: str, got: str) -> str:
    return " ".join(word.replace(" ", "") for word in ndiff(due.split(), got.split()) if word[0] in "+-")


def score(title: str, seen: Seen, live: Seen, steps: Sequence[Step]) -> Score:
    """Each fault is named on standard error."""
    texts = zip(steps, seen.texts, live.texts, strict=True)
    faults = (
        [f"missing {path}" for path in sorted(seen.missing - live.missing)],
        [f"error {message}" for message in sorted(seen.errors - live.errors)],
        [f"{step}: {difference(due, got)}" for step, got, due in texts if got != due],
    )
    for fault in (each for kind in faults for each in kind):
        print(f"  {title}: {fault[:400]}", file=sys.stderr)
    return Score(*map(len, faults))


def replay(archive: Path, origin: str, steps: Sequence[Step], live: Seen) -> list[Score]:
    scores = []
    for title, viewing in VIEWERS.items():
        with viewing(archive) as viewer, new_tab() as tab:
            scores.append(score(title, travel(tab, viewer, origin, steps), live, steps))
    return scores


def check_counting(folder: Path) -> None:
    """A count means nothing unless a fault is seen in each viewer, and nothing of the viewer's own is."""
    steps, archive = [Open("/", "Bread")], folder / "archive"
    with closing(Site(host=SITE_HOST)) as site:
        site["/"] = "<!doctype html><title>Control</title><p>Bread</p><script src=/a.js></script><script>add()</script>"
        site["/a.js"] = "function add() { document.body.append('and butter') }"
        live = record(site, steps, archive)
    for held, due in ((archive, Score(0, 0, 0)), (without(f"{site.origin}/a.js", archive), Score(1, 1, 1))):
        if (scores := replay(held, site.origin, steps, live)) != [due] * len(VIEWERS):
            sys.exit(f"the control should count {due} in each viewer, not {', '.join(map(str, scores))}")


def qa(archive: Path) -> tuple[int, list[dict]]:
    done = harvester("qa", "--json", "-a", archive)
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def try_qa(archive: Path, taken: str) -> tuple[str, str, bool]:
    """The cells for false alarms and for the resource that is taken away, and whether both are right."""
    status, pages = qa(archive)
    alarms = [page for page in pages if page["missing"] or page["errors"] or page["blank"]]
    for page in alarms:
        print(f"  qa: {page}", file=sys.stderr)
    status_without, pages_without = qa(without(taken, archive))
    is_found = status_without == 3 and {url for page in pages_without for url in page["missing"]} == {taken}
    if not is_found:
        print(f"  qa without {taken}: status {status_without}, {pages_without}", file=sys.stderr)
    is_right = bool(pages) and not alarms and status == 0 and is_found
    return f"{len(alarms)} of {len(pages)}", "found" if is_found else "not found", is_right


def compare(name: str, folder: Path, flags: Sequence[str]) -> bool:
    """Prints the site's row. True if Harvester is no worse than a peer on any count, and `qa` is right."""
    journey, archive = JOURNEYS[name], folder / "archive"
    with closing(Site(host=SITE_HOST)) as site:
        publish(site, name)
        live = record(site, journey.steps, archive, *flags)
    scores = replay(archive, site.origin, journey.steps, live)
    (taken,) = fnmatch.filter(site, journey.taken)
    *cells, is_right = try_qa(archive, site.origin + taken)
    print("|", " | ".join(map(str, (journey.title, len(journey.steps), *scores, *cells))), "|", flush=True)
    return is_right and all(counts[0] == min(counts) for counts in zip(*scores, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=["control", *JOURNEYS], default=["control", *JOURNEYS])
    parser.add_argument("--plain", action="store_true", help="harvest without --render")
    options = parser.parse_args()
    require("chromium", "nginx")
    if not (FRAMEWORKS / ".ready").exists():
        sys.exit("this benchmark needs the peers and the frameworks: make fidelity")
    os.environ.update(NEXT_TELEMETRY_DISABLED="1", ASTRO_TELEMETRY_DISABLED="1", NO_UPDATE_NOTIFIER="1")
    print(f"| Site | Steps | {' | '.join(VIEWERS)} | `qa`: false alarms | `qa`: resource taken away |")
    print(f"|---|{'--:|' * (len(VIEWERS) + 2)}---|", flush=True)
    behind = []
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            if name == "control":
                check_counting(Path(folder))
            elif not compare(name, Path(folder), [] if options.plain else ["--render"]):
                behind.append(name)
    sys.exit(f"Harvester falls short on {', '.join(behind)}" if behind else 0)


if __name__ == "__main__":
    main()
