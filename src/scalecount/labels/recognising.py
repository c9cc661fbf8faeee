"""The known label formats, and telling which one a dataset is in."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from scalecount.errors import LabelError, NoLabelsError, UsageError
from scalecount.labels.format import Entry, Format, LabelFile
from scalecount.labels.formats.carpk import CARPK
from scalecount.labels.formats.coco import COCO
from scalecount.labels.formats.cvat import CVAT
from scalecount.labels.formats.dota import DOTA
from scalecount.labels.formats.dots import DOTS, is_dot_mask
from scalecount.labels.formats.gis import GIS
from scalecount.labels.formats.imagej import IMAGEJ
from scalecount.labels.formats.jhu import JHU
from scalecount.labels.formats.label_studio import LABEL_STUDIO
from scalecount.labels.formats.labelme import LABELME
from scalecount.labels.formats.masks import MASKS, masked_stem
from scalecount.labels.formats.matlab import MATLAB
from scalecount.labels.formats.nwpu import NWPU
from scalecount.labels.formats.reviewed import REVIEWED
from scalecount.labels.formats.table import TABLE
from scalecount.labels.formats.voc import VOC
from scalecount.labels.formats.yolo import YOLO
from scalecount.labels.parsing import too_deep

FORMATS = {
    each.name: each
    for each in (
        *(REVIEWED, TABLE, COCO, YOLO, VOC, LABELME, CVAT, LABEL_STUDIO, IMAGEJ, MASKS, DOTS),
        *(GIS, MATLAB, NWPU, CARPK, JHU, DOTA),
    )
}


def _fits(label_format: Format, file: LabelFile) -> bool:
    return file.path.name.lower().endswith(label_format.suffixes)


def _dots_or_masks(owners: dict[Path, str], name: str | None) -> dict[Path, str]:
    """One format for all the pictures that could be either by their names.

    Masks need no majority, since one that is empty, or of tiny objects, looks like dots.
    """
    either = [path for path in owners if is_dot_mask(path) and masked_stem(path)]
    masks = sum(owners[path] == MASKS.name for path in either)
    are_masks = name == MASKS.name or (name != DOTS.name and masks >= len(either) / 3)
    return dict.fromkeys(either, MASKS.name if are_masks else DOTS.name)


def recognise(
    dataset: Path, files: Sequence[LabelFile], name: str | None
) -> tuple[Format, list[LabelFile], list[str]]:
    """The dataset's format, the files to read in it, and why any others could not be opened."""
    if name is not None and name not in FORMATS:
        raise UsageError(f"unknown label format '{name}'; choose from {', '.join(FORMATS)}")
    owners: dict[Path, str] = {}
    unreadable: dict[Path, str] = {}
    for file in files:
        try:
            owner = next((f for f in FORMATS.values() if _fits(f, file) and f.claims(file)), None)
        except (LabelError, OSError) as error:
            unreadable[file.path] = str(error)
        else:
            if owner:
                owners[file.path] = owner.name
    owners |= _dots_or_masks(owners, name)
    found = set(owners.values())
    if NWPU.name in found:  # That dataset holds every label twice.
        found.discard(MATLAB.name)
    if len(found) > 1:  # Merely opening an image in the review page leaves a file.
        idle = all(
            not any(e.image for e in entries(REVIEWED, f)) for f in files if _fits(REVIEWED, f)
        )
        found -= {REVIEWED.name} if idle else set()
    if len(found) > 1:  # Masks are often drawn from other labels, which also have classes.
        found.discard(MASKS.name)
    if name is None:
        if len(found) > 1:
            raise LabelError(
                f"{dataset}: holds labels in several formats ({', '.join(sorted(found))}); "
                "choose one with --format"
            )
        tables = [file for file in files if file.path.suffix.lower() in (".csv", ".tsv")]
        if not found and unreadable:
            raise LabelError(next(iter(unreadable.values())))
        if not found and not tables:
            raise NoLabelsError(
                f"{dataset}: no labels found in a known format ({', '.join(FORMATS)}); give the "
                "folder that has both the images and the labels, and save a spreadsheet as CSV"
            )
        name = found.pop() if found else TABLE.name
    chosen = FORMATS[name]
    used = {file.path.suffix.lower() for file in files if owners.get(file.path) == name}

    def belongs(file: LabelFile) -> bool:
        """A file that no format claims may be an empty or a damaged one of this format."""
        if not used:
            return _fits(chosen, file) and (bool(file.own_image()) or file.path.suffix != ".txt")
        if file.path in owners:
            return owners[file.path] == name
        return file.path.suffix.lower() in used and bool(file.catalogue.named(file.path.stem))

    taken = [file for file in files if belongs(file)]
    return chosen, taken, [why for path, why in unreadable.items() if path.suffix.lower() in used]


def entries(label_format: Format, file: LabelFile) -> Iterator[Entry]:
    """Read one file, turning whatever is wrong with it into a message that names it."""
    try:
        yield from label_format.read(file)
    except RecursionError as error:
        raise too_deep(file.path) from error
    except (LookupError, ValueError, TypeError, AttributeError, OverflowError, OSError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise LabelError(f"{file.path}: cannot be read as {label_format.name}: {cause}") from error
