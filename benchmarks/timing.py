"""The time and memory of a whole command, on Linux."""

import subprocess
import sys

# A child's peak memory starts at its parent's, so a small process starts the command.
_WATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""


def cold(*words: str) -> tuple[float, float]:
    """Seconds and peak megabytes of `python WORDS`."""
    seconds, megabytes = subprocess.check_output([sys.executable, "-c", _WATCH, *words]).split()
    return float(seconds), float(megabytes)
