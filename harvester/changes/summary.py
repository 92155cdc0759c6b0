"""The released names of what is now in `harvester.reports`."""

from harvester.reports.folding import differing_starts
from harvester.reports.summary.items import Item, single, summarise

summarise_site = summarise

__all__ = ["Item", "differing_starts", "single", "summarise", "summarise_site"]
