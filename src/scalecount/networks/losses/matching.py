"""The matcher's loss: a heat map of centres, their boxes, and which of its own peaks are right."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from scalecount.counting.windows import CELL
from scalecount.networks.examples import WORKING_SIZE

CROP = 160
"""The side of the crops that it is trained on."""
PLACES = (np.arange(CROP // CELL) + 0.5) * CELL
FAINTEST_PEAK = -2.6


def _shown(boxes: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The part on the crop of the boxes that are mostly there, and of those that hardly are."""
    cut = boxes.clip(0, CROP)
    share = np.prod(cut[:, 2:] - cut[:, :2], axis=1) / np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    return cut[share >= 0.45], cut[(share > 0.1) & (share < 0.45)]


def _targets(boxes: NDArray[Any], ignored: NDArray[Any]) -> NDArray[Any]:
    """(6, rows, columns): heat, weight, offset to the centre and log sides, in working sizes."""
    maps = np.zeros((6, len(PLACES), len(PLACES)), np.float32)
    maps[1] = 1
    for left, top, right, bottom in (ignored / CELL).round().astype(int):
        maps[1, top:bottom, left:right] = 0
    if len(boxes):
        centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        spreads = (0.18 * WORKING_SIZE * (sides / WORKING_SIZE) ** 0.7).clip(2.2)
        bells = np.exp(-0.5 * ((PLACES - centres[..., None]) / spreads[..., None]) ** 2)
        bells /= bells.max(axis=2, keepdims=True)
        heat = bells[:, 1, :, None] * bells[:, 0, None, :]
        owner, maps[0] = heat.argmax(axis=0), heat.max(axis=0)
        maps[2] = (centres[owner, 0] - PLACES) / WORKING_SIZE
        maps[3] = (centres[owner, 1] - PLACES[:, None]) / WORKING_SIZE
        maps[4:] = np.log(sides / WORKING_SIZE)[owner].transpose(2, 0, 1)
    return maps


def _peak_labels(output: NDArray[Any], peaks: NDArray[Any], boxes: NDArray[Any]) -> NDArray[Any]:
    """Strongest first, each peak takes the nearest object that is still free."""
    labels, (rows, columns) = np.zeros(peaks.shape, np.float32), np.nonzero(peaks)
    points = np.c_[PLACES[columns], PLACES[rows]] + WORKING_SIZE * output[2:4, rows, columns].T
    reach = 0.38 * np.linalg.norm(boxes[:, 2:] - boxes[:, :2], axis=1)
    distances = np.linalg.norm(points[:, None] - (boxes[:, :2] + boxes[:, 2:]) / 2, axis=2) / reach
    for at in np.argsort(-output[0, rows, columns]) if len(boxes) else ():
        if distances[at].min() < 1:
            labels[rows[at], columns[at]] = 1
            distances[:, distances[at].argmin()] = np.inf
    return labels


def matching_loss(output: Tensor, objects: Sequence[NDArray[Any]]) -> Tensor:
    """`output` is (N, 6, rows, columns), and `objects` has the boxes of each of those crops."""
    shown = [_shown(boxes) for boxes in objects]
    truth = torch.tensor(np.array([_targets(*each) for each in shown]), device=output.device)
    logits, heat, weight = output[:, 0], truth[:, 0], truth[:, 1]
    focal = F.binary_cross_entropy_with_logits(logits, heat, reduction="none")
    focal = focal * (logits.sigmoid() - heat).abs().clamp(min=1e-4) ** 1.5
    errors = (output[:, 2:] - truth[:, 2:]).abs()
    boxes = (2 * errors[:, :2].sum(dim=1) + errors[:, 2:].sum(dim=1)) * heat**2

    peaks = (logits == F.max_pool2d(logits, 3, 1, 1)) & (logits > FAINTEST_PEAK)
    each = zip(output.detach().cpu().numpy(), peaks.cpu().numpy(), shown, strict=True)
    labels = np.array([_peak_labels(maps, found, own) for maps, found, (own, _) in each])
    right = F.binary_cross_entropy_with_logits(
        output[:, 1] + 2 * logits.detach(), torch.tensor(labels).to(logits), reduction="none"
    )
    totals = (weight * (focal + 0.12 * boxes + 0.3 * right * peaks)).sum(dim=(1, 2))
    # Packed crops weigh more than sparse ones, but not in proportion.
    return (totals / totals.new_tensor([(len(own) + 6) ** 0.5 for own, _ in shown])).mean()
