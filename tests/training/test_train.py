import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from drawing import write_dataset
from PIL import Image
from safetensors.torch import load_file

import scalecount
from scalecount.counting.card import read_card
from scalecount.errors import TrainingError, UsageError
from scalecount.labels.dataset import read_dataset
from scalecount.training import loop

TINY = "trunk = 'test_resnet'\npretrained = false\ncrop = 64\nbatch = 8\nlearning_rate = 3e-3\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    write_dataset(folder / "discs" / "train", 12)
    write_dataset(folder / "discs" / "val", 9, seed=50)
    write_dataset(folder / "discs" / "test", 6, seed=100)
    (folder / "tiny.toml").write_text(TINY)
    return folder


@pytest.fixture(scope="module")
def model(folder, run):
    words = "--config", folder / "tiny.toml", "--steps", 150
    assert "MAE" in run("train", folder / "discs", "-o", folder / "model", *words).stdout
    return folder / "model"


@pytest.fixture
def train(folder, monkeypatch):
    """Train without the slow export, and return the weights."""

    def go(output, dataset=folder / "discs", **options):
        networks = []
        monkeypatch.setattr(
            "scalecount.training.running.write_model", lambda net, *_: networks.append(net)
        )
        scalecount.train(dataset, output, **{"config": folder / "tiny.toml"} | options)
        return networks[0].state_dict()

    return go


def same(first, second):
    return all((first[name] - second[name]).abs().max() < 1e-5 for name in first)


def test_a_new_object_is_learnt_from_random_weights(folder, model):
    (scores,) = scalecount.evaluate(folder / "discs", model)
    assert scores.images == 6
    assert scores.f1 > 0.85
    assert scores.nae < 0.2


def test_the_model_folder_is_whole_and_names_no_path(folder, model):
    card = json.loads((model / "card.json").read_text())
    assert (card["training"]["images"], card["calibration"]["images"]) == (12, 9)
    assert (
        card["training"]["command"]
        == "scalecount train discs -o model --config tiny.toml --steps 150"
    )
    assert card["scores"][0]["export_gap"] < 0.1
    names = {path.name for path in model.iterdir()}
    assert names == {"card.json", "model.onnx", "weights.safetensors"}
    assert len(list((folder / "model-report").iterdir())) == 5
    assert len(card["training"]["digests"].split()) == 12
    assert b"zoomnet.py" not in (model / "model.onnx").read_bytes()


def test_a_model_is_never_overwritten_unasked(folder, model, run):
    assert "--overwrite" in run("train", folder / "discs", "-o", model, status=1).stderr


def test_nobodys_file_is_lost_and_no_picture_stays_in_a_model(folder):
    def train(**options):
        config = folder / "tiny.toml"
        scalecount.train("set", "set/model", config=config, steps=1, bands=[3, 2, 1], **options)

    write_dataset(Path("set"), 5)
    Path("set/model").mkdir()
    Path("set/model/model.onnx").write_text("theirs")
    with pytest.warns(scalecount.ScalecountWarning, match="is kept as"):
        train()
    assert Path("set/model/model.original.onnx").read_text() == "theirs"

    (worst,) = Path("set/model-report").glob("worst-*")
    Path("set/model/report").mkdir()
    shutil.copy(worst, "set/model/report")
    worst.write_bytes(edited := worst.read_bytes() + b"edited")
    with pytest.warns(scalecount.ScalecountWarning, match="is kept as"):
        train(overwrite=True)
    names = {path.name for path in Path("set/model").iterdir()}
    assert names == {"card.json", "model.onnx", "model.original.onnx", "weights.safetensors"}
    assert worst.with_suffix(".original.jpg").read_bytes() == edited
    assert len(read_dataset(Path("set")).images) == 5
    assert read_card(Path("set/model")).bands == (3, 2, 1)


def test_fine_tuning_starts_from_the_model(model, train):
    tuned, start = (
        train("tuned", from_model=model, steps=1),
        load_file(model / "weights.safetensors"),
    )
    assert 0 < (tuned["top4.0.weight"] - start["top4.0.weight"]).abs().max() < 1e-3


def test_a_run_is_seeded_and_resumes_to_the_same_weights(train, monkeypatch):
    def interrupt(share):
        if share == 0.5:
            raise KeyboardInterrupt

    whole = train("whole", steps=6)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train("broken", steps=6, progress=interrupt)
    with pytest.raises(TrainingError, match="other settings or data"):
        train("broken", steps=7)
    shares = []
    assert same(train("broken", steps=6, progress=shares.append), whole)
    assert len(shares) == 3
    assert not same(train("other", steps=6, seed=1), whole)


def test_a_run_resumes_after_its_bundled_start_was_replaced(model, train, monkeypatch):
    def interrupt(share):
        raise KeyboardInterrupt

    start = shutil.copytree(model, Path("start"))
    whole = train("whole", from_model=start, steps=3)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train("broken", from_model=start, steps=3, progress=interrupt)
    (start / "earlier").mkdir()
    card = json.loads(Path(shutil.copy(start / "card.json", start / "earlier")).read_text())
    card["training"]["settings"]["working_size"] = 30
    (start / "card.json").write_text(json.dumps(card))
    assert same(train("broken", from_model=start, steps=3), whole)


def test_workers_change_no_weight_and_report_a_damaged_image_plainly(folder, train):
    Path("workers.toml").write_text(TINY + "workers = 2")
    assert same(train("fed", steps=4, config="workers.toml"), train("alone", steps=4))

    shutil.copytree(folder / "discs", "damaged")
    for image in Path("damaged/train").glob("*.png"):
        image.write_bytes(image.read_bytes()[:200])
    with pytest.raises(scalecount.ScalecountError, match=r"^[^\n]*\.png: [^\n]*$"):
        scalecount.train("damaged", "model", config="workers.toml", steps=2)


def test_a_trunk_that_cannot_take_the_crops_is_refused(train):
    with pytest.raises(UsageError, match="'mambaout_femto' does not suit zoomnet"):
        train("model", trunk="mambaout_femto", steps=1)


def test_a_full_gpu_is_reported_plainly(train, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("scalecount.training.algorithms.erm.Erm.see", full)
    with pytest.raises(TrainingError, match="smaller batch"):
        train("model", steps=1)


def test_minutes_bound_a_run(train):
    shares = []
    train("short", minutes=1e-6, progress=shares.append)
    assert shares == [1]


def test_a_loss_that_is_no_number_stops_with_a_cause(train):
    Path("wild.toml").write_text(TINY.replace("3e-3", "1e30"))
    with pytest.raises(TrainingError, match="learning_rate"):
        train("wild", steps=20, config="wild.toml")


@pytest.mark.parametrize(
    ("words", "choice"),
    [
        (["--network", "vgg"], "zoomnet"),
        (["--algorithm", "adam"], "catto"),
        (["--algorithm", "coral"], "two datasets"),
        (["--trunk", "resnet19"], "resnet18"),
        (["--config", "typo.toml"], "learning_rate"),
        (["--format", "excel"], "coco"),
        (["--minutes", 0], "greater than 0"),
        (["--minutes", 1, "--steps", 1], "not both"),
    ],
)
def test_a_wrong_setting_is_refused_before_training(folder, run, words, choice):
    Path("typo.toml").write_text("learning-rate = 1")
    assert choice in run("train", folder / "discs", "-o", "model", *words, status=2).stderr
    assert not Path("model").exists()


def test_two_processes_train_one_model(folder, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--master-addr=127.0.0.1", f"--master-port={port}", "-m", "scalecount"]
    words = ["train", folder / "discs", "-o", "both", "--config", folder / "tiny.toml", "--steps=6"]
    done = subprocess.run(
        launcher + words, capture_output=True, text=True, timeout=600, check=False
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("12 images, 6 steps") == 1


def test_a_fine_tuned_card_carries_on_its_starts_terms(model, folder, monkeypatch):
    start, cards = shutil.copytree(model, Path("start")), []
    card = json.loads((start / "card.json").read_text())
    card["training"]["terms"] = "CC BY-SA 4.0"
    (start / "card.json").write_text(json.dumps(card))
    Path("own.toml").write_text(TINY + "terms = 'CC0'")
    monkeypatch.setattr("scalecount.training.running.write_model", lambda *a: cards.append(a[1]))
    scalecount.train(folder / "discs", "tuned", from_model=start, config="own.toml", steps=1)
    assert "CC0" in cards[0].training.terms
    assert "CC BY-SA 4.0" in cards[0].training.terms


def test_slurms_variables_change_nothing(train, monkeypatch):
    plain = train("plain", steps=2)
    for name, value in {"NTASKS": "4", "JOB_NAME": "job", "PROCID": "1", "NNODES": "2"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert same(train("in-a-job", steps=2), plain)


def test_threads_are_set_for_the_run_only(train):
    before, seen = torch.get_num_threads(), []
    train("model", steps=1, threads=3, progress=lambda _: seen.append(torch.get_num_threads()))
    assert (set(seen), torch.get_num_threads()) == ({3}, before)


def test_bands_are_chosen_for_training_and_evaluating(folder, model, train, run):
    shutil.copytree(folder / "discs", "bgr")
    for path in Path("bgr").rglob("*.png"):
        Image.merge("RGB", Image.open(path).split()[::-1]).save(path)
    plain = run("evaluate", folder / "discs", "-m", model, "--json").lines
    chosen = "--bands", "3,2,1", "--threads", 1
    assert run("evaluate", "bgr", "-m", model, *chosen, "--json").lines == plain
    weights = train("plain", steps=2)
    assert same(train("swapped", dataset="bgr", steps=2, bands=[3, 2, 1]), weights)


def test_a_full_disk_is_one_error(train):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(scalecount.ScalecountError, match="safetensors: cannot be written"):
            train("model", steps=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(Path("model").iterdir())


def test_deeply_nested_settings_are_refused(train):
    Path("deep.toml").write_text("limits = " + "[" * 5000 + "]" * 5000)
    with pytest.raises(UsageError, match="nested too deeply"):
        train("model", config="deep.toml")
