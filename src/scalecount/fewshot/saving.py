"""Writing examples as a model folder, which holds the graphs that they were made with."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from scalecount.atomic import building, replacing
from scalecount.counting.card import CARD, WEIGHTS, Card
from scalecount.errors import OutputError


def check_destination(folder: Path, examples_file: str) -> None:
    """Only saved examples are ever replaced, and never a trained model."""
    saved = (folder / examples_file).is_file() and not (folder / WEIGHTS).exists()
    if folder.is_dir() and (saved or not any(folder.iterdir())):
        return
    if folder.exists():
        raise OutputError(f"{folder}: is in use; save the examples in a new or empty folder")


def save_examples(
    examples_file: str, content: bytes, card: Card, graphs: Iterable[Path], folder: Path
) -> None:
    def write(target: Path) -> None:
        for graph in graphs:
            with replacing(target / graph.name) as scratch:
                shutil.copyfile(graph, scratch)
        with replacing(target / examples_file) as scratch:
            scratch.write_bytes(content)
        with replacing(target / CARD) as scratch:
            scratch.write_text(card.model_dump_json(indent=2) + "\n", "utf-8")

    check_destination(folder, examples_file)
    if (folder / examples_file).exists():
        write(folder)
    else:
        with building(folder) as scratch_folder:
            write(scratch_folder)
