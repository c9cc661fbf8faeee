"""Each object's audit. Its plots have their own points, which no later count or edit changes."""

import hashlib
import os
import secrets
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import shapely

from scalecount.atomic import replacing
from scalecount.errors import LabelError, ScalecountError
from scalecount.evaluation.matching import pairs
from scalecount.labels.saved import SavedPoint, file_digest
from scalecount.outputs.audited import AuditedTotal
from scalecount.review.decoded import size_of
from scalecount.review.errors import (
    ConflictError,
    InvalidChangeError,
    NotCountedError,
    NotFoundError,
)
from scalecount.review.label_store import LabelStore
from scalecount.review.merging import places, reach_of
from scalecount.review.objects import FolderObject
from scalecount.review.samples import Checks, PlotCheck, SampledImage, SavedPlot, SavedSample
from scalecount.review.site import FolderSite
from scalecount.review.watching import Versions, versions_of
from scalecount.review.workspace import OWN_FILES, Workspace
from scalecount.stored import read_stored
from scalecount.survey.audit import Audit, Check, unplaced_count
from scalecount.survey.estimating import FEWEST_PLOTS
from scalecount.versions import Version, version_of

_PLOTS, _CHECKS = "plots.json", "checks.json"
_ADDED_UP = "Images without a known place were added up, so what several show counts in each."
_ROUNDING = 0.02
"""In pixels. The page rounds the place of a click."""


@lru_cache(4)
def _read_sample(path: Path, version: Version) -> SavedSample:
    return read_stored(path, SavedSample, LabelError)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _audit(sample: SavedSample, checks: Checks, name: str) -> Audit:
    found = {at: Check(len(each.points), each.wrong) for at, each in enumerate(checks.plots)}
    return Audit(name, sample.seed, sample.drawn, found, added_up=sample.added_up)


def _limits(sample: SavedSample) -> list[str]:
    """What a reader of the total must know."""
    left_out = f"It leaves out {_some(sample.left_out)}, which could not be read or counted."
    limits = {
        "The total is of the ground inside the zones.": sample.zones,
        left_out: sample.left_out,
    }
    return [text for text, holds in limits.items() if holds] + sample.doubts


class Audits:
    """`failures` says why the last count of some images failed."""

    def __init__(
        self,
        workspace: Workspace,
        labels: LabelStore,
        site: FolderSite,
        failures: Mapping[str, str],
    ) -> None:
        self._workspace, self._labels, self._site = workspace, labels, site
        self._failures, self._lock = failures, threading.RLock()
        self._drawn_zones = lru_cache(100_000)(self._read_drawn_zones)

    def _file(self, id: str, *name: str) -> Path:
        return self._workspace.place(OWN_FILES, "audits", id, *name)

    def _ids(self) -> list[str]:
        found = self._workspace.place(OWN_FILES, "audits").glob(f"*/{_PLOTS}")
        return sorted(path.parent.name for path in found)

    def _read(self, id: str) -> tuple[SavedSample, Checks]:
        with self._lock:
            if not os.path.exists(path := self._file(id, _PLOTS)):
                raise NotFoundError("no sample of this object is being checked")
            sample = _read_sample(path, version_of(path))
            if not os.path.exists(path := self._file(id, _CHECKS)):
                return sample, Checks(sample=sample.id)
            checks = read_stored(path, Checks, LabelError)
        if checks.sample != sample.id or len(checks.plots) > len(sample.plots):
            raise LabelError(f"{path}: holds the checks of another sample")
        return sample, checks

    def _merged_into(self, id: str) -> list[str]:
        return sorted(k for k, x in self._workspace.objects.current.merged_into.items() if x == id)

    def _read_drawn_zones(self, image: str, versions: Versions) -> str:
        zones = self._labels.read(image).zones if self._labels.row(image)["zones"] else []
        return repr((image, [zone.polygon for zone in zones])) if zones else ""

    def _zones_digest(self) -> str:
        workspace, source = self._workspace, self._workspace.objects.current.zone_file
        parts = [self._drawn_zones(x, versions_of(workspace.root / x)) for x in workspace.images()]
        parts.append(file_digest(workspace.place(source.path)) if source else "")
        return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]

    def start(self, thing: FolderObject, in_zones: bool = False, seed: int | None = None) -> None:
        """Draw a sample, and set an earlier one aside.

        The seed is new each time, or a person could correct the very plots that will be drawn.
        """
        seed = secrets.randbelow(10**6) if seed is None else seed
        images, layout = self._workspace.images(), self._site.layout()
        zones = self._zones_digest() if in_zones else None
        found = self._site.counts_of(thing.id, in_zones, layout)
        if waiting := [name for name in found.uncounted if name not in self._failures]:
            raise NotCountedError(
                f"The {thing.name} in {_some(waiting)} are not counted yet. Press Count all first."
            )
        if not (plots := self._site.plots(found.tallies) if found.tallies else []):
            where = " inside the zones" if in_zones else ""
            raise NotCountedError(f"There is no counted ground{where} to draw a sample from.")
        counted = list(dict.fromkeys(str(plot.input) for plot in plots))
        sampled, was_corrected = dict[str, SampledImage | None].fromkeys(images), False
        beyond = self._site.beyond(found.tallies, layout)
        for name in counted:
            path, saved = self._workspace.image(name), self._labels.read(name)
            digest = saved.image_digest or self._labels.digest(path)
            sampled[name] = SampledImage(
                size=size_of(path), digest=digest, beyond=beyond[name].round(1).tolist()
            )
            if own := saved.of(thing.id):
                was_corrected |= bool(own.removed) or any(p.score is None for p in own.points)
        sample = SavedSample(
            id=secrets.token_hex(6),
            object=thing.name,
            merged=self._merged_into(thing.id),
            seed=seed,
            overlap=self._workspace.objects.current.settings.overlap,
            added_up=unplaced_count(found.tallies),
            zones=zones,
            images=sampled,
            left_out=found.uncounted + found.unreadable,
            doubts=self._site.unplaced(counted, layout),
            was_corrected=was_corrected,
            plots=list(map(SavedPlot.of, Audit.draw(thing.name, plots, seed).plots)),
        )
        with self._lock:
            self.set_aside(thing.id)
            with replacing(self._file(thing.id, _PLOTS)) as scratch:
                scratch.write_text(sample.model_dump_json(), "utf-8")

    def set_aside(self, id: str) -> str | None:
        """Returns where the object's sample and checks now are, if it had any."""
        with self._lock:
            return self._workspace.set_aside(self._file(id)) if id in self._ids() else None

    def _is_replaced(self, name: str, sampled: SampledImage) -> bool:
        try:
            self._labels.require_same(self._workspace.root / name, sampled.size, sampled.digest)
        except (ScalecountError, OSError):
            return True
        return False

    def _change_since(self, id: str, sample: SavedSample) -> str | None:
        """Why the sample no longer stands for the folder, if it does not."""
        known, images = self._workspace.objects.current, self._workspace.images()
        if not (thing := known.by_id(id)):
            return "that object was removed"
        if thing.id != id:
            return f"that object was merged into {thing.name}"
        if self._merged_into(id) != sample.merged:
            return "objects were merged or parted"
        if added := [name for name in images if name not in sample.images]:
            return f"{_some(added)} came into the folder"
        sampled = {name: each for name, each in sample.images.items() if each}
        if gone := sorted(sampled.keys() - images):
            return f"{_some(gone)} left the folder"
        if replaced := [name for name, each in sampled.items() if self._is_replaced(name, each)]:
            return f"{_some(replaced)} changed"
        if known.settings.overlap != sample.overlap:
            return "the setting for overlaps changed"
        if sample.zones and sample.zones != self._zones_digest():
            return "the zones changed"
        return None

    def _usable(self, id: str) -> tuple[SavedSample, Checks]:
        sample, checks = self._read(id)
        if change := self._change_since(id, sample):
            raise ConflictError(f"The sample of {sample.object} gives no total, because {change}.")
        return sample, checks

    def status(self, thing: FolderObject) -> dict[str, Any]:
        """The object's `audit`, or the `problem` with it, and the audits of `lost` objects."""
        reply: dict[str, Any] = {"audit": None, "problem": None, "lost": []}
        listed = {each.id for each in self._workspace.objects.current.objects}
        for id in self._ids():
            try:
                if id == thing.id:
                    reply["audit"] = self._figures(*self._usable(id), thing.name)
                elif id not in listed:
                    self._usable(id)
            except ScalecountError as error:
                if id == thing.id:
                    reply["problem"] = self._workspace.explain(error)
                else:
                    reply["lost"].append({"id": id, "problem": self._workspace.explain(error)})
        return reply

    @staticmethod
    def _figures(sample: SavedSample, checks: Checks, name: str) -> dict[str, Any]:
        audit = _audit(sample, checks, name)
        return {
            "sample": sample.id,
            "seed": sample.seed,
            "plots": len(sample.plots),
            "checked": audit.sample_size,
            "fewest": min(FEWEST_PLOTS, len(sample.plots)),
            "first_count": sum(plot.count for plot in audit.plots),
            "count": audit.count,
            "interval": audit.interval,
            "needed": {percent: audit.plots_needed(percent / 100) for percent in (10, 5)},
            "precision": audit.precision,
            "recall": audit.recall,
            "limits": [_ADDED_UP] * bool(sample.added_up) + _limits(sample),
        }

    def plot(self, id: str, number: int) -> dict[str, Any]:
        """One plot, from 0, with its points as they were last checked, and the points `around`."""
        sample, checks = self._usable(id)
        saved = self._due(sample, checks, number)
        width, height = size_of(self._workspace.image(saved.image))
        polygon = sample.drawn[number].polygon
        left, top, right, bottom = polygon.bounds
        near = polygon.envelope.buffer(max(right - left, bottom - top, 100))
        latest = [each.points for each in checks.plots]
        latest += [each.points for each in sample.plots[len(latest) :]]
        around = [
            point
            for at, plot in enumerate(sample.drawn)
            if at != number and plot.input == saved.image and near.intersects(plot.polygon)
            for point in latest[at]
        ]
        if sampled := sample.images.get(saved.image):
            around += [SavedPoint(x=x, y=y, score=1) for x, y in sampled.beyond]
        return {
            "sample": sample.id,
            "parts": len(saved.parts),
            "number": number,
            "image": saved.image,
            "width": width,
            "height": height,
            "rings": [ring for part in saved.parts for ring in part],
            "points": latest[number],
            "around": around,
        }

    @staticmethod
    def _due(sample: SavedSample, checks: Checks, number: int) -> SavedPlot:
        if not 0 <= number < len(sample.plots):
            raise NotFoundError(f"the sample has {len(sample.plots)} plots")
        if number > len(checks.plots):
            raise ConflictError("plots are checked in their order, and none can be skipped")
        return sample.plots[number]

    def check(self, id: str, sample_id: str, number: int, points: list[SavedPoint]) -> None:
        """Record that these points mark all the things in a plot."""
        with self._lock:
            sample, checks = self._usable(id)
            if sample.id != sample_id:
                raise ConflictError("Another sample has been drawn since this plot was opened.")
            first = self._due(sample, checks, number).points
            # Where pictures meet, a thing may belong to a plot that it lies just outside of.
            given = {(point.x, point.y) for point in first}
            new = shapely.points(places([p for p in points if (p.x, p.y) not in given]))
            if not shapely.dwithin(sample.drawn[number].polygon, new, _ROUNDING).all():
                raise InvalidChangeError("a point lies outside the plot")
            wrong = int((pairs(places(points), places(first), reach_of(first)) < 0).sum())
            checks.plots[number : number + 1] = [PlotCheck(points=points, wrong=wrong)]
            with replacing(self._file(id, _CHECKS)) as scratch:
                scratch.write_text(checks.model_dump_json(), "utf-8")

    def for_export(self) -> tuple[list[AuditedTotal], dict[str, str]]:
        """The audited totals, and why other samples give none."""
        totals, unused = [], {}
        for id in self._ids():
            try:
                sample, checks = self._usable(id)
            except ScalecountError as error:
                unused[f"sample {id}"] = self._workspace.explain(error)
                continue
            if checks.plots:
                name = self._workspace.objects.current.find(id).name
                summary, notes = _audit(sample, checks, name).summary(), _limits(sample)
                if sample.was_corrected:
                    notes.append(
                        "The automatic counts, and so precision and recall, include corrections "
                        "that a person made before the sample was drawn."
                    )
                title = f"{name} in the zones" if sample.zones else name
                totals.append(
                    replace(summary, object=title, method=" ".join([summary.method, *notes]))
                )
        return totals, unused
