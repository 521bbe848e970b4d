"""Checks and repairs what the readers find, and counts all that it changes."""

import math
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import mul
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from waldvision.boxes import Boxes
from waldvision.data.dataset import UNNAMED, Dataset, Note, Sample
from waldvision.data.formats.finder import ImageFinder
from waldvision.data.images import Pixels, stored_geometry

#: An overhang of less than this many pixels is rounding, and is not worth a note.
_ROUNDING = 0.51
_SPLITS = ("train", "val", "test")


class Box(NamedTuple):
    """Half-open edges in pixels, as written; ``where`` names the file and the line or item."""

    edges: Sequence[float]
    where: str
    label: str = UNNAMED
    ignored: bool = False
    #: Clockwise about its middle, in radians.
    angle: float = 0.0
    #: The edges are fractions of the image's sides.
    relative: bool = False


def number(value: Any, where: str, name: str = "a coordinate") -> float:
    try:
        parsed = float(value)
    except (TypeError, ValueError, OverflowError):
        parsed = math.nan
    if not math.isfinite(parsed):
        found = "missing" if value in (None, "") else repr(value)
        raise ValueError(f"{where}: {name} must be a number, but is {found}")
    return parsed


def is_set(flag: Any) -> bool:
    return bool(flag) and str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def from_corner(x: float, y: float, width: float, height: float) -> list[float]:
    return [x, y, x + width, y + height]


def from_middle(x: float, y: float, width: float, height: float) -> list[float]:
    return from_corner(x - width / 2, y - height / 2, width, height)


@dataclass
class _Entry:
    path: Path | None
    pixels: Pixels | None
    size: tuple[int, int]
    orientation: int
    split: str | None
    #: Each box's label, whether it is ignored, and its edges. A dict, to keep the order.
    boxes: dict[tuple[str, bool, tuple[float, ...]], None] = field(default_factory=dict)


class Builder:
    def __init__(self, finder: ImageFinder, wanted: Collection[str] | None) -> None:
        self.finder, self._wanted = finder, wanted
        self._entries: dict[object, _Entry] = {}
        self._notes: dict[str, Note] = {}
        self._real_folder = cache(os.path.realpath)
        #: The splits of the file that is being read, and all that have been met.
        self.splits: frozenset[str] = frozenset()
        self.seen_splits: set[str] = set()

    def note(self, text: str, where: object, count: int = 1) -> None:
        before = self._notes.get(text, Note(0, str(where)))
        self._notes[text] = Note(before.count + count, before.first)

    def enter(self, splits: frozenset[str]) -> bool:
        """Say which splits the next images are in, and learn whether they are wanted."""
        self.splits = splits
        self.seen_splits |= splits
        return self._wanted is None or not splits.isdisjoint(self._wanted)

    def add(
        self,
        path: Path | None,
        boxes: Iterable[Box],
        *,
        stated: Sequence[float] = (0, 0),
        where: object = "",
        pixels: Pixels | None = None,
    ) -> None:
        """Add boxes to an image. ``stated`` is its width and height by the labels, or zeros."""
        if not self.enter(self.splits):
            return
        entry = self._entry(path, pixels)
        # Label tools disagree on whether they honour EXIF. The stated size tells.
        stored = entry.size[::-1] if entry.orientation > 4 else entry.size
        known = min(stated) > 0
        if known and tuple(stated) not in (entry.size, stored):
            raise ValueError(
                f"{where}: the labels are for a {stated[0]:g}x{stated[1]:g} image, but {path} is "
                f"{entry.size[0]}x{entry.size[1]}; correct the size or use the original image"
            )
        sideways = known and tuple(stated) != entry.size
        if sideways:
            self.note("images whose boxes were turned upright with them", path)
        elif entry.orientation > 1 and (not known or stored == entry.size):
            self.note("turned images whose boxes were taken to be upright already", path)
        for box in boxes:
            edges = self._repaired(box, stored if sideways else entry.size)
            if edges is None:
                continue
            edges = _upright(edges, stored, entry.orientation) if sideways else edges
            if (row := (box.label or UNNAMED, box.ignored, edges)) in entry.boxes:
                self.note("duplicate boxes dropped", box.where)
            entry.boxes[row] = None

    def add_crop(self, path: Path, pixels: Pixels | None = None) -> None:
        """Add an image that is one object from edge to edge."""
        self.add(path, [Box([0, 0, 1, 1], str(path), relative=True)], pixels=pixels)

    def size_of(self, path: Path) -> tuple[int, int]:
        return self._entry(path, None).size

    def _real(self, path: Path) -> tuple[str, str]:
        """Its folder and name without links. Resolving each whole path would take too long."""
        folder, name = os.path.split(os.path.realpath(path) if path.is_symlink() else path)
        return self._real_folder(folder), os.path.normcase(name)

    def _entry(self, path: Path | None, pixels: Pixels | None) -> _Entry:
        key = self._real(path) if path and pixels is None else object()
        if key in self._entries:
            return self._entries[key]
        if pixels is None:
            size, orientation = stored_geometry(str(path))
        else:
            size, orientation = (pixels.shape[1], pixels.shape[0]), 1
        split = next((name for name in _SPLITS if name in self.splits), None)
        if "trainval" in self.splits and (split is None or "trainval" in (self._wanted or ())):
            split = "train"
        upright = size[::-1] if orientation > 4 else size
        return self._entries.setdefault(key, _Entry(path, pixels, upright, orientation, split))

    def _repaired(self, box: Box, size: tuple[int, int]) -> tuple[float, ...] | None:
        limits = size * 2
        left, top, right, bottom = map(mul, box.edges, limits) if box.relative else box.edges
        if 0 <= left < right <= size[0] and 0 <= top < bottom <= size[1] and not box.angle:
            return left, top, right, bottom
        if left == right or top == bottom:
            self.note("empty boxes dropped", box.where)
            return None
        if left > right or top > bottom:
            self.note("boxes whose reversed corners were reordered", box.where)
        edges = [min(left, right), min(top, bottom), max(left, right), max(top, bottom)]
        if abs(math.sin(box.angle)) > 1e-9:
            self.note("rotated boxes replaced by the upright box around them", box.where)
            cos, sin = abs(math.cos(box.angle)), abs(math.sin(box.angle))
            width, height = edges[2] - edges[0], edges[3] - edges[1]
            sides = width * cos + height * sin, width * sin + height * cos
            edges = from_middle((left + right) / 2, (top + bottom) / 2, *sides)
        inside = tuple(min(max(e, 0.0), limit) for e, limit in zip(edges, limits, strict=True))
        if not (inside[0] < inside[2] and inside[1] < inside[3]):
            self.note("boxes outside their image dropped", box.where)
            return None
        if any(abs(a - b) > _ROUNDING for a, b in zip(edges, inside, strict=True)):
            self.note("boxes clipped to their image", box.where)
        return inside

    def note_unlabelled(self, images: Iterable[Path]) -> None:
        for image in images:
            if self._real(image) not in self._entries:
                self.note("images with no labels left out", image)

    def dataset(self, form: str) -> Dataset:
        samples = (
            Sample(e.path, e.size, *_arrays(e, False), *_arrays(e, True), e.split, e.pixels)
            for e in self._entries.values()
        )
        return Dataset(tuple(samples), form, self._notes)


def _arrays(entry: _Entry, ignored: bool) -> tuple[Boxes, Any]:
    rows = [row for row in entry.boxes if row[1] == ignored]
    boxes = np.array([edges for _, _, edges in rows], np.float64).reshape(-1, 4)
    return boxes, np.array([label for label, _, _ in rows], np.str_)


def _upright(
    edges: tuple[float, ...], stored: tuple[int, int], orientation: int
) -> tuple[float, ...]:
    """Move a box of a sideways image as EXIF orientations 5 to 8 move its pixels."""
    left, top, right, bottom = edges
    if orientation in (6, 7):
        top, bottom = stored[1] - bottom, stored[1] - top
    if orientation in (7, 8):
        left, right = stored[0] - right, stored[0] - left
    return top, left, bottom, right
