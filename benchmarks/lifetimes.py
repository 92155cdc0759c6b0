"""Many long random lives of an archive: crawls, exchanges, orders, prunes, seals, copies, kills, damage and repairs."""

import argparse
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import closing
from pathlib import Path

from tests.support.lifetime import Lifetime
from tests.support.server import Site


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--lives", type=int, default=100)
    parser.add_argument("--steps", type=int, default=50)
    options, totals = parser.parse_args(), Counter({"lives that went wrong": 0})
    for seed in range(options.first_seed, options.first_seed + options.lives):
        with tempfile.TemporaryDirectory() as folder, closing(Site()) as site:
            life = Lifetime(site, Path(folder), seed)
            try:
                life.live(options.steps)
            except Exception:
                print(f"Seed {seed}:\n{traceback.format_exc(-2)}", flush=True)
                totals["lives that went wrong"] += 1
            totals.update(life.counts)
    print(", ".join(f"{count:,} {name}" for name, count in totals.items()))
    sys.exit(totals["lives that went wrong"] > 0)


if __name__ == "__main__":
    main()
