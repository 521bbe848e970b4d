"""The scores that a search can maximise."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.data.arrays import Floats, as_finite, as_instance, as_real, as_whole
from waldvision.search.words import Words, as_size, extent, pixels_of

Box: TypeAlias = tuple[int, int, int, int]
Levels: TypeAlias = int | Iterable[int | Sequence[int]]

_MAX_CELLS = 32
_MAX_MAP_PIXELS = 2**28


class BoxSet(NamedTuple):
    """Every box whose left, top, right and bottom lie from ``lowest`` to ``highest``, inclusive."""

    lowest: Box
    highest: Box

    @property
    def union(self) -> Box:
        """The pixels that lie in some box."""
        return *self.lowest[:2], *self.highest[2:]

    @property
    def intersection(self) -> Box:
        """The pixels that lie in every box. If there are none, it has no width or no height."""
        left, top = self.highest[:2]
        return left, top, max(left, self.lowest[2]), max(top, self.lowest[3])


@runtime_checkable
class Quality(Protocol):
    """A score of your own."""

    @property
    def size(self) -> Sequence[int]:
        """The width and height of the image."""

    def upper_bound(self, boxes: BoxSet, /) -> float:
        """At least the score of every box in the set, and exact if it is one box."""


class BuiltIn:
    """A quality that is evaluated in Rust."""

    def _spec(self) -> Any:
        raise NotImplementedError


QualityLike: TypeAlias = ArrayLike | BuiltIn | Quality


class PointSum(BuiltIn):
    """The sum of the ``weights`` of the (N, 2) ``points`` in a box.

    A point belongs to the nearest pixel. ``size`` is the image's (width, height); by default it
    ends at the last point.
    """

    def __init__(
        self, points: ArrayLike, weights: ArrayLike, size: Sequence[int] | None = None
    ) -> None:
        points = as_finite(points, "points", "N, 2")
        self.weights = as_finite(weights, "weights", str(len(points)))
        self.size = extent(points) if size is None else as_size(size)
        self.pixels = pixels_of(points, self.size)

    def _map(self, xs: NDArray[Any], ys: NDArray[Any], width: int, height: int) -> Floats:
        if width * height > _MAX_MAP_PIXELS:
            raise ValueError(
                f"the points need a grid of {width}x{height}, over the limit of {_MAX_MAP_PIXELS} "
                "cells; scale them down"
            )
        sums = np.bincount(ys * width + xs, self.weights, width * height)
        return sums.astype(np.float64, copy=False).reshape(height, width)

    def _spec(self) -> Floats:
        return self._map(self.pixels[:, 0], self.pixels[:, 1], *self.size)

    def _compressed(self) -> tuple[Floats, NDArray[Any], NDArray[Any]]:
        """The map of the occupied rows and columns only, and the x and y of those."""
        (xs, columns), (ys, rows) = (np.unique(axis, return_inverse=True) for axis in self.pixels.T)
        return self._map(columns, rows, len(xs), len(ys)), xs, ys


class VideoSum(BuiltIn):
    """The sum of (frames, H, W) ``weights`` in a box and a span of frames.

    Most weights have to be negative, or the whole video wins.
    """

    def __init__(self, weights: ArrayLike) -> None:
        if (array := as_real(weights, "weights")).size > _MAX_MAP_PIXELS:
            raise ValueError(
                f"weights has {array.size} values, over the limit of {_MAX_MAP_PIXELS}; use a "
                "coarser grid or fewer frames"
            )
        self.weights = as_finite(array, "weights", "frames, H, W")

    def _spec(self) -> Floats:
        return self.weights


def as_levels(levels: Levels) -> list[tuple[int, int]]:
    """Columns and rows of each level.

    >>> as_levels(2), as_levels([1, (4, 2)])
    ([(1, 1), (2, 2)], [(1, 1), (4, 2)])
    """
    if not isinstance(levels, Iterable):
        levels = range(1, as_whole(levels, "levels", 1, _MAX_CELLS) + 1)
    pairs = [np.broadcast_to(level, 2).tolist() for level in levels]
    if not pairs:
        raise ValueError("levels must not be empty")
    return [
        (
            as_whole(x, "a level's columns", 1, _MAX_CELLS),
            as_whole(y, "a level's rows", 1, _MAX_CELLS),
        )
        for x, y in pairs
    ]


class SpatialPyramid(BuiltIn):
    """Cuts a box into grids of cells, each with its own weight for each word.

    Parameters
    ----------
    words : Words
    weights : (cells, vocabulary) array_like
        Cells go level by level, in reading order.
    levels : int or list
        ``n`` stands for grids of 1x1 to nxn cells. A list gives each grid's side or its (columns,
        rows). Edge ``j`` of ``n`` lies at ``left + j * (right - left) // n``.
    """

    def __init__(self, words: Words, weights: ArrayLike, levels: Levels) -> None:
        self.words, self.levels = as_instance(words, "words", Words), as_levels(levels)
        cells = sum(columns * rows for columns, rows in self.levels)
        self.weights = as_finite(weights, "weights", f"{cells}, vocabulary")

    @classmethod
    def from_features(cls, features: ArrayLike, weights: ArrayLike, levels: Levels) -> Self:
        """For an (H, W, D) feature map and (cells, D) weights: a cell sums their products."""
        features = as_finite(features, "features", "H, W, D")
        height, width, depth = features.shape
        maps = as_finite(weights, "weights", f"cells, {depth}") @ features.reshape(-1, depth).T
        return cls(Words.from_map(np.arange(height * width).reshape(height, width)), maps, levels)

    def _spec(self) -> Any:
        return self.words._placed, self.levels, self.weights


class _Histogram(BuiltIn):
    _CHI_SQUARE: ClassVar[bool]

    def __init__(
        self, words: Words, query: ArrayLike, *, normalize: bool = True, min_points: float = 1
    ) -> None:
        self.words, self.query = (
            as_instance(words, "words", Words),
            as_finite(query, "query", "vocabulary"),
        )
        self.min_points = min_points if normalize else None

    def _spec(self) -> Any:
        missing = int(self.words.words.max(initial=0)) + 1 - len(self.query)
        return self.words._placed, _core.Query(
            np.pad(self.query, (0, max(0, missing))), self._CHI_SQUARE, self.min_points
        )


class HistogramIntersection(_Histogram):
    """``sum(min(q, p))`` for the ``query`` histogram q and the histogram p of a box's ``words``.

    With ``normalize``, q sums to 1 and p is divided by the box's number of points, or by
    ``min_points`` if that is more. Raise it to keep tiny boxes from winning, and to search faster.
    On raw counts the whole image wins, unless ``max_size`` is given.
    """

    _CHI_SQUARE = False


class ChiSquare(_Histogram):
    """Like :class:`HistogramIntersection`, with the score ``-sum((q - p) ** 2 / (q + p))``."""

    _CHI_SQUARE = True


def as_spec(quality: QualityLike) -> Any:
    """The form in which the core takes it."""
    if isinstance(quality, BuiltIn):
        return quality._spec()
    if hasattr(quality, "upper_bound"):
        if not isinstance(quality, Quality):
            raise TypeError("a quality with upper_bound also needs size: its (width, height)")

        def bound(lowest: Box, highest: Box) -> float:
            boxes = BoxSet((*lowest,), (*highest,))
            if math.isnan(value := float(quality.upper_bound(boxes))):
                raise ValueError(f"upper_bound returned NaN for {boxes}")
            return value

        return as_size(quality.size), bound
    weights = as_real(quality, "weights")
    if weights.shape == (0,):
        weights = weights.reshape(0, 0)
    if weights.ndim != 2:
        raise ValueError(
            f"weights must have shape (H, W), not {weights.shape}; for a video, use "
            "VideoSum(weights)"
        )
    return np.ascontiguousarray(weights, np.float32 if weights.dtype == np.float32 else np.float64)
