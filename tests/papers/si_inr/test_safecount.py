import pytest
import torch

from scalecount.networks.layers.blocks import never_negative
from scalecount.papers.si_inr.networks.safecount import SafeCount, pooled_boxes, similarity_weights
from scalecount.papers.si_inr.options import SafeCountOptions


def test_similarity_is_normalised_over_places_and_over_examples():
    scores = torch.tensor([[4.0, 2], [4, 6]]).log().view(1, 1, 2, 1, 2)
    expected = [1 * 0.5, 0.5 * 0.25, 4 / 6 * 0.5, 1 * 0.75]
    assert similarity_weights(scores).flatten().tolist() == pytest.approx(expected)


@pytest.mark.parametrize("pool", [1, 3])
def test_an_examples_kernel_is_pooled_from_its_box_alone(pool):
    features = torch.full((1, 1, 24, 24), 9.0)
    features[..., 9:15, 6:18] = 1
    kernels = pooled_boxes(features, torch.tensor([[48.0, 24]]), pool)
    torch.testing.assert_close(kernels, torch.ones(1, 1, pool, pool), atol=1e-4, rtol=0)


@torch.no_grad()
def test_safecounts_attention_is_that_of_its_release():
    """With kernels of one cell, attention is a few products of vectors."""
    options = SafeCountOptions(pool=1, released_attention=True)
    (block,) = SafeCount("test_resnet", False, options).blocks
    x, examples = torch.randn(1, 32, 4, 5), torch.randn(3, 32, 1, 1)
    queries, keys = (block.project(each).unflatten(1, (8, 4)) for each in (x, examples))
    scores = torch.einsum("nhcyx,khc->nhkyx", queries, keys[..., 0, 0]) / 32**0.5
    values = block.project[0](examples).view(3, 8, 4)
    added = torch.einsum("nhkyx,khc->nhcyx", similarity_weights(scores), values).flatten(1, 2)
    fused = block.first_norm(x + block.out(added))
    expected = block.second_norm(fused + block.feed_forward(fused))
    torch.testing.assert_close(block(x, examples), expected, atol=1e-4, rtol=1e-4)


def test_a_density_of_zero_can_still_rise():
    x = torch.tensor([-1.0, 2], requires_grad=True)
    (y := never_negative(x)).sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([0, 2], [1, 1])
