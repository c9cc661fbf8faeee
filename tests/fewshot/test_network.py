"""The examples network in torch, its loss and its training loop."""

import numpy as np
import pytest
import torch
from drawing import boxes_around, discs, scattered
from safetensors.torch import load_file

import scalecount
from scalecount.counting.card import BUNDLED, EXAMPLES_MODEL, GRAPH, WEIGHTS
from scalecount.fewshot.dinov2 import DINOV2_GRAPH
from scalecount.fewshot.matcher import MATCHER_GRAPH
from scalecount.fewshot.outlining import crop_around
from scalecount.fewshot.pooling import shape_summary
from scalecount.networks.examples import WORKING_SIZE, ExamplesNetwork, statistics
from scalecount.networks.losses.matching import CROP, _targets, matching_loss
from scalecount.networks.outliner import Outliner
from scalecount.training.examples import loop, outliner
from scalecount.training.examples.dinov2_graph import dinov2_graph
from scalecount.training.examples.episodes import Episode, Query

FOLDER = BUNDLED / EXAMPLES_MODEL
POINTS = scattered(6, (CROP, CROP), 30)
PIXELS, BOXES = np.array(discs((CROP, CROP), POINTS, 24)), boxes_around(POINTS, 24)
NO_BOXES = BOXES[:0]


def episode(rng=None):
    query = Query([BOXES[:2], NO_BOXES], [BOXES, NO_BOXES], [0])
    return Episode(np.stack([PIXELS, np.full_like(PIXELS, 90)]), [query])


@pytest.fixture(scope="module")
def bundled():
    network = ExamplesNetwork().eval()
    network.load_state_dict(load_file(FOLDER / WEIGHTS))
    return network


@torch.no_grad()
def test_the_bundled_weights_give_what_the_bundled_graphs_do(bundled):
    decoder = scalecount.from_examples(PIXELS, BOXES[:3]).decoder
    (exemplar,), encoded = decoder.examples.exemplars, decoder.graphs[GRAPH](pixels=PIXELS)
    features, fine = bundled.encoder(torch.tensor(PIXELS)[None])
    assert np.allclose(features[0], encoded["features"], atol=0.03)
    assert np.allclose(fine[0], encoded["fine"], atol=0.03)
    mean, whitening = statistics(features)
    assert np.allclose(mean, exemplar.mean, atol=0.03)
    assert np.allclose(whitening, exemplar.whitening, atol=0.03)
    inputs = encoded | {
        "examples": exemplar.features,
        "mean": exemplar.mean,
        "whitening": exemplar.whitening,
        "shape": shape_summary(exemplar.sides, WORKING_SIZE),
    }
    maps = bundled.matcher(**{key: torch.tensor(value)[None] for key, value in inputs.items()})
    assert np.allclose(maps[0], decoder.graphs[MATCHER_GRAPH](**inputs)["maps"], atol=0.03)


def test_the_bundled_dinov2_graph_is_the_one_that_is_built():
    assert dinov2_graph().SerializeToString() == (FOLDER / DINOV2_GRAPH).read_bytes()


def test_the_loss_is_least_for_the_true_boxes():
    output = torch.tensor(_targets(BOXES, NO_BOXES))[None]
    output[:, 0], output[:, 1] = output[:, 0].logit(1e-4), 0
    assert matching_loss(output, [BOXES]) < 0.01
    for wrong in (BOXES + 8, BOXES[:3], NO_BOXES, boxes_around(POINTS, 40)):
        assert matching_loss(output, [wrong]) > 0.3


def test_the_outliner_learns(tmp_path, monkeypatch):
    monkeypatch.setattr(outliner, "SAVE_STEPS", 4)
    crops = np.stack([crop_around(PIXELS, box) for box in BOXES[:4]])
    masks = (crops[..., 0] > 200).astype(np.float32)
    (_, first), _, (_, last) = outliner.train_outliner(lambda _: (crops, masks), tmp_path, 12)
    assert last < 0.7 * first
    Outliner().load_state_dict(load_file(tmp_path / outliner.OUTLINER_WEIGHTS))


def test_training_lowers_the_loss_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    settings = loop.ExamplesSettings(minutes=60, episodes=1, pretrained=False)
    first, resumed = (loop.train_examples(episode, tmp_path, settings) for _ in range(2))
    steps, losses = zip(next(first), next(first), next(resumed), next(resumed), strict=True)
    assert steps == (1, 2, 3, 4)
    assert losses[-1] < losses[0]
    ExamplesNetwork().load_state_dict(load_file(tmp_path / WEIGHTS))
