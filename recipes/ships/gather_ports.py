"""Write `ports`: Sentinel-2 scenes, whose publisher stores a file for each band.

Usage: python gather_ports.py CLONES RUN
CLONES holds ShipDetectionExperts/sen2ships. Terms as stated: MIT (LICENSE).
"""

import json
import sys
from pathlib import Path

import numpy as np
from clones import file_at, git
from PIL import Image
from writing import Scene, write_scenes

COMMIT = "d8e83c1a03"
TRAINING = "algiers athens busan cartagena durban gdynia hedland honolulu marseille valencia"
HELD_BACK = "casablanca genoa"
"""The other ports lack a band, or have labels on ships that can hardly be seen."""
BANDS, WHITE = ("B04", "B03", "B02"), 0.4 * 65535


def main(clones: Path, run: Path) -> None:
    clone = clones / "sen2ships"
    coco = json.load(file_at(clone, COMMIT, "sen2ships/coco_annotations.json"))
    ids = {image["file_name"]: image["id"] for image in coco["images"]}

    def band(port: str, name: str) -> Image.Image:
        listing = git(clone, "ls-tree", "--name-only", COMMIT, f"sen2ships/{port}/").decode()
        (path,) = (path for path in listing.splitlines() if f"_{name}_" in path)
        return Image.open(file_at(clone, COMMIT, path))

    def scene(port: str) -> Scene:
        values = np.dstack([band(port, name) for name in BANDS]) / WHITE
        own = (ship for ship in coco["annotations"] if ship["image_id"] == ids[f"{port}_rgb.tiff"])
        boxes = np.array([ship["bbox"] for ship in own])
        boxes[:, 2:] += boxes[:, :2]
        return port, Image.fromarray((255 * values.clip(0, 1)).astype(np.uint8)), boxes

    ports = [*TRAINING.split(), *HELD_BACK.split()]
    write_scenes(run / "ports", map(scene, ports), lambda port: port in HELD_BACK.split())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
