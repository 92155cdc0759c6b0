import subprocess
import sys

PARENT = """
import os, signal
from harvester.research.engines import Local
engine = Local(2, eager=True)
print(engine.start(lambda part: [os.getpid() != part[0]], [os.getpid()] * 2)(), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_workers_end_with_a_parent_that_is_killed():
    # They share its output, which therefore ends only when they all have.
    done = subprocess.run([sys.executable, "-c", PARENT], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (-9, "[True, True]\n")
