"""The whole loop in headless Chromium, against the real command and the bundled model."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("SCALECOUNT_CHROMIUM") or shutil.which("chromium")
SAVED = Path("served/crowd.png.scalecount.json")
SLOW = 300_000

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
expect.set_options(timeout=30_000)


class Server:
    def start(self, port=0):
        words = [sys.executable, "-m", "scalecount", "serve", "served", "--port", str(port)]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        self.address, self.port = re.search(
            r"http://\S+:(\d+)/", self.process.stdout.readline()
        ).group(0, 1)

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def server():
    Path("served").mkdir()
    server = Server()
    server.start()
    yield server
    server.kill()


@pytest.fixture
def page(server, crowd):
    """The page, with an image dropped in."""
    crowd.save("crowd.png")
    errors = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_context().new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.address)
        page.set_input_files("#files", "crowd.png")
        expect(page.locator("#recount")).to_be_enabled()
        yield page
    assert not errors


def at(page, x, y):
    """Where a pixel of the fitted 448 by 320 image is on the screen."""
    box = page.locator("#canvas").bounding_box()
    scale = min(box["width"] / 448, box["height"] / 320)
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return middle[0] + (x - 224) * scale, middle[1] + (y - 160) * scale


def click(page, key, *places):
    page.keyboard.press(key)
    for place in places:
        page.mouse.click(*at(page, *place))


def drag(page, key, start, end):
    page.keyboard.press(key)
    page.mouse.move(*at(page, *start))
    page.mouse.down()
    page.mouse.move(*at(page, *end), steps=3)
    page.mouse.up()


def saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")
    return json.loads(SAVED.read_text())


def test_open_count_correct_reload_train_export(page):
    page.click("#recount")
    points = saved(page)["points"]
    count = len(points)
    assert count > 10
    wrong, off = ((point["x"], point["y"]) for point in points[4:6])
    click(page, "d", wrong)
    expect(page.locator("#count")).to_have_text(str(count - 1))
    page.keyboard.press("Control+z")
    expect(page.locator("#count")).to_have_text(str(count))
    page.keyboard.press("Control+Shift+z")
    click(page, "a", (10, 310), (440, 310))
    drag(page, "v", off, (off[0] + 4, off[1] + 4))
    click(page, "z", (2, 2), (446, 2), (446, 318), (2, 318), (2, 2))
    mine = [(p["x"], p["y"]) for p in saved(page)["points"] if p["score"] is None]
    expected = [(10, 310), (440, 310), (off[0] + 4, off[1] + 4)]
    assert mine == [pytest.approx(place, abs=1.5) for place in expected]

    page.reload()
    expect(page.locator("#count")).to_have_text(str(count + 1))
    expect(page.locator("#zones strong")).to_have_text(re.compile(r"^\d\d$"))
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.click("#recount")
    expect(page.locator("#recount")).to_be_enabled()
    assert len(saved(page)["points"]) == count + 1

    page.check("#checked")
    page.click("#train")
    page.click("#stop")
    expect(page.locator("#training-state")).to_have_text("Stopped.")
    page.fill("#request-minutes", "0.03")
    page.click("#train")
    expect(page.locator("#training-state")).to_contain_text(re.compile("Both|Failed"), timeout=SLOW)
    expect(page.locator("#comparison")).to_contain_text("Point F1")
    page.click("#use-new")
    expect(page.locator("#model")).to_have_value("scalecount-models/people-1")

    expect(page.locator("#notice")).to_contain_text("The model counts")

    with page.expect_download() as download:
        page.click("#export")
    assert len(list(csv.DictReader(download.value.path().read_text().splitlines()))) == count + 1


def test_two_tabs_never_overwrite_each_other_silently(page, server):
    other = page.context.new_page()
    other.goto(server.address)
    expect(other.locator("#recount")).to_be_enabled()
    click(page, "a", (50, 50))
    saved(page)
    click(other, "a", (90, 90), (150, 90))
    expect(other.locator("#notice")).to_contain_text("Another tab")
    assert len(saved(page)["points"]) == 1
    other.click("#take-theirs")
    expect(other.locator("#count")).to_have_text("1")


def test_corrections_outlive_a_killed_server(page, server):
    click(page, "a", (50, 50))
    saved(page)
    server.kill()
    drag(page, "c", (20, 20), (200, 100))
    expect(page.locator("#saved")).to_have_text("Not saved")
    server.start(server.port)
    labels = saved(page)
    assert (len(labels["points"]), len(labels["checked_areas"])) == (1, 1)
