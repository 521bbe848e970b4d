"""One class's score for boxes, and the search for its best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from waldvision import _core
from waldvision.boxes import Boxes
from waldvision.data.arrays import Floats
from waldvision.localize.scenes import Grids, Scene, WordScene
from waldvision.search.boxes import as_result
from waldvision.search.options import Options, SearchResult, settings

#: The share of a found box's sides that the next may reach into, since objects stand close.
_MARGIN = 0.2


@dataclass(frozen=True)
class Shape:
    """The least and greatest width, height and aspect ratio of a class's boxes, in cells."""

    min_size: tuple[int, int]
    max_size: tuple[int, int]
    min_aspect: float = 0.0
    max_aspect: float = 1e9

    def limits(self, least: float = 0, most: float = math.inf) -> Options | None:
        """As keywords, with further limits on the shorter side, unless no box is left."""
        lowest = [max(side, math.ceil(least - 1e-9)) for side in self.min_size]
        if min(lowest) > most or any(np.greater(lowest, self.max_size)):
            return None
        highest = self.max_size if most >= min(self.max_size) else most
        return Options(
            min_size=lowest,
            max_size=highest,
            min_aspect=self.min_aspect,
            max_aspect=self.max_aspect,
        )


@dataclass(frozen=True, eq=False)
class Scorer:
    """A box scores by its features, plus what the whole image and the bias add to any box.

    With ``levels``, ``weights`` has a row for each cell of that pyramid. Without, it has for each
    word the score of a count of 1, 2 and so on.
    """

    levels: Grids | None
    weights: Floats
    context: Floats
    bias: float

    @cached_property
    def _curves(self) -> _core.Curves:
        return _core.Curves(self.weights)

    def scaled(self, factor: float) -> "Scorer":
        return Scorer(self.levels, factor * self.weights, factor * self.context, factor * self.bias)

    def quality(self, scene: Scene) -> Any:
        if self.levels is not None:
            return scene.quality(self.weights, self.levels)
        if not isinstance(scene, WordScene):
            raise ValueError("the intersection kernel needs visual words, not a feature function")
        return scene.placed, self._curves

    def offset(self, scene: Scene) -> float:
        return self.bias + (float(self.context @ scene.context) if self.context.any() else 0.0)

    def search(
        self,
        scenes: Sequence[Scene],
        limits: Options,
        count: int = 1,
        truths: Sequence[Boxes | None] | None = None,
        floor: float | None = None,
    ) -> list[list[SearchResult[int]]]:
        """Each scene's best boxes, in parallel. Scores lack the offset. With a scene's true boxes,
        they include one less the overlap. Only scores above ``floor``, with the offset, are sure
        to be found.
        """
        if floor is not None and math.isfinite(floor):
            limits = {**limits, "min_score": floor - max(map(self.offset, scenes))}
        jobs = list(zip(map(self.quality, scenes), truths or [None] * len(scenes), strict=True))
        found = _core.best_boxes(jobs, settings(limits, count, margin=_MARGIN))
        return [[result for result in map(as_result, results) if result.box] for results in found]
