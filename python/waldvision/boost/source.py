"""What WaldBoost needs to know about the data, and what it learns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from waldvision.boost.adaboost import Weights

M = TypeVar("M")
#: One sample a row, in whatever form the source likes: pixels, features, indices.
Samples = NDArray[Any]
Scores = NDArray[np.int32]


@dataclass(frozen=True)
class Stage(Generic[M]):
    """One step of a sequential test: measure, add the bin's output to the score, maybe decide."""

    measurement: M
    outputs: NDArray[np.int8]
    #: A score at or below this rejects.
    reject: float
    #: A score at or above this accepts.
    accept: float


@dataclass(frozen=True)
class Weighted:
    """The samples ``samples[rows]`` of one class, with boosting weights that sum to 1."""

    samples: Samples
    rows: NDArray[np.intp]
    weights: Weights


class Source(Protocol[M]):
    """Supplies samples, and measurements of type ``M`` that sort them into bins."""

    @property
    def bins(self) -> int:
        """The number of outcomes that a measurement has."""

    def draw(
        self, count: int, stages: Sequence[Stage[M]], *, positive: bool, held_out: bool
    ) -> tuple[Samples, Scores]:
        """Up to ``count`` new samples that ``stages`` leave undecided, and their scores.

        The effort must be bounded: return fewer, or none, if they are hard to find. Held-out
        samples must share no origin with the others.
        """

    def select(self, positives: Weighted, negatives: Weighted) -> M:
        """A measurement that separates the weighted classes well."""

    def tabulate(self, samples: Samples) -> Callable[[M], NDArray[np.integer[Any]]]:
        """A function that gives each sample's bin. It is called for many measurements."""
