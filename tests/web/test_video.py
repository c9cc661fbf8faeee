"""Counting a video, as a person does it."""

from drawing import discs
from filming import walking, write_video
from playwright.sync_api import expect

SIZE = 320, 128
WAYS = [(0, 40, 30), (2, 280, 30)], [(0, 60, 64), (2, 260, 64)], [(0, 280, 100), (2, 40, 100)]


def test_lines_and_zones_are_drawn_counted_and_reported(folder, address, open_tab):
    discs(SIZE, [(50, 50)]).save(folder / "a.png")
    tab = open_tab(address, SIZE)
    write_video(folder / "hall.mp4", walking(*WAYS, seconds=2), rate=10)
    tab["#videos button"].click()
    tab.shows("video-name", "hall.mp4")
    tab.drag("l", (160, 126), (160, 2))
    tab["#video-lines input"].fill("<b>door")
    tab.press("Enter")
    tab.click("z", (2, 2), (120, 2), (120, 126), (2, 126), (2, 2))
    tab["count-video"].click()
    expect(tab["report-body"].get_by_text("<b>door").first).to_be_visible()
    with tab.page.expect_download() as download:
        tab["download-report"].click()
    assert download.value.suggested_filename == "hall-report.html"
    tab["close-report"].click()
    tab.says("video-figures", "<b>door: 2 in, 1 out")
    tab.says("video-figures", "Zone 1: 3 visits")

    tab["video-lines"].get_by_text("Flip").click()
    tab.says("video-doubts", "changed since this count")
    tab.reload()
    tab["count-video"].click()
    tab["close-report"].click()
    tab.says("video-figures", "<b>door: 1 in, 2 out")
    tab["#images button"].click()
    tab.count_all()
    tab.says("total", "Total: 1 people, in 1 image.")
