"""Fitting a bundled model's interval across places."""

import numpy as np

from scalecount.counting.card import Calibration
from scalecount.counting.findings import Finding, Signs


def place(error, drift, doubts=()):
    """Counts of 100, which are off by up to `error`."""
    found = Finding("discs", 100, None, np.ones(1), np.zeros((1, 2)), None, doubts, Signs(drift))
    return [(100 + round(each), found) for each in np.linspace(-error, error, 20)]


def test_doubted_misses_widen_the_intervals_of_images_with_their_sign(recipe):
    clear, doubted = place(5, 0.01), place(80, 0.3, ("The zooms disagree.",))
    calibrate = recipe("calibrate")
    fitted = Calibration(**calibrate.fit_across_places([clear, doubted], [clear], calibrate.LEAST))
    assert 5 <= np.hypot(*fitted.margin(100, 1, Signs(0.01))) < 10
    assert np.hypot(*fitted.margin(100, 1, Signs(0.3))) >= 72


def test_easy_places_do_not_narrow_the_interval_of_one_in_domain(recipe):
    easy, hard, calibrate = place(2, 0), place(40, 0), recipe("calibrate")
    fitted = Calibration(
        **calibrate.fit_across_places([easy] * 9 + [hard], [hard], calibrate.LEAST)
    )
    low, high = fitted.margin(100, 1).around(100)
    assert sum(low <= truth <= high for truth, _ in hard) >= 18
