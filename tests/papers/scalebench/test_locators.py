"""What sets P2PNet, CLTR, PET and STEERER apart, on cases worked by hand."""

import math

import numpy as np
import pytest
import torch

from scalecount.networks.network import Batch, Objects
from scalecount.papers.scalebench.decoders.maxima import MaximaConstants, local_maxima
from scalecount.papers.scalebench.losses.matching import cross_entropy, focal_losses, match_points
from scalecount.papers.scalebench.networks.pet import Windows
from scalecount.papers.scalebench.networks.steerer import selective_loss
from scalecount.training.planning import planned
from scalecount.training.settings import Settings
from scalecount.training.weights import build_network


def batch_of(*points, side=64):
    count = len(points)
    places = np.array(points, float).reshape(count, 2)
    objects = Objects(places, np.full(count, 9.0), np.full((count, 2), 16.0), (0, 0, side, side))
    return Batch(torch.randn(1, 3, side, side), [objects])


def built(name, **options):
    settings = Settings(network=name, trunk="test_resnet", network_options=options)
    return build_network(planned(settings, 1))


@pytest.mark.parametrize(("far_score", "chosen"), [(0.5, 0), (0.7, 1)])
def test_a_score_of_a_half_is_worth_ten_pixels_in_the_matching(far_score, chosen):
    points = torch.tensor([[[20.0, 20], [30, 20]]])
    matches = match_points(torch.tensor([[0.1, far_score]]), points, batch_of((20, 20)))
    assert matches.is_object[0].nonzero().item() == chosen
    assert matches.errors.tolist() == [[10 * chosen, 0]]


def test_matching_is_one_to_one_and_skips_labels_outside_the_crop():
    points = torch.tensor([[[20.0, 20], [50, 20], [2, 60]]])
    matches = match_points(torch.zeros(1, 3), points, batch_of((21, 20), (19, 20), (-1, 60)))
    assert matches.is_object.tolist() == [[True, True, False]]
    assert sorted(matches.errors[:, 0].tolist()) == [1, 29]


def test_p2pnets_loss_on_a_worked_case():
    output = torch.tensor([[0.8, 0.4]]), torch.tensor([[[23.0, 24], [60, 60]]])
    entropy = -(math.log(0.8) + 0.5 * math.log(0.6)) / 1.5
    loss = built("p2pnet").loss(output, batch_of((20, 20)))
    assert loss.item() == pytest.approx(entropy + 2e-4 * 25, rel=1e-4)


def test_cltrs_loss_includes_the_neighbours_distance():
    scores = torch.tensor([[[0.5, 0.5]]])
    proposals = torch.tensor([[[[0.5, 0.5, 0.75], [0.5, 0.6, 0.25]]]])
    focal = (0.25 + 0.75) * 0.25 * math.log(2)
    assert sum(focal_losses(torch.tensor(0.5))).item() == pytest.approx(focal, rel=1e-4)
    loss = built("cltr").loss((scores, proposals), batch_of((32, 32)))
    assert loss.item() == pytest.approx(2 * focal + 5 * 0.1, rel=1e-4)


@pytest.mark.parametrize("name", ["p2pnet", "cltr", "pet", "steerer", "safecount"])
def test_an_empty_crop_has_a_finite_gradient(name):
    network, batch = built(name), batch_of()
    network.loss(network.decode(network.encode(batch.images)), batch).backward()
    assert all(w.grad.isfinite().all() for w in network.parameters() if w.grad is not None)


def test_windows_are_cut_and_joined_again():
    maps, windows = torch.arange(2 * 8 * 16).view(2, 8, 16, 1), Windows(64, 8)
    tokens = windows.cut(maps)
    assert torch.equal(tokens[1], maps[0, :4, 8:].flatten(0, 1))
    assert torch.equal(windows.joined(tokens, maps), maps)


@pytest.mark.parametrize(("logit", "queries"), [(-9, 8 * 8), (9, 16 * 16)])
def test_pets_split_map_picks_one_grid_of_queries(logit, queries):
    network = built("pet", window=64).eval()
    torch.nn.init.constant_(network.splitter.bias, logit)
    assert (network(torch.zeros(1, 64, 64, 3))[0] > 0).sum() == queries


def test_pets_windows_can_have_the_published_sizes():
    network, tokens = built("pet", window=256, dense_window=32).eval(), []
    network.decoder[0].register_forward_pre_hook(lambda _, x: tokens.append(x[0].shape[1]))
    network(torch.zeros(1, 256, 256, 3))
    assert tokens == [(128 // 8) * (64 // 8), (32 // 4) * (16 // 4)]


@pytest.mark.parametrize(("gap", "expected"), [(8, 0.2 + 0.3), (30, 0.2)])
def test_pets_split_map_is_raised_only_by_a_dense_crop(gap, expected):
    points = torch.tensor([[[[20.0, 20], [20 + gap, 20]]]])
    perfect, split = (torch.ones(1, 1, 2), points), torch.tensor([[[0.2, 0.7]]])
    loss = built("pet").loss((*perfect, *perfect, split), batch_of(*points[0, 0].tolist()))
    assert loss.item() == pytest.approx(0.1 * expected, abs=1e-5)
    assert cross_entropy(torch.ones(2), torch.ones(2, dtype=bool)) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("errors", "expected"), [((0.1, 3, 3), 0.01), ((2, 0.1, 3), 4 + 0.01 / 2), ((2, 2, 1), 6.25)]
)
def test_steerer_supervises_the_best_level_and_the_finer_ones(errors, expected):
    truths = [torch.zeros(1, 1, side, side) for side in (16, 8, 4)]
    densities = [truth + error for truth, error in zip(truths, errors, strict=True)]
    assert selective_loss(densities, truths, 1).item() == pytest.approx(expected)


def test_only_steerers_finest_level_trains_its_head():
    network = built("steerer")
    sum(level.sum() for level in network.decode(network.encode(batch_of().images))[1:]).backward()
    assert all(weight.grad is None for weight in network.head.parameters())
    assert network.sides[-1][0].weight.grad.abs().sum() > 0


def test_a_maximum_must_stand_out_from_its_region():
    heat = np.zeros((20, 200), np.float32)
    heat[5, [10, 20, 100, 150, 180, 181]] = 1.8, 0.2, 0.2, 0.1, 0.9, 0.9
    found = local_maxima(heat, 9, MaximaConstants())
    assert found["centre"].tolist() == [[10.5, 5.5], [100.5, 5.5], [180.5, 5.5]]
