import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely import affinity

from scalecount.measurements import Measurements, SizeDistribution, cut_by_border
from scalecount.outputs.sizes import sizes_entry


def squares(diameters, resolution=None):
    sides = np.multiply(diameters, np.pi**0.5 / 2)
    return SizeDistribution.of(
        shapely.box(0, 0, sides, sides), np.zeros(len(sides), bool), resolution
    )


@given(st.floats(1, 200), st.floats(1, 200), st.floats(0, 180), st.floats(0.25, 4))
def test_a_rectangle_measures_the_same_at_any_angle_and_in_any_pixels(first, second, turn, aspect):
    true = affinity.rotate(shapely.box(0, 0, first, second), turn)
    stored = affinity.scale(true, aspect**-0.5, aspect**0.5)
    measured = Measurements.of(np.array([stored]), aspect)
    assert measured.area == pytest.approx([first * second])
    assert measured.diameter == pytest.approx([2 * (first * second / np.pi) ** 0.5])
    assert measured.length == pytest.approx([np.hypot(first, second)])
    assert measured.width == pytest.approx([min(first, second)])


def test_an_object_without_an_outline_has_no_measurements():
    outlines = np.array([None, shapely.box(0, 5, 3, 9), shapely.box(5, 5, 8, 9)])
    assert Measurements.of(outlines).length == pytest.approx([np.nan, 5, 5], nan_ok=True)
    cut = cut_by_border(outlines, (20, 20))
    assert cut.tolist() == [False, True, False]
    sizes = SizeDistribution.of(outlines, cut, None)
    assert (sizes.measured, sizes.cut) == (1, 1)


def test_pictures_are_pooled_only_in_a_unit_that_they_share():
    fine, coarse, plain = squares([10, 20], 1e-6), squares([15], 2e-6), squares([40])
    pooled = SizeDistribution.pooled([fine, coarse, squares([])])
    assert pooled.percentiles_m == pytest.approx((12e-6, 20e-6, 28e-6))
    assert pooled.percentiles is None
    assert SizeDistribution.pooled([fine, fine]).percentiles == pytest.approx((10, 15, 20))
    mixed = SizeDistribution.pooled([fine, plain])
    assert (mixed.percentiles, mixed.percentiles_m, mixed.measured) == (None, None, 3)


@pytest.mark.parametrize(
    ("resolution", "text"),
    [(None, "25.0 px"), (2e-9, "50.0 nm"), (1e-7, "2.50 µm"), (0.01, "250 mm"), (60, "1,500 m")],
)
def test_people_read_a_unit_that_suits(resolution, text):
    assert sizes_entry(squares([25], resolution))["percentiles"] == [text] * 3
