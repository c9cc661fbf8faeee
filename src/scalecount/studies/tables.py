"""A study's finished runs as tables and plots."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from scalecount.atomic import replacing
from scalecount.outputs.plots import save_plot
from scalecount.outputs.table import write_rows
from scalecount.studies.design import Study
from scalecount.studies.running import Record

Cells = dict[str, dict[str, list[float]]]
"""By row and column, a value for each seed."""


class Table(NamedTuple):
    title: str
    cells: Cells

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.cells.values() for column in row))

    def rows(self) -> list[list[str]]:
        """The mean over seeds, with their standard deviation if there are several."""

        def text(values: Sequence[float]) -> str:
            spread = f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else ""
            return f"{np.mean(values):.3f}{spread}" if values else "-"

        return [
            [name, *(text(row.get(column, [])) for column in self.columns)]
            for name, row in self.cells.items()
        ]


def _table(title: str, entries: Iterator[tuple[str, str, int, float | None]]) -> Table:
    """From rows, columns, seeds and values. A seed that has every column gets a mean of them."""
    found: dict[str, dict[int, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for row, column, seed, value in entries:
        if value is not None:
            found[row][seed][column] = value
    columns = {column for seeds in found.values() for own in seeds.values() for column in own}
    cells: Cells = {row: defaultdict(list) for row in found}
    for row, seeds in found.items():
        for own in seeds.values():
            mean = (
                {"(mean)": float(np.mean([*own.values()]))} if 1 < len(own) == len(columns) else {}
            )
            for column, value in (own | mean).items():
                cells[row][column].append(value)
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
            entries = ((row(r), s["dataset"], r.seed, s[metric]) for r, s in scores)
            tables.append(_table(metric.upper(), entries))
            continue
        for name in tasks:
            own = [(r, s) for r, s in scores if s["dataset"] == name]
            entries = ((row(r), f"{s['zoom']:g}×", r.seed, s[metric]) for r, s in own)
            tables.append(_table(f"{metric.upper()} on {name}", entries))
    return [table for table in tables if table.cells]


def time_table(records: Sequence[Record]) -> Table:
    cells: Cells = defaultdict(lambda: defaultdict(list))
    for record in records:
        cells[record.method]["a training step"].append(record.seconds_per_step)
        cells[record.method]["counting an image"].append(record.seconds_per_image)
    return Table("Seconds", cells)


def _plot(tables: Sequence[Table], lines: bool, path: Path) -> None:
    figure = Figure(figsize=(10, 4.5 * len(tables)), layout="constrained")
    for number, table in enumerate(tables, 1):
        axes = figure.add_subplot(len(tables), 1, number, title=table.title)
        columns = [column for column in table.columns if not lines or column != "(mean)"]
        places, width = np.arange(len(columns)), 0.8 / len(table.cells)
        for at, (name, row) in enumerate(table.cells.items()):
            means, spreads = (
                [measure(row.get(column, np.nan)) for column in columns]
                for measure in (np.mean, np.std)
            )
            if lines:
                axes.errorbar(places, means, spreads, marker="o", label=name)
            else:
                axes.bar(places - 0.4 + (at + 0.5) * width, means, width, yerr=spreads, label=name)
        axes.set_xticks(places, columns)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    save_plot(figure, path)


def _markdown(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(_escaped, cells))} |\n"

    rule = "|---" + "|--:" * len(table.columns) + "|\n"
    body = "".join(map(line, table.rows()))
    return f"## {_escaped(table.title)}\n\n{line(['', *table.columns])}{rule}{body}"


def _escaped(text: str) -> str:
    return re.sub(r"([\\|<>*_`\[\]&])", r"\\\1", " ".join(text.split()))


def write_summary(study: Study, records: Sequence[Record], folder: Path) -> list[Table]:
    scored = score_tables(study, records)
    tables = [*scored, time_table(records)]
    splits = sorted({score["split"] for record in records for score in record.scores})
    rules = sorted({record.selection for record in records})
    note = (
        f"Mean ± standard deviation over seeds. Split scored: {', '.join(splits)}. "
        f"Weights selected on the training datasets' validation images by: {', '.join(rules)}.\n"
    )
    parts = [f"# {_escaped(study.title)}\n", note, *map(_markdown, tables)]
    with replacing(folder / "tables.md") as scratch:
        scratch.write_text("\n".join(parts), "utf-8")
    rows = [
        record.model_dump(exclude={"format_version", "settings", "train", "scores"}) | score
        for record in records
        for score in record.scores
    ]
    with replacing(folder / "scores.csv") as scratch:
        write_rows(scratch, list(rows[0]), rows)
    if scored:
        colours = cycler(
            color=colormaps["tab20" if len(scored[0].cells) > 10 else "tab10"](range(20))
        )
        with rc_context({"text.parse_math": False, "axes.prop_cycle": colours}):
            _plot(scored, len(study.zooms) > 1, folder / "scores.png")
    return tables
