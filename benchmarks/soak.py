"""Kills harvests at random moments, and counts the changes that were lost or logged twice."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.measure import FAST, HARVESTER
from harvester import Archive
from tests.support.pages import Publisher
from tests.support.server import Site, is_plumbing


def kill_one(site: Site, path: Path, seconds: float) -> bool:
    """Waits for the run to begin, and then so long. Returns whether it was still running."""
    site.hits.clear()
    with subprocess.Popen(
        [*HARVESTER, "crawl", "-a", path, *FAST], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        # The lock is taken first, so recovering the last kill can be cut short too.
        while run.poll() is None and str(run.pid) not in (path / "work/lock").read_text():
            time.sleep(0.002)
        time.sleep(seconds)
        run.kill()
    return run.returncode < 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    kills, rng, site = parser.parse_args().kills, random.Random(1), Site()
    pages, totals = Publisher(site, [("docs", 150)]), Counter()
    with tempfile.TemporaryDirectory() as name:
        archive = Archive(path := Path(name) / "archive", warn=lambda message: None)
        past = {archive.crawl(site.home, delay=0, learn_noise=False).run.run: site.truth()}
        typical = 1.0
        while totals["kills"] < kills:
            edited = rng.sample(list(pages.texts), 120)
            pages.texts |= {each: f"{pages.texts[each][:1500]}<p>Edit {len(past)}</p>" for each in edited}
            pages.publish()
            for _ in range(min(rng.randint(1, 3), kills - totals["kills"])):
                killed = kill_one(site, path, rng.random() * typical)
                totals["kills"] += killed
                typical *= 1.02 if killed else 0.9  # Keeps the kills spread over the whole run, commit included.
            run = archive.crawl().run.run
            logged = Counter(change.url.removeprefix(site.origin) for change in archive.changes(max(past)))
            totals["edits"] += len(edited)
            totals["lost"] += sum(not logged[each] for each in edited)
            totals["doubled"] += sum(count > 1 for count in logged.values())
            past[run] = site.truth()
        archive.rebuild()
        for run, truth in past.items():
            held = {each.url.removeprefix(site.origin): each.sha256 for each in archive.ls(run)}
            totals["wrong states"] += {key: value for key, value in held.items() if not is_plumbing(key)} != truth
        totals["recovered runs"] = sum(run.outcome == "interrupted" for run in archive.runs())
        totals["damaged files"] = len(archive.verify().damage)
    print(", ".join(f"{count:,} {name}" for name, count in totals.items()))
    sys.exit(any(totals[name] for name in ("lost", "doubled", "wrong states", "damaged files")))


if __name__ == "__main__":
    main()
