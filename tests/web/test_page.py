"""The whole loop in the browser, with the real command, the bundled model and the real trainer."""

import csv
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

SLOW = 600_000


class Server:
    def start(self, port=0):
        words = [sys.executable, "-m", "scalecount", "serve", "served", "--port", str(port)]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        self.address, self.port = re.search(
            r"http://\S+:(\d+)/\S+", self.process.stdout.readline()
        ).group(0, 1)

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def server(folder, monkeypatch):
    monkeypatch.setenv("SCALECOUNT_TOKEN", "secret")
    server = Server()
    server.start()
    yield server
    server.kill()


@pytest.fixture
def tab(server, crowd, open_tab):
    """The page, with an image added."""
    crowd.save("crowd.png")
    tab = open_tab(server.address, crowd.size)
    tab["files"].set_input_files("crowd.png")
    expect(tab["recount"]).to_be_enabled()
    return tab


def test_open_count_correct_reload_train_export(tab, folder):
    tab.count()
    points = tab.points()
    count = len(points)
    assert count > 10
    wrong, off = points[4:6].tolist()
    tab.click("d", wrong)
    tab.shows("count", str(count - 1))
    tab.press("Control+z")
    tab.shows("count", str(count))
    tab.press("Control+Shift+z")
    tab.click("a", (10, 310), (440, 310))
    tab.drag("v", off, (off[0] + 4, off[1] + 4))
    tab.click("z", (2, 2), (446, 2), (446, 318), (2, 318), (2, 2))
    mine = sorted((p["x"], p["y"]) for p in tab.saved()["points"] if p["score"] is None)
    expected = sorted([(10, 310), (440, 310), (off[0] + 4, off[1] + 4)])
    assert mine == [pytest.approx(place, abs=1.5) for place in expected]

    tab.reload()
    tab.shows("count", str(count + 1))
    tab.shows("#zones strong", re.compile(r"^\d\d$"))
    tab.count()
    assert len(tab.points()) == count + 1

    shutil.copy("crowd.png", folder / "unnamed.png")
    (folder / "unnamed.png.scalecount.json").write_text('{"checked": true}')
    tab.name_object("fans")
    tab["checked"].check()
    tab["train"].dblclick()
    tab.says("training-state", "Training")
    tab["stop"].click()
    tab.shows("training-state", "Stopped.")
    assert not list(folder.glob("scalecount-models/*"))

    tab["train-minutes"].fill("0.03")
    tab["train"].click()
    tab.says("training-account", "named “objects”: unnamed.png")
    tab.reload()
    expect(tab["train-minutes"]).to_have_value("0.03")
    expect(tab["train-object"]).to_have_value("fans")
    expect(tab["training-state"]).to_contain_text(re.compile("ready|Failed"), timeout=SLOW)
    tab.shows("training-state", "fans-1 is ready to count fans.")
    tab.says("training-account", re.compile(r"Scored on \d+ points in parts of 1 image"))
    tab.says("training-account", "too few points")
    tab.says("comparison", "Missed points")
    expect(tab["comparison"]).not_to_contain_text("F1")
    expect(tab["model"]).to_have_value("scalecount-models/fans-1")

    # A Stop that was on its way when the run ended.
    tab["stop"].dispatch_event("click")
    tab.says("notice", "its model is kept")
    tab.reload()
    tab.count()
    tab.says("interval", "Checked by you. Counted with fans-1")
    with tab.page.expect_download() as download:
        tab["export"].click()
    assert len(list(csv.DictReader(download.value.path().read_text().splitlines()))) == count + 1


def test_corrections_outlive_a_killed_server_and_its_training_is_not_shown(tab, server):
    tab.click("a", (50, 50), (150, 150), (250, 250), (350, 50))
    tab.name_object("fans")
    tab["checked"].check()
    tab["train"].click()
    tab.says("training-state", "Training")
    server.kill()
    tab.says("training-state", "does not answer")
    tab["canvas"].focus()
    tab.drag("c", (20, 20), (200, 100))
    tab.shows("saved", "Not saved")
    server.start(server.port)
    labels = tab.saved()
    assert (len(labels["points"]), len(labels["checked_areas"])) == (4, 1)
    tab.shows("training-state", "")
    tab.shows("notice", "")
