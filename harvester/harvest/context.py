"""Released names that have moved."""

from harvester.harvest.open_run import OpenRun as Harvest
from harvester.harvest.open_run import Summon
from harvester.harvest.stop import Stop, StoppedError

__all__ = ["Harvest", "Stop", "StoppedError", "Summon"]
