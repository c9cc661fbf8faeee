"""How smoothly the review page pans and zooms on a gigapixel raster with 50,000 points.

Usage: python benchmarks/page.py
It needs the dev extra, Chromium on the PATH, and 3 GB in the temporary folder.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from playwright.sync_api import sync_playwright

SIDE, POINTS = 32_768, 50_000
FRAMES = """async (step) => {
  const times = [];
  for (let i = 0; i < 90; i++) {
    const wheel = { deltaY: step, clientX: 500 + 4 * i, clientY: 400 };
    document.getElementById("canvas").dispatchEvent(new WheelEvent("wheel", wheel));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""


def draw(folder: Path) -> None:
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
    (folder / "a.tif.scalecount.json").write_text(json.dumps({"points": points}))


def measure(address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        started = time.monotonic()
        with page.expect_response(lambda response: "/tile" in response.url, timeout=600_000):
            page.goto(address, wait_until="commit")
        print(f"first picture after {time.monotonic() - started:.1f} s")
        for name, step in (("zooming in", -25), ("zooming out", 25)):
            median, slow = np.percentile(np.diff(page.evaluate(FRAMES, step)), [50, 95])
            print(f"{name}: {median:.0f} ms a frame; 95th percentile {slow:.0f} ms")
        page.keyboard.press("a")
        started = time.monotonic()
        page.mouse.click(650, 400)
        page.get_by_text("Saved", exact=True).wait_for()
        print(f"a new point is saved after {time.monotonic() - started:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw(Path(scratch))
        command = [sys.executable, "-m", "scalecount", "serve", scratch, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                measure(server.stdout.readline().split()[1])
            finally:
                server.kill()
