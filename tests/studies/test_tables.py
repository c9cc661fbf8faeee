import runpy
from pathlib import Path

import numpy as np
import pytest

from scalecount.evaluation.metrics import Outcome, summarise
from scalecount.labels.labelled import LabelledImage
from scalecount.studies.bootstrap import resampled
from scalecount.studies.design import Study, read_study
from scalecount.studies.record import Record, matched, read_records, recorded
from scalecount.studies.tables import score_tables

STUDIES = Path(__file__).parents[2] / "studies"
PUBLISH = runpy.run_path(str(STUDIES / "publish.py"))


def scored(seed, images=60):
    """A record's entry for a locator that misses some objects and invents others."""
    rng, outcomes = np.random.default_rng(seed), []
    for at in range(images):
        truth = rng.uniform(0, 999, (rng.integers(1, 20), 2))
        labels = LabelledImage(
            Path(f"private/{at}.png"), (999, 999), truth, np.nan * truth, np.ones(len(truth))
        )
        found = np.r_[truth[rng.random(len(truth)) < 0.8], rng.uniform(0, 999, (2, 2))]
        interval = len(found) - 1, len(found) + 1
        outcomes.append(Outcome.of(labels, found, np.ones(len(found)), interval))
    return recorded("discs", "test", summarise(outcomes))


def record_of(seed, score):
    times = {"steps": 1, "seconds_per_step": 1, "seconds_per_image": 1}
    names = {"method": "A", "task": "discs", "selection": "last"}
    return Record(seed=seed, settings={}, train={}, scores=[score], **names, **times)


@pytest.mark.parametrize(
    "metric", ["mae", "rmse", "nae", "bias", "precision", "recall", "f1", "coverage"]
)
def test_the_bootstrap_centres_on_the_score(metric):
    samples = resampled(score := scored(0), metric)
    assert samples.std() > 0
    assert samples.mean() == pytest.approx(score[metric], abs=samples.std() / 4)


def test_one_run_gets_an_interval_over_images_and_several_a_spread_over_seeds():
    def cell(*scores):
        (table,) = score_tables(
            Study(metrics=["mae"]), [record_of(*at) for at in enumerate(scores)]
        )
        return table.rows()[0][1]

    first, second = scored(0), scored(1)
    errors = [abs(row["count"] - row["truth"]) for row in first["per_image"]]
    mean, low, _, high = cell(first).translate(str.maketrans("", "", "()")).split()
    assert float(mean) == pytest.approx(first["mae"], abs=1e-3)
    assert float(high) - float(low) == pytest.approx(3.92 * np.std(errors) / 60**0.5, rel=0.1)
    maes = [first["mae"], second["mae"]]
    assert cell(first, second) == f"{np.mean(maes):.3f} ± {np.std(maes, ddof=1):.3f}"
    assert first["per_image"][0]["input"] == "0.png"

    del first["per_image"]
    assert cell(first) == mean, "a record of format 1 lists no images"


def test_a_difference_of_rows_is_resampled_on_the_same_images():
    first, worse = scored(0), scored(0)
    for row in worse["per_image"]:
        row["count"] += 2
    worse["bias"] += 2
    records = [record_of(0, first), record_of(0, worse).model_copy(update={"method": "B"})]
    (table,) = score_tables(Study(metrics=["bias"]), records)
    assert table.cells["B"]["discs"][0].resampled.std() > 0.1
    assert PUBLISH["minus"](table, "A").rows(2) == [["B", "2.00 (2.00 to 2.00)"]]


@pytest.mark.parametrize("name", ["scalebench", "si-inr"])
def test_the_published_tables_are_those_of_the_kept_records(name, root):
    page = (root / "docs" / "results" / f"{name}.md").read_text("utf-8")
    assert len(PUBLISH["TABLE"].findall(page)) == page.count("<!--") > 0
    assert PUBLISH["with_tables"](page) == page


@pytest.mark.parametrize("path", sorted(STUDIES.glob("records/*")), ids=lambda path: path.stem)
def test_kept_records_have_their_study_files_settings_and_their_images(path):
    (file,) = STUDIES.glob(f"*/{path.stem}.toml")
    records = read_records(path)
    assert len(matched(read_study(file, {})[1], records)) == len(records)
    for record in records:
        for score in record.scores:
            tested = {row["input"] for row in score["per_image"]}
            assert len(tested) == score["images"]
            assert tested.isdisjoint(record.trained_on.get(score["dataset"], []))
