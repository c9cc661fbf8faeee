import runpy

import numpy as np
import pytest

import scalecount


@pytest.fixture(scope="session")
def draw_hardware(root):
    """Gives a bench of 60 washers and 35 bolts for a seed, with the boxes of each."""
    draw = runpy.run_path(str(root / "examples" / "draw_hardware.py"))["draw_hardware"]

    def drawn(seed):
        picture, boxes = draw(seed)
        return picture, {name: np.array(own, float) for name, own in boxes.items()}

    return drawn


@pytest.fixture(scope="session")
def bench(draw_hardware):
    return draw_hardware(1)


@pytest.fixture(scope="session")
def washers(bench):
    picture, boxes = bench
    return scalecount.from_examples(picture, boxes["washer"][:3], object="washers")
