"""Train the examples model, on a GPU if there is one. The same command resumes a stopped run.

Usage: python train.py DATA RUN MINUTES [BACKBONE_RATE]
It writes RUN/weights.safetensors as it goes, which export.py then makes into a model folder.
"""

import sys
from pathlib import Path

from episodes import Episodes

from scalecount.training.examples.loop import ExamplesSettings, train_examples


def main(data: Path, run: Path, minutes: float, backbone_rate: float = 5e-4) -> None:
    settings = ExamplesSettings(minutes, backbone_rate=backbone_rate)
    for step, loss in train_examples(Episodes(data).draw, run, settings):
        print(f"step {step}: loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(float, sys.argv[3:]))
