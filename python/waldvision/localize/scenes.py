"""An image's features on the grid on which boxes are searched."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.boxes import Boxes
from waldvision.data.arrays import Floats, as_finite
from waldvision.data.images import Pixels, zoomed
from waldvision.search.qualities import Box
from waldvision.search.vocabulary import VisualWords

#: Takes grey or RGB pixels, and gives an (H, W, D) map that covers them evenly.
FeatureFunction: TypeAlias = Callable[[Pixels], ArrayLike]
Grids: TypeAlias = Sequence[tuple[int, int]]


def _edges(start: int, end: int, count: int) -> NDArray[np.int64]:
    return start + np.arange(count + 1) * (end - start) // count


class Scene(ABC):
    """``grid`` has the columns and rows, and ``cell`` a cell's width and height in image pixels."""

    grid: tuple[int, int]
    cell: Floats
    depth: int

    @abstractmethod
    def pool(self, box: Box, levels: Grids) -> Floats:
        """The features summed in each cell of a pyramid on the box, as (cells, depth)."""

    @abstractmethod
    def quality(self, weights: Floats, levels: Grids) -> Any:
        """The score that is ``weights`` times ``pool``, in the form that the core takes."""

    @abstractmethod
    def weight_map(self, weights: Floats) -> Floats:
        """What each place adds to a box, for one weight a feature."""

    @cached_property
    def context(self) -> Floats:
        """The whole image's features, with unit length."""
        sums = self.pool((0, 0, *self.grid), [(1, 1)])[0]
        roots = np.sign(sums) * np.sqrt(abs(sums))
        return np.asarray(roots / max(float(np.linalg.norm(roots)), 1e-30))

    def to_grid(self, boxes: Boxes) -> NDArray[np.int64]:
        """The nearest boxes of whole cells."""
        edges, grid = (boxes / np.tile(self.cell, 2)).round().astype(np.int64), np.array(self.grid)
        starts = edges[:, :2].clip(0, grid - 1)
        return np.hstack([starts, edges[:, 2:].clip(starts + 1, grid)])


class WordScene(Scene):
    def __init__(self, words: NDArray[Any], depth: int, span: int, step: Floats) -> None:
        """``span`` rows and columns of words, each ``step`` pixels apart, make a cell."""
        self._words, self._span, self.depth, self.cell = (
            words.astype(np.min_scalar_type(depth)),
            span,
            depth,
            span * step,
        )
        self._step = step
        self.grid = -(-words.shape[1] // span), -(-words.shape[0] // span)
        rows, columns, _ = np.indices(words.shape, np.uint32) // np.uint32(span)
        self.placed = _core.Words(
            self.grid, np.stack([columns, rows, self._words], -1).reshape(-1, 3)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return WordScene, (self._words, self.depth, self._span, self._step)

    def pool(self, box: Box, levels: Grids) -> Floats:
        counts = []
        for columns, rows in levels:
            xs, ys = (
                self._span * _edges(box[i], box[i + 2], n) for i, n in enumerate((columns, rows))
            )
            part = self._words[ys[0] : ys[-1], xs[0] : xs[-1]]
            across = (self.depth * np.arange(columns)).repeat(np.diff(xs))[: part.shape[1], None]
            down = (self.depth * columns * np.arange(rows)).repeat(np.diff(ys))[
                : len(part), None, None
            ]
            counts.append(
                np.bincount((part + across + down).ravel(), minlength=columns * rows * self.depth)
            )
        return np.concatenate(counts, dtype=np.float64).reshape(-1, self.depth)

    def quality(self, weights: Floats, levels: Grids) -> Any:
        return self.placed, levels, weights

    def weight_map(self, weights: Floats) -> Floats:
        return np.asarray(weights[self._words].sum(2))


@cache
def _every_cell(columns: int, rows: int) -> _core.Words:
    """Each cell as a word of its own."""
    y, x = np.divmod(words := np.arange(columns * rows, dtype=np.uint32), np.uint32(columns))
    return _core.Words((columns, rows), np.c_[x, y, words])


class MapScene(Scene):
    def __init__(self, features: ArrayLike, size: Sequence[int]) -> None:
        self._features = as_finite(features, "the result of features", "H, W, D", np.float32)
        rows, columns, self.depth = self._features.shape
        if not self._features.size:
            raise ValueError(f"features returned the empty shape {self._features.shape}")
        self.grid, self.cell = (columns, rows), np.divide(size, (columns, rows))

    def pool(self, box: Box, levels: Grids) -> Floats:
        sums = []
        for columns, rows in levels:
            xs, ys = (_edges(box[i], box[i + 2], n) for i, n in enumerate((columns, rows)))
            sums += [
                self._features[ys[y] : ys[y + 1], xs[x] : xs[x + 1]].sum((0, 1), np.float64)
                for y in range(rows)
                for x in range(columns)
            ]
        return np.array(sums)

    def quality(self, weights: Floats, levels: Grids) -> Any:
        return _every_cell(*self.grid), levels, weights @ self._features.reshape(-1, self.depth).T

    def weight_map(self, weights: Floats) -> Floats:
        return np.asarray(self._features @ weights)


@dataclass(frozen=True)
class Describer:
    """Makes scenes. Images are first scaled by ``zoom``; ``span`` is for words only."""

    features: VisualWords | FeatureFunction
    zoom: float
    span: int

    def __call__(self, pixels: Pixels, scale: float = 1.0) -> Scene:
        """``scale`` shrinks the image further."""
        size, scaled = pixels.shape[1::-1], zoomed(pixels, self.zoom / scale)
        if not isinstance(self.features, VisualWords):
            return MapScene(self.features(scaled), size)
        step = self.features.step * np.divide(size, scaled.shape[1::-1])
        return WordScene(self.features.word_map(scaled), len(self.features), self.span, step)
