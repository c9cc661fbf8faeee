"""A served folder, stand-in models that count discs exactly, and a browser to drive the page."""

import csv
import json
import os
import shutil
import socket
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import uvicorn
from drawing import disc_counter, discs
from playwright.sync_api import expect, sync_playwright

from scalecount.counter import Counter
from scalecount.counting.card import Calibration, read_card
from scalecount.labels.saved import ENDING, read_saved
from scalecount.review.folder import ReviewFolder
from scalecount.review.workspace import Workspace
from scalecount.web.app import create_app

CHROMIUM = os.environ.get("SCALECOUNT_CHROMIUM") or shutil.which("chromium")
PATIENCE = float(os.environ.get("SCALECOUNT_PATIENCE", 60)) * 1000
expect.set_options(timeout=PATIENCE)


class Models:
    """Each trained model finds the red discs, and calls them what its card says.

    `trees` is not calibrated. A count waits while `gate` is closed, and doubts an empty image.
    """

    def __init__(self):
        self.gate = threading.Event()
        self.gate.set()

    def counter(self, name):
        counter = disc_counter(object=name)
        if name == "trees":
            card = counter.card.model_copy(update={"calibration": Calibration()})
            counter = Counter(type(counter.decoder)(card, counter.decoder.graphs))
        count = counter.run

        def run(task, progress=None):
            while not self.gate.wait(0.02):
                progress(0.5)
            self.last_request = task.request
            result = count(task, progress)
            doubts = () if result.count else ("Nothing was found.",)
            return replace(result, classes=(replace(result.classes[0], doubts=doubts),))

        counter.run = run
        return counter


@pytest.fixture
def folder(_own_folder):
    Path("served").mkdir()
    return Path("served")


@pytest.fixture
def models(monkeypatch):
    models, real = Models(), Workspace.counter

    def counter(workspace, name):
        name = workspace.model_name(name)
        card = read_card(workspace.model(name))
        return real(workspace, name) if card.decoder == "examples" else models.counter(card.object)

    monkeypatch.setattr(Workspace, "counter", counter)
    yield models
    models.gate.set()


@pytest.fixture
def app(folder, models):
    return create_app(ReviewFolder(folder), "secret")


@pytest.fixture
def address(app):
    """Of a server in this process."""
    listener = socket.create_server(("127.0.0.1", 0))
    config = uvicorn.Config(app, log_level="warning", ws="none", lifespan="off")
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    yield f"http://127.0.0.1:{listener.getsockname()[1]}/?token=secret"
    server.should_exit = server.force_exit = True
    thread.join()


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        # Emulating a GPU would take most of the time of these tests.
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


class Tab:
    """The page as a person uses it. Places are in the pixels of the fitted image."""

    def __init__(self, page, size):
        self.page, self.size = page, size

    def __getitem__(self, name):
        return self.page.locator(name if name.startswith("#") else f"#{name}")

    def shows(self, name, text):
        expect(self[name]).to_have_text(text)

    def says(self, name, text):
        expect(self[name]).to_contain_text(text)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def reload(self):
        self.page.reload()
        expect(self["fit"]).to_be_enabled()

    def at(self, x, y):
        box, (width, height) = self["canvas"].bounding_box(), self.size
        scale = min(box["width"] / width, box["height"] / height)
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        return middle[0] + (x - width / 2) * scale, middle[1] + (y - height / 2) * scale

    def click(self, tool, *places):
        self.press(tool)
        for place in places:
            self.page.mouse.click(*self.at(*place))

    def drag(self, tool, start, end):
        self.press(*tool)
        self.page.mouse.move(*self.at(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.at(*end), steps=3)
        self.page.mouse.up()

    def touch(self, *moments):
        """Each moment lists the place of each finger."""
        session = self.page.context.new_cdp_session(self.page)
        for step, places in enumerate([*moments, []]):
            fingers = [dict(zip("xy", self.at(*place), strict=True)) for place in places]
            kind = "touchEnd" if not places else "touchMove" if step else "touchStart"
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    def name_object(self, name):
        self["object"].fill(name)
        self.press("Enter")
        self.page.evaluate("async () => (await import('./state.js')).state.renaming")

    def saved(self):
        """The open image's labels and their first object's, once nothing is left to save."""
        self.shows("saved", "Saved")
        name = self["image-name"].text_content()
        labels = json.loads(Path("served", f"{name}.scalecount.json").read_text())
        return labels | next(iter(labels["objects"]), {})

    def counts(self):
        """What the files say: by image, each object's number of points."""
        self.settle()
        return {
            path.name.removesuffix(ENDING): {
                each.object: len(each.points) for each in read_saved(path).objects
            }
            for path in Path("served").glob(f"*{ENDING}")
        }

    def download(self, format):
        """Of all images, if the format takes many."""
        self["format"].select_option(format)
        if self["export-all"].is_enabled():
            self["export-all"].check()
        with self.page.expect_download() as download:
            self["export"].click()
        download.value.save_as(path := Path("downloads", download.value.suggested_filename))
        return path

    def rows(self, format):
        return list(csv.DictReader(self.download(format).read_text("utf-8-sig").splitlines()))

    def points(self):
        return np.array([(p["x"], p["y"]) for p in self.saved()["points"]]).reshape(-1, 2)

    def settle(self):
        """Waits until no count is running, and the page shows the latest."""
        self.page.evaluate("""async () => {
          const [{ state }, { poll }] = [await import("./state.js"), await import("./status.js")];
          await state.sheet.sync();
          do await poll(); while (state.counting.state === "running" && await new Promise(
            (go) => setTimeout(go, 50, true)));
          await state.sheet.sync();
        }""")

    def count(self, model=None):
        if model:
            self["model"].select_option(model)
        with self.page.expect_response("**/api/counting?"):
            self["recount"].click()
        self.settle()

    def count_another(self, model):
        self["model"].select_option(model)
        self["as-other"].click()
        expect(self["object"]).to_have_value(model)
        self.count()

    def count_all(self):
        with self.page.expect_response("**/api/counting?"):
            self["count-all"].click()
        self.settle()


@pytest.fixture
def open_tab(browser):
    """Opens the page at an address. A test fails if any of its pages had a script error."""
    contexts, errors = [], []

    def open_tab(address, size=(320, 240), **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        page.locator("#image-name:not(:empty):not(:text('No image')), #empty:visible").wait_for()
        return Tab(page, size)

    yield open_tab
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def places():
    """Of the discs in `a.png`."""
    return [(40, 40), (120, 50), (200, 120), (60, 150), (260, 60), (150, 190)]


@pytest.fixture
def tab(folder, places, address, open_tab):
    discs((320, 240), places).save(folder / "a.png")
    return open_tab(address)
