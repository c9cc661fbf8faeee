"""`scalecount count`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from scalecount.cli.options import Bands, Json, ObjectSize, Ray, Resolution
from scalecount.cli.terminal import band_numbers, numbers, say
from scalecount.errors import ScalecountError, UsageError


def _example_box(text: str) -> tuple[str, list[float]]:
    """The name of its image, if it has one, and its corners."""
    image, _, corners = text.rpartition(":")
    return image, numbers(corners, "--example")


def count(
    inputs: Annotated[list[str], Argument(help="Images, rasters, videos, folders or patterns.")],
    model: Annotated[
        list[str] | None,
        Option(
            "--model",
            "-m",
            metavar="MODEL",
            help="A bundled name or a model folder.",
            show_default="people",
        ),
    ] = None,
    example: Annotated[
        list[str] | None,
        Option(
            metavar="[IMAGE:]X0,Y0,X1,Y1",
            help="Count things like the one in this box, on IMAGE or the first input. Repeatable.",
        ),
    ] = None,
    examples: Annotated[
        Path | None,
        Option(metavar="FILE", help="Example boxes in any label format. Each class is counted."),
    ] = None,
    name: Annotated[
        str | None,
        Option("--object", metavar="NAME", help="What the examples are.", show_default="objects"),
    ] = None,
    save_model: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep the examples as a model, for --model.")
    ] = None,
    output: Annotated[
        list[str] | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Points (.csv, .json, .geojson, .gpkg), an overlay (.jpg, .png, .mp4, or a "
            "folder), the density (.tif) or a report (.html). Repeat for more.",
        ),
    ] = None,
    counts: Annotated[
        Path | None, Option(help="A CSV with a row for each image, frame and zone.")
    ] = None,
    zones: Annotated[
        Path | None,
        Option(help="A vector file of polygons to count in. FILE:LAYER picks one layer."),
    ] = None,
    zone_field: Annotated[
        str | None, Option(metavar="FIELD", help="The field that names the zones.")
    ] = None,
    overlap: Annotated[
        bool | None,
        Option(
            "--overlap/--no-overlap",
            help="Match all photos, to count each thing once; or add the pictures up.",
            show_default="maps and photos with GPS are matched",
        ),
    ] = None,
    object_size: ObjectSize = None,
    resolution: Resolution = None,
    bands: Bands = None,
    every: Annotated[
        float | None, Option(metavar="SECONDS", help="Count a video's frames this far apart.")
    ] = None,
    threads: Annotated[
        int | None, Option(help="For the network.", show_default="one a core; 1 for a Ray worker")
    ] = None,
    device: Annotated[str, Option(help="An ONNX Runtime provider, such as cuda.")] = "cpu",
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Count and locate objects."""
    from scalecount.cli.printers import CountTable, JsonLines
    from scalecount.cluster import open_cluster
    from scalecount.counting.card import EXAMPLES_MODEL
    from scalecount.counting.predictor import Hardware
    from scalecount.counting.request import CountRequest
    from scalecount.jobs.batch import BatchJob
    from scalecount.jobs.examples import GivenExamples
    from scalecount.loading import DEFAULT_MODEL, takes_examples

    errors = []

    def fail(error: ScalecountError) -> None:
        errors.append(error)
        say(f"error: {error}")

    request = CountRequest.of(
        object_size, zones, band_numbers(bands), every, zone_field, resolution
    )
    given, named = None, list(dict.fromkeys(model or ()))
    if example or examples:
        boxes = [_example_box(box) for box in example or ()]
        # Naming the model that counts from examples is allowed, and changes nothing.
        few_shot = [each for each in named if each == EXAMPLES_MODEL or takes_examples(each)]
        if len(few_shot) > 1:
            raise UsageError(
                f"the examples can go to {few_shot[0]} or to {few_shot[1]}, not to both"
            )
        given = GivenExamples(boxes, examples, name, save_model, (few_shot or [EXAMPLES_MODEL])[0])
        named = [each for each in named if each not in few_shot]
    elif save_model or name:
        raise UsageError("--save-model and --object need --example or --examples")
    models = named or ([] if given else [DEFAULT_MODEL])
    hardware = Hardware(threads, device)
    batch = BatchJob(inputs, models, request, output or [], counts, hardware, fail, given, overlap)
    if given and len(batch.paths) > 1 and not all(image for image, _ in given.boxes):
        say(f"The example boxes are on {batch.paths[0]}. To choose: --example IMAGE:X0,Y0,X1,Y1")
    if batch.resumed:
        say("Resuming an interrupted count.")
    with open_cluster(ray, threads, gpu=device.lower() != "cpu") as cluster:
        if ray:
            batch.shard_over(cluster)
        printer = JsonLines() if as_json else CountTable()
        printer.close(batch.run(printer))
    if errors:
        raise Exit(1)
