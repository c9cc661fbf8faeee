"""The whole loop in the browser, with the real command, the bundled model and the real trainer."""

import re
import subprocess
import sys

import httpx
import pytest
from drawing import assert_same_points, discs, scattered
from playwright.sync_api import expect

SLOW = 600_000
SIZE = 192, 160


class Server:
    def start(self, port=0):
        words = [sys.executable, "-m", "scalecount", "serve", "served", "--port", str(port)]
        self.process = subprocess.Popen(
            [*words, "--threads", "1"], stdout=subprocess.PIPE, text=True
        )
        line = self.process.stdout.readline()
        self.address, self.port, self.token = re.search(r"\S+:(\d+)/\?token=(\S+)", line).group(
            0, 1, 2
        )

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def label(self, image, points):
        labels = {"object": "discs", "checked": True}
        labels["points"] = [{"x": x, "y": y} for x, y in points]
        httpx.patch(
            f"http://127.0.0.1:{self.port}/api/labels?image={image}",
            json={"revision": 0, "objects": [{"labels": labels}], "zones": []},
            headers={"authorization": f"Bearer {self.token}"},
            timeout=None,
        ).raise_for_status()


@pytest.fixture
def server(folder):
    server = Server()
    server.start()
    yield server
    server.kill()


def test_open_count_correct_reload_export(server, crowd, open_tab):
    crowd.save("crowd.png")
    tab = open_tab(server.address, crowd.size)
    tab["files"].set_input_files("crowd.png")
    expect(tab["recount"]).to_be_enabled()
    tab.count()
    points = tab.points()
    assert len(points) > 10
    wrong, off = points[4:6].tolist()
    tab.click("d", wrong)
    tab.click("a", (10, 310), (440, 310))
    tab.drag("v", off, (off[0] + 4, off[1] + 4))
    mine = sorted((p["x"], p["y"]) for p in tab.saved()["points"] if p["score"] is None)
    expected = sorted([(10, 310), (440, 310), (off[0] + 4, off[1] + 4)])
    assert mine == [pytest.approx(place, abs=1.5) for place in expected]
    tab.reload()
    tab.count()
    assert len(tab.rows("csv")) == len(points) + 1


def test_a_drawn_object_is_labelled_learnt_and_counted(server, folder, open_tab):
    truth = [scattered(6 + number, SIZE, 22, number) for number in range(7)]
    for number, points in enumerate(truth):
        discs(SIZE, points).save(folder / f"{number}.png")
        if number > 1:
            server.label(f"{number}.png", points)
    tab = open_tab(server.address, SIZE)
    tab.click("a", *truth[0])
    tab.press("k")

    # A number of steps gives the same model on a slow machine as on a quick one.
    # The start finds no disc, and with eight steps the new model still misses some.
    def by_steps(route):
        route.continue_(post_data=route.request.post_data_json | {"steps": 14})

    tab.page.route("**/api/training?", by_steps, times=1)
    tab["train"].dblclick()
    tab.says("training-account", "named “discs”")
    tab.reload()
    expect(tab["training-state"]).to_contain_text(re.compile("ready|Failed"), timeout=SLOW)
    tab.shows("training-state", "discs-1 is ready to count discs.")
    tab.says("training-account", "too few points")
    tab.says("comparison", "Missed points")
    expect(tab["comparison"]).not_to_contain_text("F1")
    expect(tab["model"]).to_have_value("scalecount-models/discs-1")
    # A Stop that was on its way when the run ended.
    tab["stop"].dispatch_event("click")
    tab.says("notice", "its model is kept")
    tab.count_all()
    tab.press("]")
    tab.shows("image-name", "1.png")
    assert_same_points(tab.points(), truth[1], 5)


def test_corrections_outlive_a_killed_server_and_its_training_is_said_lost(
    server, folder, open_tab
):
    discs((320, 240), []).save(folder / "a.png")
    tab = open_tab(server.address)
    tab.click("a", (50, 50), (150, 150), (250, 200), (300, 50))
    tab.name_object("fans")
    tab["checked"].check()
    tab["train"].click()
    tab["stop"].click()
    tab.shows("training-state", "Stopped.")
    assert not list(folder.glob("scalecount-models/*"))
    tab["train"].click()
    tab.says("training-state", "Training")
    server.kill()
    tab.says("training-state", "does not answer")
    tab["canvas"].focus()
    tab.drag("c", (20, 20), (200, 100))
    tab.shows("saved", "Not saved")
    server.start(server.port)
    tab.says("notice", "open the address that it printed")
    tab.page.context.new_page().goto(server.address)
    labels = tab.saved()
    assert (len(labels["points"]), len(labels["checked_areas"])) == (4, 1)
    tab.says("training-state", "the run was lost")
    tab["dismiss-failure"].click()
    tab.shows("notice", "")
