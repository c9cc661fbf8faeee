"""Rows and numbers of a CSV file as spreadsheets and people write them."""

import csv
import io
import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scalecount.errors import LabelError
from scalecount.labels.format import LabelFile, number

_SUMMARY_WORDS = frozenset(
    "total totals subtotal grandtotal sum mean average avg median stdev stddev"
    " standarddeviation variance".split()
)
_POSSIBLE_SUMMARY_WORDS = frozenset("min max minimum maximum sd se sem std count n".split())
"""These may as well be a name or a class."""
_DITTOS = frozenset(('"', '""', "''", "“", "”", "„", "″", "〃", '-"-', "ditto"))
_STATISTICS = (np.sum, np.mean, np.median, np.min, np.max, np.std)


class TableRow(NamedTuple):
    line: int
    """The line on which it starts."""
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def is_blank_or_comment(self) -> bool:
        """A spreadsheet's error, such as #N/A, is no comment, and nor is a name such as #1.jpg."""
        first, alone = self.cell(0), not any(self.cells[1:])
        return first.startswith("# ") or (alone and first[:1] in ("", "#"))

    def numbers(self, columns: Sequence[int]) -> list[float] | None:
        """The numbers in `columns`, with either decimal mark; None if any cell is no number."""
        try:
            return [number(self.cell(column).strip('" ').replace(",", ".")) for column in columns]
        except ValueError:
            return None


def table_rows(file: LabelFile, delimiter: str) -> Iterator[TableRow]:
    reader = csv.reader(io.StringIO(file.text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield TableRow(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise LabelError(f"{file.path}, line {line}: {error}; is a quote left open?") from error


def _opens_with_lone_quote(line: str, delimiter: str) -> bool:
    quotes = 0
    for piece in line.split(delimiter):
        if piece.strip() == '"' and quotes % 2 == 0:
            return True
        quotes += piece.count('"')
    return False


def refuse_dittos(
    file: LabelFile, rows: Sequence[TableRow], delimiter: str, names: Sequence[int]
) -> None:
    """A ditto mark in one of the columns `names` is no name, and a bare one swallows rows."""
    lines = file.text.split("\n")
    for row in rows:
        is_ditto = any(row.cell(column).lower() in _DITTOS for column in names)
        if is_ditto or _opens_with_lone_quote(lines[row.line - 1], delimiter):
            raise LabelError(
                f"{file.path}, line {row.line}: has a ditto mark or a lone quote; "
                "write the value out in each row"
            )


def swallows_rows(row: TableRow, delimiter: str, positions: Sequence[int]) -> bool:
    """Whether a quote was left open, so that a cell holds the positions of other rows."""
    for column, cell in enumerate(row.cells):
        if "\n" in cell:
            first, *lines = (line.split(delimiter) for line in cell.split("\n"))
            if column < max(positions):
                lines.append(row.cells[:column] + first)
            if any(TableRow(row.line, cells).numbers(positions) for cells in lines):
                return True
    return False


def summary_lines(
    rows: Sequence[TableRow], positions: Sequence[int], images: Container[str]
) -> list[int]:
    """The lines of rows such as "Mean" and "SD", which hold no object.

    A word such as "total" is enough. Otherwise it takes two of three signs: a word such as "max",
    no number where the table numbers its rows, and a position that is a statistic of the others.
    The names of `images` are no sign.
    """
    is_numbered = bool(rows) and 0 not in positions and rows[0].cell(0).isdigit()
    signs = {}
    for row in rows:
        texts = [cell for cell in row.cells if cell[:1].isalpha() and cell not in images]
        words = {re.sub(r"[ .:]", "", text.lower()) for text in texts}
        signs[row.line] = (
            2 * bool(words & _SUMMARY_WORDS)
            + bool(words & _POSSIBLE_SUMMARY_WORDS)
            + (is_numbered and not row.cell(0).isdigit() and row.cell(0) not in images)
        )
    doubtful = [row for row in rows if signs[row.line] == 1]
    plain = [
        xy for row in rows if doubtful and not signs[row.line] and (xy := row.numbers(positions))
    ]
    if len(plain) > 1:
        statistics = [each(plain, axis=0) for each in _STATISTICS] + [np.std(plain, 0, ddof=1)]
        for row in doubtful:
            if xy := row.numbers(positions):
                gaps = np.abs(np.subtract(statistics, xy)).max(axis=1)
                signs[row.line] += bool(gaps.min() <= 0.5)
    return [line for line, count in signs.items() if count > 1]


def uses_decimal_commas(rows: Sequence[TableRow], columns: Sequence[int]) -> bool:
    cells = (row.cell(column) for row in rows for column in columns)
    return any(re.search(r",(\d\d?|\d{4,})$|^-?(0|\d{4,}),", cell) for cell in cells)


def decimal(cell: str, comma_is_decimal: bool) -> float:
    """A number with either decimal mark, and perhaps with its thousands grouped."""
    plain = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", cell).replace("−", "-")
    if "," in plain and "." in plain:
        plain = plain.replace("," if plain.rindex(",") < plain.rindex(".") else ".", "")
    elif re.fullmatch(rf"-?[1-9]\d?\d?{'[.]' if comma_is_decimal else ','}\d{{3}}", plain):
        raise ValueError(f"{cell!r} could be a decimal or thousands; save without digit grouping")
    try:
        return number(plain.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell!r} is not a number") from None
