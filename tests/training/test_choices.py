"""What a user chooses about a run: which weights to keep, negatives, and a budget in epochs."""

import copy
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from drawing import write_dataset
from PIL import Image

import scalecount
from scalecount.counting.card import CARD, WEIGHTS, read_card
from scalecount.decoders import decoder_for
from scalecount.errors import LabelError
from scalecount.training import loop, running
from scalecount.training.weights import save_weights

TINY = "trunk = 'test_resnet'\npretrained = false\ncrop = 64\nbatch = 4\naugmentation = 'plain'\n"
IMAGES = 6
SCORES = [{"dataset": "set"}]
BLUE, YELLOW = (20, 20, 250), (250, 250, 20)


def configured(*lines):
    Path("run.toml").write_text(TINY + "\n".join(lines))
    return "run.toml"


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("choices") / "discs"
    write_dataset(folder / "train", IMAGES)
    write_dataset(folder / "val", 2, seed=50)
    return folder


@pytest.fixture(autouse=True)
def kept(monkeypatch):
    """The weights that a run ends with. Only its card is written, since exporting is slow."""
    weights = {}

    def write_card(network, card, sampler, data, progress, folder, *_):
        weights.update(network.state_dict())
        (folder / CARD).write_text(card.model_dump_json())

    monkeypatch.setattr(running, "write_model", write_card)
    return weights


@pytest.fixture
def checked(monkeypatch):
    """The weights at each check on the validation images."""
    weights, float_counter = [], running.float_counter

    def note(card, network):
        weights.append(copy.deepcopy(network.state_dict()))
        return float_counter(card, network)

    monkeypatch.setattr(running, "float_counter", note)
    return weights


@pytest.fixture
def scripted(monkeypatch):
    """Four checks, of which the second has the least RMSE and the third the best F1."""
    scores = [(3, 0.5), (1, 0.4), (2, 0.9), (4, 0.6)]
    waiting = ([SimpleNamespace(rmse=rmse, f1=f1)] for rmse, f1 in scores)
    monkeypatch.setattr(running, "score_images", lambda *_, **__: next(waiting))


@pytest.fixture
def steps(monkeypatch):
    """Each step's batches, one for each domain. Nothing is learnt from them."""
    seen = []

    def note(run, algorithm, model, optimisers, batches, progress):
        seen.append(batches)
        return 0.0

    monkeypatch.setattr(loop, "_step", note)
    return seen


@pytest.mark.usefixtures("scripted")
@pytest.mark.parametrize(("select", "best"), [("rmse", 1), ("f1", 2)])
def test_the_weights_of_the_best_check_are_kept(dataset, kept, checked, select, best):
    config = configured(f"select = '{select}'", "checks = 4")
    card = read_card(scalecount.train(dataset, "model", steps=8, config=config))
    assert [same(kept, weights) for weights in checked] == [at == best for at in range(4)]
    assert (card.training.chosen_step, card.training.steps) == (2 * (best + 1), 8)


def test_checks_score_the_validation_images(dataset, kept, checked, monkeypatch):
    errors, score_images = [], running.score_images

    def note(counter, images, **options):
        assert sorted(image.path for image in images) == sorted(dataset.glob("val/*.png"))
        (scores,) = score_images(counter, images, **options)
        errors.append(scores.rmse)
        return [scores]

    monkeypatch.setattr(running, "score_images", note)
    config = configured("select = 'rmse'", "checks = 3")
    card = read_card(scalecount.train(dataset, "model", steps=3, config=config))
    assert len(set(errors)) == 3
    assert card.training.chosen_step == 1 + np.argmin(errors)
    assert same(kept, checked[np.argmin(errors)])


@pytest.mark.usefixtures("scripted")
def test_checks_can_start_late(dataset, checked):
    config = configured("select = 'rmse'", "checks = 4", "checks_from = 0.5")
    card = read_card(scalecount.train(dataset, "model", steps=4, config=config))
    assert (len(checked), card.training.chosen_step) == (3, 3)


@pytest.mark.usefixtures("scripted")
def test_the_best_weights_outlast_an_interruption(dataset, kept, checked, monkeypatch):
    def interrupt(share):
        if share == 0.75:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    config = configured("select = 'rmse'", "checks = 4")
    with pytest.raises(KeyboardInterrupt):
        scalecount.train(dataset, "model", steps=4, config=config, progress=interrupt)
    card = read_card(scalecount.train(dataset, "model", steps=4, config=config))
    assert card.training.chosen_step == 2
    assert [same(kept, weights) for weights in checked] == [False, True, False, False]


@pytest.mark.usefixtures("steps")
def test_by_default_nothing_is_checked(dataset, checked):
    card = read_card(scalecount.train(dataset, "model", steps=4, config=configured()))
    assert (checked, card.training.chosen_step) == ([], None)


@pytest.mark.usefixtures("steps")
def test_a_new_card_holds_its_decoders_constants(dataset):
    card = read_card(scalecount.train(dataset, "model", steps=1, config=configured()))
    assert card.constants == decoder_for(card).CONSTANTS().model_dump(mode="json")


def test_a_number_cannot_be_selected_by_f1(dataset, run):
    words = "--network", "efreenet", "--config", configured("select = 'f1'")
    assert "only a number" in run("train", dataset, "-o", "model", *words, status=2).stderr


def test_a_dataset_that_is_named_twice_is_twice_in_the_cards_command_alone(dataset, run):
    run("train", dataset, "-o", "once", "--config", configured(""), "--steps", 1)
    run("train", dataset, dataset, "-o", "twice", "--config", configured(""), "--steps", 1)
    once, twice = (read_card(Path(name)).training for name in ("once", "twice"))
    assert twice.command.startswith("scalecount train discs discs -o")
    assert (twice.images, twice.census) == (once.images, once.census)


def write_negatives(name, colour, images):
    Path(name).mkdir()
    for number in range(images):
        Image.new("RGB", (96, 96), colour).save(f"{name}/{number}.png")


@pytest.mark.parametrize("words", [(), ("--algorithm", "erm")])
def test_negatives_get_their_share_of_crops_and_hold_no_objects(dataset, steps, run, words):
    write_negatives("sky", BLUE, 1)
    write_negatives("sand", YELLOW, 7)
    Path("sky/0.csv").write_text("x,y\n48,48\n")
    words += "--negatives", "sky", "--negatives", "sand", "--steps", 150
    run("train", dataset, "-o", "model", "--config", configured("negative_share = 0.4"), *words)

    images = torch.cat([batch.images for (batch,) in steps])
    counts = np.array([len(each.points) for (batch,) in steps for each in batch.objects])
    # Once normalised, a channel that is bright all over a crop is above 1.
    red, _, blue = (images.amin(dim=(2, 3)) > 1).numpy().T
    assert (blue.mean(), red.mean()) == pytest.approx((0.2, 0.2), abs=0.06)
    assert not counts[red | blue].any()
    assert counts[~(red | blue)].mean() > 1

    training = read_card(Path("model")).training
    assert training.images == IMAGES
    assert training.command.endswith("--negatives sky --negatives sand")


def test_a_folder_of_negatives_needs_images(dataset, run):
    Path("nothing").mkdir()
    done = run("train", dataset, "-o", "model", "--negatives", "nothing", status=1)
    assert "nothing: no images" in done.stderr


@pytest.mark.parametrize(("epochs", "needed"), [(2, 3), (3, 5), (0.1, 1)])
def test_an_epoch_is_a_crop_for_each_training_image(dataset, steps, epochs, needed):
    card = read_card(scalecount.train(dataset, "model", config=configured(f"epochs = {epochs}")))
    assert len(steps) == card.training.steps == needed


def test_an_epoch_counts_the_crops_of_all_domains(dataset, steps):
    datasets = dataset, write_dataset(Path("other") / "train", IMAGES).parent
    write_dataset(Path("other") / "val", 1)
    scalecount.train(datasets, "model", algorithm="erm", config=configured("epochs = 4"))
    assert [[len(batch.images) for batch in batches] for batches in steps] == [[4, 4]] * 6


def test_steps_on_the_command_line_replace_a_files_epochs(dataset, steps):
    scalecount.train(dataset, "model", steps=2, config=configured("epochs = 50"))
    assert len(steps) == 2


def test_a_file_cannot_give_two_budgets(dataset, run):
    config = configured("epochs = 2", "steps = 2")
    done = run("train", dataset, "-o", "model", "--config", config, status=2)
    assert "by steps or by epochs, not both" in done.stderr


@pytest.fixture
def runs(monkeypatch, steps):
    """Each run's data. It leaves a card and weights, to be trained on."""
    seen = []

    def write(network, card, sampler, data, progress, folder, *_):
        seen.append(data)
        save_weights(network, folder / WEIGHTS)
        (folder / CARD).write_text(card.model_copy(update={"scores": SCORES}).model_dump_json())

    monkeypatch.setattr(running, "write_model", write)
    return seen


def forget_images(model):
    card = json.loads(Path(model, CARD).read_text())
    del card["training"]["digests"]
    Path(model, CARD).write_text(json.dumps(card | {"format_version": 3}))


@pytest.mark.parametrize("images", [2, 12])
@pytest.mark.parametrize("has_record", [True, False])
def test_fine_tuning_validates_only_on_what_no_model_before_it_learnt(runs, images, has_record):
    write_dataset(Path("set"), images)
    scalecount.train("set", "0", steps=1, config=configured(), bands=[3, 2, 1])
    if not has_record:
        forget_images("0")
    for seed in (1, 2):
        scalecount.train("set", str(seed), from_model=str(seed - 1), seed=seed, steps=1)
    first, *later = ({(i.path, i.area) for i in data.validation["set"]} for data in runs)
    assert len(first) == (4 if images == 2 else 1)
    assert later == [first, first]
    assert runs[2].bands == read_card(Path("2")).bands == (3, 2, 1)


def test_a_card_inherits_its_starts_images(runs):
    write_dataset(Path("set"), 6)
    write_dataset(Path("more"), 6, seed=20)
    scalecount.train("set", "first", steps=1, config=configured())
    scalecount.train("more", "second", from_model="first", steps=1)
    first, second = (set(read_card(Path(m)).training.digests.split()) for m in ("first", "second"))
    assert (len(first), len(second), first < second) == (5, 10, True)

    runs[0].validation["set"][0].path.unlink()
    with pytest.raises(LabelError, match="none is left to validate on"):
        scalecount.train("set", "third", from_model="second", steps=1, format="csv")


def test_a_run_that_began_without_its_starts_bands_and_images_resumes(runs, monkeypatch):
    def interrupt(share):
        raise KeyboardInterrupt

    write_dataset(Path("set"), 12)
    scalecount.train("set", "first", steps=1, config=configured(), bands=[3, 2, 1])
    forget_images("first")
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    options, shares = {"from_model": "first", "seed": 1, "steps": 2}, []
    with monkeypatch.context() as earlier:
        earlier.setattr("scalecount.training.entry.read_card", lambda folder: None)
        with pytest.raises(KeyboardInterrupt):
            scalecount.train("set", "second", progress=interrupt, **options)
    scalecount.train("set", "second", progress=shares.append, **options)
    assert (shares, runs[-1].bands) == ([1], None)


def test_a_card_names_no_more_of_a_path_than_it_must(runs):
    paths = "home/ann/north/set", "home/ann/south/set", "disk/private/other"
    for seed, path in enumerate(paths):
        write_dataset(Path(path), 5, seed=10 * seed)
    model = scalecount.train([Path(p).absolute() for p in paths], "m", steps=1, config=configured())
    assert read_card(model).training.command.startswith(
        "scalecount train north/set south/set other "
    )
