"""Ray runs only in a network namespace, where loopback is all that it can reach."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ISOLATED = "unshare --map-root-user --net --pid --fork --kill-child --mount-proc".split()


def test_on_a_cluster_of_two_nodes():
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], check=False).returncode:
        pytest.skip("namespaces cannot be made here")
    inner = [
        sys.executable,
        "-m",
        "pytest",
        "--tb=short",
        Path(__file__).with_name("in_namespace.py"),
    ]
    done = subprocess.run(ISOLATED + inner, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
