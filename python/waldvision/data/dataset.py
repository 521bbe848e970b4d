"""Labelled images, whatever format they came in."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from waldvision.boxes import Boxes
from waldvision.data.images import Pixels, read_image

#: One class, several, or new names for groups of them. ``None`` is every class.
LabelChoice: TypeAlias = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None

#: The class of boxes whose format gives them no name.
UNNAMED = "object"


@dataclass(frozen=True, eq=False)
class Sample:
    """One image and its boxes, which are in the frame of the upright image.

    Attributes
    ----------
    path : Path or None
        ``None`` for an image in memory.
    size : (width, height)
    boxes, labels : (N, 4) and (N,) arrays
    ignored, ignored_labels : (M, 4) and (M,) arrays
        Difficult objects and crowds: neither objects nor background.
    split : "train", "val", "test" or None
    """

    path: Path | None
    size: tuple[int, int]
    boxes: Boxes
    labels: NDArray[np.str_]
    ignored: Boxes
    ignored_labels: NDArray[np.str_]
    split: str | None = None
    pixels: Pixels | None = field(default=None, repr=False)

    def read(self) -> Pixels:
        """The image, grey or RGB. A file is decoded anew each time."""
        return read_image(str(self.path)) if self.pixels is None else self.pixels

    def absolute(self) -> Self:
        """The same with an absolute path."""
        return replace(self, path=self.path and self.path.absolute())

    @property
    def nbytes(self) -> int:
        """The size of the pixels that it holds in memory."""
        return 0 if self.pixels is None else self.pixels.nbytes

    def of(self, classes: Sequence[str]) -> tuple[Boxes, Boxes]:
        """The boxes of some classes, and those to ignore when looking for them."""
        return (
            self.boxes[_among(self.labels, classes)],
            self.ignored[_among(self.ignored_labels, [*classes, UNNAMED])],
        )


def _among(labels: NDArray[np.str_], classes: Sequence[str]) -> NDArray[np.bool_]:
    """For the few labels of one image, this is ten times as fast as ``np.isin``."""
    return np.array([label in classes for label in labels.tolist()], bool)


@dataclass(frozen=True)
class Note:
    """How often something was dropped or repaired, and the first place where."""

    count: int
    first: str


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Sequence[Sample]):
    """A sequence of samples. Slices and sums of data sets are data sets."""

    samples: tuple[Sample, ...]
    format: str = "memory"
    notes: Mapping[str, Note] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.samples)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Sample | Self:
        return self.subset(self.samples[index]) if isinstance(index, slice) else self.samples[index]

    def __add__(self, other: "Dataset") -> "Dataset":
        notes = dict(self.notes)
        for text, note in other.notes.items():
            before = notes.get(text, Note(0, note.first))
            notes[text] = Note(before.count + note.count, before.first)
        form = self.format if self.format == other.format else "mixed"
        return Dataset(self.samples + other.samples, form, notes)

    def subset(self, samples: Iterable[Sample]) -> Self:
        return type(self)(tuple(samples), self.format, self.notes)

    @property
    def counts(self) -> dict[str, int]:
        """The number of boxes of each class."""
        counts = Counter(label for sample in self for label in sample.labels.tolist())
        return dict(sorted(counts.items()))

    def __repr__(self) -> str:
        classes = ", ".join(f"{label} {count}" for label, count in self.counts.items())
        return f"<Dataset ({self.format}) of {len(self)} images; boxes: {classes or 'none'}>"

    def note_lines(self) -> list[str]:
        return [f"{text}: {note.count} (first: {note.first})" for text, note in self.notes.items()]

    def classes(self, label: LabelChoice) -> dict[str, list[str]]:
        """For each class that ``label`` asks for, the names that it has in this data."""
        known = list(self.counts)
        if not known:
            raise ValueError(f"none of the {len(self)} images has a box")
        if isinstance(label, str):
            # Formats without names leave the naming to the user.
            return self.classes({label: UNNAMED if known == [UNNAMED] else label})
        if not isinstance(label, Mapping):
            if not isinstance(label, Iterable | None):
                raise TypeError(f"label must be a name, a list or a dict of names, not {label!r}")
            label = {name: name for name in (known if label is None else label)}
        groups = {
            name: [members] if isinstance(members, str) else list(members)
            for name, members in label.items()
        }
        if not groups or not all(groups.values()):
            raise ValueError(f"label names no class; the data has {known}")
        for members in groups.values():
            if unknown := [member for member in members if member not in known]:
                raise ValueError(f"no box is labelled {unknown[0]!r}; the data has {known}")
        return groups
