import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import rasterio
from drawing import assert_same_points, disc_counter, discs, scattered, write_raster
from fastapi.testclient import TestClient
from PIL import Image

from scalecount.counting.card import bundled_names
from scalecount.errors import LabelError
from scalecount.labels.dataset import read_dataset
from scalecount.web.app import create_app
from scalecount.web.workspace import Workspace

POINTS = [(40, 40), (120, 50), (200, 120), (60, 150)]
A = {"image": "a.tif"}
VRT = b'<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand band="1"/></VRTDataset>'


def png(count):
    buffer = io.BytesIO()
    discs((200, 160), scattered(count, (200, 160), 24)).save(buffer, "PNG")
    return buffer.getvalue()


def connect(**options):
    return TestClient(create_app(Workspace(Path("served")), **options), "http://127.0.0.1:8000")


@pytest.fixture(autouse=True)
def _folder(monkeypatch):
    Path("served").mkdir()
    write_raster("served/a.tif", np.array(discs((256, 192), POINTS)))
    monkeypatch.setattr(
        Workspace, "counter", lambda self, name: self.model(name) and disc_counter()
    )


@pytest.fixture
def client():
    return connect()


def places(labels):
    return np.array([(point["x"], point["y"]) for point in labels["points"]]).reshape(-1, 2)


def test_eight_uploads_at_once_each_get_their_own_answer(client):
    def send(count):
        return client.post("/api/count", files={"file": (f"{count}.png", png(count))}).json()

    for count, answer in enumerate(ThreadPoolExecutor(8).map(send, range(8))):
        assert (answer["input"], answer["count"]) == (f"{count}.png", count)
        assert_same_points(
            np.reshape(answer["points"], (-1, 2)), scattered(count, (200, 160), 24), 2
        )


@pytest.mark.parametrize("route", ["/api/count", "/api/images"])
@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jpg", b"junk"), ("a.jpg", b""), ("a.png", png(1)[:200]), ("a.vrt", VRT), ("a.tif", VRT)],
    ids=["junk", "empty", "truncated", "vrt", "disguised vrt"],
)
def test_junk_is_refused_with_its_name(client, route, name, content):
    answer = client.post(route, files={"file": (name, content)})
    assert answer.status_code == 400
    assert answer.json()["error"].startswith(f"{name}: ")
    assert len(list(Path("served").iterdir())) == 1


def test_a_tiff_that_points_at_another_file_is_refused(client):
    with rasterio.open(write_raster("pointer.tif", np.zeros((9, 9), np.uint8)), "r+") as file:
        file.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(Path("served/a.tif").absolute()))
    answer = client.post("/api/count", files={"file": Path("pointer.tif").read_bytes()})
    assert "another file" in answer.json()["error"]


def test_wrong_requests_name_the_cause(client):
    assert "file" in client.post("/api/count").json()["error"]
    answer = client.post("/api/count", files={"file": png(1)}, data={"model": "../elsewhere"})
    assert (answer.status_code, "people" in answer.json()["error"]) == (404, True)
    assert client.put("/api/labels", params=A, json={"points": [{"x": 1}]}).status_code == 422
    assert "checked" in client.post("/api/training", json={"object": "discs"}).json()["error"]


@pytest.mark.parametrize("declared", [True, False])
def test_an_upload_past_the_limit_is_refused(client, monkeypatch, declared):
    monkeypatch.setattr("scalecount.web.guard.MOST_BYTES", 100)
    headers = {"content-type": "multipart/form-data; boundary=x"}
    body = b"-" * 200 if declared else iter([b"-" * 200])
    assert client.post("/api/count", content=body, headers=headers).status_code == 413


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://site.example"},
        {"origin": "http://127.0.0.1:9"},
        {"origin": "null"},
        {"host": "site.example:8000"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_other_sites_and_host_names_are_refused(client, headers):
    assert client.get("/api/images", headers=headers).status_code == 403
    assert client.get("/api/images", headers={"origin": "http://127.0.0.1:8000"}).status_code == 200


def test_a_token_is_required_when_there_is_one():
    client = connect(host="0.0.0.0", token="secret")
    assert client.get("/").status_code == client.get("/?token=wrong").status_code == 401
    assert client.get("/api/images", headers={"authorization": "Bearer secret"}).status_code == 200
    assert client.get("/?token=secret").status_code == client.get("/api/images").status_code == 200


def test_nothing_outside_the_folder_is_read(client):
    Path("outside.png").write_bytes(png(1))
    Path("served/link.png").symlink_to(Path("outside.png").absolute())
    Path("served/mosaic.vrt").write_bytes(VRT)
    assert [row["name"] for row in client.get("/api/images").json()] == ["a.tif"]
    for name in ("../outside.png", str(Path("outside.png").absolute()), "link.png", "", "a\0.png"):
        assert client.get("/api/labels", params={"image": name}).status_code == 404


def test_an_upload_never_replaces_an_image(client):
    sent = [client.post("/api/images", files={"file": ("../b.png", png(n))}) for n in (1, 2)]
    assert [answer.json()["name"] for answer in sent] == ["b.png", "b-2.png"]
    assert Path("served/b.png").read_bytes() == png(1)


def test_a_stale_save_is_refused_and_saves_outlive_the_server(client):
    first, second = ({"revision": 0, "points": [{"x": x, "y": 2}]} for x in (1, 9))
    assert client.put("/api/labels", params=A, json=first).json()["revision"] == 1
    assert client.put("/api/labels", params=A, json=second).status_code == 409
    assert places(connect().get("/api/labels", params=A).json()["labels"]).tolist() == [[1, 2]]


def test_counting_again_keeps_every_correction(client):
    labels = client.post("/api/recount", params=A).json()["labels"]
    assert_same_points(places(labels), POINTS, 2)
    deleted, moved, *_ = labels["points"]
    labels["removed"] = [deleted]
    labels["points"] = [moved | {"x": 125, "score": None}, {"x": 10, "y": 100}]
    labels["checked_areas"] = [[(180, 100), (230, 100), (230, 140), (180, 140)]]
    client.put("/api/labels", params=A, json=labels)
    again = client.post("/api/recount", params=A).json()["labels"]
    assert_same_points(places(again), [(125, 50), (10, 100), (60, 150)], 2)


def test_an_added_point_does_not_absorb_its_neighbour(client):
    labels = client.post("/api/recount", params=A).json()["labels"]
    labels["points"].append({"x": 46, "y": 40})
    client.put("/api/labels", params=A, json=labels)
    again = client.post("/api/recount", params=A).json()["labels"]
    assert_same_points(places(again), [*POINTS, (46, 40)], 2)


@pytest.mark.parametrize("body", [{"revision": 1}, {"revision": 1, "points": [], "zonez": []}])
def test_a_mistyped_save_erases_nothing(client, body):
    client.post("/api/recount", params=A)
    assert client.put("/api/labels", params=A, json=body).status_code == 422
    assert client.get("/api/images").json()[0]["count"] == 4


def test_labels_stay_with_their_own_image(client):
    client.put("/api/labels", params=A, json={"revision": 0, "points": [], "checked": True})
    write_raster("served/a.tif", np.zeros((256, 192), np.uint8))
    assert "is now (192, 256)" in client.get("/api/labels", params=A).json()["error"]
    Path("served/a.tif").rename("served/a.tiff")
    with pytest.raises(LabelError, match="for an image that is there"):
        read_dataset(Path("served"))


def test_a_damaged_model_does_not_hide_the_others(client):
    Path("served/scalecount-models/m").mkdir(parents=True)
    Path("served/scalecount-models/m/card.json").write_text("{")
    assert [model["name"] for model in client.get("/api/models").json()] == bundled_names()


def test_only_what_is_checked_becomes_training_data(client):
    area = [(0, 0), (150, 0), (150, 100), (0, 100)]
    for name, check in {"b": {"checked": True}, "c": {"checked_areas": [area]}, "d": {}}.items():
        Path(f"served/{name}.png").write_bytes(png(0))
        labels = {"revision": 0, "points": [{"x": x, "y": y} for x, y in POINTS]} | check
        client.put("/api/labels", params={"image": f"{name}.png"}, json=labels)
    images = read_dataset(Path("served")).images
    assert {image.path.name: len(image.points) for image in images} == {"b.png": 4, "c.png": 2}


def test_zones_are_counted_and_every_export_holds_the_corrections(client):
    zone = {"name": "west", "polygon": [(0, 0), (100, 0), (100, 192), (0, 192)]}
    labels = {"revision": 0, "points": [{"x": x, "y": y} for x, y in POINTS], "zones": [zone]}
    summary = client.put("/api/labels", params=A, json=labels).json()["summary"]
    assert (summary["interval"], summary["zones"]["west"]["count"]) == ([4, 4], 2)
    files = {
        kind: client.get("/api/export", params=A | {"format": kind}).raise_for_status().content
        for kind in "csv counts json geojson gpkg html jpg png webp tif".split()
    }
    assert files["csv"].count(b"west") == 2
    assert len(json.loads(files["geojson"])["features"]) == 4
    assert client.get("/api/export", params={"format": "counts"}).content == files["counts"]


def test_tiles_show_the_image_at_each_level(client, monkeypatch):
    monkeypatch.setattr("scalecount.web.viewing._OVERVIEW_PIXELS", 300_000)
    discs((1100, 600), [(1060, 560)], 30).save("served/wide.png")

    def tile(level, column, row):
        query = {"image": "wide.png", "level": level, "column": column, "row": row}
        return client.get("/api/tile", params=query)

    near, far = (Image.open(io.BytesIO(tile(*at).content)) for at in ((0, 2, 1), (2, 0, 0)))
    assert (near.size, far.size) == ((76, 88), (275, 150))
    assert min(near.getpixel((36, 48))[0], far.getpixel((265, 140))[0]) > 200
    assert tile(0, 3, 0).status_code == 404
