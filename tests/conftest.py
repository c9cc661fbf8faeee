import json
import os
import sys
from pathlib import Path

import pytest
from drawing import disc_counter
from hypothesis import settings
from PIL import Image
from typer.testing import CliRunner

from scalecount.cli.app import app

ROOT = Path(__file__).parents[1]

if "PYTEST_XDIST_WORKER" in os.environ:  # The workers share the cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

# Each test has a cache folder of its own, but DINOv2 is to be downloaded only once.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(autouse=True)
def _seeded():
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def crowd():
    """The front left of the drawn example."""
    return Image.open(ROOT / "examples" / "crowd.jpg").crop((0, 160, 448, 480))


@pytest.fixture(scope="session")
def data():
    """Real labelled datasets, where a developer has them."""
    folder = Path(os.environ.get("SCALECOUNT_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real datasets are not here")
    return folder


@pytest.fixture
def counter():
    return disc_counter()


@pytest.fixture(scope="session")
def run():
    def invoke(*words, status=0):
        done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == status, done.output
        if "--json" in words:
            done.lines = [json.loads(line) for line in done.stdout.splitlines()]
        return done

    return invoke
