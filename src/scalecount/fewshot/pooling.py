"""What the matcher is given of example boxes: their pooled features, shape and surroundings."""

import numpy as np
from numpy.typing import NDArray

STRIDE = 8
"""Pixels to a cell of the encoder's features."""
GROUPS, GROUP_WIDTH = 4, 48
"""The first features are embeddings from several depths of the backbone, each compared alone."""
EMBEDDED = GROUPS * GROUP_WIDTH
FEATURES = EMBEDDED + 64
POOLS = 11
SEMANTIC = 384
"""The number of DINOv2's features."""
RIDGE = 0.3
"""Added to a covariance before whitening, as a share of its mean variance."""

Floats = NDArray[np.float32]


def pooling_weights(boxes: NDArray[np.float64], rows: int, columns: int) -> Floats:
    """(K, POOLS, rows × columns) weights of the cells, for (K, 4) boxes in the grid's pixels.

    For each box they pool its body, its surround, and the 3×3 cells around its centre.
    """
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 / STRIDE
    sides = np.maximum((boxes[:, 2:] - boxes[:, :2]) / STRIDE, 1.5)
    dx = np.arange(columns) + 0.5 - centres[:, :1]
    dy = np.arange(rows) + 0.5 - centres[:, 1:]
    radii = np.hypot((dy / sides[:, 1:])[:, :, None], (dx / sides[:, :1])[:, None, :])
    weights = [np.exp(-0.5 * (radii / 0.22) ** 2), np.exp(-0.5 * ((radii - 0.85) / 0.2) ** 2)]
    for down in (-1, 0, 1):
        for across in (-1, 0, 1):
            row, column = (1 - np.abs(dy - down)).clip(0), (1 - np.abs(dx - across)).clip(0)
            weights.append(row[:, :, None] * column[:, None, :])
    stacked = np.stack(weights, axis=1).reshape(len(boxes), len(weights), rows * columns)
    stacked[stacked < 1e-4] = 0
    return np.asarray(stacked / stacked.sum(axis=2, keepdims=True).clip(1e-6), np.float32)


def shape_summary(sides: NDArray[np.float64], working_size: float) -> Floats:
    """(6,) from the (K, 2) widths and heights of the examples, at the working zoom."""
    logs = np.log(sides / working_size)
    sizes, aspects = logs.mean(axis=1), logs[:, 0] - logs[:, 1]
    spreads = sizes.std(), aspects.std(), np.abs(aspects).mean()
    return np.array([sizes.mean(), aspects.mean(), *spreads, 1 / len(sides)], np.float32)


def whitening(covariance: Floats) -> Floats:
    """(GROUPS, width, width) matrices that even out the variances of the examples' image."""
    variance = np.einsum("gii->g", covariance)[:, None, None] / GROUP_WIDTH
    ridged = covariance + (RIDGE * variance + 1e-4) * np.eye(GROUP_WIDTH)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(ridged)), np.float32)


def sampled(features: Floats, points: NDArray[np.float64], stride: int = STRIDE) -> Floats:
    """(N, C) from (C, rows, columns), interpolated at (N, 2) points in the grid's pixels."""
    rows, columns = features.shape[1:]
    places = (points / stride - 0.5).clip(0, (columns - 1.001, rows - 1.001))
    (left, top), (across, down) = places.astype(np.intp).T, (places % 1).astype(np.float32).T
    upper, lower = (
        features[:, row, left] * (1 - across) + features[:, row, left + 1] * across
        for row in (top, top + 1)
    )
    return np.asarray(upper * (1 - down) + lower * down).T


def descriptors(features: Floats, mean: Floats, whitening: Floats) -> Floats:
    """(N, EMBEDDED) of length 1 from (N, C) features. Their dot product is a likeness."""
    centred = features[:, :EMBEDDED].reshape(-1, GROUPS, GROUP_WIDTH) - mean
    white = (centred.swapaxes(0, 1) @ whitening.mT).swapaxes(0, 1)
    return unit(unit(white).reshape(-1, EMBEDDED))


def unit(vectors: Floats) -> Floats:
    """At length 1 along the last axis. Zeros stay zeros."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))
