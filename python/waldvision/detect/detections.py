"""The result of a detection."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Detections:
    """The objects found in one image, best first, and the work that it took.

    Attributes
    ----------
    boxes : (N, 4) float array
        Half-open (left, top, right, bottom) in pixels.
    scores : (N,) float array
        Higher is surer.
    labels : (N,) str array
    windows : int
        Positions and sizes that were tried.
    evaluations : int
        Weak classifiers that those windows needed until they were decided.
    """

    boxes: NDArray[np.float64]
    scores: NDArray[np.float64]
    labels: NDArray[np.str_]
    windows: int = 0
    evaluations: int = 0

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def evaluations_per_window(self) -> float:
        return self.evaluations / max(self.windows, 1)

    def select(self, which: NDArray[Any] | slice) -> Self:
        """The detections picked by a mask, indices or a slice."""
        return replace(
            self, boxes=self.boxes[which], scores=self.scores[which], labels=self.labels[which]
        )
