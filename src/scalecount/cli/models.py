"""`scalecount models`."""

import textwrap
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from scalecount.cli.evaluate import HEADINGS
from scalecount.cli.options import Json
from scalecount.cli.terminal import print_json, print_table, printable

if TYPE_CHECKING:
    from scalecount.counting.card import Card


def print_card(name: str, card: "Card") -> None:
    training, calibration = card.training, card.calibration
    interval = f"calibrated on {calibration.images} validation images"
    metres = f", {card.object_size_m:g} m on the ground" if card.object_size_m else ""
    facts = [
        ("Counts", card.object),
        ("Network", f"{card.network} on {card.trunk}"),
        ("Size", f"seen best at {card.object_size_px:g} px{metres}"),
        *([("Bands", ",".join(map(str, card.bands)))] if card.bands else []),
        ("Data", training.data),
        ("Terms", training.terms),
        ("Training", f"{training.images} images, {training.steps} steps, {training.minutes:g} min"),
        ("Command", training.command),
        ("Interval", interval if calibration.images else "a wide guess: too few validation images"),
        *(("" if at else "Limits", limit) for at, limit in enumerate(card.limits)),
    ]
    print(printable(name))
    for label, text in facts:
        indents = f"  {label:10}", " " * 12
        wrapper = textwrap.TextWrapper(100, *indents, break_on_hyphens=False)
        print(wrapper.fill(printable(text)))
    if card.scores:
        print()
        keys = {"dataset": "Dataset", "split": "Split", **HEADINGS, "export_gap": "Export gap"}
        print_table(list(keys.values()), [[row.get(key) for key in keys] for row in card.scores], 2)


def models(
    names: Annotated[
        list[str] | None, Argument(help="Bundled names or folders.", show_default="all bundled")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what each model counts, what it learnt from and how well it does."""
    from scalecount.counting.card import EXAMPLES_MODEL, bundled_names, model_folder, read_card

    for at, name in enumerate(names or [*bundled_names(), EXAMPLES_MODEL]):
        card = read_card(model_folder(name))
        if as_json:
            print_json({"name": name} | card.model_dump())
        else:
            print(end="\n" if at else "")
            print_card(name, card)
