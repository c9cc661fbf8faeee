from itertools import combinations

import numpy as np
import pytest
import torch
from drawing import scattered
from scipy import ndimage

from scalecount.networks.network import Objects
from scalecount.papers.scalebench.decoders.mask import MaskConstants, components
from scalecount.papers.scalebench.losses.masks import instance_mask, separated
from scalecount.papers.scalebench.networks.iim import Iim
from scalecount.papers.scalebench.options import IimOptions


def objects(points, footprint=4, frame=(0, 0, 16, 16)):
    points = np.array(points, float).reshape(-1, 2)
    return Objects(points, np.ones(len(points)), np.broadcast_to(footprint, points.shape), frame)


def test_overlapping_boxes_become_separate_instances():
    points = scattered(30, (128, 128), 10).round()
    sides = separated(points, np.full((30, 2), 40.0), 25)
    for a, b in combinations(range(30), 2):
        assert (np.abs(points[a] - points[b]) > (sides[a] + sides[b]) / 2).any()
    assert ndimage.label(instance_mask(objects(points, sides, (0, 0, 128, 128)), 128))[1] == 30
    lone = separated(np.array([(0.0, 0), (500, 0)]), np.array([(200.0, 20), (2, 2)]), 25)
    assert lone.tolist() == [[50, 20], [6, 6]]


def test_components_are_four_connected_and_not_specks():
    confidence = np.zeros((8, 8), np.float32)
    confidence[:2, :2], confidence[2:4, 2:4], confidence[7, :2], confidence[5, 4:] = (
        0.5,
        0.9,
        1,
        0.4,
    )
    found = components(confidence, MaskConstants())
    assert found["centre"].tolist() == [[1, 1], [3, 3]]
    assert found["confidence"].tolist() == pytest.approx([0.5, 0.9])


def test_the_locator_starts_without_a_chequerboard():
    head = Iim("test_resnet", False, IimOptions()).head.eval()
    flat = head(torch.randn(1, 64, 1, 1).expand(-1, -1, 8, 8))[0, 0, 4:-4, 4:-4]
    assert flat.max() - flat.min() < 1e-4
