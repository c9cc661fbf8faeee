"""IIM's targets (Gao et al., 2020): a rectangle for each object, none touching another."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scalecount.networks.network import Floats, Objects

NEIGHBOURS = 4
ROUNDS = 40


def separated(points: Floats, boxes: Floats, largest_half: int) -> Floats:
    """(N, 2) sides of the boxes, shrunk until each is clear of its nearest neighbours'.

    Two are clear when, on one axis, the gap between them reaches half the larger half-side.
    """
    halves = np.floor(boxes / 2).clip(3, largest_half)
    if len(points) < 2:
        return 2 * halves
    found = KDTree(points).query(points, k=min(NEIGHBOURS + 1, len(points)))[1]
    own, other = np.repeat(np.arange(len(points)), found.shape[1]), found.ravel()
    own, other = own[own != other], other[own != other]
    distances = np.abs(points[own] - points[other])
    for _ in range(ROUNDS):
        gaps = distances - halves[own] - halves[other]
        close = (gaps < np.maximum(halves[own], halves[other]) / 2).all(axis=1)
        larger = np.where(halves[own].prod(axis=1) >= halves[other].prod(axis=1), own, other)[close]
        halves[larger] = np.floor(0.9 * halves[larger]).clip(min=2)
    return 2 * halves


def instance_mask(objects: Objects, side: int) -> NDArray[np.float32]:
    """1 on the objects' footprints in a square crop, and 0 elsewhere."""
    mask = np.zeros((side, side), np.float32)
    halves = np.maximum(objects.footprints / 2, 1)
    corners = np.c_[objects.points - halves, objects.points + halves]
    low, high = np.tile(objects.frame[:2], 2), np.tile(objects.frame[2:], 2)
    for left, top, right, bottom in corners.clip(low, high).round().clip(0, side).astype(int):
        mask[top:bottom, left:right] = 1
    return mask
