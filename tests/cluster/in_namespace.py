"""The tests that `test_ray.py` runs inside its namespace."""

import fcntl
import json
import os
import secrets
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from drawing import write_dataset, write_raster

from scalecount.cluster import WAITING_PER_WORKER, open_cluster

ADDRESS = "127.0.0.2:6390"
SET_FLAGS, UP = 0x8914, 0x49


@pytest.fixture(scope="module", autouse=True)
def _loopback():
    if [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]:
        pytest.skip("run test_ray.py, which leaves Ray no network")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # With this file, Ray does not ask which cloud it is in.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ |= {"HOME": home, "RAY_TMPDIR": home, "RAY_USAGE_STATS_ENABLED": "0"}
        os.environ["RAY_USAGE_STATS_REPORT_URL"] = "http://127.0.0.1:9"
        os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        yield


@pytest.fixture(scope="module")
def cluster(_loopback):
    start = [Path(sys.executable).with_name("ray"), "start", "--disable-usage-stats"]
    start += ["--num-cpus=1", "--object-store-memory=200000000", "--node-ip-address=127.0.0.2"]
    head = ["--head", "--port=6390", "--include-dashboard=false"]
    for role in (head, [f"--address={ADDRESS}"]):
        subprocess.run(start + role, check=True, stdout=subprocess.DEVNULL, timeout=120)
    return ADDRESS


def scalecount(*words):
    command = [sys.executable, "-m", "scalecount", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_files_and_windows_give_what_one_process_gives(cluster, crowd):
    Path("in").mkdir()
    crowd.save("in/a.jpg")
    Path("in/broken.jpg").write_bytes(Path("in/a.jpg").read_bytes()[:900])
    write_raster("in/wide.tif", np.tile(crowd, (1, 11, 1)))
    alone = scalecount("count", "in", "--json", "-o", "alone.csv")
    spread = scalecount("count", "in", "--json", "-o", "spread.csv", "--ray", cluster)
    assert (spread.returncode, spread.stdout) == (1, alone.stdout), spread.stderr
    assert "broken.jpg: damaged" in spread.stderr
    assert json.loads(spread.stdout.splitlines()[1])["count"] > 100
    assert Path("spread.csv").read_text() == Path("alone.csv").read_text()


def test_examples_count_alike_on_the_cluster(cluster, root):
    picture, boxes = root / "examples" / "hardware.jpg", root / "examples" / "hardware.csv"
    words = "count", str(picture), "--examples", str(boxes), "--json"
    spread = scalecount(*words, "--ray", cluster)
    assert spread.stdout == scalecount(*words).stdout, spread.stderr
    assert json.loads(spread.stdout.splitlines()[0])["count"] == pytest.approx(60, abs=2)


def test_both_nodes_work_a_bounded_queue_and_a_kill_loses_nothing(cluster, tmp_path):
    import ray

    def work(number):
        if number == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        subprocess.run(["sleep", "0.2"], check=True)
        return number**2, ray.get_runtime_context().get_node_id()

    numbers = iter(range(30))
    with open_cluster(cluster, 1, gpu=False) as opened:
        outcomes = opened.map(work, numbers)
        first = next(outcomes)
        assert numbers.__length_hint__() == 30 - 2 * WAITING_PER_WORKER
        squares, nodes = zip(first, *outcomes, strict=True)
    assert (tmp_path / "killed").exists()
    assert squares == tuple(number**2 for number in range(30))
    assert len(set(nodes)) == 2


def test_a_study_runs_on_the_cluster(cluster):
    write_dataset(Path("discs"))
    Path("study.toml").write_text(
        "datasets = ['discs']\nnetworks = ['mcnn']\nsettings = { steps = 2, crop = 64 }"
    )
    done = scalecount("study", "study.toml", "-o", "out", "--ray", cluster)
    assert done.returncode == 0, done.stderr
    assert "| mcnn |" in Path("out/tables.md").read_text()


def test_a_local_cluster_is_started_when_asked(crowd):
    crowd.save("a.png")
    done = scalecount("count", "a.png", "--json", "--ray", "local")
    assert done.stdout == scalecount("count", "a.png", "--json").stdout, done.stderr
