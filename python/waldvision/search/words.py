"""Visual words at points of an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.data.arrays import Floats, as_finite, as_real, as_whole

MAX_WORDS = 2**24


def as_size(size: Sequence[int]) -> tuple[int, int]:
    if np.shape(size) != (2,):
        raise ValueError(f"size must be (width, height), not {size!r}")
    return as_whole(size[0], "the width", 0), as_whole(size[1], "the height", 0)


def pixels_of(points: Floats, size: tuple[int, int]) -> NDArray[np.int64]:
    """The pixel that holds each point. The outer half pixel counts, for either convention."""
    if len(points) and not (min(size) > 0 and points.min() >= -0.5 and (points <= size).all()):
        point = points[((points < -0.5) | (points > size) | (min(size) == 0)).any(1)][0]
        raise ValueError(
            f"the point {point.tolist()} is outside the {size[0]}x{size[1]} image; points are "
            "(x, y), and size is (width, height)"
        )
    return np.asarray(np.minimum((points + 0.5).astype(np.int64), np.subtract(size, 1)))


def extent(points: Floats) -> tuple[int, int]:
    return as_size(np.floor(points.max(0, initial=-1) + 1.5).astype(int).tolist())


@dataclass(frozen=True, eq=False, init=False)
class Words:
    """A word at each of some points. Bring your own, or let :class:`VisualWords` find them.

    Parameters
    ----------
    points : (N, 2) array_like
        As (x, y). A point belongs to the nearest pixel.
    words : (N,) array_like
        Whole numbers from 0.
    size : (width, height), optional
        That of the image. By default it ends at the last point.
    scales : (N,) array_like, optional
        The scale of each feature, 1 by default. Only :class:`ShapeModel` uses it.
    """

    points: Floats
    words: NDArray[np.uint32]
    size: tuple[int, int]
    scales: Floats

    def __init__(
        self,
        points: ArrayLike,
        words: ArrayLike,
        size: Sequence[int] | None = None,
        *,
        scales: ArrayLike | None = None,
    ) -> None:
        points = as_finite(points, "points", "N, 2")
        numbers = as_finite(words, "words", str(len(points)))
        if ((numbers < 0) | (numbers >= MAX_WORDS) | (numbers != np.floor(numbers))).any():
            raise ValueError(f"words must be whole numbers from 0 and below {MAX_WORDS}")
        scales = (
            np.ones(len(points))
            if scales is None
            else as_finite(scales, "scales", str(len(points)))
        )
        if (scales <= 0).any():
            raise ValueError("scales must be positive")
        size = extent(points) if size is None else as_size(size)
        pixels_of(points, size)
        arrays = {
            "points": points.copy(),
            "words": numbers.astype(np.uint32),
            "scales": scales.copy(),
        }
        for array in arrays.values():
            array.flags.writeable = False
        self.__dict__.update(arrays, size=size)

    @classmethod
    def from_map(
        cls, words: ArrayLike, *, step: int = 1, size: Sequence[int] | None = None
    ) -> Self:
        """From (H, W) or (H, W, N) words, each in the middle of a cell of ``step`` pixels."""
        grid, step = as_real(words, "words"), as_whole(step, "step", 1)
        if grid.ndim not in (2, 3):
            raise ValueError(f"words must have shape (H, W) or (H, W, N), not {grid.shape}")
        size = (grid.shape[1] * step, grid.shape[0] * step) if size is None else as_size(size)
        xs, ys = (
            np.minimum(np.arange(cells) * step + (step - 1) / 2, side - 1)
            for cells, side in zip(grid.shape[1::-1], size, strict=True)
        )
        points = np.empty((*np.atleast_3d(grid).shape, 2))
        points[..., 0], points[..., 1] = xs[:, None], ys[:, None, None]
        return cls(points.reshape(-1, 2), grid.ravel(), size)

    def __len__(self) -> int:
        return len(self.words)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_placed"}

    def inside(self, box: ArrayLike) -> NDArray[np.bool_]:
        """Which points lie in a box."""
        edges, pixels = as_finite(box, "box", "4"), pixels_of(self.points, self.size)
        return np.asarray(((pixels >= edges[:2]) & (pixels < edges[2:])).all(1))

    def histogram(self, length: int = 0, box: ArrayLike | None = None) -> NDArray[np.intp]:
        """How often each of at least ``length`` words occurs, in a box or anywhere."""
        return np.bincount(
            self.words if box is None else self.words[self.inside(box)], minlength=length
        )

    def _on_grid(self, cell: int) -> _core.Words:
        """For a search in which a box's edges are multiples of ``cell`` pixels."""
        rows = np.c_[pixels_of(self.points, self.size) // cell, self.words].astype(np.uint32)
        return _core.Words([-(-side // cell) for side in self.size], rows)

    @cached_property
    def _placed(self) -> _core.Words:
        return self._on_grid(1)
