"""Judging each candidate by the others in its tile, which the network cannot see together."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import expit

from scalecount.counting.decoders.examples.candidates import Candidates, sizes_of

Terms = dict[str, NDArray[np.float64]]

_MOST_PEERS = 600
_NEIGHBOURS = 16


def _look_alikes(found: Candidates, logits: NDArray[np.float64]) -> Terms:
    """What is thought of a candidate's look-alikes, and its likeness to the clear finds."""
    own = found["descriptor"].astype(np.float32)
    peers = np.arange(0, len(found), len(found) // _MOST_PEERS + 1)
    weights = np.exp((own @ own[peers].T - 1) / 0.15)
    weights[peers, np.arange(len(peers))] = 0
    of_peers = (weights @ logits[peers].clip(-4, 4) + 0.02 * logits) / (weights.sum(axis=1) + 0.02)
    clear = expit(logits - 1) ** 2
    typical = clear @ own
    cosines = own @ (typical / (np.linalg.norm(typical) + 1e-9))
    return {"look_alikes": of_peers, "typical": cosines - np.average(cosines, weights=clear)}


def _neighbours(found: Candidates, logits: NDArray[np.float64]) -> Terms:
    """How many objects lie around a candidate, and how far a better one's box covers it."""
    centres, sides = found["centre"], found["sides"]
    ranks = np.arange(1, min(_NEIGHBOURS, len(found)) + 1)
    near = KDTree(centres).query(centres, ranks)[1]
    gaps = np.linalg.norm(
        2 * (centres[near] - centres[:, None]) / (sides[near] + sides[:, None]), axis=2
    )
    chances = expit(logits)[near] * (near != np.arange(len(found))[:, None])
    better = logits[near] > logits[:, None]
    return {
        "company": np.log(0.3 + (chances * np.exp(-(gaps**2) / 8)).sum(axis=1)),
        "covered": (chances * better * (1 - gaps).clip(0)).max(axis=1),
    }


def evidence(
    found: Candidates, shown: tuple[float, float], working_size: float, own_logit: float
) -> Terms:
    """(N,) values for each term. `shown` is the width and height of the image in the window."""
    logits = found["raw_logit"].astype(np.float64).clip(-6, 6)
    octaves, everywhere = np.log2(sizes_of(found) / working_size), np.ones(len(found))
    to_edge = np.minimum(found["centre"], shown - found["centre"]).min(axis=1)
    return {
        "constant": everywhere,
        "logit": logits,
        "smaller": (-octaves).clip(0),
        "larger": octaves.clip(0),
        "at_edge": (1 - 2 * to_edge / working_size).clip(0, 1),
        "likeness": found["likeness"].astype(np.float64),
        "own_logit": everywhere * own_logit,
        "clutter": everywhere * np.log(((logits < -1).sum() + 3) / ((logits > 1).sum() + 3)),
        **_look_alikes(found, logits),
        **_neighbours(found, logits),
    }


def weighed(terms: Terms, weights: Mapping[str, float]) -> NDArray[np.float64]:
    return np.asarray(sum(weights.get(name, 0) * values for name, values in terms.items()))
