import math

import numpy as np
import pytest
import torch

from scalecount.networks.network import Batch, Objects
from scalecount.papers.si_inr.losses.bayesian import (
    bayesian_loss,
    neighbour_squares,
    visible_shares,
)
from scalecount.papers.si_inr.losses.ranking import ensemble_loss, soft_ndcg
from scalecount.papers.si_inr.networks.mcnn import Mcnn
from scalecount.papers.si_inr.options import DensityOptions


def objects(points, footprint=4, frame=(0, 0, 16, 16)):
    points = np.array(points, float).reshape(-1, 2)
    return Objects(points, np.ones(len(points)), np.broadcast_to(footprint, points.shape), frame)


def test_the_bayesian_loss_of_a_worked_case():
    """All the mass is in the cell at (4, 4): on one object, 8 px from the other."""
    density = torch.tensor([[2.0, 0], [0, 0]])
    # Squared distances over 2σ² are 0 and 0.5, and (16 - 0)² / 128 = 2 for the background.
    near, other, background = 2 * np.exp([0, -0.5, -2]) / np.exp([0, -0.5, -2]).sum()
    loss = bayesian_loss(density, objects([(4, 4), (12, 4)]), 16, 8, 16, 0.1)
    assert loss.item() == pytest.approx(abs(near - 1) + abs(other - 1) + background)


def test_the_count_term_and_an_empty_image():
    density, one = torch.tensor([[3.0, 0], [0, 0]]), objects([(4, 4)])
    assert bayesian_loss(density, one, 16, 8, 1000, 0.1).item() == pytest.approx(2 + 0.1 * 2)
    assert bayesian_loss(density, objects([]), 16, 8, 16, 0.1).item() == pytest.approx(3.3)


def test_a_crop_wants_only_what_it_shows_of_an_object():
    cut = objects([(15, 8), (8, 0), (30, 8)], frame=(0, 0, 99, 99))
    np.testing.assert_allclose(visible_shares(cut, 16), [0.75, 1, 0])
    line = np.array([(0, 0), (10, 0), (20, 0), (30, 0)], float)
    np.testing.assert_allclose(neighbour_squares(line)[:2, 0], [20, 40 / 3])


def test_the_squared_error_of_a_worked_case():
    """A narrow Gaussian on the corner of four cells puts a quarter in each."""
    network = Mcnn("", False, DensityOptions(loss="mse", mse_sigma=0.1))
    batch = Batch(torch.zeros(1, 3, 16, 16), [objects([(8, 8)])])
    assert network.loss((torch.full((1, 1, 2, 2), 0.75),), batch).item() == pytest.approx(
        4 * 0.5**2
    )


def test_ndcg_of_a_worked_case():
    relevance, scores = torch.tensor([2.0, 1]), torch.tensor([[9.0, -9], [-9, 9]])
    ideal = 3 + 1 / math.log2(3)
    assert soft_ndcg(scores, relevance).tolist() == pytest.approx(
        [1, (1 + 3 / math.log2(3)) / ideal]
    )


def test_the_ensemble_loss_of_a_worked_case():
    """With two images, each query ranks one other image, which cannot go wrong."""
    estimates, counts = torch.tensor([[1.0, 3], [6, 6]]), torch.tensor([2.0, 4])
    loss = ensemble_loss(estimates, torch.rand(2, 2), counts, torch.tensor(10.0))
    assert loss.item() == pytest.approx(2 * (0.1 * (1 + 4) / 4 - 0.1 * 1 / 4), abs=1e-5)


def test_ranks_in_the_counts_order_cost_less():
    counts, span = torch.tensor([1.0, 5, 9, 7]), torch.tensor(10.0)
    right, wrong = (
        ensemble_loss(counts[:, None], ranks[:, None], counts, span)
        for ranks in (counts / 10, 1 - counts / 10)
    )
    assert right < wrong - 0.2
