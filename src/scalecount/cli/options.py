"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
ObjectSize = Annotated[
    str | None,
    Option(metavar="24px|4.5m", help="An object's size, if known. Skips the search over zooms."),
]
Resolution = Annotated[
    str | None,
    Option(
        metavar="0.1m|0.5um",
        help="A pixel's true side, for images that are not maps.",
        show_default="a microscope's calibration",
    ),
]
Dataset = Annotated[Path, Argument(help="A folder of images and labels, or one label file in it.")]
LabelFormat = Annotated[
    str | None, Option("--format", metavar="NAME", help="The label format, if there are several.")
]
Classes = Annotated[
    list[str] | None,
    Option("--class", metavar="NAME", help="Keep only this class of label. Repeat for more."),
]
Areas = Annotated[
    Path | None, Option(help="Polygons of the parts that were labelled; the rest is ignored.")
]
Line = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=X0,Y0,X1,Y1",
        help="In a video, count what crosses this line. 'In' is from the left to the right of "
        "someone who walks along it. Repeatable.",
    ),
]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS|local", help="Spread the work over a Ray cluster.")
]
Bands = Annotated[
    str | None, Option(metavar="R,G,B", help="The bands to use as red, green and blue, from 1.")
]
Threads = Annotated[int | None, Option(help="For the network.", show_default="one a core")]
