"""Saved examples as each format version wrote them. Never edit a sample."""

import io
import lzma
from pathlib import Path

import numpy as np
import pytest

from scalecount.fewshot.exemplars import Examples

HERE = Path(__file__).parent


def test_version_1_examples_open_whole():
    content = lzma.decompress((HERE / "examples-1.npz.xz").read_bytes())
    examples = Examples.from_bytes(content, "examples")
    assert (examples.names, examples.exemplars[0].size_m) == (
        ["washer"],
        pytest.approx(0.032, abs=0.001),
    )
    assert [
        len(rows)
        for rows in (examples.fixed_points, examples.corrections, examples.added_exemplars)
    ] == [5, 1, 1]
    stored, written = (np.load(io.BytesIO(each)) for each in (content, examples.to_bytes()))
    assert all(np.array_equal(stored[key], written[key]) for key in stored)
