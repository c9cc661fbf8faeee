"""In the browser: a whole folder, and whether what the page says is so."""

import csv
import re
import shutil
from pathlib import Path

import pytest
from drawing import discs
from playwright.sync_api import expect

from scalecount.review.folder import ReviewFolder

LONG = "2026-06-14_north-field_survey_with_the_second_drone_DJI_M350_RTK_frame_0042.png"


@pytest.fixture
def tab(folder, places, address, open_tab):
    for name, count in {"a.png": 6, "c.png": 0, "d.png": 2}.items():
        discs((320, 240), places[:count]).save(folder / name)
    (folder / "b.png").write_bytes(b"junk")
    return open_tab(address)


def interval(tab):
    tab.saved()
    low, high = map(int, re.findall(r"(\d+) to (\d+)", tab["interval"].text_content())[0])
    return high - low


def test_count_all_shows_progress_stops_and_goes_on(tab, models):
    models.gate.clear()
    with tab.page.expect_response("**/api/counting?"):
        tab["count-all"].click()
    tab.reload()
    tab.shows("counting-state", "Counting 1 of 4 images")
    expect(tab["#images .state"]).to_have_text(["Counting…", *["Waiting"] * 3])
    tab["stop-counting"].click()
    expect(tab["counting-job"]).to_be_hidden()
    tab.says("summary", "Stopped with 4 to go")
    assert not list(Path("served").glob("*.json"))
    models.gate.set()
    tab["count-all"].click()
    states = ["Counted", "Cannot be read", "Counted · ⚠ 1 doubt", "Counted"]
    expect(tab["#images .state"]).to_have_text(states)
    expect(tab["#images .tally"]).to_have_text(["6", "", "0", "2"])
    tab.shows("count", "6")
    tab["doubtful-first"].check()
    expect(tab["#images .name"]).to_have_text(["b.png", "c.png", "a.png", "d.png"])
    tab.press("[")
    tab.shows("doubts", "Nothing was found.")


def test_a_bad_file_is_passed_and_an_export_names_what_it_lacks(tab):
    tab.count("people")
    tab.press("]")
    tab.says("failure", "b.png: not an image")
    tab.press("]")
    tab.shows("image-name", "c.png")
    tab.click("z", (9, 9), (99, 9), (99, 99), (9, 9))
    tab.saved()
    tab.shows("count", "—")
    expect(tab["#images .tally"]).to_have_text(["6", "", "", ""])
    tab["format"].select_option("counts")
    tab["export"].click()
    tab.says("notice", "c.png: not counted yet")
    tab["export-all"].check()
    with tab.page.expect_download() as download:
        tab["export"].click()
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert [row["count"] for row in rows] == ["6", "", "", ""]
    assert rows[3]["note"] == "d.png: not counted yet"
    tab.says("notice", "1-of-4-images-counts.csv has no count for 3 of 4 images")
    tab["next"].click()
    tab.shows("notice", "")


def test_only_checking_narrows_an_interval_and_a_guess_is_called_one(tab):
    tab.count("trees")
    tab.says("interval", "Guessed range")
    tab.says("doubts", "not calibrated")
    before = interval(tab)
    tab.click("a", *[(x, 225) for x in range(20, 300, 15)])
    tab.shows("count", "25")
    assert interval(tab) == before
    tab.drag("c", (5, 5), (230, 210))
    assert interval(tab) < before


def test_a_conflict_says_what_a_choice_drops_and_the_other_tab_hears(tab, address, open_tab):
    tab.name_object("people")
    other = open_tab(address)
    # It does not hear of the first tab's save before it makes its own.
    other.page.route("**/api/status?*", lambda route: route.abort())
    other.says("notice", "does not answer")
    tab.click("a", (50, 50))
    tab.saved()
    other.click("a", (90, 90), (150, 90))
    other.says("notice", "drops its changes: 1 placed point. Discarding drops yours: 2 placed")
    other["recount"].click()
    other.says("notice", "not saved yet")
    assert len(tab.points()) == 1
    other["keep-mine"].click()
    assert len(other.points()) == 2
    tab.says("notice", "replaced your work on this image. Gone: 1 placed point")
    tab.shows("saved", "Replaced")
    tab["restore-mine"].click()
    assert len(tab.points()) == 1
    other.click("a", (200, 200))
    other["take-theirs"].click()
    other.shows("count", "1")


def test_a_save_whose_reply_was_lost_is_no_conflict(tab):
    def lose_reply(route):
        route.fetch()
        route.abort()

    tab.page.route("**/api/labels?*", lose_reply, times=1)
    tab.click("a", (50, 50))
    tab.shows("saved", "Not saved")
    tab.click("a", (90, 90))
    assert len(tab.points()) == 2


def test_a_dropped_folder_is_copied_and_an_upload_can_be_removed(tab, folder):
    Path("flight/day 2").mkdir(parents=True)
    discs((320, 240), []).save(Path("flight/day 2", LONG))
    Path("flight/notes.txt").write_text("windy")
    expect(tab["remove-image"]).to_be_hidden()
    session = tab.page.context.new_cdp_session(tab.page)
    dropped = [str(Path(each).absolute()) for each in ("flight", "served/a.png")]
    data = {"items": [], "files": dropped, "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 400, "data": data})
    tab.says("notice", "a.png as a-2.png. 1 file not added. flight/notes.txt")
    assert (folder / "flight/day 2" / LONG).exists()
    # The report comes before the first upload is opened.
    tab.shows("image-name", "a-2.png")
    tab.click("a", (50, 50))
    tab.page.once("dialog", lambda dialog: dialog.accept())
    tab["remove-image"].click()
    tab.says("notice", "a-2.png is removed. Its labels are kept in .scalecount/set-aside/1/")
    assert [path.name for path in folder.glob("a*")] == ["a.png"]


@pytest.mark.parametrize("screen", [(320, 568), (390, 664), (1280, 720)])
def test_the_name_and_count_are_in_view_on_any_screen(folder, address, open_tab, screen):
    for name in [*(f"1-{number}.png" for number in range(30)), LONG]:
        discs((32, 24), []).save(folder / name)
    tab = open_tab(f"{address}#{LONG}", viewport={"width": screen[0], "height": screen[1]})
    tab.shows("image-name", LONG)
    for name in ("image-name", "count", "recount"):
        expect(tab[name]).to_be_in_viewport(ratio=1)
    expect(tab["canvas"]).to_be_in_viewport()
    for name in ("#image-name", "#images [aria-current=true] .name"):
        assert tab[name].evaluate("each => each.scrollWidth <= each.clientWidth")
    if screen[0] > 1000:
        expect(tab["#images [aria-current=true]"]).to_be_in_viewport(ratio=0.95)
    assert tab.page.evaluate("document.documentElement.scrollWidth") == screen[0]


def test_the_counts_say_how_they_were_made_and_why_some_are_missing(tab, folder, places):
    discs((320, 240), places).save(folder / "e.jpg")
    (folder / "e.jpg").write_bytes((folder / "e.jpg").read_bytes()[:-900])
    tab.count_all()
    tab.says("summary", "Could not count b.png and e.jpg")
    tab.click("d", places[0])
    rows = {row["input"]: row for row in tab.rows("counts")}
    assert [
        (rows[n]["state"], rows[n]["model"], rows[n]["doubts"]) for n in ("a.png", "c.png")
    ] == [
        ("corrected", "people", ""),
        ("counted", "people", "Nothing was found."),
    ]
    assert ("not an image" in rows["b.png"]["note"], "damaged" in rows["e.jpg"]["note"]) == (1, 1)


def test_the_list_follows_the_folder_and_takes_no_overlay_for_a_photo(tab, folder):
    tab.count("people")
    shutil.copy(tab.download("jpg"), folder / "a-points.jpg")
    (folder / "d.png").rename(folder / "e.png")
    expect(tab["#images .name"]).to_have_text(["a.png", "b.png", "c.png", "e.png"])
    tab["files"].set_input_files(folder / "a-points.jpg")
    tab.says("notice", "a-points.jpg: is a picture of a count")
    (folder / "a.png").unlink()
    tab.says("notice", "a.png is no longer in the folder")
    assert tab["#images .name"].all_text_contents() == ["b.png", "c.png", "e.png"]


def test_every_refused_and_unsent_file_is_named(tab):
    def files(names):
        return [{"name": name, "mimeType": "image/png", "buffer": b"junk"} for name in names]

    bad, held = [f"bad-{number}.png" for number in range(7)], []
    tab.page.route("**/api/images?", lambda route: held.append(route), times=1)
    tab["files"].set_input_files(files(bad[:6]))
    tab["files"].set_input_files(files(bad[6:]))
    tab.says("notice", "Adding 7 files")
    held.pop().continue_()
    tab.says("notice", "7 files not added")
    tab.click("a", (50, 200))
    tab.saved()
    tab.page.route("**/api/images?", lambda route: held.append(route), times=1)
    tab["files"].set_input_files(files(["late-1.png", "late-2.png"]))
    tab.says("notice", "Adding 2 files")
    tab.page.once("dialog", lambda dialog: dialog.accept())
    tab.reload()
    tab.says("notice", "late-2.png: was not sent")
    assert all(name in tab["notice"].text_content() for name in [*bad, "late-1.png"])


def test_a_phone_shows_progress_stop_and_saved_without_scrolling(folder, models, address, open_tab):
    discs((320, 240), []).save(folder / "a.png")
    tab = open_tab(address, viewport={"width": 360, "height": 600})
    tab.click("a", (160, 20))
    models.gate.clear()
    tab["recount"].click()
    tab.shows("saved", "Saved")
    for name in ("counting", "stop-counting", "saved", "count"):
        expect(tab[name]).to_be_in_viewport(ratio=1)


def test_a_count_that_ended_with_its_server_is_said_to_be_lost(tab, app, folder, models):
    models.gate.clear()
    tab["recount"].click()
    tab.shows("counting-state", "Counting this image")
    app.state.folder = ReviewFolder(folder)
    tab.says("notice", "that count was lost")
    tab.reload()
    tab["dismiss-lost"].click()
    tab.shows("notice", "")
    assert not ReviewFolder(folder).counting.status()["lost"]
