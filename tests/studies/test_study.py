import csv
import itertools
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from drawing import write_dataset, write_perspectives

from scalecount.errors import UsageError
from scalecount.labels.dataset import read_dataset
from scalecount.studies.data import Store, stratified
from scalecount.studies.design import Data, read_study
from scalecount.studies.record import matched, read_records
from scalecount.studies.running import check, scored_images
from scalecount.training.data import TrainingData
from scalecount.training.running import run_training
from scalecount.training.weights import tried_network

STUDIES = sorted((Path(__file__).parents[2] / "studies").glob("*/*.toml"))
GRID = """
datasets = ["discs"]
networks = ["mcnn"]
seeds = [0, 1]
zooms = [0.5, 1]
settings = { steps = 2, crop = 64 }
"""


def test_a_study_makes_tables_and_resumes(run):
    write_dataset(Path("discs"))
    Path("study.toml").write_text(GRID)
    first = run("study", "study.toml", "-o", "out")
    kept, lost = sorted(Path("out/runs").glob("*/run.json"))
    record, written = json.loads(kept.read_text()), kept.stat().st_mtime_ns
    assert (record["seed"], record["steps"], record["scores"][0]["split"]) == (0, 2, "val")
    rows = list(csv.DictReader(Path("out/scores.csv").read_text("utf-8-sig").splitlines()))
    mean = sum(float(row["mae"]) for row in rows if row["zoom"] == "0.5") / 2
    assert f"| mcnn | {mean:.3f} ± " in Path("out/tables.md").read_text("utf-8")
    assert Path("out/scores.png").exists()

    lost.unlink()
    Path("out/scores.csv").write_text("edited")
    again = run("study", "study.toml", "-o", "out")
    assert "of which 1 are finished" in again.stderr
    assert kept.stat().st_mtime_ns == written
    assert Path("out/scores.original.csv").read_text() == "edited"
    assert again.stdout.split("Seconds")[0] == first.stdout.split("Seconds")[0]


def test_runs_whose_records_are_kept_are_skipped_in_any_folder(run):
    write_dataset(Path("discs"))
    text = GRID.replace("[0, 1]", "[0]").replace("steps = 2", "steps = 2, select = 'rmse'")
    Path("study.toml").write_text(text)
    first = run("study", "study.toml", "-o", "out", "--records", "kept.jsonl")
    (record,) = read_records(Path("kept.jsonl"))
    assert [step for step, _ in record.validation_errors] == [1, 2]
    assert Path("out/curves.png").exists()

    for folder in ("out", "elsewhere"):
        assert (
            run("study", "study.toml", "-o", folder, "--records", "kept.jsonl").stdout
            == first.stdout
        )
    assert not Path("elsewhere/runs").exists()
    checked = run("study", "study.toml", "-o", "elsewhere", "--records", "kept.jsonl", "--check")
    assert "nothing was checked" in checked.stdout
    assert read_records(Path("kept.jsonl")) == [record]

    changes = [("steps = 2", "steps = 3"), ("0.5", "0.6"), ("zooms", "calibrated = false\nzooms")]
    for old, new in [*changes, ('["discs"]', "{ discs = { path = 'discs', squash = 64 } }")]:
        Path("study.toml").write_text(text.replace(old, new))
        assert not matched(read_study(Path("study.toml"), {})[1], [record])

    Path("notes.txt").write_text("mine")
    refused = run("study", "study.toml", "-o", "out", "--records", "notes.txt", status=1)
    assert "cannot be read as a study's records" in refused.stderr
    assert Path("notes.txt").read_text() == "mine"


def test_a_check_names_every_missing_damaged_or_misread_dataset(run):
    for name in ("damaged", "short"):
        write_dataset(Path(name), 8)
    damaged = min(Path("damaged").rglob("*.png"))
    damaged.write_bytes(damaged.read_bytes()[:200])
    Path("study.toml").write_text(
        "[datasets]\nabsent = 'absent'\ndamaged = 'damaged'\n"
        "short = { path = 'short', expected_images = { train = 9 } }"
    )
    errors = run("study", "study.toml", "-o", "out", "--check", status=1).stderr
    assert "absent: no such folder" in errors
    assert f"{damaged.name}: damaged" in errors
    assert "short: has 8 train images, where the study expects 9" in errors


def test_a_check_names_each_damaged_image_of_a_dataset_that_is_resized(run):
    write_dataset(Path("discs"), 8)
    damaged = sorted(Path("discs").rglob("*.png"))[:2]
    for path in damaged:
        path.write_bytes(path.read_bytes()[:200])
    Path("study.toml").write_text("datasets.discs = { path = 'discs', squash = 64 }")
    errors = run("study", "study.toml", "-o", "out", "--check", status=1).stderr
    assert all(f"{path.name}: damaged" in errors for path in damaged)


def test_a_check_reads_each_source_before_it_builds_a_benchmark(run):
    write_dataset(Path("short"), 8)
    Path("study.toml").write_text(
        "[benchmarks.crowds]\nsources = ['absent', 'short', 'lost']\n"
        "expected_images.short = { train = 9 }"
    )
    ended = run("study", "study.toml", "-o", "out", "--check", status=1)
    assert ended.stderr.count("absent: no such folder") == 1
    assert ended.stderr.count("lost: no such folder") == 1
    assert "short: has 8 train images, where the study expects 9" in ended.stderr
    assert "short" in ended.stdout
    assert not Path("out/data").exists()


def test_images_are_expected_only_of_a_benchmarks_own_sources():
    Path("study.toml").write_text(
        "[benchmarks.crowds]\nsources = ['discs']\nexpected_images.disks = { train = 9 }"
    )
    with pytest.raises(UsageError, match="'disks', which is not a source"):
        read_study(Path("study.toml"), {})


def test_a_check_finds_that_the_split_to_score_is_missing(run):
    write_dataset(Path("discs"), 8)
    Path("study.toml").write_text("split = 'test'" + GRID)
    assert "no split 'test'" in run("study", "study.toml", "-o", "out", "--check", status=1).stderr


@pytest.mark.parametrize("budget", ["steps = 3600", "epochs = 1800, batch = 4"])
def test_a_check_estimates_the_hours_from_a_few_steps(run, monkeypatch, budget):
    """On a clock by which a step takes a second. Each of the two runs has 3,600."""
    write_dataset(Path("discs/train"), 8)
    write_dataset(Path("discs/val"), 2, seed=50)
    Path("study.toml").write_text(GRID.replace("steps = 2", budget))
    clock = SimpleNamespace(monotonic=itertools.count().__next__)
    monkeypatch.setattr("scalecount.studies.checking.time", clock)
    printed = run("study", "study.toml", "-o", "out", "--check").stdout
    assert "About 2.0 hours" in printed
    assert not Path("out/runs").exists()


@pytest.mark.parametrize(
    ("old", "new", "choice"),
    [
        ("seeds", "seed", "seeds"),
        ("mcnn", "cnn", "si-inr"),
        ("steps", "step", "minutes"),
        ('"mcnn"]', '"mcnn", "iim"]\nmethods.a.trunk = "resnet19"', "resnet18"),
        ('"mcnn"]', '"mcnn", "iim"]\nmethods.a.trunk = "mambaout_femto"', "does not suit"),
        ("zooms", 'tasks.a = { train = ["dics"], test = ["discs"] }\nzooms', "discs"),
    ],
)
def test_a_wrong_key_lists_the_choices_before_any_training(run, old, new, choice):
    write_dataset(Path("discs"))
    Path("study.toml").write_text(GRID.replace(old, new))
    assert choice in run("study", "study.toml", "-o", "out", status=2).stderr
    assert not Path("out/runs").exists()


def test_leaving_one_out_never_trains_on_what_it_tests():
    Path("study.toml").write_text('datasets = ["a", "b", "c"]\nprotocol = "leave-one-out"')
    tasks = [("".join(r.train), *r.test) for r in read_study(Path("study.toml"), {})[1]]
    assert tasks == [("bc", "a"), ("ac", "b"), ("ab", "c")]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    write_perspectives(folder / "drawn")
    write_dataset(folder / "discs" / "train")
    write_dataset(folder / "discs" / "test", 2, seed=50)
    return Store(folder, folder / "made")


def test_a_stratified_subset_spans_the_scales(store):
    images = read_dataset(store.root / "drawn").images
    ranked = sorted(images, key=lambda image: image.extents.mean())
    assert stratified(images, 0.1) == [ranked[at] for at in (5, 15, 25)]


def test_squashing_moves_the_labels_along(store):
    plain, squashed = (store.dataset(Data(path="discs", squash=side)) for side in (None, 96))
    assert squashed.images[0].points == pytest.approx(plain.images[0].points * (0.5, 0.6))


def test_another_image_of_the_same_name_is_resized_afresh(tmp_path):
    def first_pixels(seed):
        store = Store(tmp_path / str(seed), tmp_path / "made")
        write_dataset(store.root / "discs", seed=seed)
        return store.dataset(Data(path="discs", squash=96)).images[0].path.read_bytes()

    assert first_pixels(0) != first_pixels(50)


def test_a_share_is_never_scored_on_what_it_learnt(tmp_path):
    write_dataset(tmp_path / "discs", 20)
    task = 'tasks.a = { train = ["discs"], test = ["discs"], share = 0.9 }'
    Path("study.toml").write_text(GRID.replace("[0, 1]", f"[0, 1, 2, 64]\n{task}"))
    store = Store(tmp_path, tmp_path / "made")
    for run in read_study(Path("study.toml"), {})[1]:
        learnt = TrainingData.gather(
            [store.dataset(run.train["discs"])], [], run.settings.seed
        ).images
        ((_, _, scored),) = scored_images(run, store)
        assert scored
        assert {image.path for image in scored}.isdisjoint(image.path for image in learnt)


@pytest.mark.parametrize(
    ("file", "splits"),
    [
        ("leave-one-out", {"tiny": "all"}),
        ("catto-parts", {"tiny": "all"}),
        ("in-and-out", {"tiny": "test", "big": "test"}),
        ("less-is-more", dict.fromkeys(["tiny", "small", "normal", "big"], "test")),
    ],
)
def test_the_published_studies_score_what_scalebench_scores(file, splits, store, root):
    run = read_study(root / "studies" / "scalebench" / f"{file}.toml", {})[1][0]
    assert {name: split for name, split, _ in scored_images(redirected(run), store)} == splits


def test_runs_keep_the_folder_names_of_release_0_3_0():
    Path("study.toml").write_text(
        'datasets = ["discs"]\nnetworks = ["mcnn", "iim", "zoomnet"]\n'
        'settings = { steps = 2, placement = "random" }'
    )
    digests = [run.name[-8:] for run in read_study(Path("study.toml"), {})[1]]
    assert digests == ["6f535c31", "32cba2b3", "47ab6a3a"]


def test_parts_may_have_parts_but_not_themselves():
    Path("parts").mkdir()
    Path("parts/grid.toml").write_text(GRID)
    Path("parts/longer.toml").write_text("include = ['grid.toml']\nsettings.steps = 9")
    Path("study.toml").write_text("include = ['parts/longer.toml']\nseeds = [5]")
    (only,) = (run.settings for run in read_study(Path("study.toml"), {})[1])
    assert (only.network, only.steps, only.crop, only.seed) == ("mcnn", 9, 64, 5)
    Path("parts/grid.toml").write_text("include = ['../study.toml']")
    with pytest.raises(UsageError, match="includes itself"):
        read_study(Path("study.toml"), {})


def test_a_seed_among_the_settings_is_used():
    def seeds(text, changes):
        Path("study.toml").write_text(text)
        return [run.settings.seed for run in read_study(Path("study.toml"), changes)[1]]

    assert seeds("datasets = ['discs']\nsettings.seed = 7", {}) == [7]
    assert seeds(GRID, {"seed": 7}) == [7]
    assert seeds(GRID, {}) == [0, 1]


def test_an_output_that_is_a_file_is_refused_before_training(run):
    Path("study.toml").write_text(GRID)
    Path("out").touch()
    assert "not a writable folder" in run("study", "study.toml", "-o", "out", status=1).stderr


def drawn(data):
    """The same treatment, of drawn images."""
    if not data.benchmark:
        return data.model_copy(update={"path": "discs", "classes": []})
    return data.model_copy(
        update={"benchmark": data.benchmark.model_copy(update={"sources": ["drawn"]})}
    )


TRIED = set()


def try_once(settings):
    """Many files share a large trunk, which takes seconds to build and run."""
    if (key := (settings.network, settings.trunk)) not in TRIED:
        tried_network(settings.model_copy(update={"crop": min(settings.crop, 256)}))
        TRIED.add(key)


def redirected(run):
    parts = {key: getattr(run, key) for key in ("train", "test")}
    return run.model_copy(
        update={key: {n: drawn(data) for n, data in own.items()} for key, own in parts.items()}
    )


@pytest.mark.parametrize("file", STUDIES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_study_file_starts_on_drawn_data(file, store, tmp_path, monkeypatch):
    """Each run's own trunk is built. The last run then takes a step, on a small one."""
    runs = read_study(file, {})[1]
    with monkeypatch.context() as patch:
        patch.setattr("scalecount.training.weights.tried_network", try_once)
        check([redirected(run) for run in runs], store)

    small = {"steps": 1, "batch": 2, "crop": 64, "trunk": "test_resnet", "pretrained": False}
    if file.stem.endswith("backbones"):
        small["network_options"] = {"side": 64}
    last = redirected(read_study(file, small | {"select": "last"})[1][-1])
    finished = []
    monkeypatch.setattr("scalecount.training.running.write_model", lambda *a: finished.append(a[4]))
    material = TrainingData.gather([store.dataset(data) for data in last.train.values()], [], 0)
    run_training(material, last.settings, None, tmp_path, "", None)
    assert finished[0].step == 1
    assert finished[0].losses[0][1] != 0
