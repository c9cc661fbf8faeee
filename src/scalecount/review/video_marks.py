"""What a person drew on a video's first frame, and what its last count found."""

from typing import Annotated, Any

from pydantic import Field

from scalecount.labels.saved import Coordinate, ExampleBox, Name, SavedZone, StoredPart


class SavedLine(StoredPart):
    name: Name
    corners: Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=2, max_length=1000)]


class VideoMarks(StoredPart):
    format_version: int = 1
    revision: int = 0
    """Goes up by one with each save."""
    video: str = ""
    size: tuple[int, int] | None = None
    """Of the frame that they were drawn on."""
    model: str | None = None
    """None for the examples."""
    object: Name = "objects"
    """What the examples show."""
    every: float | None = Field(None, gt=0)
    lines: list[SavedLine] = Field(default_factory=list)
    zones: list[SavedZone] = Field(default_factory=list)
    examples: list[ExampleBox] = Field(default_factory=list)


class VideoCount(StoredPart):
    format_version: int = 1
    made_from: str
    """A digest of the video's file and of its marks."""
    object: str
    unique: int
    crossings: dict[str, tuple[int, int]]
    zones: dict[str, dict[str, Any]]
    doubts: list[str]
