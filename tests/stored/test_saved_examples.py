"""Saved examples as each format version wrote them. Never edit a sample."""

import io
import lzma
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import scalecount
from scalecount.fewshot.exemplars import Examples

HERE = Path(__file__).parent
RELEASE = "9baea97"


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
    for key in set(stored) - {"header"}:
        columns = list(stored[key].dtype.names or ()) or ...
        assert (written[key][columns] == stored[key]).all()
    boxes, centres = examples.fixed_points["box"], examples.fixed_points["centre"]
    assert np.allclose((boxes[:, :2] + boxes[:, 2:]) / 2, centres)


def test_examples_of_0_4_2_count_as_that_release_did(root, tmp_path):
    for name in ("card.json", "model.onnx", "matcher.onnx"):
        show = ["git", "-C", root, "show", f"{RELEASE}:src/scalecount/models/examples/{name}"]
        if (shown := subprocess.run(show, capture_output=True, check=False)).returncode:
            pytest.skip("that release's graphs are only in the history, which this clone lacks")
        (tmp_path / name).write_bytes(shown.stdout)
    content = lzma.decompress((HERE / "examples-1.npz.xz").read_bytes())
    (tmp_path / "examples.npz").write_bytes(content)
    picture = Image.open(root / "examples" / "hardware.jpg").crop((0, 0, 400, 300))
    result = scalecount.load(tmp_path).count(picture)
    assert (result.count, result.interval, result.outlines) == (20, (13, 27), None)
    assert result.points.sum(axis=0) == pytest.approx((4270.7, 3296.4), abs=0.5)


def test_version_2_examples_open_whole():
    content = lzma.decompress((HERE / "examples-2.npz.xz").read_bytes())
    examples = Examples.from_bytes(content, "examples")
    assert examples.fixed_points["box"][:2].tolist() == [[53, 125, 88, 161], [206, 106, 239, 139]]
    assert examples.fixed_points["outline"].any(axis=(1, 2)).tolist() == [True, True, False]
    assert examples.exemplars[0].colours.all()
    stored, written = (np.load(io.BytesIO(each)) for each in (content, examples.to_bytes()))
    assert all(np.array_equal(stored[key], written[key]) for key in stored)
