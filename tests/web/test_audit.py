"""Checking a sample, as a person does it."""

import json
from pathlib import Path

import pytest
from drawing import discs, scattered
from playwright.sync_api import expect

SIZE = 560, 420
ON_SCREEN = """async ([x, y]) => {
  const { viewer } = await import("./canvas/stage.js");
  const box = viewer.canvas.getBoundingClientRect();
  return [box.x + box.width / 2 + (x - viewer.x) * viewer.scale,
          box.y + box.height / 2 + (y - viewer.y) * viewer.scale];
}"""


@pytest.fixture
def counted(folder, address, open_tab):
    def open_counted(things, **options):
        discs(SIZE, scattered(things, SIZE, 22), 12).save(folder / "a.png")
        tab = open_tab(address, SIZE, **options)
        tab.count()
        tab.says("total", f"Total: {things} people")
        tab["check-sample"].click()
        tab.shows("plot-name", "Plot 1")
        return tab

    return open_counted


def stored(name):
    (path,) = Path("served/.scalecount/audits").glob(f"*/{name}.json")
    return json.loads(path.read_text())["plots"]


def test_what_a_plot_shows_is_recorded_and_can_be_mended_after_a_reload(counted):
    tab = counted(170)
    plots = stored("plots")
    points, (corner, *_) = plots[0]["points"], plots[0]["parts"][0][0]
    outside = [x + 8 * (1 if x > points[0][k] else -1) for x, k in zip(corner, "xy", strict=True)]
    tab.page.mouse.click(*tab.page.evaluate(ON_SCREEN, outside))
    tab.shows("record-plot", f"Record {len(points)} and go on")
    tab.press("d")
    tab.page.mouse.click(*tab.page.evaluate(ON_SCREEN, [points[0]["x"], points[0]["y"]]))
    tab.shows("record-plot", f"Record {len(points) - 1} and go on")
    tab["leave-plots"].click()
    tab.says("notice", "not recorded")
    tab["canvas"].focus()
    for number in range(2, 12):
        tab.says("audit-interval", "No interval yet")
        tab.press("Enter")
        tab.shows("plot-name", f"Plot {number}")
    tab.says("audit-interval", "90% interval")
    tab.says("audit-needed", "±5%")
    assert stored("checks")[0] == {"points": points[1:], "wrong": 1}

    tab.reload()
    tab.shows("count", "170")
    tab.says("audit-details", f"10 of {len(plots)} plots checked")
    tab["check-sample"].click()
    tab.shows("plot-name", "Plot 11")
    for number in range(10, 0, -1):
        tab.press("[")
        tab.shows("plot-name", f"Plot {number} (checked)")
    tab.page.mouse.click(*tab.page.evaluate(ON_SCREEN, [points[0]["x"], points[0]["y"]]))
    tab.press("Enter")
    tab.shows("plot-name", "Plot 11")
    tab.shows("audit-count", "170")
    tab["leave-plots"].click()
    assert [r["count"] for r in tab.rows("counts") if r["kind"] == "audited total"] == ["170"]


def test_a_phone_records_with_a_button_and_hears_when_the_sample_is_outdated(counted, folder):
    tab = counted(6, viewport={"width": 375, "height": 667}, has_touch=True)
    for name in "canvas", "record-plot", "audit-interval":
        expect(tab[name]).to_be_in_viewport()
    tab["record-plot"].tap()
    tab.says("audit-interval", "exact")
    tab.shows("audit-count", "6")
    discs(SIZE, []).save(folder / "b.png")
    tab.says("audit-problem", "b.png came into the folder")
    expect(tab["audited"]).to_be_hidden()
    tab["new-sample"].tap()
    tab["confirm-sample"].tap()
    tab.says("notice", "b.png are not counted yet")
