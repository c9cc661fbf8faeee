"""The manual's commands and Python blocks, run as they are written."""

import re
import runpy
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


@pytest.fixture(autouse=True)
def _examples(root, _own_folder):
    Path("examples").symlink_to(root / "examples")


def commands(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    return [shlex.split(words) for words in re.findall(r"\bscalecount ([a-z].*)", blocks)]


def test_the_readme_counts_its_examples(root, run):
    washers, flight, town, crowd, hall = (
        run(*words).stdout for words in commands(root / "README.md")
    )
    assert int(re.search(r"washers +(\d+)", washers)[1]) == pytest.approx(60, abs=1)
    assert int(re.search(r"each thing once +trees +(\d+)", flight)[1]) == pytest.approx(97, abs=3)
    assert "door" in hall
    assert "West" in town
    assert "people" in crowd
    with closing(sqlite3.connect("trees.gpkg")) as file:
        (layer,) = file.execute("select table_name from gpkg_contents").fetchone()
        (trees,) = file.execute(f'select count(*) from "{layer}"').fetchone()
    assert trees == pytest.approx(120, rel=0.1)


def test_the_page_on_examples_runs(root, run):
    runpy.run_path("examples/draw_hardware.py")["draw_hardware"](2)[0].save("next-bench.jpg")
    *_, counted = (run(*words) for words in commands(root / "docs" / "examples.md"))
    counts = {line["object"]: line["count"] for line in counted.lines}
    assert counts == pytest.approx({"washer": 60, "bolt": 35}, abs=3)


def test_the_tutorial_goes_from_labels_to_a_count(root, run):
    runpy.run_path("examples/draw_bales.py", run_name="__main__")
    *_, counted = (run(*words) for words in commands(root / "docs" / "tutorial.md"))
    assert counted.lines[0]["count"] == pytest.approx(25, abs=4)
    assert "guess" in counted.stderr
    assert run("evaluate", "bales", "-m", "bale-model", "--json").lines[0]["f1"] > 0.85


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if python_blocks(page)], ids=lambda page: page.name
)
def test_a_pages_python_blocks_run_in_order(page, capsys):
    names = {}
    if page.name == "evaluating.md":
        runpy.run_path("examples/draw_bales.py", run_name="__main__")
    for block in python_blocks(page):
        exec(compile(block, page.name, "exec"), names)
    assert re.search(r"[1-9]", capsys.readouterr().out)


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for file, section in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
            target = page.parent / (file or page.name)
            assert target.is_file(), (page, file)
            text = target.read_text("utf-8") if section else ""
            headings = re.findall(
                r"^#+ (.*)", text.lower().translate(dict.fromkeys(b"`':,")), re.MULTILINE
            )
            assert section in ["", *(each.replace(" ", "-") for each in headings)], (page, section)
