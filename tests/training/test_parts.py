import math
from pathlib import Path

import numpy as np
import pytest
import shapely
import torch
from affine import Affine
from drawing import HALF_METRE, discs, write_dataset, write_raster
from hypothesis import given
from hypothesis import strategies as st

from scalecount.counting.card import Calibration
from scalecount.counting.decoders.peaks import PEAK
from scalecount.labels.dataset import read_dataset
from scalecount.labels.labelled import LabelledImage, Mark
from scalecount.networks.layers.winograd import WinogradConv2d
from scalecount.networks.losses.zoom import Maps, poisson_deviance, targets, zoom_loss
from scalecount.networks.network import Objects
from scalecount.training.augment import coarsen
from scalecount.training.calibration import ZoomedView, fit_count, fit_gain
from scalecount.training.data import TrainingData
from scalecount.training.interval import fit_interval
from scalecount.training.optimiser import Muon, orthogonalised
from scalecount.training.planning import planned, suited
from scalecount.training.quantisation import LEVELS, quantised
from scalecount.training.sampler import Sampler
from scalecount.training.samples import ImageCache, Sample
from scalecount.training.settings import Settings


@pytest.mark.parametrize("shape", [(3, 5, 8, 12), (6, 16, 96, 96), (1, 3, 6, 7)])
def test_winograd_equals_a_plain_convolution(shape):
    layer = WinogradConv2d(shape[1], 7, 3, padding=1, bias=False)
    x = torch.randn(shape, requires_grad=True)
    fast, plain = layer(x), torch.nn.functional.conv2d(x, layer.weight, padding=1)
    back = torch.randn_like(plain)
    ours, theirs = ([y, *torch.autograd.grad(y, (x, layer.weight), back)] for y in (fast, plain))
    for a, b in zip(ours, theirs, strict=True):
        assert (a - b).abs().max() < 1e-4 * b.abs().max()


def test_poisson_deviance_of_a_worked_case():
    density, truth = torch.tensor([[[[1.0, 0.5, 3]]]]), torch.tensor([[[[2.0, 0, 3]]]])
    assert poisson_deviance(density, truth).item() == pytest.approx(2 * math.log(2) - 0.5, abs=1e-4)


@pytest.mark.parametrize("wrong", [0, 1], ids=["too close", "too far"])
def test_trust_moves_away_from_the_level_that_is_wrong(wrong):
    truth = torch.tensor([0.01, 0.04]).view(2, 1, 1, 1).expand(2, 1, 16, 16)
    density = truth.clone()
    density[wrong] *= 3
    trust = torch.zeros(2, 1, 4, 4, requires_grad=True)
    zoom_loss(Maps(density, truth, trust, torch.ones_like(trust)), truth, truth, True).backward()
    assert trust.grad[wrong].sum() > 0 > trust.grad[1 - wrong].sum()


def test_orthogonalising_brings_singular_values_near_one():
    matrices = torch.randn(16, 90) * torch.logspace(0, 1, 16)[:, None], 1e-4 * torch.randn(70, 16)
    for matrix, result in zip(matrices, orthogonalised(matrices), strict=True):
        assert ((torch.linalg.svdvals(result) - 1).abs() < 0.35).all()
        left, _, right = torch.linalg.svd(matrix, full_matrices=False)
        assert torch.cosine_similarity(result.flatten(), (left @ right).flatten(), dim=0) > 0.95
    assert not orthogonalised([torch.zeros(16, 20)])[0].any()


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("shape", [(16, 12, 3, 3), (80, 10, 2, 3)])
def test_muon_steps_against_the_orthogonalised_gradient_in_any_layout(shape, layout):
    weight = torch.zeros(shape).contiguous(memory_format=layout)
    weight.grad = torch.randn_like(weight)
    Muon([weight], {"lr": 1, "decay": 0}).step()
    (update,) = orthogonalised([weight.grad.flatten(1)])
    expected = -0.2 * max(update.shape) ** 0.5 * update.view(shape)
    torch.testing.assert_close(weight, expected, atol=1e-3, rtol=0)


def test_rounding_stays_on_the_grid_and_beats_rounding_to_nearest():
    inputs = torch.randn(2000, 4) @ torch.randn(4, 60) + 0.1 * torch.randn(2000, 60)
    weights = torch.randn(8, 60)
    ours = quantised(weights, inputs.T @ inputs)
    step = ours.abs().amax(dim=1, keepdim=True) / LEVELS
    torch.testing.assert_close(ours / step, (ours / step).round(), atol=1e-3, rtol=0)
    nearest = (weights / step).round() * step
    assert (inputs @ (ours - weights).T).norm() < 0.5 * (inputs @ (nearest - weights).T).norm()


@given(st.floats(0, 100), st.floats(0, 80), st.floats(0.1, 1.9))
def test_each_object_has_unit_mass_even_at_an_edge(x, y, zoom):
    objects = Objects(np.array([[x, y]]), np.array([20.0]), np.ones((1, 2)), (0, 0, 100, 80))
    density, log_size = targets(objects.scaled(zoom), 192)
    assert density.sum() == pytest.approx(1, abs=1e-3)
    assert log_size.flat[density.argmax()] == pytest.approx(math.log(20 * zoom), abs=1e-4)


@pytest.fixture
def images(tmp_path):
    return read_dataset(write_dataset(tmp_path / "discs", size=(400, 300))).images


def sampler_of(images, focus=0, **settings):
    scenes = [Sample(image, ImageCache(), lambda points, boxes: boxes) for image in images]
    return Sampler([scenes], [], Settings(crop=64, batch=48, **settings), focus=focus)


@pytest.mark.parametrize("overhead", [False, True])
def test_a_pair_shows_the_same_ground_and_a_step_repeats(images, overhead):
    sampler = sampler_of(images, augmentation="zoom", overhead=overhead)
    batch = sampler.batch(3)
    density = np.array([targets(objects, 64)[0] for objects in batch.objects])
    fine, coarse = density[:24], density[24:, 4:12, 4:12]
    np.testing.assert_allclose(fine.sum(axis=(1, 2)), coarse.sum(axis=(1, 2)), atol=0.4)
    halved = batch.pixels[:24].reshape(24, 32, 2, 32, 2, 3).mean(axis=(2, 4))
    assert np.abs(halved - batch.pixels[24:, 16:48, 16:48]).mean() < 3
    assert np.array_equal(batch.pixels, sampler.batch(3).pixels)
    assert not np.array_equal(batch.pixels, sampler.batch(3, stream=1).pixels)


@pytest.mark.parametrize("overhead", [False, True])
def test_labels_stay_on_their_objects_in_rescaled_flipped_and_turned_crops(images, overhead):
    batch = sampler_of(images, rescale=(0.4, 1.5), overhead=overhead).batch(0)
    reds = [
        pixels[int(y), int(x), 0]
        for pixels, objects in zip(batch.pixels, batch.objects, strict=True)
        for x, y in objects.points
        if 0 <= x < 64 and 0 <= y < 64
    ]
    assert len(reds) > 5
    assert min(reds) > 200


@pytest.mark.parametrize(("placement", "even"), [("tiles", True), ("random", False)])
def test_tiles_show_an_images_sides_as_often_as_its_middle(tmp_path, placement, even):
    images = read_dataset(write_dataset(tmp_path / "discs", 1, size=(128, 192))).images
    sampler, seen = sampler_of(images, placement=placement), np.zeros((192, 128))
    for objects in (each for step in range(20) for each in sampler.batch(step).objects):
        left, top = (round(-edge) for edge in objects.frame[:2])
        seen[top : top + 64, left : left + 64] += 1
    assert (seen.max() < 1.4 * seen.min()) == even


def test_a_poor_camera_tilts_both_crops_alike_and_keeps_labels_on_their_objects(images):
    batch = sampler_of(images, augmentation="zoom", harsh_share=1).batch(0)
    assert all(objects.frame[0] == -math.inf for objects in batch.objects)
    fine, coarse = np.split(np.array([targets(objects, 64)[0] for objects in batch.objects]), 2)
    shared = coarse[:, 4:12, 4:12]
    np.testing.assert_allclose(fine.sum(axis=(1, 2)), shared.sum(axis=(1, 2)), atol=0.4)
    colours = [
        pixels[int(y), int(x)]
        for pixels, objects in zip(batch.pixels[:24], batch.objects[:24], strict=True)
        for x, y in objects.points
        if 0 <= x < 64 and 0 <= y < 64
    ]
    are_red = [red > green for red, green, blue in colours if not red == green == blue]
    assert len(are_red) > 5
    assert all(are_red)


def test_compression_loses_more_than_the_resolution_alone():
    pixels = np.asarray(discs((64, 64), np.array([[20.0, 30.0], [45.0, 12.0]])))
    errors = [np.abs(coarsen(pixels, 0.6, q) - pixels.astype(int)).mean() for q in (None, 90, 20)]
    assert 0 < errors[0] < errors[1] < errors[2]


def test_focused_batches_show_objects_at_the_size_seen_best(images):
    sampler = sampler_of(images, focus=0.75, augmentation="zoom", working_size=12)
    batches = [sampler.batch(step) for step in range(4)]
    assert [batch.paired for batch in batches] == [True, False, False, False]
    sizes = np.concatenate([objects.sizes for objects in batches[1].objects])
    assert np.percentile(sizes, [25, 75]) == pytest.approx(16.4, rel=0.25)
    assert batches[1].pixels.shape == batches[0].pixels.shape


def test_unlabelled_ground_is_hidden(images):
    scene = Sample(
        images[0].within(shapely.box(0, 0, 40, 300)), ImageCache(), lambda _, boxes: boxes
    )
    pixels = scene.crop(2, 80, 32, 64, fill=9).pixels
    assert (pixels[:, :32] != 9).any(axis=2).all()
    assert (pixels[:, 32:] == 9).all()


def test_the_image_cache_forgets_the_image_used_longest_ago(images):
    cache = ImageCache(capacity=2 * 400 * 300)
    first, second = (cache.open(image.path) for image in images[:2])
    assert cache.open(images[0].path) is first
    cache.open(images[2].path)
    assert cache.open(images[0].path) is first
    assert cache.open(images[1].path) is not second


def test_a_fitted_interval_holds_nine_in_ten_new_cases():
    rng = np.random.default_rng(0)
    count = rng.integers(10, 2000, 4000)
    variance = count * rng.uniform(0.2, 2, 4000)
    truth = count + rng.normal(0, np.sqrt(variance + (0.08 * count) ** 2))
    samples = np.column_stack([np.ones(4000), truth, count, variance])
    calibration = Calibration(**fit_interval((samples[:1000], 1000)))
    low, high = np.array([calibration.margin(n, v).around(n) for *_, n, v in samples[1000:]]).T
    assert ((low <= truth[1000:]) & (truth[1000:] <= high)).mean() == pytest.approx(0.9, abs=0.025)
    assert calibration.margin(1000, 1100).shared == pytest.approx(1.645 * 80, rel=0.25)


def test_an_interval_widens_where_unclear_objects_err_together():
    rng = np.random.default_rng(0)
    count = rng.integers(50, 2000, 1000)
    variance = count * rng.choice([0.2, 4], 1000)
    truth = count + rng.normal(0, np.hypot(variance**0.5, 0.03 * count + 0.06 * variance))
    calibration = Calibration(**fit_interval((np.c_[np.ones(1000), truth, count, variance], 1000)))
    clear, blurred = (np.hypot(*calibration.margin(1000, each)) for each in (200, 4000))
    assert (clear, blurred) == pytest.approx((1.645 * 44, 1.645 * 277), rel=0.25)


def test_the_working_size_follows_the_labels_unless_it_is_given(tmp_path):
    def chosen(side, **given):
        marks = [Mark(50, 50, side, side)]
        data = TrainingData([[LabelledImage.of(tmp_path, (400, 400), marks)]], {}, [])
        return suited(planned(Settings(**given), 1), data, None).working_size

    assert [chosen(side) for side in (8, 30, 200)] == [12, 15, 18]
    assert chosen(200, working_size=12) == 12


def test_bare_points_on_a_map_get_one_size_however_they_are_spaced(tmp_path):
    for number, gap in enumerate([10, 10, 10, 10, 10, 30]):
        write_raster(f"{number}.tif", np.zeros((200, 200, 3), np.uint8))
        row = np.c_[np.arange(1, 7) * gap, np.full(6, 50)]
        np.savetxt(f"{number}.csv", row, "%d", ",", header="x,y", comments="")
    data = TrainingData.gather([read_dataset(tmp_path)], [], 0)
    assert data.size_in_metres == 5
    assert np.concatenate([i.extents for i in data.images]) == pytest.approx(10, abs=0.05)
    assert suited(planned(Settings(), 1), data, None).overhead


def test_the_gain_mends_a_bias_that_only_sparse_objects_have(tmp_path):
    def view(gap, mass):
        peaks = np.zeros(400, PEAK)
        peaks["centre"] = np.argwhere(np.ones((20, 20))) * gap
        peaks["mass"], peaks["size"] = mass, 10
        return ZoomedView(LabelledImage.of(tmp_path, (999, 999), [Mark(1, 1)] * 400), 1, peaks)

    views = [view(7, 1.0), view(40, 0.87)]
    fitted = fit_gain(views * 20)
    assert [v.objects(fitted).sum() for v in views] == pytest.approx([400, 400], abs=5)
    assert fit_gain(views).spacing_power == 0


def view_of(masses, truth):
    peaks = np.zeros(len(masses), PEAK)
    peaks["mass"], peaks["size"], peaks["centre"][:, 0] = masses, 10, np.arange(len(masses)) * 30
    return ZoomedView(LabelledImage.of(Path("a"), (9999, 99), [Mark(1, 1)] * truth), 1, peaks)


def test_distinct_objects_are_counted_whatever_mass_the_light_gives_them():
    fitted = fit_count([view_of([mass] * 100 + [0.1] * 30, 100) for mass in (0.9, 1, 1.1)])
    dim = view_of([0.6] * 50 + [0.15] * 40 + [1.9], 52)
    assert dim.objects(fitted).sum() == pytest.approx(52)


def test_an_unresolved_crowd_is_weighed():
    fitted = fit_count([view_of([mass] * 200, round(200 * mass)) for mass in (0.7, 1, 1.3)])
    assert (fitted.threshold, fitted.gain) == (None, 1)


def test_an_easy_dataset_does_not_narrow_the_interval_of_a_hard_one():
    rng = np.random.default_rng(0)
    easy, hard = (
        np.c_[np.ones(n), rng.laplace(100, error, n), np.full((n, 2), 100)]
        for n, error in ((900, 2), (100, 10))
    )
    low, high = Calibration(**fit_interval((easy, 900), (hard, 100))).margin(100, 100).around(100)
    assert 0.88 <= ((low <= hard[:, 1]) & (hard[:, 1] <= high)).mean() <= 0.94


def test_a_sample_has_square_pixels_as_in_counting():
    pixels = np.array(discs((400, 200), [(300, 100)]).resize((400, 100)))
    path = write_raster(Path("a.tif"), pixels, transform=HALF_METRE @ Affine.scale(1, 2))
    labels = LabelledImage.of(path, (400, 100), [Mark(300, 50, 16, 8)])
    crop = Sample(labels, ImageCache(), lambda _, boxes: boxes).crop(1, 300, 100, 64, 0)
    np.testing.assert_allclose(crop.objects.points, [(32, 32)])
    np.testing.assert_allclose(crop.objects.footprints, [(16, 16)])
    assert np.abs(crop.pixels.astype(int) - discs((64, 64), [(32, 32)])).mean() < 2
