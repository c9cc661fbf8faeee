"""Writing a benchmark: four dataset folders, and a record of how they differ."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from scalecount.atomic import building
from scalecount.errors import LabelError, OutputError, UsageError
from scalecount.extras import require_extra
from scalecount.images.opening import open_image
from scalecount.images.picture import MOST_PIXELS
from scalecount.labels.dataset import Dataset
from scalecount.labels.sizes import SIZE_BINS, SIZE_EDGES, size_bins
from scalecount.loading import load
from scalecount.outputs.plots import save_plot
from scalecount.papers.scalebench.benchmark.boxes import with_boxes
from scalecount.papers.scalebench.benchmark.domains import SPLITS, into_domains, split_photos
from scalecount.papers.scalebench.benchmark.patches import Patch, bands, is_usable
from scalecount.papers.scalebench.benchmark.shifts import kl_divergence
from scalecount.progress import progress_bar

RECORD = "scalebench.json"
_WIDEST_JPEG = 65_500


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**32)
    min_height: int = Field(100, ge=0)
    max_spread: float = Field(3, gt=0)
    sizes_from: str | None = None
    """A model that sizes bare points."""


class Domain(BaseModel):
    domain: str
    patches: int
    objects: int
    mean_scale: float
    """The mean over patches of their mean box area, in square pixels."""
    estimated_sizes: int
    splits: dict[str, int]
    histogram: dict[str, int]
    """Objects by the side of a square of their area."""
    kl: dict[str, float]


class Benchmark(BaseModel):
    format_version: int = 1
    sources: list[str]
    recipe: Recipe
    domains: list[Domain]


def _write_patches(
    folder: Path,
    domains: Mapping[str, Sequence[Patch]],
    splits: Mapping[Path, str],
    estimated: Mapping[Path, Any],
) -> None:
    """Each domain gets a folder for each split, and COCO labels."""
    by_photo = defaultdict(list)
    for name, patches in domains.items():
        for patch in patches:
            by_photo[patch.image.path].append((name, patch))
    images: dict[str, list[object]] = defaultdict(list)
    marks: dict[str, list[object]] = defaultdict(list)
    with progress_bar("Writing patches") as show:
        for number, (photo, cuts) in enumerate(sorted(by_photo.items())):
            show(number / len(by_photo))
            source = open_image(photo)
            for name, patch in cuts:
                width, height = source.width, patch.bottom - patch.top
                file = f"{splits[photo]}/{number}-{photo.stem[:80]}-{patch.top}-{patch.bottom}.jpg"
                (folder / name / splits[photo]).mkdir(parents=True, exist_ok=True)
                pixels = source.read((0, patch.top, width, patch.bottom), (width, height))
                Image.fromarray(pixels).save(folder / name / file, quality=95)
                facts = {"width": width, "height": height, "source": photo.name, "top": patch.top}
                images[name].append({"id": len(images[name]) + 1, "file_name": file} | facts)
                sides = patch.image.extents[patch.members]
                corners = patch.image.points[patch.members] - sides / 2 - (0, patch.top)
                boxes = np.c_[corners, sides].round(2).tolist()
                for box, guess in zip(boxes, estimated[photo][patch.members].tolist(), strict=True):
                    ids = {"id": len(marks[name]) + 1, "image_id": len(images[name])}
                    marks[name].append(ids | {"category_id": 1, "bbox": box, "estimated": guess})
    for name in domains:
        labels = {"images": images[name], "annotations": marks[name]}
        labels["categories"] = [{"id": 1, "name": "objects"}]
        (folder / name / "labels.json").write_text(json.dumps(labels), "utf-8")


def _describe(
    domains: Mapping[str, Sequence[Patch]],
    splits: Mapping[Path, str],
    estimated: Mapping[Path, Any],
    plot: Path,
) -> list[Domain]:
    figure = Figure(figsize=(7, 4), layout="constrained")
    histograms, axes = {}, figure.add_subplot()
    for name, patches in domains.items():
        sides = np.sqrt(np.concatenate([patch.scales for patch in patches]))
        histograms[name] = np.bincount(size_bins(sides), minlength=SIZE_BINS).astype(np.float64)
        axes.stairs(histograms[name] / len(sides), SIZE_EDGES, label=name, fill=True, alpha=0.5)
    used = np.flatnonzero(sum(histograms.values()))
    limits = SIZE_EDGES[used[0]], SIZE_EDGES[used[-1] + 1]
    axes.set(xscale="log", xlim=limits, xlabel="√ box area, px", ylabel="Share of objects")
    axes.legend()
    save_plot(figure, plot)
    return [
        Domain(
            domain=name,
            patches=len(patches),
            objects=histograms[name].sum(),
            mean_scale=round(np.mean([patch.scales.mean() for patch in patches]), 2),
            estimated_sizes=sum(estimated[each.image.path][each.members].sum() for each in patches),
            splits=dict.fromkeys(SPLITS, 0) | Counter(splits[each.image.path] for each in patches),
            histogram={
                f"{SIZE_EDGES[at]:.1f} to {SIZE_EDGES[at + 1]:.1f} px": histograms[name][at]
                for at in used
            },
            kl={k: round(kl_divergence(histograms[name], v), 3) for k, v in histograms.items()},
        )
        for name, patches in domains.items()
    ]


def build(datasets: Sequence[Dataset], folder: Path, recipe: Recipe) -> Benchmark:
    """Write the benchmark into `folder`, which appears whole or not at all."""
    require_extra("train")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OutputError(f"{folder}: is not empty; give the benchmark a new folder")
    if any(folder.resolve().is_relative_to(dataset.path.resolve()) for dataset in datasets):
        raise UsageError(f"{folder}: lies inside a dataset; give the benchmark a folder of its own")
    images = {image.path.resolve(): image for dataset in datasets for image in dataset.images}
    for image in images.values():
        if image.area is not None:
            raise LabelError(f"{image.path}: is only partly labelled, so it cannot be cut in bands")
        if max(image.size) > _WIDEST_JPEG or image.size[0] * image.size[1] > MOST_PIXELS:
            raise LabelError(f"{image.path}: is too large to be cut in bands; tile it first")
    counter = load(recipe.sizes_from) if recipe.sizes_from else None
    estimated = {image.path: np.isnan(image.extents[:, 0]) for image in images.values()}
    patches = []
    with progress_bar("Finding patches") as show:
        for done, image in enumerate(images.values()):
            show(done / len(images))
            patches += bands(with_boxes(image, counter), recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    usable = [each for each in patches if is_usable(each, recipe.min_height, recipe.max_spread)]
    domains = into_domains(usable, rng)
    splits = split_photos(domains, rng)
    with building(folder) as scratch:
        _write_patches(scratch, domains, splits, estimated)
        benchmark = Benchmark(
            sources=[dataset.path.resolve().name for dataset in datasets],
            recipe=recipe,
            domains=_describe(domains, splits, estimated, scratch / "scales.png"),
        )
        (scratch / RECORD).write_text(benchmark.model_dump_json(indent=2) + "\n", "utf-8")
    return benchmark
