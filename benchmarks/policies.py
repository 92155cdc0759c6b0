"""The recrawl policies side by side, on generated histories served from loopback.

Each night of a history brings honest edits and new posts, whose listings change silently. Now and then a section's or
the whole site's template changes silently, and so does a single page.
"""

import argparse
import random
import statistics
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from harvester import Archive
from spiders.inspect import second_look
from tests.support.pages import Publisher
from tests.support.server import Site

SECTIONS = (("docs", 150), ("blog", 120), ("tags", 80), ("news", 30), ("team", 10), ("legal", 9))


@dataclass
class Score:
    pairs: int = 0
    right: int = 0
    requests: int = 0
    changes: int = 0
    delays: list[int] = field(default_factory=list)


def one_night(pages: Publisher, rng: random.Random, night: int, footers: dict[str, int]) -> None:
    paths = list(pages.texts)
    for path in {paths[int(rng.random() ** 3 * len(paths))] for _ in range(rng.randint(0, 6))}:
        pages.texts[path] += f"<p>Revised on night {night}.</p>"
    pages.publish()
    if rng.random() < 0.5:
        section = rng.choice(["blog", "news"])
        pages.texts[f"/{section}/n{night}.html"] = pages.prose()
        for listing in ("/", f"/{section}/"):
            pages.texts[listing] += f'<a href="/{section}/n{night}.html">New post</a>'
    luck = rng.random()
    if luck < 0.12:
        footers["" if luck < 0.06 else rng.choice(SECTIONS)[0]] = night
    if rng.random() < 0.1:
        pages.texts[rng.choice(paths)] += "<p>Quietly corrected.</p>"
    pages.publish(honest=False)


def play(seed: int, nights: int, settings: dict[str, object], score: Score) -> None:
    site, rng, footers = Site(), random.Random(seed), {}
    pages = Publisher(site, SECTIONS, seed)
    pages.footer = lambda path: f"Template {footers.get('')} {footers.get(path.split('/')[1])}"
    pages.publish()
    with tempfile.TemporaryDirectory() as folder:
        archive = Archive(Path(folder) / "archive")
        archive.crawl(site.home, delay=0, concurrency=4)
        before, stale_since = site.truth(), {}
        for night in range(1, nights + 1):
            one_night(pages, rng, night, footers)
            truth = site.truth()
            archive.crawl(**settings)
            held = {each.url.removeprefix(site.origin): each.sha256 for each in archive.ls()}
            stale_since = {path: night for path in truth if before.get(path) != truth[path]} | stale_since
            score.delays += [
                night - stale_since.pop(path) for path in list(stale_since) if held.get(path) == truth[path]
            ]
            score.pairs += len(truth)
            score.right += len(truth) - len(stale_since)
            score.requests += len(site.hits)
            score.changes += sum(before.get(path) != truth[path] for path in truth)
            before = truth
        score.delays += [nights + 1 - night for night in stale_since.values()]
    site.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=3)
    parser.add_argument("--nights", type=int, default=30)
    options = parser.parse_args()
    second_look.PAUSE_SECONDS = 0  # These sites have no clock to wait for.
    policies = {"full": {"full": True}, "trust": {"lastmod": "trust"}, "audit": {}, "budget 60": {"budget": 60}}
    print(f"{'policy':<10} {'exact':>8} {'requests':>9} {'floor':>6} {'mean delay':>11} {'longest':>8}")
    for name, settings in policies.items():
        score = Score()
        for seed in range(options.histories):
            play(seed, options.nights, settings, score)
        shares = (
            f"{score.right / score.pairs:8.2%} {score.requests / score.pairs:9.1%} {score.changes / score.pairs:6.1%}"
        )
        print(f"{name:<10} {shares} {statistics.mean(score.delays):11.2f} {max(score.delays):8}", flush=True)


if __name__ == "__main__":
    main()
