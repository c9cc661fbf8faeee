"""A folder in which ten plots of a sample were checked."""

import shutil
from pathlib import Path

import pytest

from scalecount.review.folder import ReviewFolder


@pytest.fixture
def folder():
    shutil.copytree(Path(__file__).with_name("audited-1"), "served")
    return ReviewFolder(Path("served"))


def test_its_checks_give_the_same_total_and_can_go_on(folder):
    discs = folder.find_object("discs")
    audit = folder.audits.status(discs)["audit"]
    assert (audit["checked"], audit["plots"], audit["seed"], audit["first_count"]) == (
        10,
        16,
        7,
        26,
    )
    assert (audit["count"], audit["precision"], audit["recall"]) == (34, 15 / 16, 15 / 21)
    folder.audits.check(discs.id, audit["sample"], 10, [])
    assert folder.audits.status(discs)["audit"]["checked"] == 11


@pytest.mark.parametrize("name", ["plots.json", "checks.json"])
@pytest.mark.parametrize(
    ("text", "cause"), [('{"format_version": 2}', "later release"), ('{"plots": [', "JSON")]
)
def test_a_file_that_cannot_be_read_is_named_and_kept(folder, name, text, cause):
    (path,) = Path("served/.scalecount/audits").glob(f"*/{name}")
    path.write_text(text)
    discs = folder.find_object("discs")
    problem = folder.audits.status(discs)["problem"]
    assert name in problem
    assert cause in problem
    folder.audits.start(discs)
    (kept,) = Path("served/.scalecount/set-aside").glob(f"*/*/{name}")
    assert kept.read_text() == text
