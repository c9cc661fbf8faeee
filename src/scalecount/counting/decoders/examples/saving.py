"""Writing examples as a model folder, which holds the graphs that they were made with."""

import shutil
from pathlib import Path

from scalecount.atomic import building, replacing
from scalecount.counting.card import CARD, GRAPH, Card
from scalecount.counting.decoders.examples.exemplars import EXAMPLES_FILE, Examples
from scalecount.counting.decoders.examples.matcher import MATCHER_GRAPH
from scalecount.errors import OutputError


def check_destination(folder: Path) -> None:
    """Only saved examples are ever replaced."""
    if folder.is_dir() and (not any(folder.iterdir()) or (folder / EXAMPLES_FILE).is_file()):
        return
    if folder.exists():
        raise OutputError(f"{folder}: is in use; save the examples in a new or empty folder")


def save_examples(examples: Examples, card: Card, graphs_in: Path, folder: Path) -> None:
    def write(target: Path) -> None:
        for name in (GRAPH, MATCHER_GRAPH):
            with replacing(target / name) as scratch:
                shutil.copyfile(graphs_in / name, scratch)
        with replacing(target / EXAMPLES_FILE) as scratch:
            scratch.write_bytes(examples.to_bytes())
        with replacing(target / CARD) as scratch:
            scratch.write_text(card.model_dump_json(indent=2) + "\n", "utf-8")

    check_destination(folder)
    if (folder / EXAMPLES_FILE).exists():
        write(folder)
    else:
        with building(folder) as scratch_folder:
            write(scratch_folder)
