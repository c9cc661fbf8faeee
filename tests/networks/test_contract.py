"""Every network, through the same train, evaluate and count."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import shapely
import torch
from drawing import discs, scattered, write_dataset
from PIL import Image, ImageFilter

import scalecount
from scalecount.counting.card import GRAPH
from scalecount.counting.predictor import Hardware
from scalecount.evaluation.matching import match
from scalecount.fewshot.patches import PatchFeatures
from scalecount.loading import ModelSpec
from scalecount.networks.network import Batch, Objects
from scalecount.networks.registry import NETWORKS
from scalecount.training.planning import planned
from scalecount.training.settings import Settings
from scalecount.training.weights import build_network

BAYESIAN = "width = 32, sigma = 5, background = 0.25"
COMMON = {"pretrained": "false", "trunk": "'test_resnet'", "crop": 64, "batch": 6, "steps": 120}
SMALL = {
    "si-inr": {
        "steps": 170,
        "crop": 128,
        "batch": 2,
        "network_options": f"{{{BAYESIAN}, side = 192, backbone_width = 3}}",
    },
    "mcnn": {"steps": 80, "network_options": "{loss = 'mse', mse_sigma = 4}"},
    "aspdnet": {"crop": 128, "batch": 3, "network_options": f"{{{BAYESIAN}}}"},
    "psgcnet": {"crop": 128, "batch": 3, "network_options": f"{{{BAYESIAN}}}"},
    "efreenet": {"learning_rate": 1e-3, "optimiser": "'adam'", "network_options": "{side = 64}"},
    "iim": {},
    "p2pnet": {"network_options": "{width = 32}"},
    "cltr": {"steps": 200, "batch": 4, "network_options": "{queries = 36, width = 32, stride = 8}"},
    "pet": {"network_options": "{width = 32, window = 64}"},
    "steerer": {"steps": 80},
    "safecount": {"network_options": "{examples = 2, sigma = 4}"},
}
IMAGE = discs((192, 160), scattered(9, (192, 160), 22, 7))

# SI-INR has images of its own. They have the area of its square, in whole blocks, so that none is
# padded. Their edges are soft, so that a smaller copy loses nothing.
WIDE, SOFTEN = (256, 144), ImageFilter.GaussianBlur(2)
SOFT_POINTS = scattered(9, WIDE, 22, 7)
SOFT_IMAGE = discs(WIDE, SOFT_POINTS).filter(SOFTEN)


def dataset_of(network, folder):
    return folder / ("soft" if network == "si-inr" else "discs")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    for name, size in (("discs", IMAGE.size), ("soft", WIDE)):
        write_dataset(folder / name / "train", 18, size)
        write_dataset(folder / name / "val", 9, size, seed=50)
    for path in folder.glob("soft/*/*.png"):
        Image.open(path).filter(SOFTEN).save(path)
    return folder


@pytest.fixture(scope="module")
def trained(folder):
    def train(network):
        if not (folder / network).exists():
            config, settings = folder / "small.toml", {"learning_rate": 4e-3} | COMMON
            config.write_text(
                "\n".join(f"{k} = {v}" for k, v in (settings | SMALL[network]).items())
            )
            with pytest.MonkeyPatch.context() as patch:
                # In float32 on every processor, so that they differ by no more than rounding.
                patch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
                dataset = dataset_of(network, folder)
                scalecount.train(dataset, folder / network, network=network, config=config)
        return folder / network

    return train


def test_every_network_is_covered():
    assert NETWORKS.keys() - SMALL.keys() == {"zoomnet"}


@pytest.mark.parametrize("network", SMALL)
def test_a_network_learns_and_its_graph_agrees_with_it(trained, folder, network):
    (scores,) = scalecount.evaluate(dataset_of(network, folder), trained(network), split="val")
    assert scores.mae < 1.2, "guessing the mean scores 2.2"
    assert scores.f1 is None if network == "efreenet" else scores.f1 > 0.85
    card = json.loads((trained(network) / "card.json").read_text())
    assert card["scores"][0]["export_gap"] < 0.002
    counter = scalecount.load(trained(network))
    for size in ((1, 1), (37, 411), (1100, 40)):
        result = counter.count(IMAGE.resize(size))
        assert np.isfinite(result.classes[0].unrounded)
        if scores.f1 is not None:
            assert len(result.points) == result.count
            assert ((result.points >= 0) & (result.points <= size)).all()
    assert counter.count(np.zeros((90, 90))).count == 0


# eFreeNet ranks images between the emptiest and the fullest that it saw, so it never says none.
@pytest.mark.parametrize("network", [name for name in SMALL if name != "efreenet"])
def test_a_network_finds_next_to_nothing_on_bare_ground(trained, network):
    counter = scalecount.load(trained(network))
    graph = counter.decoder.graphs[GRAPH] = Mock(wraps=counter.decoder.graphs[GRAPH])
    ground = np.array(discs(WIDE, []))
    ground[70, 100] += 1
    assert counter.count(ground).count <= 1
    graph.assert_called()


@pytest.mark.parametrize("network", ["p2pnet", "cltr", "pet", "steerer", "safecount"])
def test_a_network_counts_each_object_once_across_tiles(trained, network):
    counter, size = scalecount.load(trained(network)), (700, 160)
    constants = counter.decoder.constants
    counter.decoder.constants = constants.model_copy(update={"tile": min(constants.tile, 128)})
    points = scattered(30, size, 22, 3)
    found = counter.count(discs(size, points)).points
    hits = match(found, points, np.full(len(points), 8.0)).sum()
    assert 2 * hits / (len(found) + len(points)) > 0.85


def test_the_locators_and_safecount_count_without_torch(trained):
    IMAGE.save("image.png")
    folders = [str(trained(name)) for name in ("p2pnet", "steerer", "safecount")]
    script = (
        f"import sys, scalecount; [scalecount.count('image.png', each) for each in {folders!r}]; "
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def boxes_around(points, half):
    return np.c_[points - half, points + half]


def test_safecount_takes_a_users_examples_and_their_scale(trained, run):
    model, points = trained("safecount"), 3 * scattered(9, IMAGE.size, 22, 7)
    IMAGE.resize((576, 480)).save("large.png")
    boxes = boxes_around(points[:3], 1.5 * scalecount.load(model).card.object_size_px)
    counter = scalecount.from_examples("large.png", boxes, object="coins", model=model)
    result = counter.count("large.png")
    assert (result.object, result.count) == ("coins", pytest.approx(9, abs=1))
    assert "with yours it is a guess" in result.doubts[0]
    assert (
        scalecount.count("large.png", model, examples=boxes).classes[0].unrounded
        == result.classes[0].unrounded
    )
    assert scalecount.count("large.png", model).classes[0].unrounded != pytest.approx(9, abs=2)

    typed = [part for box in boxes for part in ("--example", ",".join(map(str, box)))]
    printed = run("count", "large.png", "-m", model, *typed, "--save-model", "mine", "--json")
    assert json.loads(printed.stdout)["count"] == result.count
    assert scalecount.count("large.png", "mine").classes[0].unrounded == result.classes[0].unrounded
    spec = ModelSpec(str(model), counter.decoder.packed_examples())
    assert (
        spec.open(Hardware()).count("large.png").classes[0].unrounded == result.classes[0].unrounded
    )


def test_a_safecount_folder_holds_features_and_no_pixels(trained):
    model, boxes = trained("safecount"), boxes_around(scattered(9, IMAGE.size, 22, 7)[:3], 6)
    scalecount.from_examples(IMAGE, boxes, model=model).save("mine")
    for folder, examples in ((model, 2), (Path("mine"), 3)):
        with np.load(folder / "patches.npz") as stored:
            arrays = {key: value.shape for key, value in stored.items() if value.ndim}
        assert arrays == {"kernels": (examples, 32, 3, 3)}


def test_safecount_is_scored_from_shots_and_refuses_what_it_cannot_do(trained, folder):
    model = trained("safecount")
    size = scalecount.load(model).card.object_size_px
    (scores,) = scalecount.evaluate(folder / "discs", model, split="val", shots=1, object_size=size)
    assert scores.f1 > 0.85
    first, second = boxes_around(scattered(9, IMAGE.size, 22, 7)[:2], 6)
    with pytest.raises(scalecount.ScalecountError, match="one object at a time"):
        scalecount.count(IMAGE, model, examples={"a": first, "b": second})
    with pytest.raises(scalecount.ScalecountError, match="is in use"):
        scalecount.from_examples(IMAGE, first, model=model).save(model)
    with pytest.raises(scalecount.ScalecountError, match="either a model or examples"):
        scalecount.from_examples(IMAGE, first, model=trained("p2pnet"))
    with pytest.raises(scalecount.ScalecountError, match="name or folder, not Counter"):
        scalecount.from_examples(IMAGE, first, model=scalecount.load(model))
    Path(shutil.copytree(model, "damaged"), "patches.npz").write_bytes(b"PK")
    with pytest.raises(scalecount.ScalecountError, match="examples are damaged"):
        scalecount.load("damaged")
    Path("damaged/patches.npz").write_bytes(PatchFeatures(np.ones((2, 64, 3, 3))).to_bytes())
    with pytest.raises(scalecount.ScalecountError, match="of another network"):
        scalecount.load("damaged")


def test_a_density_baseline_with_a_side_resizes_its_input(trained):
    counter = scalecount.load(trained("psgcnet"))
    large = discs((192, 192), scattered(9, (192, 192), 22, 7)).resize((576, 576))
    reduced, as_it_is = (
        counter.count(each).classes[0].unrounded for each in (large.resize((192, 192)), large)
    )
    counter.decoder.card = counter.card.model_copy(update={"side": 192})
    assert counter.count(large).classes[0].unrounded == pytest.approx(reduced, abs=0.05)
    assert abs(as_it_is - reduced) > 1


def test_the_papers_error_is_of_the_unrounded_count(trained, folder):
    (scores,) = scalecount.evaluate(folder / "discs", trained("mcnn"), split="val")
    row = scores.per_image[0]
    assert row.count != round(row.count) == scalecount.count(row.input, trained("mcnn")).count


def test_si_inr_counts_alike_at_other_resolutions_and_without_torch(trained):
    counter = scalecount.load(trained("si-inr"))
    result = counter.count(SOFT_IMAGE)
    assert result.count == pytest.approx(9, abs=1)
    for size in ((128, 72), (1024, 576)):
        resized = counter.count(SOFT_IMAGE.resize(size))
        assert resized.classes[0].unrounded == pytest.approx(result.classes[0].unrounded, abs=0.75)
    IMAGE.save("image.png")
    script = (
        f"import sys, scalecount; scalecount.count('image.png', {str(trained('si-inr'))!r})"
        ".density(); assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_si_inr_is_asked_for_its_density_at_any_resolution(trained):
    result = scalecount.count(SOFT_IMAGE, trained("si-inr"))
    coarse, fine = result.density((72, 128)), result.density((360, 640))
    assert coarse.sum() == pytest.approx(result.count, rel=1e-4)
    blocks = fine.reshape(72, 5, 128, 5).sum(axis=(1, 3))
    assert np.abs(blocks - coarse).sum() < 0.05 * result.count
    assert np.ptp(fine[np.unravel_index(fine.argmax(), fine.shape)[0]].reshape(-1, 5), axis=1).any()


@pytest.mark.parametrize("exclude", [False, True])
def test_si_inr_keeps_its_density_inside_the_zones(trained, exclude):
    border = 137  # A column of pixels that runs between two columns of discs.
    outline = shapely.geometry.mapping(shapely.box(0, 0, border + 0.5, WIDE[1]))
    zone = {"type": "Feature", "geometry": outline, "properties": {"exclude": exclude}}
    Path("left.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [zone]}))
    result = scalecount.count(SOFT_IMAGE, trained("si-inr"), zones="left.geojson")
    density = result.density()
    left, right = density[:, :border], density[:, border + 1 :]
    assert result.count == pytest.approx(((SOFT_POINTS[:, 0] < border) != exclude).sum(), abs=1)
    assert not (left if exclude else right).any()
    assert density.sum() == pytest.approx(result.count, rel=1e-4)
    assert (density > 0).mean() > 0.4, "the network's own density, not one drawn from points"


def test_a_known_scale_lets_si_inr_count_a_mosaic(trained):
    counter = scalecount.load(trained("si-inr"))
    size = counter.card.object_size_px / counter.card.usual_zoom(*WIDE)
    doubled, mosaic = SOFT_IMAGE.resize((512, 288)), np.tile(SOFT_IMAGE, (1, 7, 1))
    assert counter.count(doubled, object_size=2 * size).count == pytest.approx(9, abs=2)
    known, guessed = (counter.count(mosaic, object_size=each).count for each in (size, None))
    assert known == pytest.approx(63, rel=0.15)
    assert abs(known - 63) < abs(guessed - 63)


def test_a_number_only_model_says_so(trained, run):
    IMAGE.save("image.png")
    result = scalecount.count("image.png", trained("efreenet"))
    for ask in (lambda: result.points, result.density, lambda: result.save("points.csv")):
        with pytest.raises(scalecount.ScalecountError, match="only a number"):
            ask()
    run("count", "image.png", "-m", trained("efreenet"), "--counts", "counts.csv")
    assert f",{result.count}," in Path("counts.csv").read_text()


def test_densities_are_drawn_side_by_side(trained, root):
    IMAGE.save("image.png")
    script = [sys.executable, root / "studies" / "densities.py", "image.png", "out.png"]
    subprocess.run([*script, trained("si-inr"), trained("mcnn")], check=True)
    assert Path("out.png").stat().st_size > 10_000
    again = subprocess.run([*script, trained("mcnn")], capture_output=True, text=True, check=False)
    assert again.stderr == "error: out.png: name a PNG file that does not exist yet\n"


@pytest.mark.parametrize(
    ("network", "trunk", "options"),
    [
        ("si-inr", "vgg19", {"width": 512}),
        ("si-inr", "test_resnet", {"backbone": "fourier", "side": 64, "inr": False}),
        ("aspdnet", "vgg16", {"width": 512}),
        ("psgcnet", "vgg19", {"width": 512}),
        ("efreenet", "vgg16_bn", {}),
        ("iim", "hrnet_w18_small", {}),
        ("iim", "vit_tiny_patch16_224", {}),
        ("p2pnet", "vgg16_bn", {"width": 256}),
        ("pet", "vgg16_bn", {"width": 256, "window": 256}),
        ("cltr", "resnet50", {"width": 256, "queries": 500, "stride": 32, "window": 64}),
        ("steerer", "hrnet_w18_small", {}),
    ],
)
def test_the_published_trunks_take_a_gradient(network, trunk, options):
    settings = planned(Settings(network=network, trunk=trunk, network_options=options), 1)
    built = build_network(settings)
    built.prepare([0, 5])
    one = Objects(np.array([[30.0, 30]]), np.array([9.0]), np.full((1, 2), 9.0), (0, 0, 64, 64))
    batch = Batch(torch.randn(2, 3, 64, 64), [one, one])
    built.loss(built.decode(built.encode(batch.images)), batch).backward()
    first = next(weight for weight in built.trunk.parameters() if weight.ndim == 4)
    assert 0 < first.grad.abs().sum() < np.inf
