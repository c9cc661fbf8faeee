import numpy as np
import pytest
from drawing import assert_same_points, disc_counter, discs, scattered
from hypothesis import given
from hypothesis import strategies as st

from scalecount.counting.card import Calibration
from scalecount.counting.decoders.peaks import PEAK, PeakConstants, find_peaks, watershed
from scalecount.counting.decoders.points import expected, place_points
from scalecount.counting.windows import Window
from scalecount.errors import UsageError
from scalecount.figures import Margin

CONSTANTS = PeakConstants()


def peaks_of(density):
    amounts = np.zeros((4, 16, 16), np.float32)
    amounts[0] = density
    return find_peaks(amounts, Window(0, 0, 64, 64), 1, CONSTANTS)


@given(st.integers(0, 999), st.floats(0.01, 9))
def test_every_object_of_any_density_gets_a_point(seed, height):
    density = height * (0.1 + np.random.default_rng(seed).random((16, 16)) ** 4)
    peaks = peaks_of(density)
    assert peaks["mass"].max() < 2
    assert peaks["mass"].sum() == pytest.approx(density.sum(), abs=0.2)
    assert len(place_points(peaks, round(density.sum()), CONSTANTS).points) == round(density.sum())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("density", [0, 1e-12])
def test_rounding_errors_in_an_empty_cell_give_no_peak_and_no_warning(density):
    amounts = np.zeros((4, 16, 16), np.float32)
    amounts[:2, 3, 3] = density, 1e-9
    assert len(find_peaks(amounts, Window(0, 0, 64, 64), 1, CONSTANTS)) == 0


def test_an_unresolved_crowd_is_spread_evenly():
    points = place_points(peaks_of(np.full((16, 16), 0.25)), 64, CONSTANTS).points
    quarters = np.histogram2d(*points.T, bins=2, range=[(0, 64)] * 2)[0]
    assert (np.abs(quarters - 16) <= 2).all()


def test_one_hill_of_two_objects_is_split_along_its_length():
    density = np.zeros((16, 16))
    density[8, 4:12] = np.array([2, 2.2, 2.4, 2.6, 2.5, 2.3, 2.1, 1.9]) / 10
    assert_same_points(
        place_points(peaks_of(density), 2, CONSTANTS).points, [(25, 34), (39, 34)], 1.5
    )


def test_counted_peaks_each_get_their_own_point():
    density = np.zeros((16, 16))
    density[2, 2], density[12, 12] = 1.39, 0.37
    points = place_points(peaks_of(density), 2, CONSTANTS, threshold=0.22).points
    assert_same_points(points, [(10, 10), (50, 50)], 0.1)


@pytest.mark.parametrize(
    ("clear", "weighed_from", "count"),
    [(0, 10, 0), (1, 10, 1.2), (5, 10, 6), (12, 10, 14), (0, 0, 2)],
)
def test_faint_peaks_count_as_far_as_clear_ones_support_them(clear, weighed_from, count):
    peaks = np.zeros(clear + 10, PEAK)
    peaks["mass"] = [1] * clear + [0.2] * 10
    objects = expected(peaks, Calibration(weighed_from=weighed_from), CONSTANTS)
    assert objects.sum() == pytest.approx(count)


@pytest.fixture
def result(counter):
    return counter.count(discs((300, 200), [*scattered(12, (300, 200), 30), (1, 1)]))


@pytest.mark.parametrize("shape", [(1, 1), (7, 13), (200, 300), (900, 450)])
def test_a_density_of_any_shape_sums_to_the_count(result, shape):
    density = result.density(shape)
    assert density.shape == shape
    assert density.min() >= 0
    assert density.sum() == pytest.approx(13, abs=1e-3)


def test_a_coarse_density_is_the_block_sum_of_a_fine_one(result):
    blocks = result.density().reshape(20, 10, 30, 10).sum(axis=(1, 3))
    np.testing.assert_allclose(result.density((20, 30)), blocks, atol=1e-3)


@pytest.mark.parametrize("shape", [(0, 5), (5,), (2.5, 3), 7, (10**6, 10**6)])
def test_a_senseless_density_shape_is_refused(result, shape):
    with pytest.raises(UsageError):
        result.density(shape)


def test_the_interval_of_a_sum_keeps_its_shared_part():
    assert Margin(3, 4).around(100) == (95, 105)
    assert Margin(30, 40).around(10) == (0, 60)
    assert Margin.of_sum([Margin(3, 4)] * 100) == pytest.approx((30, 400))


def test_from_above_things_of_another_size_are_clutter():
    cars, specks = scattered(6, (640, 400), 100), scattered(10, (640, 200), 40) + np.array([0, 400])
    scene = discs((640, 600), np.r_[cars, specks], [60] * 6 + [12] * 10)
    assert disc_counter().count(scene).count == 16
    assert_same_points(disc_counter(overhead=True).count(scene).points, cars, 6)


def test_ascent_does_not_cross_a_cell_that_was_skipped():
    density = np.array([[1, 2, 3, 4, 0, 5, 1]], np.float32)
    columns = np.array([0, 1, 2, 5, 6])
    assert watershed(density, np.zeros(5, int), columns).tolist() == [0, 0, 0, 1, 1]
