"""`scalecount count`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from scalecount.cli.options import Bands, Json, ObjectSize, Ray, Resolution
from scalecount.cli.terminal import band_numbers, numbers, print_json, print_line, print_table, say
from scalecount.errors import ScalecountError, UsageError

if TYPE_CHECKING:
    from scalecount.result import Result, ZoneCount


def _print_lines(frames: Sequence["Result"]) -> None:
    from scalecount.series import smoothed_counts

    for result, smoothed in zip(frames, smoothed_counts(frames), strict=True):
        video = {} if result.frame is None else {"smoothed": round(smoothed, 2)}
        print_json(result.summary() | video)


def _title(result: "Result") -> str:
    if result.frame is not None:
        return f"{result.input} at {result.time:.2f} s"
    return f"{result.input}, page {result.page}" if result.page else str(result.input)


def _rows(results: Sequence["Result"]) -> Iterator[list[object]]:
    from scalecount.series import busiest, by_input, smoothed_counts, totals

    def row(
        name: object, kind: str, count: int, interval: tuple[int, int], density: float | None = None
    ) -> list[object]:
        per_hectare = "" if density is None else f"{density:.1f}"
        return [name, kind, count, "{} to {}".format(*interval), per_hectare]

    def zone_rows(zones: Mapping[str, "ZoneCount"], kind: str) -> Iterator[list[object]]:
        for name, zone in zones.items():
            title = f"  {name}{zone.shortfall()}"
            yield row(title, kind, zone.count, zone.interval, zone.per_hectare)

    for frames in by_input(results):
        for each in frames:
            yield row(_title(each), each.object, each.count, each.interval, each.per_hectare)
            yield from zone_rows(each.zones, each.object)
        if (peak := busiest(frames)).frame is not None:
            name = f"Smoothed peak, at {peak.time:.2f} s"
            yield [name, peak.object, f"{smoothed_counts(frames).max():.1f}", "", ""]
    for total in totals(results):
        yield row(f"Total of {total.images} images", total.object, total.sum, total.interval)
        yield from zone_rows(total.zones, total.object)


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
            metavar="X0,Y0,X1,Y1",
            help="Count things like the one in this box of the first input. Repeat for more.",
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
    zones: Annotated[Path | None, Option(help="A vector file of polygons to count in.")] = None,
    zone_field: Annotated[
        str | None, Option(metavar="FIELD", help="The field that names the zones.")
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
    from scalecount.cluster import open_cluster
    from scalecount.counting.card import EXAMPLES_MODEL
    from scalecount.counting.loading import DEFAULT_MODEL, takes_examples
    from scalecount.counting.predictor import Hardware
    from scalecount.counting.request import CountRequest
    from scalecount.jobs.batch import BatchJob
    from scalecount.jobs.examples import GivenExamples
    from scalecount.series import totals

    errors = []

    def fail(error: ScalecountError) -> None:
        errors.append(error)
        say(f"error: {error}")

    request = CountRequest.of(
        object_size, zones, band_numbers(bands), every, zone_field, resolution
    )
    given, named = None, list(dict.fromkeys(model or ()))
    if example or examples:
        boxes = [numbers(box, "--example") for box in example or ()]
        # Naming the model that counts from examples is allowed, and changes nothing.
        takers = [each for each in named if each == EXAMPLES_MODEL or takes_examples(each)]
        if len(takers) > 1:
            raise UsageError(f"the examples can go to {takers[0]} or to {takers[1]}, not to both")
        given = GivenExamples(boxes, examples, name, save_model, (takers or [EXAMPLES_MODEL])[0])
        named = [each for each in named if each not in takers]
    elif save_model or name:
        raise UsageError("--save-model and --object need --example or --examples")
    models = named or ([] if given else [DEFAULT_MODEL])
    hardware = Hardware(threads, device)
    batch = BatchJob(inputs, models, request, output or [], counts, hardware, fail, given)
    if batch.resumed:
        say("Resuming an interrupted count.")
    with open_cluster(ray, threads, gpu=device.lower() != "cpu") as cluster:
        if ray:
            batch.shard_over(cluster)
        results = batch.run(_print_lines if as_json else lambda frames: None)
    if as_json:
        for total in totals(results):
            low, high = total.interval
            say(f"Total of {total.images} images: {total.sum} {total.object} ({low} to {high})")
    elif results:
        rows = list(_rows(results))
        last = "Per hectare" if any(row[-1] for row in rows) else ""
        print_table(["Input", "Object", "Count", "90% interval", last], rows, left=2)
        for path, doubt in dict.fromkeys((r.input, doubt) for r in results for doubt in r.doubts):
            print_line(f"Doubt on {path}: {doubt}")
    if errors:
        raise Exit(1)
