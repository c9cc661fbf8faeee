"""Train the examples model, on a GPU if there is one. The same command resumes a stopped run.

Usage: python train.py DATA CLONES RUN MINUTES [WEIGHTS]
CLONES holds the repositories that outlined.py names, and WEIGHTS are those to go on from.
It writes RUN/weights.safetensors as it goes, which export.py then makes into a model folder.
"""

import sys
from pathlib import Path

from episodes import Episodes

from scalecount.training.examples.loop import ExamplesSettings, train_examples


def main(data: str, clones: str, run: str, minutes: str, start: str | None = None) -> None:
    settings = ExamplesSettings(float(minutes))
    if start:
        settings = ExamplesSettings(
            float(minutes), learning_rate=1.5e-3, backbone_rate=3e-4, start=Path(start)
        )
    for step, loss in train_examples(Episodes(Path(data), Path(clones)).draw, Path(run), settings):
        print(f"step {step}: loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
