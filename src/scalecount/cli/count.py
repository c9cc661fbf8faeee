"""`scalecount count`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from scalecount.cli.options import Bands, Json, Line, ObjectSize, Ray, Resolution
from scalecount.cli.terminal import band_numbers, named_lines, numbers, say
from scalecount.errors import ScalecountError, UsageError

if TYPE_CHECKING:
    from scalecount.jobs.destinations import SinkMaker
    from scalecount.jobs.inputs import Inputs


def _example_box(text: str) -> tuple[str, list[float]]:
    """The name of its image, if it has one, and its corners."""
    from scalecount.images.address import is_address

    image, _, corners = text.rpartition(":")
    return "" if is_address(image) else image, numbers(corners, "--example")


def _tables(
    counts: Path | None, per: str | None, crossings: Path | None, visits: Path | None
) -> list[tuple[Path, "SinkMaker"]]:
    from scalecount.outputs.events import CrossingsTable, VisitsTable
    from scalecount.outputs.periods import PeriodsTable, parse_period
    from scalecount.outputs.table import CountsTable

    if per and not counts:
        raise UsageError("--per needs --counts, whose rows it sums up")
    makers: list[SinkMaker] = [CountsTable, CrossingsTable, VisitsTable]
    if per:
        makers[0] = partial(PeriodsTable, seconds=parse_period(per))
    paths = counts, crossings, visits
    return [(path, maker) for path, maker in zip(paths, makers, strict=True) if path]


def _check_inputs(inputs: "Inputs", for_video: dict[str, object], ray: str | None) -> None:
    """`for_video` are the values of the options that only a video takes."""
    given = [option for option, value in for_video.items() if value]
    if given and inputs.paths and not inputs.videos:
        raise UsageError(f"{given[0]} needs a video; for frames, give their folder and --fps")
    if for_video["--per"] and inputs.pictures:
        raise UsageError(f"--per needs videos alone, but {inputs.pictures[0]} is a picture")
    if ray and inputs.is_remote:
        raise UsageError("--ray shares out files; a stream or a camera is counted here")


def count(
    inputs: Annotated[
        list[str],
        Argument(help="Images, rasters, videos, folders, patterns, or an address."),
    ],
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
            "folder), the density (.tif), a report (.html) or a YOLO dataset (.yaml). "
            "Repeat for more.",
        ),
    ] = None,
    counts: Annotated[
        Path | None, Option(help="A CSV with a row for each image, frame and zone.")
    ] = None,
    zones: Annotated[
        Path | None,
        Option(help="A vector file of polygons to count in, and lines. FILE:LAYER picks a layer."),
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
    min_size: Annotated[
        str | None,
        Option(metavar="10px|5um", help="Leave out objects of a smaller diameter or size."),
    ] = None,
    max_size: Annotated[
        str | None,
        Option(metavar="80px|2mm", help="Leave out objects of a larger diameter or size."),
    ] = None,
    bands: Bands = None,
    every: Annotated[
        float | None, Option(metavar="SECONDS", help="Count a video's frames this far apart.")
    ] = None,
    track: Annotated[
        bool, Option("--track", help="Follow things through a video, and give them ids.")
    ] = False,
    line: Line = None,
    crossings: Annotated[
        Path | None, Option(help="A CSV with a row for each crossing of a line.")
    ] = None,
    visits: Annotated[
        Path | None, Option(help="A CSV with a row for each visit to a zone, and its dwell time.")
    ] = None,
    per: Annotated[
        str | None,
        Option(metavar="PERIOD", help="Give --counts a row for each minute, hour, day or 15min."),
    ] = None,
    fps: Annotated[
        float | None,
        Option(metavar="RATE", help="Take each folder for a video's frames, or retime a video."),
    ] = None,
    start: Annotated[
        str | None,
        Option(metavar="TIME", help="When a recording began, such as 2026-05-01T09:30."),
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
        object_size, zones, band_numbers(bands), every, zone_field, resolution, min_size, max_size
    )
    request = replace(request, fps=fps, start=start).tracking(
        track or bool(visits), named_lines(line)
    )
    if crossings and not request.lines:
        raise UsageError("--crossings needs --line, or a line among the zones")
    if visits and not zones:
        raise UsageError("--visits needs --zones")
    tables = _tables(counts, per, crossings, visits)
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
    batch = BatchJob(inputs, models, request, output or [], tables, hardware, fail, given, overlap)
    for_video = {"--track": track, "--line": line, "--visits": visits, "--per": per}
    _check_inputs(batch.inputs, {**for_video, "--crossings": crossings, "--start": start}, ray)
    if given and len(batch.inputs.paths) > 1 and not all(image for image, _ in given.boxes):
        first = batch.inputs.paths[0]
        say(f"The example boxes are on {first}. To choose: --example IMAGE:X0,Y0,X1,Y1")
    if batch.resumed:
        say("Resuming an interrupted count.")
    with open_cluster(ray, threads, gpu=device.lower() != "cpu") as cluster:
        if ray:
            batch.shard_over(cluster)
        printer = JsonLines() if as_json else CountTable()
        printer.close(batch.run(printer))
    if errors:
        raise Exit(1)
