"""`scalecount inspect`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from scalecount.cli.options import Areas, Classes, Dataset, Json, LabelFormat
from scalecount.cli.terminal import print_json, printable, say

_BAR = 40


def _print(facts: dict[str, Any]) -> None:
    def listed(counts: dict[str, int]) -> str:
        return printable(", ".join(f"{name} ({count})" for name, count in counts.items()))

    print(f"Format    {facts['format']}")
    print(
        f"Images    {facts['images']} ({facts['empty_images']} without objects, "
        f"{facts['partly_labelled_images']} partly labelled)"
    )
    print(f"Objects   {facts['objects']}")
    print(f"Classes   {listed(facts['classes']) or 'not named'}")
    print(f"Splits    {listed(facts['splits'])}")
    print(f"Sizes     {facts['estimated_sizes']} are estimated, for want of a box")
    for label, count in facts["sizes"].items():
        bar = "#" * round(_BAR * count / max(facts["sizes"].values()))
        print(f"{label:>22} {count:8} {bar}".rstrip())
    for at, problem in enumerate(facts["problems"] or ["none found"]):
        print(f"{'' if at else 'Problems':10}{printable(problem)}")


def inspect(
    dataset: Dataset,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A folder for sample overlays of the labels.")
    ] = None,
    label_format: LabelFormat = None,
    classes: Classes = None,
    areas: Areas = None,
    as_json: Json = False,
) -> None:
    """Show what a labelled dataset holds, and what is wrong with it."""
    from scalecount.evaluation.inspection import describe, samples
    from scalecount.labels.dataset import read_dataset
    from scalecount.outputs.labelled import save_labelled
    from scalecount.outputs.saving import distinct_stems, refuse_inputs

    labelled = read_dataset(dataset, label_format, classes or (), areas)
    # The files come first, so that a reader who stops early does not cost them.
    if output:
        chosen = samples(labelled)
        paths = [output / f"{stem}-labels.jpg" for stem in distinct_stems(list(chosen))]
        refuse_inputs(paths, [image.path for image in labelled.images])
        for path, labels in zip(paths, chosen.values(), strict=True):
            save_labelled(path, labels)
        say(f"{len(chosen)} sample overlays are in {output}")
    (print_json if as_json else _print)(describe(labelled))
