import csv
from pathlib import Path

import numpy as np
import pytest
import shapely
from drawing import disc_counter, discs, scattered, write_raster
from hypothesis import given
from hypothesis import strategies as st

from scalecount.detections import Detections
from scalecount.errors import UsageError
from scalecount.survey.audit import Audit
from scalecount.survey.plots import Plot

SIZE = 1500, 700
POINTS = scattered(330, (1100, 700), 24)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """The model misses the last 30 of the things."""
    path = tmp_path_factory.mktemp("site") / "a.png"
    discs(SIZE, POINTS[:300]).save(path)
    return disc_counter().count_all(path, object_size=16)


def truth(plot):
    return int(shapely.contains_xy(plot.polygon, *POINTS.T).sum())


def checked(audit, plots):
    for plot in plots:
        audit = audit.checked(plot, truth(plot))
    return audit


def population(counts):
    table = Detections.at(np.zeros((max(counts), 2)), np.ones(max(counts)), np.ones(max(counts)))
    return [Plot("a", None, shapely.Polygon(), table[:count]) for count in counts]


def draw_audits(plots, truths):
    """The mean total of many audits of 40 plots, and how often the interval holds."""
    truth_of, totals, held = dict(zip(plots, truths, strict=True)), [], []
    for seed in range(300):
        audit = Audit.draw("things", plots, seed)
        for plot in audit.plots[:40]:
            audit = audit.checked(plot, truth_of[plot])
        totals.append(audit.count)
        held.append(audit.interval[0] <= truths.sum() <= audit.interval[1])
    return np.mean(totals), np.mean(held)


def test_plots_cover_the_ground_once_and_checking_all_gives_the_truth(survey):
    audit = survey.audit()
    shapes = [plot.polygon for plot in audit.plots]
    assert shapely.area(shapes).sum() == pytest.approx(np.prod(SIZE))
    assert shapely.union_all(shapes).area == pytest.approx(np.prod(SIZE))
    assert max(plot.count for plot in audit.plots) <= 18
    assert (audit.count, audit.interval) == (300, None)
    done = checked(audit, audit.plots)
    assert (done.count, done.interval) == (330, (330, 330))
    assert (done.precision, done.recall) == (1, pytest.approx(300 / 330))
    assert audit.sample_size == 0


def test_empty_ground_is_cut_by_the_objects_size(counter):
    pixels = np.array(discs((5000, 300), [(50, 50)]))
    pixels[:, 4000:] = 0
    plots = counter.count_all(write_raster("a.tif", pixels, nodata=0), object_size=16).audit().plots
    assert len(plots) == 4
    assert sum(plot.polygon.area for plot in plots) == pytest.approx(4000 * 300, rel=0.01)


def test_plots_keep_to_the_zones(counter, survey):
    zone = shapely.Point(500, 350).buffer(300)
    audit = counter.count_all(survey.results[0].input, zones=zone, object_size=16).audit()
    assert sum(plot.polygon.area for plot in audit.plots) == pytest.approx(zone.area)
    assert checked(audit, audit.plots).count == shapely.contains_xy(zone, *POINTS.T).sum()


def test_the_seed_decides_the_order_and_nothing_else(survey):
    first, again, other = survey.audit(1), survey.audit(1), survey.audit(2)
    assert first.plots == again.plots != other.plots
    assert set(first.plots) == set(other.plots)


def test_only_an_unbroken_run_of_ten_plots_gives_an_interval(survey):
    audit = survey.audit()
    nine = checked(audit, audit.plots[:9])
    skipped = checked(nine, audit.plots[10:15])
    assert (skipped.count, skipped.interval, skipped.plots_needed(0.1)) == (nine.count, None, None)
    mended = checked(skipped, audit.plots[9:10])
    assert mended.sample_size == 15
    assert mended.interval[0] < mended.count < mended.interval[1]
    assert 0 == mended.plots_needed(0.5) < mended.plots_needed(0.02) <= len(audit.plots) - 15


@given(st.lists(st.integers(0, 18), min_size=30, max_size=80), st.integers(10, 29))
def test_a_sample_without_errors_keeps_the_total_but_has_a_width(counts, size):
    audit = Audit.draw("things", population(counts), 0)
    for plot in audit.plots[:size]:
        audit = audit.checked(plot, plot.count)
    assert audit.interval[0] <= audit.count == sum(counts) < audit.interval[1]


@pytest.mark.parametrize(("recall", "occupied"), [(0.95, 1), (0.5, 1), (0.8, 0.15)])
def test_the_interval_holds_nine_times_in_ten(recall, occupied):
    rng = np.random.default_rng(0)
    truths = rng.poisson(np.where(rng.random(600) < occupied, rng.gamma(4, 3, 600), 0.2))
    plots = population(rng.binomial(truths, recall) + rng.poisson(0.05, 600))
    mean, held = draw_audits(plots, truths)
    assert mean == pytest.approx(truths.sum(), rel=0.015)
    assert 0.85 <= held <= 0.97


def test_false_points_lower_precision_and_recall():
    audit = Audit.draw("things", population([10] * 20), 0)
    audit = audit.checked(audit.plots[0], 10, wrong=2)
    assert (audit.precision, audit.recall) == (0.8, 0.8)


@pytest.mark.parametrize(
    ("count", "wrong"), [(-1, None), (2.5, None), ("3", None), (np.nan, None), (4, 5), (20, 11)]
)
def test_a_check_that_cannot_be_is_refused(count, wrong):
    audit = Audit.draw("things", population([10] * 3), 0)
    with pytest.raises(UsageError):
        audit.checked(audit.plots[0], count, wrong=wrong)
    with pytest.raises(UsageError, match="not one of"):
        audit.checked(population([10])[0], 10)


def test_the_report_and_the_table_give_the_audit(survey):
    audit = checked(survey.audit(7), survey.audit(7).plots[:12])
    audit.save("c.csv")
    audit.save("r.html")
    *_, row = csv.DictReader(Path("c.csv").read_text().splitlines())
    assert [int(row[key]) for key in ("count", "low", "high", "seed")] == [
        audit.count,
        *audit.interval,
        7,
    ]
    assert float(row["recall"]) == pytest.approx(audit.recall, abs=0.001)
    for text in (row["method"], Path("r.html").read_text()):
        assert "12 plots (seed 7)" in text
        assert "{} to {}".format(*audit.interval) in text


def test_the_interval_holds_where_the_model_misses_whole_herds():
    rng = np.random.default_rng(0)
    truths = np.where(rng.random(600) < 0.2, rng.integers(1, 18, 600), 0)
    plots = population(np.where(rng.random(600) < 0.25, 0, rng.binomial(truths, 0.95)))
    assert draw_audits(plots, truths)[1] >= 0.85


def test_the_method_says_when_pictures_were_only_added_up(counter, survey):
    for name in ("a.png", "b.png"):
        discs((99, 99), [(40, 40)]).save(name)
    assert "2 had no known place" in counter.count_all(".").audit().method
    assert "exactly once" in survey.audit().method
