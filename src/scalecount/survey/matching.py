"""Deciding from their features whether two pictures overlap, and how."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft2, rfft2

from scalecount.georeference import Points
from scalecount.survey.features import Features, nearest
from scalecount.survey.geometry import Matrix, as_complex, corners, transformed
from scalecount.survey.pictures import Overlap

_RATIO = 0.8
"""A match must be this much nearer than either feature's twin in its own picture."""
_FEWEST_MATCHES = 10
_TOLERANCE = 0.005
"""How far a match may be from where the matrix puts it, as a share of the longer side..."""
_PARALLAX = 0.05
"""...and how far something tall may be."""
_STILL = 0.02
"""A camera stood still if no corner of its picture moved by this share of the longer side."""
_MOST_ZOOM = 5
_CELL = 16
"""Of the grid on a thumbnail on which an overlap is checked."""
_LEAST_AGREEMENT = 0.4
_PATTERN, _STRICT_PATTERN = 0.5, 0.75
"""Ground is a pattern, such as rows, if it correlates so well with itself after a shift.
The first limit holds where the matches are few."""
_SURE_MATCHES, _SURE_SHARE = 40, 0.06
"""Fewer matches than this, or than this share of the features, can be chance in a pattern."""
_ATTEMPTS = 2


class Textures(NamedTuple):
    """Two thumbnails in the first one's pixels, blank where they do not overlap."""

    own: NDArray[np.floating]
    other: NDArray[np.floating]
    shown: NDArray[np.floating]
    """1 where they do."""


def _matches(first: Features, second: Features) -> Points:
    """(M, 2, 2) pairs of features that are like each other, and like nothing else.

    One of many like objects has a twin in its own picture, and so never makes a match.
    """
    found = nearest(first.descriptors, second.descriptors, first.norm)
    distances, others = found[0][:, 0], found[1][:, 0]
    twins = np.minimum(first.twin_distances, second.twin_distances[others])
    clear = np.flatnonzero(distances < _RATIO * twins)
    clear = clear[np.argsort(distances[clear], kind="stable")]
    pairs = np.stack([first.points[clear], second.points[others[clear]]], axis=1)
    # A place may have several features, which must not count as several matches.
    for side in (0, 1):
        pairs = pairs[
            np.sort(
                np.unique(
                    as_complex((pairs[:, side] / (2 * first.step)).round()), return_index=True
                )[1]
            )
        ]
    return pairs


def _errors(matrix: Matrix, pairs: Points) -> NDArray[np.float64]:
    return np.linalg.norm(transformed(pairs[:, 0], matrix) - pairs[:, 1], axis=1)


def _is_plausible(matrix: Matrix, first: Features) -> bool:
    """Whether it neither mirrors nor folds the picture, nor zooms any corner beyond reason."""
    depths = corners(first.size) @ matrix[2, :2] + matrix[2, 2]
    if not np.isfinite(matrix).all() or (depths <= 0).any():
        return False
    areas = np.linalg.det(matrix) / depths**3
    squeeze = np.linalg.cond(matrix[:2, :2] - np.outer(matrix[:2, 2], matrix[2, :2]) / matrix[2, 2])
    return bool(((areas > _MOST_ZOOM**-2) & (areas < _MOST_ZOOM**2)).all() and squeeze < 4)


def _fitted(pairs: Points, first: Features, tolerance: float) -> Matrix | None:
    """A homography where it fits clearly better, and else a similarity, which holds further out."""
    source, target = np.ascontiguousarray(pairs.transpose(1, 0, 2), np.float32)
    similarity = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=tolerance)[0]
    homography = cv2.findHomography(source, target, cv2.USAC_DEFAULT, tolerance, maxIters=1000)[0]
    best, best_fit = None, 0.0
    for matrix, handicap in ((similarity, 1), (homography, 1.15)):
        if matrix is not None:
            matrix = np.vstack([matrix, (0, 0, 1)])[:3]
            fit = (1 - _errors(matrix, pairs) / tolerance).clip(0).sum() / handicap
            if fit > best_fit and _is_plausible(matrix, first):
                best, best_fit = matrix, fit
    return best


def _aligned(matrix: Matrix, first: Features, second: Features) -> Textures:
    zooms = [
        np.diag([*np.divide(each.texture.shape[::-1], each.size), 1]) for each in (first, second)
    ]
    small = zooms[1] @ matrix @ np.linalg.inv(zooms[0])
    layers = np.dstack([second.texture, np.ones_like(second.texture)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    other, shown = cv2.warpPerspective(
        layers, small, first.texture.shape[::-1], flags=flags
    ).transpose(2, 0, 1)
    return Textures(first.texture * shown, other, shown)


def _fits_as_any_row_would(textures: Textures, least_pattern: float) -> bool:
    """Whether the ground is a pattern that fits the other picture little better than itself."""
    own, other, shown = textures

    def by_shift(first: NDArray[np.floating], second: NDArray[np.floating]) -> NDArray[np.floating]:
        shape = [2 * side for side in first.shape]
        return irfft2(rfft2(first, shape) * rfft2(second, shape).conj(), shape)

    powers = by_shift(own**2, shown)
    correlations = by_shift(own, own) / np.maximum(powers, powers[0, 0] / 3)
    # Shifts of a few pixels, in any direction, leave a thing on top of itself.
    correlations[np.ix_(range(-4, 5), range(-4, 5))] = 0
    pattern = min(correlations.max(), 1)
    fit = (own * other).sum() / np.sqrt((own**2).sum() * (other**2).sum())
    return bool(pattern > least_pattern and fit < (1 + pattern) / 2)


def _agreement(textures: Textures, matched: Points) -> float:
    """Of the cells that both pictures should show, the share that look alike or hold a match.

    A caption that is burnt into both matches well, but the scenes around it do not. `matched`
    are places in the first picture, as shares of its sides.
    """
    own, other, shown = textures
    height, width = own.shape

    def by_cell(values: NDArray[np.floating]) -> NDArray[np.float64]:
        rows = np.add.reduceat(values, np.arange(0, height, _CELL), axis=0)
        return np.add.reduceat(rows, np.arange(0, width, _CELL), axis=1)

    areas, own_power, other_power = by_cell(shown), by_cell(own**2), by_cell(other**2)
    agrees = by_cell(own * other) > 0.6 * np.sqrt(own_power * other_power)
    columns, rows = (matched * (width, height) // _CELL).astype(int).T
    agrees[rows.clip(0, len(areas) - 1), columns.clip(0, areas.shape[1] - 1)] = True
    # Where both are blank, there is nothing to agree on.
    weights = areas * (np.maximum(own_power, other_power) > 2 * areas)
    return float((weights * agrees).sum() / max(weights.sum(), 1))


def match(first: Features, second: Features, are_near: bool = False) -> Overlap | None:
    """None if they do not overlap, or if the camera stood still and so shows other things.

    `are_near` says that their GPS tags make an overlap likely, so a pattern needs less proof.
    """
    if min(len(first.points), len(second.points)) < _FEWEST_MATCHES:
        return None
    pairs, side = _matches(first, second), max(second.size)
    tolerance, frame = max(_TOLERANCE * side, 2 * second.step), corners(first.size)
    # What stays in its place belongs to the camera: a caption, a scale bar, dust or a stand.
    pairs = pairs[_errors(np.eye(3), pairs) > tolerance]
    for _ in range(_ATTEMPTS):
        if len(pairs) < _FEWEST_MATCHES or (matrix := _fitted(pairs, first, tolerance)) is None:
            return None
        errors = _errors(matrix, pairs)
        inliers, near = (errors < tolerance).sum(), pairs[errors < _PARALLAX * side]
        stood_still = (
            np.linalg.norm(transformed(frame, matrix) - frame, axis=1).max() < _STILL * side
        )
        if inliers < _FEWEST_MATCHES or stood_still:
            return None
        textures = _aligned(matrix, first, second)
        if _agreement(textures, near[:, 0] / first.size) < _LEAST_AGREEMENT:
            pairs = pairs[errors >= tolerance]
            continue
        are_many = inliers >= max(_SURE_MATCHES, _SURE_SHARE * len(first.points))
        if are_near and inliers >= 2 * _FEWEST_MATCHES:
            return Overlap(matrix, near)
        is_chance = _fits_as_any_row_would(textures, _STRICT_PATTERN if are_many else _PATTERN)
        return None if is_chance else Overlap(matrix, near)
    return None
