"""The time that export and calibration add to a training run. It fine-tunes for a few steps.

Usage: python benchmarks/export.py DATASET [MODEL]
"""

import sys
import tempfile
import time

import scalecount

if __name__ == "__main__":
    last_step = []
    with tempfile.TemporaryDirectory() as folder:
        scalecount.train(
            sys.argv[1],
            folder,
            from_model=sys.argv[2] if len(sys.argv) > 2 else "people",
            steps=8,
            threads=1,
            progress=lambda share: last_step.append(time.process_time()),
        )
    print(f"{time.process_time() - last_step[-1]:.0f} CPU seconds after the last step")
