"""Photograph the review page over the drawn examples, for the manual.

Usage: python examples/photograph_page.py
It needs the dev extra and Chromium on the PATH, and writes `docs/pictures/review-page.jpg`.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from draw_hardware import draw_hardware
from playwright.sync_api import Page, expect, sync_playwright

EXAMPLES = Path(__file__).parent
PICTURE = EXAMPLES.parent / "docs" / "pictures" / "review-page.jpg"
BENCH, BOXES = draw_hardware(1)


def fill(folder: Path) -> None:
    for name in ("crowd.jpg", "town.tif"):
        shutil.copy(EXAMPLES / name, folder)
    for seed in (1, 2, 3):
        draw_hardware(seed)[0].save(folder / f"bench-{seed}.jpg", quality=92)


def open_image(page: Page, name: str) -> None:
    page.locator("#images button", has_text=name).click()
    expect(page.locator("#image-name")).to_have_text(name)


def wait_for_count(page: Page) -> None:
    expect(page.locator("#saved")).to_have_text("Saved")
    expect(page.locator("#interval")).to_contain_text(" to ")
    page.wait_for_timeout(2000)
    expect(page.locator("#counting-job")).to_be_hidden()


def drag(page: Page, box: list[float]) -> None:
    """`box` is in the pixels of the bench, which is fitted to the canvas."""
    canvas = page.locator("#canvas").bounding_box()
    room = np.array([canvas["width"], canvas["height"]])
    middle = np.array([canvas["x"], canvas["y"]]) + room / 2
    corners = np.reshape(box, (2, 2)) - np.divide(BENCH.size, 2)
    start, end = (middle + corners * min(room / BENCH.size)).tolist()
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def photograph(address: str) -> None:
    expect.set_options(timeout=300_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 760})
        page.goto(address)
        for image, model in {"town.tif": "trees", "crowd.jpg": "people"}.items():
            open_image(page, image)
            page.select_option("#model", model)
            if model == "people":
                page.click("#as-other")
                expect(page.locator("#object")).to_have_value(model)
            page.click("#recount")
            wait_for_count(page)
        open_image(page, "bench-1.jpg")
        for name in ("bolt", "washer"):
            page.click("#new-object")
            page.fill("#object", f"{name}s")
            for box in BOXES[name][:3]:
                drag(page, box)
            wait_for_count(page)
        PICTURE.parent.mkdir(exist_ok=True)
        page.screenshot(path=PICTURE, quality=72)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(scratch))
        command = [sys.executable, "-m", "scalecount", "serve", scratch, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                photograph(server.stdout.readline().split()[1])
            finally:
                server.kill()
