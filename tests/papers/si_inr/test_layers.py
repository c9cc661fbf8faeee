import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F
from torchvision.ops import deform_conv2d

from scalecount.papers.si_inr.layers.deformable import DeformableConv2d
from scalecount.papers.si_inr.layers.fourier import (
    FourierBackbone,
    FourierLayer,
    analysed,
    synthesised,
)
from scalecount.papers.si_inr.layers.pooling import pooled_to
from scalecount.papers.si_inr.layers.pyramidal import PyramidalScale, expect_crops
from scalecount.papers.si_inr.layers.steerable import (
    SCALES,
    SteerableBackbone,
    SteerableConv2d,
    hermite_basis,
    paired_conv2d,
)
from scalecount.papers.si_inr.networks.psgcnet import GlobalContext
from scalecount.papers.si_inr.networks.si_inr import SiInr
from scalecount.papers.si_inr.options import SiInrOptions


def texture(side):
    """One smooth random image, rendered at any resolution."""
    spectrum = torch.randn(1, 3, 25, 25, generator=torch.Generator().manual_seed(1)) / 25
    return synthesised(spectrum, side, side)


def gap(small, large):
    """Relative squared error between a map and a larger one shrunk to it, away from borders."""
    shrunk = F.interpolate(large, small.shape[2:], mode="bicubic")
    inner = (..., slice(13, -13), slice(13, -13))
    return ((small - shrunk)[inner].square().sum() / shrunk[inner].square().sum()).item()


def test_the_hermite_basis_has_its_formula():
    basis = hermite_basis([1.0, 2.0], 9, 3)
    torch.testing.assert_close(basis[0].norm(dim=(1, 2)), torch.ones(9))
    # He_2(0) = -1, and He_2(1) = 0.
    assert basis[1, 2, 4, 4] < 0
    assert basis[1, 2, 4, 6] == pytest.approx(0, abs=1e-6)
    assert basis[1, 0, 4, 4] == pytest.approx(basis[0, 0, 4, 4] / 4)
    assert basis[0, :, :2].abs().sum() == 0


def test_steerable_layers_are_far_more_equivariant_than_plain_ones():
    """SI-INR's own scales span 1.5, so enlarging by that takes the first to the last."""
    steerable, plain = SteerableConv2d(3, 8), nn.Conv2d(3, 8, 7, padding=3, bias=False)
    small, large = texture(64), texture(96)
    assert SCALES[-1] / SCALES[0] == pytest.approx(1.5)
    ours = gap(steerable(small)[0], steerable(large)[-1])
    assert ours < 0.01
    assert ours < gap(plain(small), plain(large)) / 10


@pytest.mark.parametrize("side", [3, 5, 7])
def test_pairing_columns_changes_no_convolution(side):
    x, kernel, bias = torch.randn(2, 3, 9, 12), torch.randn(4, 3, side, side), torch.randn(4)
    expected = F.conv2d(x, kernel, bias, padding=side // 2)
    torch.testing.assert_close(paired_conv2d(x, kernel, bias), expected, atol=1e-4, rtol=1e-4)


def test_the_residual_backbone_stays_equivariant():
    backbone = SteerableBackbone(8)
    for layer in backbone.layers:
        nn.init.normal_(layer.weight, std=0.1)
    small, large = (backbone.scale_space(texture(side)) for side in (96, 144))
    assert gap(small[0], large[-1]) < gap(small[0], large[0]) / 10


def test_fourier_layers_commute_with_ideal_shrinking():
    backbone, plain = FourierBackbone(4, 64), nn.Conv2d(3, 3, 7, padding=3, bias=False)
    for layer in backbone.layers:
        nn.init.normal_(layer.gain)
    large = torch.randn(1, 3, 65, 65)

    def error(layer):
        def shrunk(x):
            return synthesised(analysed(x, 33), 33, 33)

        return (layer(shrunk(large)) - shrunk(layer(large))).square().mean()

    assert error(backbone) < 1e-8
    assert error(plain) > 1e-2


def test_a_fourier_layer_is_not_linear():
    layer, spectrum = FourierLayer(2, 2, [5, 9]), torch.randn(1, 2, 9, 9)
    assert (layer(spectrum) + layer(-spectrum)).abs().max() > 1e-4


def test_deformable_convolution_equals_torchvisions():
    layer, x = DeformableConv2d(4, 5), torch.randn(2, 4, 7, 9)
    nn.init.normal_(layer.offsets.weight, std=0.3)
    kernel = layer.taps.weight.view(5, 4, 3, 3)
    expected = deform_conv2d(x, layer.offsets(x), kernel, layer.taps.bias, padding=1)
    torch.testing.assert_close(layer(x), expected, atol=1e-4, rtol=1e-4)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 9))
def test_pooling_is_adaptive_average_pooling(height, width, side):
    x = torch.randn(1, 2, height, width)
    torch.testing.assert_close(pooled_to(x, side), F.adaptive_avg_pool2d(x, side))


@pytest.mark.parametrize("shape", [(16, 16), (5, 12)])
def test_a_crops_summary_is_psgcnets(shape):
    module, crop = PyramidalScale(32, {3: 1}).eval(), torch.randn(2, 32, *shape)
    expect_crops(module, 128)
    summary = module.summary(F.adaptive_avg_pool2d(crop, 9))
    expected = F.interpolate(summary, shape, mode="bilinear")
    torch.testing.assert_close(module._summary(crop), expected)


def test_a_whole_image_is_summarised_as_its_crops_were():
    module, whole = PyramidalScale(32, {3: 1}).eval(), torch.randn(2, 32, 32, 24)
    expect_crops(module, 128)
    left, right = (module._summary(whole[..., 16:, at : at + 16]) for at in (0, 8))
    expected = [left[..., :8], (left[..., 8:] + right[..., :8]) / 2, right[..., 8:]]
    torch.testing.assert_close(module._summary(whole)[..., 16:, :], torch.cat(expected, dim=3))


def test_global_context_starts_as_the_identity_and_then_gates_channels():
    layer, x = GlobalContext(8), torch.rand(1, 8, 5, 5) + 0.1
    torch.testing.assert_close(layer(x), x)
    nn.init.ones_(layer.gamma)
    gates = layer(x) / x
    assert gates.std(dim=(2, 3)).max() < 1e-5 < (gates - 1).abs().max()


def test_the_decoders_count_holds_across_output_resolutions():
    latent, counts = torch.randn(1, 32, 16, 16), []
    for grid in (128, 192, 512):
        torch.manual_seed(0)
        options = SiInrOptions(width=32, hpsm=False, grid=grid)
        (density,) = (
            SiInr("resnet10t", False, options).eval().decode([F.avg_pool2d(latent, 3, 1, 1)])
        )
        assert density.shape[-1] == grid // 4
        counts.append(density.sum().item())
    assert np.ptp(counts) < 0.03 * counts[0]
