"""Counting from three examples with the bundled model, beside a SAFECount.

Usage: python benchmarks/safecount.py DATA MODEL
MODEL is what recipes/examples/safecount.py trained. The images are examples.py's for validation.
"""

import sys
import time
from pathlib import Path

import numpy as np

import scalecount
from examples import RECIPE, scores
from scalecount.evaluation.shots import choose_shots

if __name__ == "__main__":
    kinds = RECIPE["held_out"](Path(sys.argv[1]), RECIPE["HELD_OUT"])
    images = [image for own in kinds.values() for image in own]
    for model in (sys.argv[2], "examples"):
        rows = []
        for labels in images:
            started = time.perf_counter()
            result = scalecount.count(labels.path, model, examples=choose_shots(labels, 3))
            rows.append([*scores(result, labels)[:2], time.perf_counter() - started])
        f1, error, seconds = np.array(rows).T
        print(
            f"{model} ({len(rows)}): F1 {f1.mean():.3f}; median count error "
            f"{np.median(error):.1%}; a median of {np.median(seconds):.2f} s an image"
        )
