"""The order in which a limited number of requests is spent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

# One request in this many goes to the URL that has waited longest, so that none starves.
_FAIR_SHARE = 4


@dataclass(frozen=True, slots=True)
class Looks:
    """A URL's history: of `checks` looks after the first, spread over `span` seconds, `changes` found a change."""

    checks: int
    changes: int
    span: float


def change_rate(past: Looks, interval: float) -> float:
    """Changes a second, by Cho and Garcia-Molina's estimator, which allows for changes that hide between two looks.

    Half a change is added, or a page never seen to change would have no chance. `interval` is for one never rechecked.
    """
    looks, changes = past.checks + 1, past.changes + 0.5
    mean_interval = (past.span + interval) / looks
    return -math.log((looks - changes + 0.5) / (looks + 0.5)) / max(mean_interval, 1e-3)


def chance_of_change(past: Looks, age: float, interval: float) -> float:
    return -math.expm1(-change_rate(past, interval) * age)


def spending_order(chances: Sequence[float], ages: Sequence[float], budget: int) -> list[int]:
    """Positions in the two lists. The fair share comes first, or a site that keeps growing would use it up."""
    stalest = sorted(range(len(ages)), key=lambda at: -ages[at])[: max(1, budget // _FAIR_SHARE)]
    likeliest = sorted(range(len(ages)), key=lambda at: (-chances[at], -ages[at]))
    return list(dict.fromkeys([*stalest, *likeliest]))
