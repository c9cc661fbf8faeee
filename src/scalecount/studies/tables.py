"""A study's finished runs as tables and plots."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from scalecount.outputs.keeping import writing_output
from scalecount.outputs.plots import save_plot
from scalecount.outputs.table import write_rows
from scalecount.studies.bootstrap import Floats, resampled
from scalecount.studies.design import Study
from scalecount.studies.record import Record

MEAN = "(mean)"

Score = Mapping[str, Any]


class Measure(NamedTuple):
    """One run's figure."""

    value: float
    resampled: Floats | None = None
    """The same on samples of the images, if the record lists those."""


Cells = dict[str, dict[str, list[Measure]]]
"""By row and column, a measure for each seed."""


def _text(measures: Sequence[Measure], digits: int) -> str:
    """The mean and standard deviation over seeds, or one run's value and its 95% interval."""
    if not measures:
        return "-"
    values = [each.value for each in measures]
    text = f"{np.mean(values):.{digits}f}"
    if len(values) > 1:
        return f"{text} ± {np.std(values, ddof=1):.{digits}f}"
    if (samples := measures[0].resampled) is None:
        return text
    low, high = np.percentile(samples, [2.5, 97.5])
    return f"{text} ({low:.{digits}f} to {high:.{digits}f})"


class Table(NamedTuple):
    title: str
    cells: Cells

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.cells.values() for column in row))

    def rows(self, digits: int = 3) -> list[list[str]]:
        return [
            [name, *(_text(row.get(column, []), digits) for column in self.columns)]
            for name, row in self.cells.items()
        ]

    def markdown(self, digits: int = 3) -> str:
        def line(cells: Sequence[str]) -> str:
            return f"| {' | '.join(map(_escaped, cells))} |\n"

        rule = "|---" + "|--:" * len(self.columns) + "|\n"
        return line(["", *self.columns]) + rule + "".join(map(line, self.rows(digits)))


def _mean(measures: Sequence[Measure]) -> Measure:
    samples = [each.resampled for each in measures if each.resampled is not None]
    whole = np.mean(samples, axis=0) if len(samples) == len(measures) else None
    return Measure(float(np.mean([each.value for each in measures])), whole)


def _table(title: str, metric: str, entries: Iterable[tuple[str, str, int, Score]]) -> Table:
    """From rows, columns, seeds and scores. A seed that has every column gets a mean of them."""
    found: dict[str, dict[int, dict[str, Measure]]] = defaultdict(lambda: defaultdict(dict))
    for row, column, seed, score in entries:
        if score[metric] is not None:
            found[row][seed][column] = Measure(score[metric], resampled(score, metric))
    columns = {column for seeds in found.values() for own in seeds.values() for column in own}
    cells: Cells = {row: defaultdict(list) for row in found}
    for row, seeds in found.items():
        for own in seeds.values():
            mean = {MEAN: _mean([*own.values()])} if 1 < len(own) == len(columns) else {}
            for column, measure in (own | mean).items():
                cells[row][column].append(measure)
    return Table(title, cells)


def score_tables(study: Study, records: Sequence[Record]) -> list[Table]:
    """Columns are tested datasets or, if there are several zooms, each dataset's zooms."""
    scores = [(record, score) for record in records for score in record.scores]
    tasks = defaultdict(set)
    for record, score in scores:
        tasks[score["dataset"]].add(record.task)

    def row(record: Record) -> str:
        shared = any(len(own) > 1 for own in tasks.values())
        return f"{record.method}, {record.task}" if shared else record.method

    tables = []
    for metric in study.metrics:
        if len(study.zooms) == 1:
            entries = ((row(r), s["dataset"], r.seed, s) for r, s in scores)
            tables.append(_table(metric.upper(), metric, entries))
            continue
        for name in tasks:
            own = [(r, s) for r, s in scores if s["dataset"] == name]
            entries = ((row(r), f"{s['zoom']:g}×", r.seed, s) for r, s in own)
            tables.append(_table(f"{metric.upper()} on {name}", metric, entries))
    return [table for table in tables if table.cells]


def time_table(records: Sequence[Record]) -> Table:
    cells: Cells = defaultdict(lambda: defaultdict(list))
    for record in records:
        if record.seconds_per_step is not None and record.seconds_per_image is not None:
            cells[record.method]["a training step"].append(Measure(record.seconds_per_step))
            cells[record.method]["counting an image"].append(Measure(record.seconds_per_image))
    return Table("Seconds", cells)


def curve_table(records: Sequence[Record]) -> Table:
    """The error by which the weights were chosen, with a column for each step that was checked."""
    cells: Cells = defaultdict(lambda: defaultdict(list))
    several = len({record.task for record in records}) > 1
    for record in records:
        row = f"{record.method}, {record.task}" if several else record.method
        for step, error in record.validation_errors:
            cells[row][str(step)].append(Measure(error))
    return Table("Validation error", cells)


def _plot_curves(table: Table, path: Path) -> None:
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="Step", ylabel=table.title)
    for name, row in table.cells.items():
        points = sorted((int(step), _mean(measures).value) for step, measures in row.items())
        axes.plot(*np.transpose(points), marker=".", label=name)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    save_plot(figure, path)


def _plot(tables: Sequence[Table], lines: bool, path: Path) -> None:
    figure = Figure(figsize=(10, 4.5 * len(tables)), layout="constrained")
    for number, table in enumerate(tables, 1):
        axes = figure.add_subplot(len(tables), 1, number, title=table.title)
        columns = [column for column in table.columns if not lines or column != MEAN]
        places, width = np.arange(len(columns)), 0.8 / len(table.cells)
        for at, (name, row) in enumerate(table.cells.items()):
            values = [[each.value for each in row.get(c, [])] or [np.nan] for c in columns]
            means, spreads = list(map(np.mean, values)), list(map(np.std, values))
            if lines:
                axes.errorbar(places, means, spreads, marker="o", label=name)
            else:
                axes.bar(places - 0.4 + (at + 0.5) * width, means, width, yerr=spreads, label=name)
        axes.set_xticks(places, columns)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    save_plot(figure, path)


def _escaped(text: str) -> str:
    return re.sub(r"([\\|<>*_`\[\]&])", r"\\\1", " ".join(text.split()))


def write_summary(study: Study, records: Sequence[Record], folder: Path) -> list[Table]:
    scored = score_tables(study, records)
    tables = [table for table in (*scored, time_table(records)) if table.cells]
    splits = sorted({score["split"] for record in records for score in record.scores})
    rules = sorted({record.selection for record in records})
    note = (
        "Mean ± standard deviation over seeds or, for one run, a 95% bootstrap interval over "
        f"images. Split scored: {', '.join(splits)}. "
        f"Weights selected on the training datasets' validation images by: {', '.join(rules)}.\n"
    )
    parts = [f"# {_escaped(study.title)}\n", note]
    parts += [f"## {_escaped(table.title)}\n\n{table.markdown()}" for table in tables]
    with writing_output(folder / "tables.md") as scratch:
        scratch.write_text("\n".join(parts), "utf-8")
    columns = {
        "method",
        "task",
        "seed",
        "selection",
        "steps",
        "seconds_per_step",
        "seconds_per_image",
    }
    rows = [
        record.model_dump(include=columns)
        | {key: value for key, value in score.items() if key != "per_image"}
        for record in records
        for score in record.scores
    ]
    with writing_output(folder / "scores.csv") as scratch:
        write_rows(scratch, list(rows[0]), rows)
    if scored:
        colours = cycler(
            color=colormaps["tab20" if len(scored[0].cells) > 10 else "tab10"](range(20))
        )
        with rc_context({"text.parse_math": False, "axes.prop_cycle": colours}):
            _plot(scored, len(study.zooms) > 1, folder / "scores.png")
            if (curves := curve_table(records)).cells:
                _plot_curves(curves, folder / "curves.png")
    return tables
