"""Judging each candidate by the others in its tile, which the network cannot see together."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import expit

from scalecount.fewshot.appearance import colour_scale, colour_terms
from scalecount.fewshot.candidates import Candidates, gaps_between, sizes_of
from scalecount.fewshot.exemplars import Exemplar
from scalecount.fewshot.pooling import unit

Terms = dict[str, NDArray[np.float64]]

_MOST_PEERS = 600
_NEIGHBOURS = 16
_CLEAREST = 5
_MUCH_LARGER = 1.4
_LEAST_RESEMBLANCE = 0.45
"""A cosine. It decides only a doubt, and changes no count."""


def _look_alikes(descriptors: NDArray[Any], logits: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mean logit of the candidates that are most like each."""
    own = descriptors.astype(np.float32)
    peers = np.arange(0, len(own), len(own) // _MOST_PEERS + 1)
    cosines = own @ own[peers].T
    cosines[peers, np.arange(len(peers))] = -1
    weights = np.exp((cosines - cosines.max(axis=1, keepdims=True)) / 0.08)
    return np.asarray(weights @ logits[peers].clip(-4, 4) / weights.sum(axis=1))


def _colour_look_alikes(places: NDArray[Any], logits: NDArray[np.float64]) -> NDArray[np.float64]:
    """As `_look_alikes`, but by distance."""
    if len(places) < 2:
        return logits.clip(-4, 4)
    gaps, near = KDTree(places).query(places, range(2, min(_NEIGHBOURS, len(places)) + 1))
    weights = np.exp((gaps[:, :1] - gaps) / 0.12)
    return np.asarray(np.average(logits[near].clip(-4, 4), axis=1, weights=weights))


def _typicality(descriptors: NDArray[Any], logits: NDArray[np.float64]) -> NDArray[np.float64]:
    """Likeness to the mean of the clear finds, over the likeness that those have to it."""
    own, clear = descriptors.astype(np.float32), expit(logits - 1) ** 2
    cosines = own @ (clear @ own)
    return np.asarray(cosines / (np.average(cosines, weights=clear) + 1e-12) - 1).clip(-2, 1)


def _neighbours(found: Candidates, logits: NDArray[np.float64]) -> Terms:
    """How many objects lie around a candidate, and how far a better one's box covers it."""
    centres, sides = found["centre"], found["sides"]
    ranks = np.arange(1, min(_NEIGHBOURS, len(found)) + 1)
    near = KDTree(centres).query(centres, ranks)[1]
    offsets = centres[near] - centres[:, None]
    gaps = gaps_between(found, near, np.arange(len(found))[:, None])
    chances = expit(logits)[near] * (near != np.arange(len(found))[:, None])
    better = logits[near] > logits[:, None]
    ratios = sizes_of(found)[near] / sizes_of(found)[:, None]
    # How near the middle of the other's box it lies, and the other in its own.
    within = (1 - np.linalg.norm(2 * offsets / sides[near], axis=2)).clip(0, 0.5) * 2
    around = (1 - np.linalg.norm(2 * offsets / sides[:, None], axis=2)).clip(0, 0.5) * 2
    return {
        "in_larger": (chances * within * (ratios > _MUCH_LARGER)).max(axis=1),
        "holds_smaller": np.log1p((chances * around * (ratios < 1 / _MUCH_LARGER)).sum(axis=1)),
        "company": np.log(0.3 + (chances * np.exp(-(gaps**2) / 8)).sum(axis=1)),
        "covered": (chances * better * (1 - gaps).clip(0)).max(axis=1),
    }


def evidence(
    found: Candidates, exemplar: Exemplar, shown: tuple[float, float], working_size: float
) -> Terms:
    """(N,) values for each term. `shown` is the width and height of the image in the window."""
    logits = found["logit"].astype(np.float64).clip(-6, 6)
    octaves = np.log2(sizes_of(found) / working_size)
    given = np.log2(exemplar.sides / working_size).mean(axis=1)
    to_edge = np.minimum(found["centre"], shown - found["centre"]).min(axis=1)
    terms = {
        "constant": np.ones(len(found)),
        "logit": logits,
        "smaller": (-octaves).clip(0),
        "larger": octaves.clip(0),
        "few_examples": np.full(len(found), 1 / len(given)),
        "finer": 1.0 * (found["level"] > 0),
        "coarser": 1.0 * (found["level"] < 0),
        "below_examples": (given.min() - octaves).clip(0),
        "at_edge": (1 - 2 * to_edge / working_size).clip(0, 1),
        "look_alikes": _look_alikes(found["descriptor"], logits),
        "typical": _typicality(found["descriptor"], logits),
        **_neighbours(found, logits),
    }
    if not found["semantic"].any():
        return terms
    examples = unit(exemplar.semantics - exemplar.semantic_mean)
    return terms | {
        "semantic_best": (found["semantic"] @ examples.T).max(axis=1),
        "semantic_mean": found["semantic"] @ unit(examples.mean(axis=0)),
        "semantic_look_alikes": _look_alikes(found["semantic"], logits),
        "semantic_typical": _typicality(found["semantic"], logits),
    }


def outline_evidence(rows: NDArray[Any], logits: NDArray[np.float64], exemplar: Exemplar) -> Terms:
    """From an OUTLINED row for each candidate. The terms of one without an outline are 0."""
    clear = np.flatnonzero(rows["outline"].any(axis=(1, 2)))
    colours, logits = rows["colours"][clear], logits[clear]
    known: dict[str, Any] = {"outlined": 1, "sharpness": rows["sharpness"][clear]}
    known |= colour_terms(colours, exemplar.colours)
    places = colours * (1, 1, 1, 1, 1, 1, 2) / colour_scale(exemplar.colours)
    known["colour_look_alikes"] = _colour_look_alikes(places, logits)
    terms = {name: np.zeros(len(rows)) for name in known}
    for name, values in known.items():
        terms[name][clear] = values
    return terms


def _resemblance(found: Candidates, exemplar: Exemplar) -> NDArray[Any]:
    """(N,) highest cosines with an example, in DINOv2's features.

    The image's mean is left in, since it says what kind of scene this is.
    """
    plain = found["semantic"] * found["semantic_length"][:, None] + exemplar.semantic_mean
    return np.asarray((unit(plain) @ unit(exemplar.semantics).T).max(axis=1))


def are_another_kind(found: Candidates, exemplar: Exemplar, least_resemblance: float) -> bool:
    """Whether even the clearest of a tile's candidates are nothing like the examples."""
    best = found[np.argsort(-found["logit"])[:_CLEAREST]]
    if not best["semantic_length"].any():
        return False
    return bool(_resemblance(best, exemplar).max() < least_resemblance)


def unlike_examples(
    found: Candidates, exemplar: Exemplar, corrections: NDArray[Any]
) -> NDArray[np.bool_]:
    """Which candidates resemble neither an example nor an added point, in DINOv2's features."""
    added = corrections["semantic"][corrections["is_object"]].astype(np.float32)
    cosines = np.c_[_resemblance(found, exemplar), found["semantic"] @ added.T]
    return (found["semantic_length"] > 0) & (cosines.max(axis=1) < _LEAST_RESEMBLANCE)


def weighed(terms: Terms, weights: Mapping[str, float]) -> NDArray[np.float64]:
    return np.asarray(sum(weights.get(name, 0) * values for name, values in terms.items()))
