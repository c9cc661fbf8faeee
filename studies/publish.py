"""Rebuild the tables in docs/results from the records in studies/records.

Usage: python studies/publish.py [STUDY.toml OUTPUT]
With a study and the folder that `scalecount study` wrote, its finished runs first replace the
records that are kept for it. It needs the train extra.
"""

import re
import sys
from pathlib import Path

from scalecount.studies.design import read_study
from scalecount.studies.record import Record
from scalecount.studies.running import records
from scalecount.studies.tables import score_tables, time_table

STUDIES = Path(__file__).parent
PAGES = sorted((STUDIES.parent / "docs" / "results").glob("*.md"))
TABLE = re.compile(r"(<!-- table (\S+) \| (.+) \| (\d) digits? -->\n\n)(?:\|.*\n)*")
"""A comment that names a study, one of its tables and the digits to show; then the table."""


def keep(study: Path, output: Path) -> None:
    finished = records(read_study(study, {})[1], output / "runs").values()
    if not finished:
        sys.exit(f"error: {output} holds no finished run of {study}")
    lines = "".join(record.model_dump_json() + "\n" for record in finished)
    (STUDIES / "records" / f"{study.stem}.jsonl").write_text(lines, "utf-8")


def kept(name: str) -> list[Record]:
    lines = (STUDIES / "records" / f"{Path(name).stem}.jsonl").read_text("utf-8").splitlines()
    return [Record.model_validate_json(line) for line in lines]


def with_tables(page: str) -> str:
    def rebuilt(found: re.Match[str]) -> str:
        comment, name, title, digits = found.groups()
        study, runs = read_study(STUDIES / name, {})[0], kept(name)
        tables = {table.title: table for table in (*score_tables(study, runs), time_table(runs))}
        return comment + tables[title].markdown(int(digits))

    return TABLE.sub(rebuilt, page)


if __name__ == "__main__":
    if sys.argv[1:]:
        keep(*map(Path, sys.argv[1:]))
    for path in PAGES:
        path.write_text(with_tables(path.read_text("utf-8")), "utf-8")
