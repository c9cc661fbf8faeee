"""Find the people in everyday photos, with a pretrained detector.

Usage: python sift_photos.py PHOTOS OUTPUT.json
It needs transformers, and downloads DETR. The result is model-labelled: for each photo, the
boxes that DETR gives some chance of being a person, as [chance, left, top, right, bottom].
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import DetrForObjectDetection

DETECTOR = "facebook/detr-resnet-50"
LONGER_SIDE = 448
LEAST_CHANCE = 0.2
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@torch.no_grad()
def people_in(photo: Image.Image, detector: DetrForObjectDetection) -> list[list[float]]:
    small = photo.resize([round(side * LONGER_SIDE / max(photo.size)) for side in photo.size])
    pixels = torch.tensor((np.asarray(small) / 255 - MEAN) / SPREAD, dtype=torch.float32)
    found = detector(pixel_values=pixels.permute(2, 0, 1)[None])
    chances = found.logits[0].softmax(dim=-1)[:, detector.config.label2id["person"]].numpy()
    centres, sides = np.split(found.pred_boxes[0].numpy() * np.tile(photo.size, 2), 2, axis=1)
    rows = np.c_[chances, centres - sides / 2, centres + sides / 2]
    return rows[chances >= LEAST_CHANCE].round(3).tolist()


def main(photos: Path, output: Path) -> None:
    detector = DetrForObjectDetection.from_pretrained(DETECTOR).eval()
    paths = sorted(photos.glob("*.avif"))
    people = {path.name: people_in(Image.open(path).convert("RGB"), detector) for path in paths}
    output.write_text(json.dumps(people))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
