import json
from pathlib import Path

import numpy as np
import pytest
from drawing import discs, scattered, write_dataset, write_perspectives
from hypothesis import given
from hypothesis import strategies as st

from scalecount.images.signature import is_ours
from scalecount.labels.dataset import read_dataset
from scalecount.labels.labelled import LabelledImage, Mark
from scalecount.papers.scalebench.benchmark.domains import DOMAINS, resampled
from scalecount.papers.scalebench.benchmark.patches import Patch, bands, is_usable
from scalecount.papers.scalebench.benchmark.shifts import (
    correlation_shift,
    diversity_shift,
    kl_divergence,
)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_perspectives(tmp_path_factory.mktemp("scalebench") / "photos")


@pytest.fixture(scope="module")
def built(photos, run):
    folder = photos.parent / "bench"
    return folder, run("scalebench", "build", photos, "-o", folder, "--json").lines


def boxed(*rows):
    marks = [Mark(50, y, side, side) for y, side in rows]
    return LabelledImage.of(Path("a.png"), (100, 600), marks)


def test_bands_part_near_from_far():
    image = boxed(*[(y, 10) for y in (20, 50, 80)], *[(y, 40) for y in (400, 450, 500)])
    assert [(band.top, band.bottom) for band in bands(image, 0)] == [(15, 85), (380, 520)]


def test_low_and_mixed_patches_are_dropped():
    mixed = boxed(*[(y, 2) for y in range(10, 200, 10)], (100, 90))
    assert not is_usable(Patch(mixed, 0, 200), 100, 3)
    assert is_usable(Patch(mixed, 0, 200), 100, 5)
    assert not is_usable(Patch(mixed, 0, 99), 100, 5)


def test_resampling_favours_the_middle_of_an_interval():
    kept = np.histogram(resampled(np.arange(3000.0), np.random.default_rng(0)), 3, (0, 3000))[0]
    assert kept.sum() == 2400
    assert kept[1] > 1.25 * max(kept[0], kept[2])


def test_shifts_of_a_worked_case():
    first, second = np.array([[4.0, 0], [0, 4], [0, 0]]), np.array([[0.0, 0], [4, 0], [0, 4]])
    assert diversity_shift(first, second) == 0.5
    assert correlation_shift(first, second) == 0.5
    assert kl_divergence(np.array([2.5, 0.5]), np.array([0.5, 2.5])) == pytest.approx(np.log(3) / 2)


@given(st.lists(st.integers(1, 99), min_size=6, max_size=6))
def test_a_distribution_is_not_shifted_from_itself(counts):
    table = np.reshape(counts, (3, 2)).astype(float)
    assert diversity_shift(table, 3 * table) == pytest.approx(0)
    assert correlation_shift(table, 3 * table) == pytest.approx(0)


def test_domains_are_ordered_balanced_datasets(built):
    folder, lines = built
    assert tuple(line["domain"] for line in lines) == DOMAINS
    assert (np.diff([line["mean_scale"] for line in lines]) > 0).all()
    assert min(line["patches"] for line in lines) >= 0.6 * max(line["patches"] for line in lines)
    assert lines[0]["kl"]["big"] > lines[0]["kl"]["small"] > lines[0]["kl"]["tiny"] == 0
    for line in lines:
        images = read_dataset(folder / line["domain"]).images
        assert len(images) == line["patches"]
        assert {image.split for image in images} == {"train", "val", "test"}


def test_no_photo_is_in_two_splits(built):
    used = {
        (image["source"], Path(image["file_name"]).parent.name)
        for labels in built[0].glob("*/labels.json")
        for image in json.loads(labels.read_text())["images"]
    }
    assert len(used) == len(dict(used)) > 20


def test_a_patch_keeps_its_labels_on_its_objects(built, counter):
    from scalecount.evaluation.scoring import score_images

    assert score_images(counter, read_dataset(built[0] / "normal").images)[0].recall > 0.95


def test_a_seed_fixes_the_benchmark(built, photos, run):
    words = "scalebench", "build", photos, "--json", "-o"
    assert run(*words, "again").lines == built[1] != run(*words, "other", "--seed", 1).lines
    assert "not empty" in run(*words[:3], "-o", "again", status=1).stderr


def test_too_little_data_is_named_and_leaves_nothing(run):
    done = run("scalebench", "build", write_dataset(Path("few"), 3), "-o", "bench", status=1)
    assert "too little data for four domains" in done.stderr
    assert not Path("bench").exists()


def test_sizes_of_bare_points_are_marked_as_estimated(run):
    Path("points").mkdir()
    for gap in range(20, 50):
        points = scattered(24, (10 * gap, 10 * gap), gap)
        discs((10 * gap, 10 * gap), points).save(f"points/{gap}.png")
        np.savetxt(f"points/{gap}.csv", points, "%.2f", ",", header="x,y", comments="")
    done = run("scalebench", "build", "points", "-o", "bench", "--json", "--min-height", 40)
    assert all(line["estimated_sizes"] == line["objects"] for line in done.lines)
    assert "estimated" in done.stderr


def test_the_report_finds_perspective_and_shift(built, photos, run, counter, monkeypatch):
    monkeypatch.setattr("scalecount.papers.scalebench.benchmark.report.load", lambda model: counter)
    words = "scalebench", "report", photos, "--against", built[0] / "tiny"
    (report,) = run(*words, "--json", "-o", "out").lines
    assert report["scale_vertical_pearson"] > 0.9 > 0.3 > abs(report["scale_horizontal_pearson"])
    assert all(row["f1"] > 0.9 for row in report["by_size"])
    assert report["diversity_shift"] > 0.3
    assert Path("out/scale-report.png").stat().st_size > 10_000
    assert "lie outside the other dataset" in run(*words).stdout
    assert "lie within the other dataset" in run(*words[:-1], photos).stdout


def test_a_benchmarks_plot_is_not_taken_for_an_image(built):
    assert is_ours(built[0] / "scales.png")


def test_the_report_needs_no_labels(run, crowd):
    Path("new").mkdir()
    crowd.save("new/a.png")
    (report,) = run("scalebench", "report", "new", "--json").lines
    assert (report["sizes"], report["outside"]) == ("predicted", False)
