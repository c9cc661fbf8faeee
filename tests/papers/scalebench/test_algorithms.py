"""What makes each algorithm itself, on a network small enough to work out by hand."""

import math

import numpy as np
import pytest
import torch
from lightning_fabric import Fabric
from torch import nn

from scalecount.networks.network import Batch, Network, Objects, unedited
from scalecount.networks.registry import NETWORKS
from scalecount.papers.scalebench.algorithms import catto
from scalecount.papers.scalebench.algorithms.adversarial import Style, kept_channels
from scalecount.papers.scalebench.algorithms.alignment import kernel_distance, moment_distance
from scalecount.papers.scalebench.algorithms.mixing import matched
from scalecount.training.algorithms.registry import ALGORITHMS
from scalecount.training.loop import _steady_statistics
from scalecount.training.planning import planned
from scalecount.training.settings import Settings
from scalecount.training.weights import build_network


class Line(Network):
    """Encodes x as a·x, decodes f as b·mean(f), and wants each image's first object size."""

    def __init__(self):
        super().__init__()
        self.trunk = nn.ParameterList([torch.ones(())])
        self.b = nn.Parameter(torch.ones(()))
        self.encoded, self.decoded = [], []

    def encode(self, images, edit=unedited):
        self.encoded.append(images)
        return [edit(0, self.trunk[0] * images)]

    def decode(self, features):
        self.decoded.append(features[-1])
        return (self.b * features[-1].mean(dim=1, keepdim=True),)

    def loss(self, output, batch):
        wanted = torch.tensor([float(o.points[0, 0] / o.sizes[0]) for o in batch.objects])
        return (output[0] - wanted.view(-1, 1, 1, 1)).square().mean()


def domain(values, wanted=0, side=2):
    """Flat images. Scaling a batch leaves what is wanted alone."""
    one = Objects(np.full((1, 2), wanted), np.ones(1), np.ones((1, 2)), (0, 0, side, side))
    images = torch.tensor(values).float().view(-1, 1, 1, 1).expand(-1, 3, side, side)
    return Batch(images, [one] * len(values))


def make(name, network=None, domains=2, **options):
    kind = ALGORITHMS[name]
    return kind(network or Line(), domains, kind.OPTIONS(**options)).train()


def gradient_of(algorithm, batches, precision="32-true"):
    fabric = Fabric(accelerator="cpu", precision=precision)
    model = fabric.setup_module(algorithm)

    def backward():
        algorithm.zero_grad()
        fabric.backward(loss := model(batches, 0.5))
        return loss

    return algorithm.find_gradient(backward)


TWO = [domain([0, 2]), domain([3, 3])]
"""Risks 2 and 9; means 1 and 3; sample variances 2 and 0."""


@pytest.mark.parametrize(
    ("name", "penalty"),
    [
        ("erm", 0),
        ("coral", 0.3 * (2**2 + 2**2)),
        ("vrex", 0.3 * 3.5**2),
        ("irm", 0.3 * (4**2 + 18**2) / 2),
        ("sd", 0.3 * 5.5),
        ("ib-erm", 2),
        ("ib-irm", 2 + 0.3 * (4**2 + 18**2) / 2),
        # Mixtures {0, 3} and {2, 3}: means 1.5 and 2.5, variances 4.5 and 0.5.
        ("irl-mmd", 0.3 * (1 + 4**2)),
    ],
)
def test_a_penalty_on_a_worked_case(name, penalty):
    assert make(name)(TWO, 0).item() == pytest.approx(5.5 + penalty)


def test_kernel_penalties_on_a_worked_case():
    def similarity(distance):
        return sum(math.exp(-(10.0**power) * 3 * distance**2) for power in range(-3, 4))

    apart = [domain([1, 1]), domain([3, 3])]
    assert make("mmd")(apart, 0).item() == pytest.approx(5 + 0.3 * (14 - 2 * similarity(2)))
    assert make("irl-gaussian")(apart, 0).item() == pytest.approx(5), "both mixtures are {1, 3}"
    expected = 5.5 + 0.3 * (14 - 2 * similarity(2)) / 4
    assert make("irl-gaussian")(TWO, 0).item() == pytest.approx(expected)
    sample = torch.randn(5, 4)
    assert kernel_distance(sample, sample) == moment_distance(sample, sample) == 0


@pytest.mark.parametrize(
    ("name", "mixes"), [("mixup-img", "encoded"), ("manifold-mixup", "decoded")]
)
def test_mixup_has_the_gradient_of_blended_inputs_and_labels(name, mixes):
    algorithm = make(name, alpha=5)
    gradient_of(algorithm, [domain([0, 0], wanted=2), domain([1, 1], wanted=7)])
    network = algorithm.network
    share = getattr(network, mixes)[0][0].mean().item()
    assert 0 < share < 1
    assert (network.encoded[0][0].mean() == 0) == (name == "manifold-mixup")
    x = np.array([share, 1 - share])
    assert network.b.grad.item() == pytest.approx((2 * (x - (2 + 5 * x)) * x).mean())


def test_efdm_takes_the_others_values_in_its_own_order():
    content = torch.tensor([[[[3.0, 1], [2, 4]]]], requires_grad=True)
    result = matched(content, torch.tensor([[[[10.0, 40], [30, 20]]]]))
    assert result.tolist() == [[[[30, 10], [20, 40]]]]
    assert torch.autograd.grad(result.sum(), content)[0].eq(1).all()


@pytest.mark.parametrize(("name", "first"), [("efdm-img", 5), ("efdm-feat", 1)])
def test_efdm_swaps_values_between_domains_but_not_labels(name, first):
    algorithm = make(name)
    assert algorithm([domain([1, 1], wanted=5), domain([5, 5], wanted=1)], 0).item() == 0
    assert algorithm.network.encoded[0][0].mean() == first


def test_danns_discriminator_learns_and_the_encoder_resists():
    algorithm, batches = make("dann"), [domain([-1, -1]), domain([1, 1])]
    optimiser = torch.optim.Adam(algorithm.own_rates(), 1e-3)
    penalties = []
    for _ in range(8):
        algorithm.zero_grad()
        penalties.append(algorithm.penalty(algorithm.see(batches)))
        penalties[-1].backward()
        optimiser.step()
        if len(penalties) == 2:
            assert algorithm.network.trunk[0].grad > 0, "descent shrinks the telltale features"
    assert penalties[-1] < penalties[0] / 5


def test_a_style_is_each_channels_mean_and_variance():
    content, other = torch.randn(1, 2, 8, 8), 3 * torch.randn(1, 2, 8, 8) + 5
    own, theirs = (Style.of(x, torch.ones(1, 1, 8, 8)) for x in (content, other))
    for share, source in ((0.0, content), (1.0, other)):
        restyled = own.towards(theirs, torch.tensor(share)).given_to(own.removed_from(content))
        statistics = (torch.std_mean(x, (2, 3)) for x in (restyled, source))
        torch.testing.assert_close(*statistics, atol=1e-3, rtol=0)


def test_sagnets_penalty_is_the_releases_and_reaches_the_encoder_through_style():
    """A flat image has no content, so the second decoder sees each image's own mean."""
    batches, losses, grads = [domain([0.1, 0.2]), domain([0.4, 0.8])], [], []
    for weight in (0, 1):
        torch.manual_seed(0)
        losses.append(gradient_of(algorithm := make("sagnet", weight=weight), batches).item())
        grads.append([algorithm.extras[0].b.grad.item(), algorithm.network.trunk[0].grad.item()])
    assert losses[1] - losses[0] == pytest.approx(-np.log([0.1, 0.2, 0.4, 0.8]).mean(), abs=1e-3)
    assert np.subtract(*grads[::-1]) == pytest.approx([-1, -1], abs=1e-3)


class Blind(Line):
    """Its risk is nothing, which leaves an algorithm's own terms."""

    def decode(self, features):
        return (0 * super().decode(features)[0],)


def padded(batch, fill):
    """The images in the top left corner of crops of twice their side."""
    return batch._replace(images=nn.functional.pad(batch.images, (0, 2, 0, 2), value=fill))


@pytest.mark.parametrize(
    "name", ["coral", "mmd", "irl-gaussian", "irl-mmd", "ib-erm", "ib-irm", "domaindrop"]
)
def test_padding_is_kept_out_of_what_is_pooled(name):
    def loss(batches):
        torch.manual_seed(0)
        return make(name, Blind())(batches, 0).item()

    assert loss([padded(batch, 9 * at) for at, batch in enumerate(TWO)]) == pytest.approx(loss(TWO))
    assert loss(TWO) > 0


@pytest.mark.parametrize("name", ["sagnet", "efdm-img", "efdm-feat"])
def test_padding_is_no_part_of_a_style(name):
    def decoded(batches):
        torch.manual_seed(0)
        (algorithm := make(name))(batches, 0)
        return algorithm.network.decoded[0][..., :2, :2]

    torch.testing.assert_close(decoded([padded(batch, 9) for batch in TWO]), decoded(TWO))


def test_danns_discriminator_is_not_asked_about_padding():
    algorithm = make("dann")
    algorithm.extras[0] = nn.Conv2d(3, 2, 1)
    plain, grey = (algorithm.see(b) for b in (TWO, [padded(batch, 9) for batch in TWO]))
    assert algorithm.penalty(grey).item() == pytest.approx(algorithm.penalty(plain).item())


def test_domaindrop_drops_a_third_and_mostly_the_telltale_channels():
    kept = kept_channels(torch.linspace(0, 1, 9).expand(500, 9), 0.33)
    assert ((kept == 0).sum(dim=1) == 3).all()
    assert kept.mean().item() == pytest.approx(1)
    assert (kept[:, -1] == 0).sum() > 3 * (kept[:, 1] == 0).sum()
    gradient_of(algorithm := make("domaindrop", chance=1), [domain([1, 1]), domain([2, 2])])
    assert [int((x[0, :, 0, 0] == 0).sum()) for x in algorithm.network.decoded] == [1, 1]
    assert algorithm.extras[0].weight.grad.abs().sum() > 0


@pytest.mark.parametrize(("name", "live"), [("erm", False), ("dann", True), ("domaindrop", True)])
def test_an_encoder_with_an_adversary_keeps_its_batch_statistics(name, live):
    (network := Line()).norm = nn.BatchNorm2d(3)
    _steady_statistics(make(name, network), 100, 0.5)
    assert network.norm.training == live


def slope(a, b):
    """Of (ab)², the loss on images of 1 that should give 0."""
    return np.array([2 * a * b**2, 2 * a**2 * b])


def unit(vector):
    return vector / np.linalg.norm(vector)


def gam_step(start, g):
    first = slope(*start + 0.02 * unit(g))
    moved = start + 0.2 * unit(first - g)
    second = slope(*moved)
    a, b = 0.6 * first + 0.4 * slope(*moved + 0.02 * unit(second)), g + 0.5 * second
    return a - 0.03 * (b - (b @ unit(a)) * unit(a))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sam", lambda start, g: slope(*start + 0.05 * unit(g))),
        ("sagm", lambda start, g: (g + slope(*start + 0.05 * unit(g) - 0.001 * g)) / 2),
        ("gam", gam_step),
    ],
)
def test_flatness_steps_by_perturbed_gradients_and_puts_the_weights_back(name, expected):
    algorithm, start = make(name), np.array([1.0, 2])
    weights = algorithm.network.trunk[0], algorithm.network.b
    nn.init.constant_(weights[1], 2)
    assert gradient_of(algorithm, [domain([1, 1])]).item() == 4
    assert [w.grad.item() for w in weights] == pytest.approx(expected(start, slope(*start)), 1e-4)
    assert [w.item() for w in weights] == [1, 2]


def test_cattos_hook_on_a_worked_case():
    assert (catto.gamma(0), catto.gamma(1)) == pytest.approx((0, 0.417), abs=1e-3)
    only = {"scaled": False, "invariance": False, "noise": 0}
    hooked = 5.5 * (1 - catto.gamma(1)) ** 4
    assert make("catto", **only)(TWO, 1).item() == pytest.approx(5.5 + 0.3 * hooked)
    assert make("catto", **only, anneal=False)(TWO, 0).item() == pytest.approx(5.5 + 0.3 * hooked)
    assert make("catto", **only, feature="global")(TWO, 1).item() == pytest.approx(1.3 * 5.5)
    noisy = make("catto").perturbed([domain([0, 0], side=64)])
    assert noisy.std().item() == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize(
    ("scaled", "invariance", "added"),
    [(False, False, 0), (True, False, 22), (False, True, (3**2 + 13.5**2) / 2)],
)
def test_cattos_scale_terms_switch_on_and_off(monkeypatch, scaled, invariance, added):
    monkeypatch.setattr(catto, "rescaled", lambda batch: batch._replace(images=2 * batch.images))
    algorithm = make("catto", hook=False, scaled=scaled, invariance=invariance)
    assert algorithm(TWO, 0).item() == pytest.approx(5.5 + added)


def test_catto_rescales_labels_with_their_images():
    batches = [catto.rescaled(domain([0], wanted=64, side=128)) for _ in range(40)]
    assert (
        {64, 128, 224} <= {batch.images.shape[-1] for batch in batches} <= set(range(64, 257, 32))
    )
    assert all(2 * b.objects[0].points[0, 0] == b.images.shape[-1] for b in batches)


@pytest.fixture(scope="module")
def networks():
    def build(name, **options):
        settings = Settings(network=name, trunk="resnet10t", network_options=options)
        return build_network(planned(settings, 2))

    built = {name: build(name) for name in NETWORKS}
    return built | {"fourier": build("si-inr", backbone="fourier", side=64)}


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize(
    ("name", "network"),
    [(name, network) for name in ALGORITHMS for network in ("zoomnet", "iim")]
    + [("catto", network) for network in sorted({*NETWORKS, "fourier"} - {"zoomnet", "iim"})]
    + [(name, network) for name in ("irm", "sagnet") for network in ("pet", "safecount")],
)
def test_every_algorithm_moves_a_real_trunk(networks, name, network, precision):
    """Training picks its precision by the processor, so both are tried on every processor."""
    built = networks[network]
    built.prepare([0, 5])
    one = Objects(np.array([[30.0, 30]]), np.array([9.0]), np.full((1, 2), 9.0), (0, 0, 64, 64))
    batches = [Batch(torch.randn(2, 3, 64, 64), [one, one], network == "zoomnet") for _ in "ab"]
    assert gradient_of(make(name, built), batches, precision).isfinite()
    assert 0 < next(built.trunk.parameters()).grad.abs().sum() < np.inf
