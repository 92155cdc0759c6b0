"""Wall time, processor time and peak memory of a whole command, start-up included."""

import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

HARVESTER = (sys.executable, "-m", "harvester")
FAST = ("--concurrency", "8", "--delay", "0")

# A child's peak starts at its parent's, so a small process in between does the measuring.
_MIDDLEMAN = """import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, time.perf_counter() - start, used.ru_maxrss, used.ru_utime + used.ru_stime)"""


@dataclass(frozen=True)
class Measured:
    status: int
    seconds: float
    megabytes: float
    cpu_seconds: float


def measure(command: Sequence[object], folder: Path) -> Measured:
    os.sync()  # Or this command would pay for writing out what the last one left in the cache.
    output = subprocess.check_output([sys.executable, "-S", "-c", _MIDDLEMAN, *map(str, command)], cwd=folder)
    status, seconds, peak, cpu_seconds = output.split()
    megabytes = int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Measured(int(status), float(seconds), megabytes, float(cpu_seconds))


def spread(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"
