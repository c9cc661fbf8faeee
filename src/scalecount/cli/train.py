"""`scalecount train`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from scalecount.cli.models import print_card
from scalecount.cli.options import Areas, Bands, Classes, LabelFormat, Threads
from scalecount.cli.terminal import band_numbers, say


def train(
    datasets: Annotated[list[Path], Argument(help="Folders of images and labels.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the model.")],
    from_model: Annotated[
        str | None, Option("--from", metavar="MODEL", help="Fine-tune this model.")
    ] = None,
    minutes: Annotated[float | None, Option(help="Train this long.", show_default="10")] = None,
    steps: Annotated[int | None, Option(help="Train this many steps instead.")] = None,
    seed: Annotated[int | None, Option(help="Seeds every random choice.", show_default="0")] = None,
    network: Annotated[
        str | None,
        Option(
            help="zoomnet, si-inr, mcnn, aspdnet, psgcnet, efreenet, safecount, iim, p2pnet, cltr, "
            "pet or steerer.",
            show_default="zoomnet",
        ),
    ] = None,
    trunk: Annotated[
        str | None, Option(help="The backbone: a timm model.", show_default="resnet18.a1_in1k")
    ] = None,
    algorithm: Annotated[
        str | None,
        Option(help="Treat each dataset as a domain, and train by erm, catto, coral, irm..."),
    ] = None,
    config: Annotated[Path | None, Option(help="A TOML file of further settings.")] = None,
    negatives: Annotated[
        list[Path] | None, Option(help="A folder of images without the object. Repeat for more.")
    ] = None,
    label_format: LabelFormat = None,
    classes: Classes = None,
    areas: Areas = None,
    bands: Bands = None,
    threads: Threads = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing model.")] = False,
) -> None:
    """Learn to count from labelled images. Repeat the command to resume it."""
    from scalecount.counting.card import read_card
    from scalecount.training import entry

    try:
        entry.train(
            datasets,
            output,
            from_model=from_model,
            minutes=minutes,
            steps=steps,
            seed=seed,
            network=network,
            trunk=trunk,
            algorithm=algorithm,
            config=config,
            negatives=negatives or (),
            format=label_format,
            classes=classes or (),
            areas=areas,
            bands=band_numbers(bands),
            threads=threads,
            overwrite=overwrite,
        )
    except KeyboardInterrupt:
        say("Stopped. The same command resumes from the last checkpoint.")
        raise Exit(130) from None
    if os.environ.get("RANK", "0") == "0":
        print_card(str(output), read_card(output))
        if (report := entry.report_folder(output)).is_dir():
            say(f"The learning curve and the worst validation images are in {report}")
