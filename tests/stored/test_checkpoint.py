"""A checkpoint that release 0.3.0 wrote after two steps of four. It must resume for ever.

The settings and labels below are those of its run, so they never change either.
"""

import lzma
from pathlib import Path

import pytest
import torch
from drawing import discs
from pydantic import create_model
from safetensors.torch import load_file

import scalecount
from scalecount.errors import TrainingError
from scalecount.networks.registry import NETWORKS
from scalecount.training import loop, running, settings
from scalecount.training.algorithms.erm import Erm

SAMPLE = Path(__file__).with_name("checkpoint-1.safetensors.xz")
CHECKPOINT = Path("model/checkpoint.safetensors")
CONFIG = """
steps = 4
network = "si-inr"
trunk = "test_efficientnet"
pretrained = false
crop = 64
batch = 2
network_options.width = 32
network_options.side = 64
network_options.backbone_width = 3
network_options.hpsm = false
"""


def write_run():
    for split, shifts in (("train", range(5)), ("val", [5])):
        Path("discs", split).mkdir(parents=True)
        for shift in shifts:
            points = [(12 + shift, 14), (48, 20 + shift), (30 - shift, 50)]
            discs((64, 64), points).save(f"discs/{split}/{shift}.png")
            lines = ["x,y", *(f"{x},{y}" for x, y in points)]
            Path(f"discs/{split}/{shift}.csv").write_text("\n".join(lines) + "\n")
    Path("run.toml").write_text(CONFIG)


@pytest.fixture
def resume(monkeypatch):
    """Go on from the sample, without the slow export. Returns the share done after each step."""
    write_run()
    CHECKPOINT.parent.mkdir()
    CHECKPOINT.write_bytes(lzma.decompress(SAMPLE.read_bytes()))
    monkeypatch.setattr(running, "write_model", lambda *_: None)

    def go(more_settings=""):
        Path("run.toml").write_text(CONFIG + more_settings)
        shares = []
        scalecount.train("discs", CHECKPOINT.parent, config="run.toml", progress=shares.append)
        return shares

    return go


@pytest.fixture
def later_release(monkeypatch):
    """The settings, the network's options and the algorithm's have each gained a field."""

    def grown(schema):
        return create_model(schema.__name__, __base__=schema, novelty=(float, 0.5))

    kind = NETWORKS["si-inr"]
    monkeypatch.setattr(settings, "Settings", grown(settings.Settings))
    monkeypatch.setitem(NETWORKS, "si-inr", kind._replace(options=grown(kind.options)))
    monkeypatch.setattr(Erm, "OPTIONS", grown(Erm.OPTIONS))


def test_it_resumes_with_its_weights_and_optimisers(resume, monkeypatch):
    stored = {key: value.clone() for key, value in load_file(CHECKPOINT).items()}
    take_step = loop._step

    def save_and_step(run, algorithm, model, optimisers, batches, progress):
        path = Path(f"before-{progress.step}.safetensors")
        loop.save_checkpoint(path, progress, {"network": algorithm.network}, optimisers)
        return take_step(run, algorithm, model, optimisers, batches, progress)

    monkeypatch.setattr(loop, "_step", save_and_step)
    assert resume() == [0.75, 1]
    restored = load_file("before-2.safetensors")
    assert restored.keys() == {key for key in stored if not key.startswith("average/")}
    assert all(torch.equal(value, stored[key]) for key, value in restored.items())


@pytest.mark.usefixtures("later_release")
def test_it_resumes_after_settings_and_options_gain_a_field(resume):
    assert resume() == [0.75, 1]


@pytest.mark.usefixtures("later_release")
@pytest.mark.parametrize("table", ["", "network_options.", "algorithm_options."])
def test_a_new_field_that_leaves_its_default_makes_another_run(resume, table):
    with pytest.raises(TrainingError, match="other settings or data"):
        resume(f"{table}novelty = 0.25")


@pytest.mark.parametrize("change", ["seed = 1", "placement = 'tiles'", "network_options.sigma = 7"])
def test_an_old_field_that_changes_makes_another_run(resume, change):
    with pytest.raises(TrainingError, match="other settings or data"):
        resume(change)
