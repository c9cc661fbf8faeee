"""Photos are matched by their pixels, and put on the map by their GPS tags."""

import pickle
from contextlib import nullcontext
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine
from drawing import assert_same_points, disc_counter, discs, scattered, write_raster
from flying import (
    EAST,
    METRES,
    NORTH,
    PHOTO,
    UTM,
    field,
    fly,
    gps_tags,
    on_map,
    photo,
    site,
    to_field,
)
from PIL import ExifTags, Image, ImageDraw

from scalecount.cluster import Cluster
from scalecount.errors import ScalecountWarning
from scalecount.images.finding import find_inputs
from scalecount.survey import neighbours
from scalecount.survey.geometry import transformed, warped
from scalecount.survey.layout import lay_out

GROUND, POINTS = site()


def survey_of(inputs, **options):
    return disc_counter().count_all(inputs, object_size=16, **options)


def caption(image, right=False):
    left = image.width - 290 if right else 0
    draw = ImageDraw.Draw(image)
    draw.rectangle((left, image.height - 44, left + 290, image.height), "black")
    draw.text(
        (left + 4, image.height - 42), "CAM 7 Quay x250 WD 9.8\n2031-04-56 jpg #kz", font_size=17
    )
    return image


def test_a_flight_counts_each_thing_once_and_lies_on_the_map():
    matrices = fly(GROUND)
    survey = survey_of("flight")
    assert (survey.count, survey.doubts, survey.results[0].crs) == (40, (), UTM)
    assert sum(result.count for result in survey.results) > 80
    assert_same_points(survey.to_pandas()[["map_x", "map_y"]].to_numpy(), on_map(POINTS), 1.5)
    pairs = set()
    for result in survey.results:
        gaps = np.linalg.norm(
            transformed(result.points, matrices[result.input])[:, None] - POINTS, axis=2
        )
        pairs |= set(zip(result.ids, gaps.argmin(axis=1), strict=True))
    assert len(pairs) == 40


def test_a_flights_plots_cover_its_ground_once():
    matrices = fly(GROUND)
    plots = survey_of("flight").audit().plots
    parts = [warped(plot.polygon, matrices[plot.input]) for plot in plots]
    whole = shapely.union_all(
        [warped(shapely.box(0, 0, *PHOTO), each) for each in matrices.values()]
    )
    assert sum(part.area for part in parts) == pytest.approx(whole.area, rel=0.01)
    assert shapely.union_all(parts).area == pytest.approx(whole.area, rel=0.01)
    assert sum(plot.count for plot in plots) == 40


class CopyingCluster(Cluster):
    def map(self, work, items):
        return super().map(pickle.loads(pickle.dumps(work)), items)


@pytest.mark.parametrize("shared_out", [False, True])
def test_map_zones_and_a_geopackage_need_no_mosaic(run, counter, monkeypatch, shared_out):
    monkeypatch.setattr("scalecount.jobs.batch.load", lambda model, **hardware: counter)
    monkeypatch.setattr("scalecount.jobs.sharding._loaded", lambda *model: counter)
    monkeypatch.setattr(
        "scalecount.cluster.open_cluster", lambda *_, **__: nullcontext(CopyingCluster())
    )
    fly(GROUND)
    # The discs stand in columns, and the border runs between two of them.
    west = shapely.box(*on_map([(90, 430), (358, 90)]).ravel())
    geopandas.GeoDataFrame({"name": ["west"]}, geometry=[west], crs=UTM).to_file("z.geojson")
    ray = ["--ray", "local"] * shared_out
    run("count", "flight", "--object-size", 16, "--zones", "z.geojson", "-o", "a.gpkg", *ray)
    (zone,) = geopandas.read_file("a.gpkg", layer="zones").itertuples()
    assert (
        zone.count
        == (POINTS[:, 0] < 358).sum()
        == len(geopandas.read_file("a.gpkg", layer="points"))
    )
    assert zone.covered == pytest.approx(1, abs=0.04)


def test_photos_without_gps_are_a_sum_unless_they_are_said_to_overlap():
    paths = list(fly(GROUND, gps=False))
    for path in paths:
        caption(Image.open(path)).save(path, quality=95)
    assert survey_of("flight").is_sum
    survey = survey_of(np.random.default_rng(0).permutation(paths).tolist(), overlap=True)
    assert (survey.is_sum, survey.doubts, survey.results[0].crs) == (False, (), None)
    # Captions hide a few discs from the only photo that would show them.
    assert 37 <= survey.count <= 40


def test_a_photo_that_cannot_be_placed_is_added_and_named():
    fly(GROUND)
    discs(PHOTO, [(99, 99)]).save("flight/glare.jpg", exif=gps_tags((300, 200)))
    discs(PHOTO, [(99, 99)]).save("flight/untagged.jpg")
    discs(PHOTO, [(99, 99)]).save("flight/far.jpg", exif=gps_tags((90_000, 0)))
    survey = survey_of("flight")
    assert survey.count == 43
    assert [doubt.split()[0] for doubt in survey.doubts[:-1]] == [
        "flight/glare.jpg",
        "flight/untagged.jpg",
    ]


def separate_scenes(kind):
    for seed in range(4):
        points = scattered(6, (300, 180), 24, seed)
        if kind == "caption":
            yield caption(field(PHOTO, points, seed))
        elif kind == "caption, in pictures of several sizes":
            yield caption(field((320 + 30 * seed, 240 + 25 * seed), points, seed), right=True)
        elif kind == "stand":
            yield field(PHOTO, points)
        elif kind == "shaken stand":
            yield photo(
                field((340, 260), points + 10), to_field((170 + seed, 130 - seed), seed / 5)
            )
        else:
            image, sprite = Image.new("RGB", PHOTO, (40, 120, 40)), field((32, 32), [(16, 16)])
            for x, y in (
                np.argwhere(np.random.default_rng(seed).random((7, 5)) < 0.9) * 40 + 5 * seed
            ):
                image.paste(sprite, (int(x), int(y)))
            yield image


@pytest.mark.parametrize(
    "kind", ["caption", "caption, in pictures of several sizes", "stand", "shaken stand", "rows"]
)
def test_separate_scenes_are_never_merged(kind):
    for number, image in enumerate(separate_scenes(kind)):
        image.save(f"{number}.jpg", quality=90)
    survey = survey_of(".", overlap=True)
    assert survey.is_sum
    assert survey.count == sum(result.count for result in survey.results) > 20


def test_a_camera_at_rest_is_added_up_without_a_doubt():
    for number, image in enumerate(separate_scenes("stand")):
        image.save(f"{number}.jpg", exif=gps_tags((0, 0)))
    survey = survey_of(".")
    assert (survey.count, survey.is_sum, survey.doubts) == (24, True, ())


def save_with_gimbal(name, yaw, roll, turn):
    tags, matrix = gps_tags((360, 260)), to_field((360, 260), turn)
    tags[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: 24}
    height = METRES * np.hypot(*PHOTO) * 24 / np.hypot(36, 24)
    values = {
        "RelativeAltitude": height,
        "GimbalYawDegree": yaw,
        "GimbalRollDegree": roll,
        "GimbalPitchDegree": -90,
    }
    xmp = " ".join(f'drone-dji:{name}="{value:+.2f}"' for name, value in values.items())
    photo(GROUND, matrix).save(name, exif=tags, xmp=f"<rdf:Description {xmp}/>".encode())
    return matrix


@pytest.mark.parametrize(("yaw", "roll", "turn"), [(0, 0, 0), (90, 0, 90), (-150, 180, 30)])
def test_a_gimbal_places_a_lone_photo(yaw, roll, turn):
    matrix = save_with_gimbal("a.jpg", yaw, roll, turn)
    (result,) = survey_of("a.jpg").results
    np.testing.assert_allclose(
        result.map_points, on_map(transformed(result.points, matrix)), atol=0.2, rtol=0
    )


def test_the_pairs_that_are_tried_grow_with_the_photos_and_not_with_their_square(monkeypatch):
    tried, match = [], neighbours.match
    monkeypatch.setattr(neighbours, "match", lambda *pair: tried.append(pair) or match(*pair))
    ground = field((6400, 240), [])
    paths = [Path(f"{number}.jpg") for number in np.random.default_rng(0).permutation(30)]
    for at, path in enumerate(paths):
        photo(ground, to_field((160 + 200 * at, 120))).save(path)
    layout = lay_out(sorted(paths), overlap=True)
    assert (len(layout.planes), layout.doubts) == (30, {})
    assert len(tried) < 4 * 30


@pytest.mark.parametrize(("folder", "overlap"), [("caliterra", None), ("zircon", True)])
def test_real_photos_are_all_joined(data, folder, overlap):
    paths = sorted((data / "overlap" / folder).iterdir())
    layout = lay_out(paths, overlap)
    assert (len(layout.planes), layout.doubts) == (len(paths), {})


def test_a_photo_that_is_cut_short_costs_only_itself():
    fly(GROUND)
    Path("flight/4.jpg").write_bytes(Path("flight/4.jpg").read_bytes()[:5000])
    with pytest.warns(ScalecountWarning, match="not in the total"):
        survey = survey_of("flight")
    assert len(survey.results) == 8
    assert [doubt.split(":")[0] for doubt in survey.doubts] == ["flight/4.jpg"]


@pytest.mark.parametrize("gps", [True, False])
def test_lines_of_densely_taken_photos_are_joined(gps):
    Path("flight").mkdir()
    for number, centre in enumerate((x, y) for y in (185, 335) for x in range(200, 521, 16)):
        tags = {"exif": gps_tags(centre)} if gps else {}
        photo(GROUND, to_field(centre)).save(f"flight/{number}.jpg", quality=90, **tags)
    layout = lay_out(find_inputs("flight"), None if gps else True)
    assert [group for group, _ in layout.planes.values()] == [0] * 42


def test_a_map_holds_for_the_ground_that_photos_show_too():
    fly(GROUND)
    place = Affine(METRES, 0, EAST + 2, 0, -METRES, NORTH)
    write_raster("flight/mosaic.tif", np.array(GROUND)[:, :358], transform=place)
    survey = survey_of("flight")
    assert survey.results[-1].once.count == survey.results[-1].count == (POINTS[:, 0] < 358).sum()
    # The map lies 2 m from where GPS puts the photos, which hides at most a column of discs.
    assert (POINTS[:, 0] < 358).sum() + (POINTS[:, 0] > 390).sum() <= survey.count <= 40


def test_an_unplaced_photo_is_named_if_the_zones_are_on_the_map():
    fly(GROUND)
    discs(PHOTO, [(99, 99)]).save("flight/glare.jpg", exif=gps_tags((300, 200)))
    with pytest.warns(ScalecountWarning, match="glare"):
        survey = survey_of("flight", zones=shapely.box(*on_map([(0, 520), (720, 0)]).ravel()))
    survey.save_counts("c.csv")
    survey.audit().save("r.html")
    for text in (survey.doubts[0], Path("c.csv").read_text(), Path("r.html").read_text()):
        assert "glare.jpg: could not be placed" in text


def test_a_given_resolution_holds_for_the_zones_of_placed_photos():
    fly(GROUND)
    result = survey_of("flight", resolution=0.2, zones=shapely.box(0, 0, *PHOTO)).results[0]
    assert result.zones["zone 1"].per_hectare == pytest.approx(result.per_hectare)


def test_gps_tags_that_barely_spread_give_no_scale():
    for number, x in enumerate((340, 360)):
        photo(GROUND, to_field((x, 260))).save(f"{number}.jpg", exif=gps_tags((x, 260)))
    survey = survey_of(".")
    assert (survey.is_sum, survey.results[0].crs) == (False, None)


@pytest.mark.parametrize("yaws", [(0, 0, 0), (0, 40, 90)])
def test_a_hovering_drones_photos_are_merged_only_if_it_turns(yaws):
    for number, yaw in enumerate(yaws):
        save_with_gimbal(f"{number}.jpg", yaw, 0, yaw)
    survey = survey_of(".")
    assert survey.is_sum == (not any(yaws))
    assert (survey.count < sum(result.count for result in survey.results) / 2) == any(yaws)
