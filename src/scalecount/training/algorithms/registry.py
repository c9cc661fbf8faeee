"""The generalisation algorithms by name, in the order of ScaleBench's Table 2."""

from scalecount.papers.scalebench.algorithms import (
    adversarial,
    alignment,
    flatness,
    invariance,
    mixing,
)
from scalecount.papers.scalebench.algorithms.catto import Catto
from scalecount.training.algorithms.erm import Erm

ALGORITHMS: dict[str, type[Erm]] = {
    "erm": Erm,
    "coral": alignment.Coral,
    "dann": adversarial.Dann,
    "mmd": alignment.Mmd,
    "irm": invariance.Irm,
    "manifold-mixup": mixing.ManifoldMixup,
    "mixup-img": mixing.MixupImage,
    "sam": flatness.Sam,
    "vrex": invariance.Vrex,
    "sd": invariance.SpectralDecoupling,
    "sagnet": adversarial.SagNet,
    "irl-gaussian": alignment.IrlGaussian,
    "irl-mmd": alignment.IrlMmd,
    "ib-irm": invariance.IbIrm,
    "ib-erm": invariance.IbErm,
    "efdm-feat": mixing.EfdmFeatures,
    "efdm-img": mixing.EfdmImage,
    "domaindrop": adversarial.DomainDrop,
    "sagm": flatness.Sagm,
    "gam": flatness.Gam,
    "catto": Catto,
}
