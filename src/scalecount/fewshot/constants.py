"""The tuned numbers of counting from examples, in one record."""

from pydantic import Field, PositiveFloat

from scalecount.counting.decoders.decoder import Constants


class ExamplesConstants(Constants):
    """An alias is the key under which cards store a number."""

    faintest_peak: float = -3.3
    """Peaks of the heat map above this logit are candidates."""
    evidence_weights: dict[str, float] = {"logit": 1}  # noqa: RUF012
    """Of the logistic model that judges a candidate. `evidence.py` defines the terms."""
    weights_without_dinov2: dict[str, float] = {"logit": 1}  # noqa: RUF012
    threshold: float = -0.6
    """Candidates above this logit are objects."""
    many_objects: tuple[PositiveFloat, PositiveFloat] = (100, 220)
    """As a tile's objects grow from the first number to the second, every logit rises..."""
    many_objects_gain: float = Field(1.1, ge=0)
    """...by this times the log of their growth: a few examples show less of a multitude."""
    same_object: float = Field(0.3, ge=0)
    """Two finds of one name that are closer than this share of their sides are one object..."""
    same_thing: float = Field(0.5, ge=0)
    """...and two of different names are one thing, which gets one of the names."""
    likeness_weight: float = Field(10, ge=0)
    """There, a find's cosine with its examples counts this much beside its logit."""

    semantic_patches: int = Field(1600, ge=64)
    """DINOv2 sees a tile at the zoom at which it has so many patches..."""
    semantic_zooms: tuple[PositiveFloat, PositiveFloat] = (1, 1)
    """...within these limits. It judges better from closer, but takes most of the time."""
    zoom_step: float = Field(2, gt=1, le=4)
    """From the zoom that suits the examples to a finer or a coarser one."""
    finest_zooms: tuple[PositiveFloat, ...] = Field((), max_length=3)
    """For each finer step that may be taken, how far it may enlarge the image."""
    small_size: PositiveFloat = 0.6
    """A step is taken where things under this share of the size that a zoom suits..."""
    fewest_small: float = 2
    """...number more than this..."""
    small_share: float = 0.1
    """...and are more than this share of all. One is enough if an example is that small."""
    finer_below: PositiveFloat = 0.8
    """The finer zoom adds the things under this share of that size."""
    coarser_above: PositiveFloat | None = None
    """A coarser zoom adds those over this share."""

    outlines: bool = False
    """Whether the model has an outliner."""
    faintest_outlined: float = -3
    """Candidates above this logit are outlined. Other zooms add no fainter ones."""
    thin_width: float = Field(0, ge=0)
    """Examples whose outlines would be thinner than this, in pixels, are seen larger..."""
    most_enlargement: float = Field(1, ge=1, le=4)
    """...so that they are not, but at most by this factor."""
    same_outline: float = Field(0.5, gt=0, le=1)
    """Two finds are one object if their outlines have this share of the smaller in common."""

    probe_side: int = Field(640, ge=64, le=2048)
    """The size of objects in a new image is sought in windows of this side..."""
    most_probes: int = Field(4, ge=1, le=64)
    """...of which a large image gets so many."""
    trial_scales: tuple[PositiveFloat, ...] = Field((0.6, 1.7), max_length=16)
    """The sizes that are tried beside that of the examples, as shares of it."""
    least_strength: float = -0.5
    """Where the best finds at any of them have a lower mean logit, the search goes further."""
    widest_scale: float = Field(2.5, ge=1, le=8)
    """Objects are taken to be at most this many times larger or smaller than the best trial."""
    adopted_logit: float = -1.5
    """In a new image, the best finds above this logit join the examples..."""
    fewest_adopted: int = Field(3, ge=1)
    """...if there are at least so many."""
    most_adopted: int = Field(5, ge=0, le=24)
    unseen_logit: float = -4
    """What the given examples say of a candidate that only the adopted ones find."""
    adopted_gain: float = 0
    """Added to each logit where finds were adopted and none was removed: other light lowers all."""
    least_resemblance: float = Field(-1, ge=-1, le=1)
    """Nothing counts in a tile whose clearest finds have lower DINOv2 cosines with the examples."""

    link_reach: float = Field(0.6, gt=0)
    """A correction is about the nearest fitting candidate within this many object sizes."""
    fixed_reach: float = Field(0.3, gt=0, alias="pin_reach")
    """On its own image it suppresses the candidates this close to that one."""
    correction_margin: float = Field(3, ge=0, alias="lesson_margin")
    """A corrected candidate's logit should have been this far beyond the threshold."""
    correction_noise: float = Field(1, gt=0, alias="lesson_noise")
    kernel_floor: float = Field(0.03, ge=0)
    """How much a correction says about every candidate..."""
    kernel_peak: float = Field(3, ge=0)
    """...how much more about its exact look-alike..."""
    kernel_width: float = Field(0.35, gt=0)
    """...and the drop in cosine over which that falls to 1/e."""
    semantic_share: float = Field(0.35, ge=0, le=1)
    """Of that cosine, the share that is DINOv2's."""

    uncertain_share: float = Field(0.35, gt=0)
    """A result gets a doubt where its variance is more than this share of its count."""
    smallest_clear_size: float = Field(8, ge=0)
    """It also does where its examples have fewer pixels than this."""
