"""How quickly the review page shows and saves a gigapixel raster with 50,000 points, and how
much memory its server takes for four JPEGs of 249 megapixels.

Usage: python benchmarks/page.py [raster] [jpegs]
It needs Linux, the dev extra, Chromium on the PATH, and 3 GB in the temporary folder.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import rasterio
from PIL import Image
from playwright.sync_api import Page, sync_playwright

SIDE, POINTS = 32_768, 50_000
JPEG_SIZE, JPEGS = (16_600, 15_000), 4
FRAMES = """async (step) => {
  const times = [];
  for (let i = 0; i < 90; i++) {
    const wheel = { deltaY: step, clientX: 500 + 4 * i, clientY: 400 };
    document.getElementById("canvas").dispatchEvent(new WheelEvent("wheel", wheel));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""
# Timed in the page, from the click until it says so.
WATCH_SAVING = """() => {
  const saved = document.getElementById("saved");
  window.saving = new Promise((resolve) => {
    let started;
    addEventListener("pointerup", ({ timeStamp }) => { started = timeStamp; }, { once: true });
    const check = () => saved.textContent === "Saved" && resolve(performance.now() - started);
    new MutationObserver(check).observe(saved, { childList: true });
  });
}"""


@contextmanager
def serving(folder: Path) -> Iterator[tuple[str, int]]:
    """The address and the process id of a server that answers."""
    command = [sys.executable, "-m", "scalecount", "serve", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[1]
            httpx.get(address, timeout=None)
            yield address, server.pid
        finally:
            server.kill()


def draw_raster(folder: Path) -> None:
    """A tiled GeoTIFF of noise, without overviews, and its saved points."""
    rng = np.random.default_rng(0)
    band = np.tile(rng.integers(40, 160, (3, 512, 512), np.uint8), (1, 1, SIDE // 512))
    place = {"crs": "EPSG:32611", "transform": rasterio.Affine(0.1, 0, 4e5, 0, -0.1, 3.7e6)}
    with rasterio.open(
        folder / "a.tif", "w", "GTiff", SIDE, SIDE, 3, dtype="uint8", tiled=True, **place
    ) as file:
        for top in range(0, SIDE, 512):
            file.write(band, window=((top, top + 512), (0, SIDE)))
    rows = (rng.random((POINTS, 3)) * (SIDE, SIDE, 1)).round(2).tolist()
    points = [{"x": x, "y": y, "size": 30, "score": score} for x, y, score in rows]
    (folder / "a.tif.scalecount.json").write_text(json.dumps({"objects": [{"points": points}]}))


def seconds_to_save(page: Page, x: int) -> float:
    page.evaluate(WATCH_SAVING)
    page.mouse.click(x, 400)
    return page.evaluate("window.saving") / 1000


def measure_raster(folder: Path) -> None:
    draw_raster(folder)
    with serving(folder) as (address, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(600_000)
        started = time.monotonic()
        with page.expect_response(lambda response: "/tile" in response.url):
            page.goto(address, wait_until="commit")
        print(f"first picture after {time.monotonic() - started:.1f} s")
        page.wait_for_event(
            "response", lambda got: "/tile" in got.url and "scalecount-rough" not in got.headers
        )
        print(f"sharp picture after {time.monotonic() - started:.1f} s")
        for name, step in (("zooming in", -25), ("zooming out", 25)):
            median, slow = np.percentile(np.diff(page.evaluate(FRAMES, step)), [50, 95])
            print(f"{name}: {median:.0f} ms a frame; 95th percentile {slow:.0f} ms")
        page.keyboard.press("f")
        page.keyboard.press("a")
        times = [seconds_to_save(page, x) for x in range(560, 740, 20)]
        print(f"a new point is saved after {np.median(times):.2f} s; at most {max(times):.2f} s")


def measure_jpegs(folder: Path) -> None:
    """Each is looked at from afar and from near, corrected and exported, all at once."""
    Image.radial_gradient("L").resize(JPEG_SIZE, 0).convert("RGB").save(folder / "0.jpg")
    for number in range(1, JPEGS):
        shutil.copy(folder / "0.jpg", folder / f"{number}.jpg")

    def use(number: int) -> None:
        image = {"image": f"{number}.jpg"}
        root, token = address.split("?token=")
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=f"{root}api/", headers=headers, timeout=None) as client:
            for level in (6, 0):
                place = {"level": level, "column": 0, "row": 0}
                client.get("tile", params=image | place).raise_for_status()
            objects = [{"labels": {"points": [{"x": 9, "y": 9}]}}]
            patch = {"revision": 0, "objects": objects, "zones": []}
            client.patch("labels", params=image, json=patch).raise_for_status()
            client.get("export", params=image | {"format": "jpg"}).raise_for_status()

    with serving(folder) as (address, process), ThreadPoolExecutor(JPEGS) as pool:
        list(pool.map(use, range(JPEGS)))
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]
        print(f"{JPEGS} large JPEGs take the server to {int(peak) * 1024 / 1e9:.2f} GB")


if __name__ == "__main__":
    parts = {"raster": measure_raster, "jpegs": measure_jpegs}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
