"""`scalecount study`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from scalecount.atomic import check_writable
from scalecount.cli.options import Ray
from scalecount.cli.terminal import print_line, print_table, printable, say
from scalecount.extras import require_extra

if TYPE_CHECKING:
    from scalecount.studies.data import Store
    from scalecount.studies.design import StudyRun


def _check(runs: Sequence["StudyRun"], store: "Store") -> None:
    from scalecount.studies.checking import estimates, read_all

    if not runs:
        print_line("No run is left, so nothing was checked.")
        return
    readings = read_all(runs, store)
    header = ["Dataset", "Format", "Training images", "Test images", "Objects", "Median px"]
    print_table(header, [reading[:-1] for reading in readings], left=2)
    faults = [(each.dataset, fault) for each in readings for fault in each.faults]
    if not faults:
        tried = list(estimates(runs, store))
        print_line("")
        print_table(["Method", "Runs", "Seconds a step", "Hours"], [each[:-1] for each in tried])
        faults = [(each.method, each.fault) for each in tried if each.fault]
    for name, fault in faults:
        say(f"error: {name}: {fault}")
    if faults:
        raise Exit(1)
    hours = sum(each.hours or 0 for each in tried)
    print_line(f"About {hours:,.1f} hours of training here, without validation and scoring.")


def study(
    file: Annotated[Path, Argument(help="A TOML file that describes the study.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for runs and tables.")],
    data: Annotated[
        Path | None, Option(help="Where the datasets are.", show_default="the file's folder")
    ] = None,
    config: Annotated[
        Path | None, Option(help="A TOML file of settings that win over those of every run.")
    ] = None,
    records: Annotated[
        Path | None,
        Option(help="A JSON Lines file of finished runs. They are skipped, and new ones added."),
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Only read the data, try each method and estimate the hours.")
    ] = False,
    ray: Ray = None,
    threads: Annotated[int, Option(min=1, help="Cores for each run on a Ray cluster.")] = 1,
) -> None:
    """Train and score a grid of datasets, networks, algorithms and seeds. Repeat it to resume."""
    require_extra("train")
    from scalecount.cluster import open_cluster
    from scalecount.studies.data import Store
    from scalecount.studies.design import read_study
    from scalecount.studies.record import add_record, matched, read_records
    from scalecount.studies.running import carry_out, finished_in
    from scalecount.studies.tables import Table, write_summary
    from scalecount.training.settings import read_toml

    design, runs = read_study(file, read_toml(config) if config else {})
    store = Store((data or file.parent).resolve(), output.resolve() / "data")
    root, names, failed = output.resolve() / "runs", [run.name for run in runs], False
    finished = matched(runs, read_records(records)) if records else {}

    def collect(some: Sequence["StudyRun"]) -> None:
        for name, record in finished_in(root, some).items():
            if records and name not in finished and not check:
                add_record(records, record)
            finished.setdefault(name, record)

    def summarise() -> list[Table]:
        return write_summary(design, [finished[name] for name in names if name in finished], output)

    collect(runs)
    waiting = [run for run, name in zip(runs, names, strict=True) if name not in finished]
    say(f"{len(runs)} runs, of which {len(finished)} are finished.")
    if check:
        _check(waiting, store)
        return
    if records and waiting:
        check_writable(records.absolute().parent)
    try:
        with open_cluster(ray, threads, gpu=True) as cluster:
            ends = carry_out(waiting, store, root, file, cluster)
            for number, (run, error) in enumerate(ends, len(finished) + 1):
                failed |= bool(error)
                title = f"{run.method}, {run.task}, seed {run.settings.seed}"
                say(f"error: {title}: {error}" if error else f"{number}/{len(runs)}: {title}")
                if not error:
                    collect([run])
                    summarise()
    except KeyboardInterrupt:
        say("Stopped. The same command resumes the study.")
        raise Exit(130) from None
    for at, table in enumerate(summarise() if finished else ()):
        print(end="\n" if at else "")
        print_table([printable(table.title), *table.columns], table.rows())
    if failed:
        raise Exit(1)
