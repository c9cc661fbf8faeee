import io
import json
import mimetypes
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from drawing import assert_same_points, disc_counter, discs, scattered, write_raster
from fastapi.testclient import TestClient
from PIL import Image

from scalecount.counting.card import bundled_names
from scalecount.errors import LabelError
from scalecount.labels.dataset import read_dataset
from scalecount.review.folder import ReviewFolder
from scalecount.review.workspace import Workspace
from scalecount.web.app import create_app
from scalecount.written import is_as_written

POINTS = [(40, 40), (120, 50), (200, 120), (60, 150)]
A = {"image": "a.tif"}
VRT = b'<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand band="1"/></VRTDataset>'


def png(count):
    buffer = io.BytesIO()
    discs((200, 160), scattered(count, (200, 160), 24)).save(buffer, "PNG")
    return buffer.getvalue()


def connect():
    app = create_app(ReviewFolder(Path("served")), "secret")
    return TestClient(app, "http://127.0.0.1:8000", headers={"authorization": "Bearer secret"})


def save(client, image="a.tif", revision=0, zones=(), **labels):
    body = {"revision": revision, "objects": [{"labels": labels}], "zones": zones}
    return client.patch("/api/labels", params={"image": image}, json=body)


def read(client, image="a.tif"):
    """The first object's labels, and the revision."""
    labels = client.get("/api/labels", params={"image": image}).raise_for_status().json()["labels"]
    return labels["objects"][0] | {"revision": labels["revision"]}


def count(client, image="a.tif", **request):
    client.post("/api/counting", json={"image": image} | request).raise_for_status()
    while client.get("/api/status").json()["counting"]["state"] == "running":
        time.sleep(0.01)
    return read(client, image)


@pytest.fixture(autouse=True)
def _image(folder, models):
    write_raster(folder / "a.tif", np.array(discs((256, 192), POINTS)))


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
    assert client.patch("/api/labels", params=A, json={"points": [{"x": 1}]}).status_code == 422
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
    assert save(client, points=[{"x": 1, "y": 2}]).json()["revision"] == 1
    assert save(client, points=[{"x": 9, "y": 2}]).status_code == 409
    assert places(read(connect())).tolist() == [[1, 2]]


def test_counting_again_keeps_every_correction(client):
    labels = count(client)
    assert_same_points(places(labels), POINTS, 2)
    deleted, moved, *_ = labels["points"]
    labels["removed"] = [deleted]
    labels["points"] = [moved | {"x": 125, "score": None}, {"x": 10, "y": 100}]
    labels["checked_areas"] = [[(180, 100), (230, 100), (230, 140), (180, 140)]]
    save(client, **labels)
    again = count(client)
    assert_same_points(places(again), [(125, 50), (10, 100), (60, 150)], 2)


def test_an_added_point_does_not_absorb_its_neighbour(client):
    labels = count(client)
    labels["points"].append({"x": 46, "y": 40})
    save(client, **labels)
    again = count(client)
    assert_same_points(places(again), [*POINTS, (46, 40)], 2)


@pytest.mark.parametrize("body", [{"revision": 1}, {"revision": 1, "objects": [], "zonez": []}])
def test_a_mistyped_save_erases_nothing(client, body):
    count(client)
    assert client.patch("/api/labels", params=A, json=body).status_code == 422
    assert client.get("/api/images").json()[0]["count"] == 4


def test_labels_stay_with_their_own_image(client):
    save(client, checked=True)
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
        save(client, f"{name}.png", **labels)
    images = read_dataset(Path("served")).images
    assert {image.path.name: len(image.points) for image in images} == {"b.png": 4, "c.png": 2}


def test_zones_are_counted_and_every_export_holds_the_corrections(client):
    zone = {"name": "west", "polygon": [(0, 0), (100, 0), (100, 192), (0, 192)]}
    labels = {"revision": 0, "points": [{"x": x, "y": y} for x, y in POINTS], "zones": [zone]}
    summary = save(client, **labels).json()["summaries"][0]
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


def test_scripts_have_their_own_type_whatever_the_system_says(client, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    assert client.get("/main.js").headers["content-type"].startswith("text/javascript")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"keep_first": 1, "keep_last": 2}, [POINTS[0], (9, 9), *POINTS[2:]]),
        ({"keep_first": 3, "keep_last": 2}, POINTS),
        ({"keep_first": -1}, POINTS),
    ],
)
def test_a_patch_sends_only_the_points_that_changed(client, change, expected):
    labels = {"revision": 0, "points": [{"x": x, "y": y} for x, y in POINTS]}
    save(client, **labels)
    objects = [{"labels": {"points": [{"x": 9, "y": 9}]}} | change]
    reply = client.patch(
        "/api/labels", params=A, json={"revision": 1, "objects": objects, "zones": []}
    )
    assert reply.status_code == (422 if expected is POINTS else 200)
    np.testing.assert_array_equal(places(read(client)), expected)


def test_labels_outlast_new_metadata_but_not_new_pixels(client):
    save(client, checked=True)
    with rasterio.open("served/a.tif", "r+") as file:
        file.update_tags(pilot="Ada")
    assert client.get("/api/labels", params=A).status_code == 200
    assert len(read_dataset(Path("served")).images) == 1
    write_raster("served/a.tif", np.array(discs((256, 192), POINTS[1:])))
    assert client.get("/api/labels", params=A).json()["replaced"]
    with pytest.raises(LabelError, match="made for another image"):
        read_dataset(Path("served"))


def test_long_names_keep_their_ends_and_folders_stay_inside(client):
    def send(name, folder=""):
        return client.post("/api/images", files={"file": (name, png(1))}, data={"folder": folder})

    name = "survey_" * 12 + "0042.png"
    assert send(name, "../.day 1").json() == {"name": f"day 1/{name}", "renamed": False}
    cut = send("é" * 200 + "0042.png").json()
    assert (cut["name"][-9:], cut["renamed"]) == ("é0042.png", True)
    assert len(count(client, cut["name"])["points"]) == 1
    Path("elsewhere").mkdir()
    Path("served/link").symlink_to(Path("elsewhere").absolute())
    assert (
        send("b.png", "link").status_code == send("b.png", "scalecount-models").status_code == 400
    )
    assert not list(Path("elsewhere").iterdir())


def test_a_cloud_optimised_geotiff_that_is_cut_short_is_refused(client):
    noise = np.random.default_rng(0).integers(0, 255, (1024, 1024), np.uint8)
    rasterio.shutil.copy(write_raster("whole.tif", noise), "cog.tif", "COG", blocksize=128)
    content = Path("cog.tif").read_bytes()
    cut = client.post("/api/images", files={"file": ("b.tif", content[: len(content) * 3 // 4])})
    assert cut.json()["error"].startswith("b.tif: damaged or truncated")
    assert client.post("/api/images", files={"file": ("b.tif", content)}).status_code == 201


def test_only_what_the_page_copied_in_can_be_removed(client):
    for name in ("b.png", "c.png"):
        client.post("/api/images", files={"file": (name, png(1))})
    Path("served/c.png").write_bytes(png(2))
    later = connect()
    answers = [
        later.delete("/api/images", params={"image": n}) for n in ("a.tif", "b.png", "c.png")
    ]
    assert [answer.status_code for answer in answers] == [403, 200, 403]
    assert [row["name"] for row in later.get("/api/images").json()] == ["a.tif", "c.png"]


@pytest.mark.parametrize(("kind", "left_out"), [("csv", 2), ("html", 3), ("gpkg", 3)])
def test_no_image_blocks_the_export_of_all(client, kind, left_out):
    for name in ("<b>.png", "cut.png", "damaged.png"):
        Path("served", name).write_bytes(png(3))
    count(client)
    Path("served/damaged.png.scalecount.json").write_text("{")
    Path("served/cut.png.scalecount.json").write_text('{"checked": true}')
    Image.open("served/cut.png").save("served/cut.png", "JPEG")
    Path("served/cut.png").write_bytes(Path("served/cut.png").read_bytes()[:-300])
    reply = client.get("/api/export", params={"format": kind}).raise_for_status()
    assert reply.headers["scalecount-left-out"] == str(left_out)
    assert (b"&lt;b&gt;.png: not counted yet" in reply.content) == (kind == "html")


@pytest.mark.parametrize("name", ["b.tif", "b.gif"])
def test_a_file_of_several_pages_is_refused_with_the_cause(client, name):
    pages = [discs((256, 192), []), discs((256, 192), POINTS)]
    pages[0].save(f"served/{name}", save_all=True, append_images=pages[1:])
    files, query = {"file": (name, Path("served", name).read_bytes())}, {"image": name}
    for reply in (
        client.post("/api/count", files=files),
        client.post("/api/images", files=files),
        client.get("/api/labels", params=query),
    ):
        assert reply.json()["error"].startswith(f"{name}: has 2 pages")
    # Labels that are there already still open, but are not passed off as the whole file's.
    Path(f"served/{name}.scalecount.json").write_text('{"checked": true}')
    assert "first page" in client.get("/api/export", params=query | {"format": "counts"}).text
    assert count(client, name)["last_count"] is None


def test_the_bands_on_the_card_are_counted(client, monkeypatch):
    monkeypatch.setattr(Workspace, "counter", lambda *given: disc_counter(bands=(4, 2, 3)))
    red, green, blue = np.moveaxis(np.array(discs((256, 192), POINTS)), 2, 0)
    write_raster("served/a.tif", np.dstack([blue, green, blue, red]), photometric="minisblack")
    files = {"file": Path("served/a.tif").read_bytes()}
    assert client.post("/api/count", files=files).json()["count"] == 4
    assert_same_points(places(count(client)), POINTS, 2)


@pytest.mark.parametrize("kind", ["csv", "counts", "json", "geojson", "gpkg", "html", "tif"])
def test_doubts_reach_every_export(client, kind):
    count(client, model="trees")
    assert b"not calibrated" in client.get("/api/export", params=A | {"format": kind}).content


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="it lists the open files")
def test_a_viewed_raster_is_closed_before_it_is_removed(client):
    client.post("/api/images", files={"file": ("b.tif", Path("served/a.tif").read_bytes())})
    count(client, "b.tif")
    client.get("/api/tile?image=b.tif&level=0&column=0&row=0").raise_for_status()

    def is_open():
        links = map(os.path.realpath, Path("/proc/self/fd").iterdir())
        return any(link.startswith(str(Path("served/b.tif").resolve())) for link in links)

    assert is_open()
    client.delete("/api/images?image=b.tif").raise_for_status()
    assert not is_open()


def test_a_count_by_model_alone_goes_into_that_models_object(client):
    count(client, model="people")
    client.patch("/api/objects?object=people", json={"name": "visitors"}).raise_for_status()
    count(client, model="people"), count(client, model="vehicles")
    assert client.get("/api/images").json()[0]["objects"] == {"visitors": 4, "vehicles": 4}


def test_two_objects_examples_make_one_model_that_counts_each(client):
    for name, seed in (("b.png", 0), ("c.png", 3)):
        picture = discs((200, 120), [(30 + seed, 30), (100, 35), (165, 30)], 24)
        for x in (50 + seed, 140):
            picture.paste((20, 20, 250), (x - 12, 75, x + 12, 99))
        picture.save(f"served/{name}")
    boxes = {"discs": (18, 18, 42, 42), "tiles": (38, 75, 62, 99)}
    objects = [{"labels": {"object": name, "examples": [box]}} for name, box in boxes.items()]
    client.patch("/api/labels?image=b.png", json={"revision": 0, "objects": objects, "zones": []})
    client.patch("/api/objects?object=tiles", json={"name": "squares"})
    count(client, "c.png", objects=["squares", "discs"])
    assert client.get("/api/images").json()[2]["objects"] == {"discs": 3, "squares": 2}
    saved = client.post("/api/models?image=b.png&object=discs").json()["name"]
    assert [path.as_posix() for path in Path("served").glob("*-models/*")] == [f"served/{saved}"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.geojson", b"{"), ("a.txt", b"{}"), ("a.kml", b"<OGRVRTDataSource/>"), ("a.gpkg", b"")],
)
def test_a_bad_zone_file_is_refused_and_leaves_nothing(client, name, content):
    reply = client.put("/api/zones", files={"file": (name, content)})
    assert (reply.status_code, ".scalecount" in reply.text) == (400, False)
    assert not list(Path("served/.scalecount/zones").iterdir())
    assert client.get("/api/folder").json()["zone_file"] is None


def test_unchecked_points_that_are_exported_are_known_as_our_own(client):
    count(client)
    Path("served/points.csv").write_bytes(client.get("/api/export?format=csv").content)
    assert is_as_written(Path("served/points.csv"))
