"""`scalecount scalebench`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from scalecount.cli.options import Classes, Json, LabelFormat
from scalecount.cli.terminal import friendly, print_json, print_table, say

scalebench = Typer(no_args_is_help=True, help="Build a benchmark of scale shift, or measure it.")

_FIGURES = {
    "ece": "Calibration error",
    "count_scale_spearman": "Count against scale (Spearman)",
    "scale_vertical_pearson": "Scale against height (median Pearson)",
    "scale_horizontal_pearson": "Scale against width (median Pearson)",
    "kl": "KL divergence of sizes",
    "diversity_shift": "Diversity shift",
    "correlation_shift": "Correlation shift",
}


@scalebench.command()
@friendly
def build(
    datasets: Annotated[list[Path], Argument(help="Folders of images and labels.")],
    output: Annotated[Path, Option("--output", "-o", help="A new folder for the four domains.")],
    seed: Annotated[int, Option(help="Seeds every random choice.")] = 0,
    min_height: Annotated[int, Option(help="Drop patches lower than this, in px.")] = 100,
    max_spread: Annotated[
        float, Option(help="Drop patches whose scales deviate by more than this times their mean.")
    ] = 3,
    sizes_from: Annotated[
        str | None,
        Option(
            metavar="MODEL", help="Size bare points with this model.", show_default="by spacing"
        ),
    ] = None,
    label_format: LabelFormat = None,
    classes: Classes = None,
    as_json: Json = False,
) -> None:
    """Cut labelled images into patches, and sort them into tiny, small, normal and big."""
    from scalecount.labels.dataset import read_dataset
    from scalecount.papers.scalebench.benchmark import building
    from scalecount.training.settings import checked

    given = {"min_height": min_height, "max_spread": max_spread, "sizes_from": sizes_from}
    recipe = checked(building.Recipe, given | {"seed": seed}, "option")
    labelled = [read_dataset(path, label_format, classes or ()) for path in datasets]
    for dataset in labelled:
        dataset.warn()
    domains = building.build(labelled, output, recipe).domains
    if estimated := sum(domain.estimated_sizes for domain in domains):
        say(f"warning: {estimated} objects had no box, so their sizes are estimated")
    if as_json:
        for domain in domains:
            print_json(domain.model_dump())
        return
    header = ["Domain", "Patches", "Train", "Val", "Test", "Objects", "Mean area"]
    rows = [
        [d.domain, d.patches, *d.splits.values(), d.objects, round(d.mean_scale), *d.kl.values()]
        for d in domains
    ]
    print_table(header + [f"KL to {domain.domain}" for domain in domains], rows)
    print()
    rows = [[size, *(d.histogram[size] for d in domains)] for size in domains[0].histogram]
    print_table(["√ area", *(domain.domain for domain in domains)], rows)


def _print_report(found: dict[str, Any], reference: str) -> None:
    print(f"{found['images']} images, {found['objects']} objects; sizes: {found['sizes']}\n")
    if found.get("by_size"):
        rows = [list(row.values()) for row in found["by_size"]]
        print_table(["Size", "Objects", "Precision", "Recall", "F1"], rows)
        print()
    print_table(["Figure", "Value"], [[text, found.get(key)] for key, text in _FIGURES.items()])
    if "outside" in found:
        print(
            f"\nIn size, these images lie {'outside' if found['outside'] else 'within'} "
            f"{reference}: {found['too_small']:.0%} of their objects are too small, and "
            f"{found['too_large']:.0%} too large."
        )


@scalebench.command()
@friendly
def report(
    dataset: Annotated[Path, Argument(help="A folder of images, with labels or without.")],
    model: Annotated[str, Option("--model", "-m", help="A bundled name or a folder.")] = "people",
    output: Annotated[
        Path | None, Option("--output", "-o", help="A folder for the plots and their data.")
    ] = None,
    against: Annotated[
        Path | None, Option(help="A dataset to compare with.", show_default="the training data")
    ] = None,
    split: Annotated[
        str | None, Option(help="train, val, test or all.", show_default="test if any, else all")
    ] = None,
    label_format: LabelFormat = None,
    classes: Classes = None,
    as_json: Json = False,
) -> None:
    """Show how object size affects a model, and whether it knows these sizes."""
    from scalecount.papers.scalebench.benchmark.report import analyse, save_report

    found = analyse(dataset, model, split, against, label_format, classes or ())
    if as_json:
        print_json(found)
    else:
        _print_report(found, "the other dataset" if against else "what the model can handle")
    if output:
        save_report(found, output)
