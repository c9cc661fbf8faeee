"""`scalecount study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from scalecount.cli.options import Ray
from scalecount.cli.terminal import print_table, printable, say
from scalecount.extras import require_extra


def study(
    file: Annotated[Path, Argument(help="A TOML file that describes the study.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for runs and tables.")],
    data: Annotated[
        Path | None, Option(help="Where the datasets are.", show_default="the file's folder")
    ] = None,
    config: Annotated[
        Path | None, Option(help="A TOML file of settings that win over those of every run.")
    ] = None,
    ray: Ray = None,
    threads: Annotated[int, Option(min=1, help="Cores for each run on a Ray cluster.")] = 1,
) -> None:
    """Train and score a grid of datasets, networks, algorithms and seeds. Repeat it to resume."""
    require_extra("train")
    from scalecount.cluster import open_cluster
    from scalecount.studies.data import Store
    from scalecount.studies.design import read_study
    from scalecount.studies.running import carry_out, records
    from scalecount.studies.tables import Table, write_summary
    from scalecount.training.settings import read_toml

    design, runs = read_study(file, read_toml(config) if config else {})
    store = Store((data or file.parent).resolve(), output.resolve() / "data")
    root, names, failed = output.resolve() / "runs", [run.name for run in runs], False
    finished = records(runs, root)
    ended = len(finished)

    def summarise() -> list[Table]:
        return write_summary(design, [finished[name] for name in names if name in finished], output)

    say(f"{len(runs)} runs, of which {ended} are finished.")
    try:
        with open_cluster(ray, threads, gpu=True) as cluster:
            for number, (run, error) in enumerate(carry_out(runs, store, root, file, cluster), 1):
                failed |= bool(error)
                title = f"{run.method}, {run.task}, seed {run.settings.seed}"
                say(
                    f"error: {title}: {error}"
                    if error
                    else f"{ended + number}/{len(runs)}: {title}"
                )
                if not error:
                    finished |= records([run], root)
                    summarise()
    except KeyboardInterrupt:
        say("Stopped. The same command resumes the study.")
        raise Exit(130) from None
    for at, table in enumerate(summarise() if finished else ()):
        print(end="\n" if at else "")
        print_table([printable(table.title), *table.columns], table.rows())
    if failed:
        raise Exit(1)
