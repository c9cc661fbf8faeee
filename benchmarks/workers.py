"""Seconds for one count on one and on two Ray nodes of one core each.

Usage: python benchmarks/workers.py INPUT... [OPTION OF COUNT]...
It runs in a network namespace of its own, so it needs Linux's `unshare`.
"""

import fcntl
import os
import secrets
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import cold

HOST, PORT = "127.0.0.2", 6390
NAMESPACE = "unshare --map-root-user --net --pid --fork --kill-child --mount-proc".split()
SET_FLAGS, UP = 0x8914, 0x49


def measure(words: list[str], home: str) -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    # With this file, Ray does not ask which cloud it is in.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    os.environ |= {"HOME": home, "RAY_TMPDIR": home, "RAY_USAGE_STATS_ENABLED": "0"}
    os.environ["RAY_USAGE_STATS_REPORT_URL"] = "http://127.0.0.1:9"
    os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    start = [Path(sys.executable).with_name("ray"), "start", "--disable-usage-stats"]
    start += ["--num-cpus=1", "--object-store-memory=200000000", f"--node-ip-address={HOST}"]
    roles = ["--head", f"--port={PORT}", "--include-dashboard=false"], [f"--address={HOST}:{PORT}"]
    times = []
    for role in roles:
        subprocess.run(start + role, check=True, stdout=subprocess.DEVNULL)
        times.append(cold("-m", "scalecount", "count", *words, "--ray", f"{HOST}:{PORT}")[0])
        print(f"{len(times)} workers: {times[-1]:.1f} s, {times[0] / times[-1]:.2f}x", flush=True)


if __name__ == "__main__":
    if os.getpid() != 1:
        os.execvp("unshare", [*NAMESPACE, sys.executable, *sys.argv])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        measure(sys.argv[1:], folder)
