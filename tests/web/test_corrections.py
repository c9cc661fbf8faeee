"""In the browser: nothing that a person did is harmed by a count or by a slip of the hand."""

import pytest
from drawing import assert_same_points, discs
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True}


def test_a_count_touches_only_its_own_object(tab, places):
    tab.count("people")
    tab.click("d", places[0])
    tab.click("a", (290, 210))
    people = tab.saved()["points"]
    tab.press("k")
    tab.count_another("vehicles")
    expect(tab["#objects li"]).to_have_text(["6 people", "6 vehicles"])
    expect(tab["checked"]).not_to_be_checked()
    colours = tab["#objects .swatch"].evaluate_all("all => all.map(each => each.style.background)")
    assert len(set(colours)) == 2
    assert tab.saved()["points"] == people
    tab.press("Control+z")
    expect(tab["#objects li"]).to_have_text(["6 people", "— vehicles"])
    assert len(tab.saved()["objects"]) == 1


def test_a_point_that_was_nudged_twice_is_marked_once(tab, places):
    tab.count("people")
    tab.drag("v", (120, 50), (127, 50))
    tab.drag("v", (127, 50), (134, 50))
    tab.count()
    assert_same_points(tab.points(), [places[0], (134, 50), *places[2:]], 2)


def test_an_added_point_that_is_deleted_takes_the_models_with_it(tab, places):
    tab.name_object("people")
    tab.click("a", (122, 52))
    tab.count("people")
    tab.shows("count", "6")
    tab.click("d", (122, 52))
    tab.count()
    assert_same_points(tab.points(), [places[0], *places[2:]], 2)


def test_names_and_the_model_outlast_a_count_and_a_reload(tab, address, open_tab):
    tab.click("a", (290, 210), (20, 210))
    tab.name_object("bales")
    tab.count("vehicles")
    tab.count_another("trees")
    expect(tab["#objects li"]).to_have_text(["8 bales", "6 trees"])
    with tab.page.expect_response("**/api/choices?"):
        tab["#objects button"].first.click()
    elsewhere = open_tab(address)
    expect(elsewhere["model"]).to_have_value("vehicles")
    elsewhere.shows("train-object", "bales")
    elsewhere.shows("count", "8")


def test_edits_during_a_count_are_kept_and_are_no_conflict(tab, models, places):
    tab.name_object("people")
    models.gate.clear()
    tab["recount"].click()
    tab.shows("counting-state", "Counting this image")
    tab.reload()
    tab.shows("counting-state", "Counting this image")
    tab.click("a", (290, 210))
    tab.saved()
    # The page does not hear of the count's end before its next edit.
    tab.page.route("**/api/status?*", lambda route: route.abort())
    tab.says("notice", "does not answer")
    models.gate.set()
    while not tab.saved()["last_count"]:
        tab.page.wait_for_timeout(20)
    tab.click("a", (42, 42))
    tab.shows("count", "7")
    assert_same_points(tab.points(), [(290, 210), (42, 42), *places[1:]], 1.5)
    expect(tab["notice"]).not_to_contain_text("Another tab")


def test_a_drag_pans_unless_it_was_meant_to_move_a_point(folder, places, address, open_tab):
    discs((320, 240), places).save(folder / "a.png")
    tab = open_tab(address, **PHONE)
    tab.count("people")
    before = tab.saved()
    tab.drag("", places[1], (160, 90))
    tab.press("f", "v")
    tab.touch([places[1]], [(140, 70)], [(160, 90)])
    tab.drag("fp", places[1], (160, 90))
    tab.press("f")
    tab.click("d", places[1])
    assert tab.saved() == before
    tab.press("p", "v")
    tab.touch([places[1]])
    tab.touch([places[1]], [(140, 70)], [(160, 90)])
    assert_same_points(tab.points(), [places[0], (160, 90), *places[2:]], 2)


def test_a_double_click_is_one_click(tab):
    tab.click("a", (100, 100), (103, 100))
    tab.page.mouse.dblclick(*tab.at(200, 200))
    tab.shows("count", "3")
    tab.press("d")
    tab.page.mouse.dblclick(*tab.at(101, 100))
    assert_same_points(tab.points(), [(103, 100), (200, 200)], 1)


def test_many_points_are_selected_and_deleted_at_once(tab, places):
    tab.count("people")
    tab.drag("s", (10, 10), (140, 70))
    tab.page.keyboard.down("Shift")
    tab.drag("", (240, 40), (280, 80))
    tab.page.keyboard.up("Shift")
    tab.shows("delete-selected", "Delete 3 points")
    tab.press("Delete", "Control+z")
    tab.shows("count", "6")
    tab.press("Control+Shift+z")
    tab.count()
    assert_same_points(tab.points(), [places[2], places[3], places[5]], 2)


@pytest.mark.parametrize(("button", "count"), [("keep-labels", "1"), ("start-afresh", "—")])
def test_a_replaced_image_does_not_get_the_labels_unasked(tab, folder, button, count):
    tab.click("a", (40, 40))
    tab.saved()
    discs((320, 240), [(99, 99)]).save(folder / "a.png")
    tab.page.reload()
    tab.says("failure", "no longer the image")
    tab.says("images", "Image was replaced")
    tab[button].click()
    expect(tab["fit"]).to_be_enabled()
    tab.shows("count", count)
    assert len(list(folder.rglob("a.png.scalecount.json"))) == 1
