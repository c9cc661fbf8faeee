"""Rebuild the tables in docs/results from the records in studies/records.

Usage: python studies/publish.py
`scalecount study --records` adds runs to those. It needs the train extra.
"""

import re
from functools import cache
from pathlib import Path

from scalecount.studies.design import read_study
from scalecount.studies.record import matched, read_records
from scalecount.studies.tables import Measure, Table, curve_table, score_tables, time_table

STUDIES = Path(__file__).parent
PAGES = sorted((STUDIES.parent / "docs" / "results").glob("*.md"))
TABLE = re.compile(r"(<!-- table (\S+) \| (.+) \| (\d) digits? -->\n\n)(?:\|.*\n)*")
"""A comment that names a study, one of its tables and the digits to show; then the table.

A title that ends in ", minus METHOD" asks for the other rows' differences from that one.
"""


def difference(own: Measure, other: Measure) -> Measure:
    """Both were resampled on the same images, so what those owe to chance cancels."""
    assert own.resampled is not None
    assert other.resampled is not None
    return Measure(own.value - other.value, own.resampled - other.resampled)


def minus(table: Table, method: str) -> Table:
    cells = {
        name: {
            column: [
                difference(*pair) for pair in zip(own, table.cells[method][column], strict=True)
            ]
            for column, own in row.items()
        }
        for name, row in table.cells.items()
        if name != method
    }
    return Table(table.title, cells)


@cache
def tables_of(name: str) -> dict[str, Table]:
    """A study's tables, by title."""
    study, runs = read_study(STUDIES / name, {})
    kept = read_records(STUDIES / "records" / f"{Path(name).stem}.jsonl")
    records = list(matched(runs, kept).values())
    tables = *score_tables(study, records), time_table(records), curve_table(records)
    return {table.title: table for table in tables}


def with_tables(page: str) -> str:
    def rebuilt(found: re.Match[str]) -> str:
        comment, name, title, digits = found.groups()
        title, _, method = title.partition(", minus ")
        table = tables_of(name)[title]
        return comment + (minus(table, method) if method else table).markdown(int(digits))

    return TABLE.sub(rebuilt, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_tables(path.read_text("utf-8")), "utf-8")
