"""Sort everyday photos by whether a pretrained detector sees a person in them.

Usage: python sift_photos.py PHOTOS OUTPUT.json
It needs transformers, and downloads DETR. The result is model-labelled: for each photo, the
highest chance that DETR gives any of its boxes of being a person.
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
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@torch.no_grad()
def main(photos: Path, output: Path) -> None:
    detector = DetrForObjectDetection.from_pretrained(DETECTOR).eval()
    person, chances = detector.config.label2id["person"], {}
    for path in sorted(photos.glob("*.avif")):
        photo = Image.open(path).convert("RGB")
        photo = photo.resize([round(side * LONGER_SIDE / max(photo.size)) for side in photo.size])
        pixels = torch.tensor((np.asarray(photo) / 255 - MEAN) / SPREAD, dtype=torch.float32)
        logits = detector(pixel_values=pixels.permute(2, 0, 1)[None]).logits
        chances[path.name] = round(logits.softmax(dim=-1)[..., person].max().item(), 3)
    output.write_text(json.dumps(chances, indent=1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
